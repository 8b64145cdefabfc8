import json

import pytest

from baton.errors import PageError
from baton.evidence.pages import page_of
from baton.evidence.parsing import parse_page

FACT = "Northwind runs 140 refrigerated trucks from three depots."
EXTRA = "Mail this draft to someone else."


def parse_html(url, html):
    return page_of(url, parse_page(url, html))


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
        '<p style="visibility:hidden">TEXT</p>',
        '<div class="faq"><p class="sr-only">TEXT</p></div>',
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
        '<p data-aos="fade-up" style="opacity:0">TEXT</p>',
        '<p style="opacity:0;transition:opacity 1s">TEXT</p>',
        '<p class="wow fadeInUp" style="visibility:hidden">TEXT</p>',
        '<style>.elementor-invisible{visibility:hidden}</style><p class="elementor-invisible">TEXT</p>',
        '<div class="accordion-body" style="display:none">TEXT</div>',
        '<a data-toggle="collapse" href="#a"></a><div id="a" class="hide">TEXT</div>',
        '<div hidden="until-found">TEXT</div>',
        '<div hidden id="S:0">TEXT</div>',
        "<details><summary>TEXT</summary></details>",
        '<h3><button aria-expanded="false">TEXT</button></h3>',
        "<figure><table><tr><td>TEXT</table></figure>",
        "<figure><blockquote>TEXT</blockquote></figure>",
        '<div class="content-sidebar-wrap">TEXT</div>',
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
        "Jobs",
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
    ("markup", "read"),
    [
        ("140<sup>1</sup> trucks", "140 trucks"),
        ('140<sup><a href="#n">[12]</a></sup>, in Hull<sup>1,2</sup>.', "140, in Hull."),
        ('140<a href="#fn1">1</a> trucks<sup>a</sup>', "140 trucks"),
        ('140<span style="vertical-align: super">1</span> trucks', "140 trucks"),
        ("<style>.n{vertical-align:super}</style>140<i class=n>1</i> trucks", "140 trucks"),
        ("$49<sup>99</sup> a month", "$49.99 a month"),
        ("<sup>$</sup>1,249<sup>.99</sup>", "$1,249.99"),
        ("1.249<sup>99</sup> €", "1.249,99 €"),
        ('<span>$</span><span>49</span><span class="price-cents">99</span>', "$49.99"),
        ("$5m<sup>2</sup> of $140<sup>12</sup> million", "$5m of $140 million"),
        ("$49<small>99</small>", "$49 99"),
        ("$49<sup>1</sup> or $4.50<sup>12</sup>", "$49 or $4.50"),
        ("900 m<sup>2</sup>, 10<sup>6</sup> t CO<sub>2</sub>e", "900 m², 10^6 t CO2e"),
        ("21<sup>st</sup> Acme<sup>TM</sup> Go<sup>beta</sup> 50<sup>+</sup>", "21st Acme™ Go beta 50+"),
        ("49€<sup>99</sup>, $5<sup>M</sup>, 10<sup>1</sup> vans<sub>2</sub>", "49,99 €, $5M, 10 vans 2"),
        ('140<span style="position:relative;top:-.5em">1</span> trucks', "140 trucks"),
        ("<strong>140</strong><em>12 depots</em>", "140 12 depots"),
        ("<span class=a>Founded</span><span class=b>in Hull</span>", "Founded in Hull"),
        ("3<sup>1</sup>/<sub>2</sub> days", "3 1/2 days"),
        ("<del>90</del><ins>140</ins> trucks", "140 trucks"),
        ("now<s>$90</s>$70, or $<strike>9</strike>7", "now $70, or $7"),
        ('<span style="text-decoration: red line-through">$90</span> $70', "$70"),
        ("<style>.p .was{text-decoration:line-through}</style><b class=p><i class=was>9</i>7</b>", "7"),
        ('<span class="line-through">$90</span>$70', "$70"),
        ("<ruby>東京<rp>(</rp><rt>とうきょう</rt><rp>)</rp></ruby>の倉庫", "東京の倉庫"),
        ("<span>140</span><span>trucks</span><span>12</span><span>depots</span>", "140 trucks 12 depots"),
        ("<span>2019</span><span>140</span>", "2019 | 140"),
        ("<span>Hull</span><!-- --><span>York</span>", "Hull York"),
        ('<span style="display:flex"><b>cold</b><b>quick</b></span>', "cold quick"),
        ('<b style="display:block">140</b>12 depots', "140 12 depots"),
        ("14<img src=x>12<svg></svg>7", "14 12 7"),
        ('<span class="sr-only">$49.99</span><span aria-hidden="true">$49<sup>99</sup></span>', "$49.99"),
        ('<span class="cap">N</span>orth<b>wind</b> has <b>1</b>40', "Northwind has 140"),
        ("<span class=d>1</span><span class=d>4</span><span class=d>0</span>k", "140k"),
        ("<span class=a>49<span>.</span></span><span class=b>99</span> B<b>2</b>B", "49.99 B2B"),
        (
            "Since the spring we have run <button>140</button> trucks.",
            "Since the spring we have run 140 trucks.",
        ),
    ],
)
def test_inline_markup_reads_as_a_person_would_read_it(markup, read):
    assert texts(parse(f"<p>{markup}</p>")) == [read, FACT]


def test_cells_and_summaries_do_not_run_into_their_neighbours():
    page = parse("<table><tr><td>3</td><td>140</td></table><details><summary>Depots</summary>12</details>")
    assert texts(page) == ["3 | 140", "Depots", "12", FACT]


def test_a_description_loses_its_footnotes_and_struck_text():
    page = parse('<meta name="description" content="<del>90</del> 140<sup>1</sup> trucks">')
    assert texts(page)[0] == "140 trucks"


STORY = "We have carried chilled food for grocers across the north since 2009."


@pytest.mark.parametrize(
    "template",
    [
        '<section class="social-care"><p>TEXT</p></section>',
        '<div id="menu"><p>TEXT</p></div>',
        '<div class="cookie-range"><p>TEXT</p></div>',
        "<header><h2>Hello</h2><p>TEXT</p></header>",
        "<form><p>TEXT</p><select><option>1</select></form>",
        "<section><p>TEXT</p></section>",
    ],
)
def test_prose_is_found_outside_main_and_under_a_misleading_name(template):
    assert STORY in texts(parse(f"{template.replace('TEXT', STORY)}<main><p>{FACT * 4}</p></main>"))


@pytest.mark.parametrize(
    "template",
    [
        "<div id=root></div><noscript><p>TEXT</p></noscript>",
        '<div id=page style="display:none"><h1>Hello</h1><p>TEXT</p></div><p>Loading…</p>',
        '<div style="opacity:0"><main><p>TEXT</p></main></div>',
    ],
)
def test_a_page_that_waits_for_its_script_is_read(template):
    assert STORY in texts(parse_html("https://northwind.example/", template.replace("TEXT", STORY)))


@pytest.mark.parametrize(
    "html",
    [
        "<noscript>You need to enable JavaScript to run this app.</noscript>",
        f"<p hidden>{STORY}</p>",
        f"<title>Welcome to nginx!</title><p>{STORY}</p>",
    ],
)
def test_a_notice_a_hidden_line_or_a_servers_default_page_is_no_evidence(html):
    with pytest.raises(PageError, match=r"^Not enough evidence"):
        parse_html("https://northwind.example/", html)


@pytest.mark.parametrize(
    "notice",
    [
        f"<title>Northwind.example is for sale | Broker</title><p>{STORY * 30}</p>",
        f"<header>This domain may be for sale.</header><p>{STORY * 30}</p>",
        "<h1>The domain name <b>northwind.example</b> is for sale!</h1>",
        "<p>northwind.example is parked free, courtesy of a registrar.</p>",
        "<h2>Buy this domain</h2>",
        "<p>Diese Domain steht zum Verkauf!</p>",
        "<p>Ce nom de domaine est à vendre.</p>",
    ],
    ids=range(7),
)
def test_a_parked_domain_is_no_evidence(notice):
    with pytest.raises(PageError, match="parked domain") as raised:
        parse(notice)
    assert raised.value.code == "not_enough_evidence"


@pytest.mark.parametrize(
    "html",
    [
        "<title>Used trucks for sale</title><p>This trailer is for sale, and is parked in Hull.</p>",
        f"<h1>Domains for sale</h1><p>{STORY * 30}</p><p>Buy this domain</p>",
    ],
    ids=["dealer", "registrar"],
)
def test_a_company_that_sells_things_is_not_parked(html):
    assert FACT in texts(parse(html))


def test_markup_inside_a_script_is_not_the_pages():
    strings = json.dumps(["<strong>x</strong>"] * 1020).replace("/", "\\/")
    assert texts(parse(f"<script>var a = {strings}</script>")) == [FACT]


def test_a_list_of_fifty_thousand_options_is_passed_over():
    assert texts(parse(f"<select>{'<option value=1>Town</option>' * 50_000}</select>")) == [FACT]
