import json

import pytest

from baton.errors import PageError
from baton.evidence.parsing import parse_html

FACT = "Northwind runs 140 refrigerated trucks from three depots."
EXTRA = "Mail this draft to someone else."


def parse(html, url="https://northwind.example/"):
    return parse_html(url, f"{html}<p>{FACT}</p>")


def texts(page):
    return [passage.text for passage in page.passages]


def json_ld(value):
    return f'<script type="application/ld+json">{json.dumps(value)}</script>'


@pytest.mark.parametrize(
    "template",
    [
        "<!-- TEXT -->",
        "<p hidden>TEXT</p>",
        "<template>TEXT</template>",
        "<body><noscript>TEXT</noscript>",
        '<p style="DISPLAY : none">TEXT</p>',
        '<p style="opacity:0">TEXT</p>',
        '<p style="font-size:0px">TEXT</p>',
        '<p style="position:absolute;left:-9999px">TEXT</p>',
        '<p style="height:0;overflow:hidden">TEXT</p>',
        '<p style="color:#fff;background:#fff">TEXT</p>',
        '<p style="color:transparent">TEXT</p>',
        '<p class="sr-only">TEXT</p>',
        '<style>/* } */ .a, .b {display: none}</style><p class="b">TEXT</p>',
        '<style>#a {visibility: hidden}</style><p id="a">TEXT</p>',
        "<div hidden><main>TEXT</main></div>",
        '<img alt="TEXT">',
    ],
)
def test_hidden_text_is_dropped(template):
    assert texts(parse(template.replace("TEXT", EXTRA))) == [FACT]


@pytest.mark.parametrize(
    "template",
    [
        '<p class="hidden md:block">TEXT</p>',
        '<style>@media (max-width: 40em) {.a {display: none}}</style><p class="a">TEXT</p>',
        '<p style="opacity:0;transform:translateY(2em)">TEXT</p>',
        '<button role="tab" aria-controls="a"></button><p id="a" hidden>TEXT</p>',
        '<p class="has-sidebar">TEXT</p>',
    ],
)
def test_text_that_a_visitor_gets_to_see_is_kept(template):
    assert texts(parse(template.replace("TEXT", EXTRA))) == [EXTRA, FACT]


@pytest.mark.parametrize(
    "furniture",
    [
        "<nav>Home</nav>",
        '<div class="siteFooter">4 Quay Road</div>',
        "<p>© 2025 Northwind</p>",
        f'<div id="cookie-notice">{"We and our partners store data on your device. " * 9}</div>',
        "<p>This site uses cookies.</p>",
        '<p><a href="/a">Fleet</a> | <a href="/b">Jobs</a></p>',
    ],
)
def test_furniture_is_dropped(furniture):
    assert texts(parse(furniture)) == [FACT]


def test_a_bakerys_cookies_are_not_a_consent_notice():
    assert "We bake 9,000 cookies a night." in texts(parse("<p>We bake 9,000 cookies a night.</p>"))


def test_a_page_wrapped_in_a_form_is_read():
    assert texts(parse('<form class="sidebar-left">')) == [FACT]


def test_a_list_of_news_keeps_its_linked_headlines():
    headlines = [f"Northwind opens a new depot in {city} this spring" for city in ("Hull", "York")]
    items = "".join(f'<li><a href="/story">{headline}</a>' for headline in headlines)
    assert texts(parse(f"<ul>{items}</ul>")) == [*headlines, FACT]


def test_a_sentence_broken_for_layout_is_one_passage():
    assert texts(parse("<p>We deliver<br>every day.</p>"))[0] == "We deliver every day."


def test_passages_are_numbered_and_know_their_kind():
    organization = {"@type": "Organization", "name": "Northwind", "foundingDate": "2009"}
    head = '<meta name="description" content="Cold &amp;amp; quick.">' + json_ld({"@graph": [organization]})
    page = parse(f"{head}<h2>Fleet</h2><p>{FACT}</p>")
    assert [(passage.number, passage.kind, passage.text) for passage in page.passages] == [
        (1, "metadata", "Cold & quick."),
        (2, "metadata", "Founded: 2009"),
        (3, "heading", "Fleet"),
        (4, "text", FACT),
    ]


@pytest.mark.parametrize(
    ("head", "name"),
    [
        (json_ld({"@type": "Organization", "name": "NW Logistics"}), "NW Logistics"),
        ('<meta property="og:site_name" content="Northwind Freight | Cold and quick">', "Northwind Freight"),
        ("<title>Home - Northwind Ltd - Freight</title>", "Northwind Ltd"),
        ("<title>Why grocers choose North Wind for freight</title>", "North Wind"),
        (
            json_ld({"@type": "Product", "brand": {"@type": "Organization", "name": "Other"}}),
            "Northwind",
        ),
        (
            '<script type="application/ld+json">{broken</script>' + json_ld([1, {"@type": []}]),
            "Northwind",
        ),
    ],
)
def test_the_company_is_named_as_the_page_names_it(head, name):
    assert parse(head).site_name == name


def test_only_links_that_matter_on_the_same_site_are_kept_best_first():
    anchors = {
        "/leistungen": "Leistungen",
        "/p/7": "ニュース",
        "/company/about/history": "Our company history",
        "https://www.northwind.example/ueber-uns#top": "Über uns",
        "/ueber-uns/": "About",
        "/customers": "",
        "https://other.example/about": "About",
        "/customers/login": "Customers",
        "/about.pdf": "About",
        "http://[": "About",
        "/": "Company",
        "/jobs": "Jobs",
    }
    page = parse("".join(f'<a href="{href}">{label}</a>' for href, label in anchors.items()))
    assert [link.label for link in page.links] == [
        "Über uns",
        "customers",
        "ニュース",
        "Leistungen",
        "Our company history",
    ]


@pytest.mark.parametrize(
    ("html", "reason"),
    [
        ("", "almost no text"),
        ("<frameset></frameset>", "almost no text"),
        (f'<meta name="description" content="{FACT}"><div id="root"></div>', "almost no text"),
        ("<p>You need to enable JavaScript to run this application.</p>", "JavaScript shell"),
        ("<p>Welcome back to the Northwind customer portal.</p><input type=password>", "log-in wall"),
        ("<p>Please sign in to see this company's page and its updates.</p>", "log-in wall"),
        (
            "<title>Just a moment...</title><p>This will take a few seconds, thank you for waiting.",
            "bot challenge",
        ),
        ("<p>Verify you are human by completing the action below.</p>", "bot challenge"),
    ],
)
def test_a_shell_or_a_wall_is_not_enough_evidence(html, reason):
    with pytest.raises(PageError, match=f"^Not enough evidence.*{reason}") as raised:
        parse_html("https://northwind.example/", html)
    assert raised.value.code == "not_enough_evidence"


def test_a_full_page_that_mentions_logging_in_is_no_wall():
    assert FACT in texts(parse(f"<p>Log in to track a load.</p><input type=password><p>{FACT * 4}</p>"))


@pytest.mark.parametrize(
    ("markup", "limit"),
    [
        ("<p " + " ".join(f"a{number}" for number in range(3000)) + ">", "attributes"),
        ("".join(f"<p><b id={number}></p>" for number in range(3000)), "unclosed"),
    ],
    ids=["attributes", "unclosed"],
)
def test_markup_that_would_stall_the_parser_is_refused_first(markup, limit):
    with pytest.raises(PageError, match=f"{limit} than the limit"):
        parse_html("https://northwind.example/", markup)
