import asyncio
import gzip
import itertools
import threading
import time

import pytest

from baton.errors import InvalidInput, PageError
from baton.evidence.pages import page_from_text, read_links, read_page
from baton.records import Link
from baton.settings import Settings
from tests.support.web import EXAMPLE_SITE, Reply, redirect, serve

FACT = "Northwind runs 140 refrigerated trucks from three depots."
HTML = f"<p>{FACT}</p>"


@pytest.fixture
def settings(tmp_path):
    return Settings(home=tmp_path, allow_hosts=["127.0.0.1"], pages={"max_bytes": 100_000})


def read(reply, settings):
    with serve({"/": reply}) as site:
        return asyncio.run(read_page(f"{site.url}/", settings))


def follow(site, urls, settings):
    page = asyncio.run(read_page(f"{site.url}/", settings))
    pages, reasons = asyncio.run(read_links(page, [Link(url=url, label="") for url in urls], settings))
    return list(pages.values()), reasons


def texts(page):
    return [passage.text for passage in page.passages]


@pytest.mark.parametrize("company", ["northwind", "larkspur", "tidewell"])
def test_an_example_company_is_read_with_its_linked_pages(company, settings):
    with serve(EXAMPLE_SITE) as site:
        page = asyncio.run(read_page(f"{site.url}/{company}", settings))
        linked, reasons = asyncio.run(read_links(page, page.links, settings))
    assert page.url == f"{site.url}/{company}/"
    assert page.site_name.lower().startswith(company)
    assert ([other.title.split()[0] for other in linked.values()], reasons) == (
        ["About", "Customers", "News"],
        [],
    )
    assert not any(
        "cookies" in text or "©" in text for each in [page, *linked.values()] for text in texts(each)
    )


def test_baton_names_itself_and_ignores_a_proxy_in_the_environment(settings, monkeypatch):
    with serve({}) as proxy, serve({"/": HTML}) as site:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        asyncio.run(read_page(f"{site.url}/", settings))
    assert proxy.requests == []
    assert site.headers[0]["User-Agent"].startswith("Baton/")


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("gb2312", "北风货运在三个城市拥有一百四十辆冷藏卡车。"),
        ("shift_jis", "当社は三つの拠点で百四十台の冷蔵トラックを運行しています。"),
        ("iso-8859-2", "Spółka wozi żywność w chłodniach po całym Śląsku."),
    ],
)
def test_an_encoding_may_be_declared_in_the_header_or_the_page(encoding, text, settings):
    in_header = Reply(text.encode(encoding), content_type=f"text/plain; charset={encoding}")
    in_page = Reply(f"<meta charset={encoding}><p>{text}".encode(encoding), content_type="text/html")
    assert texts(read(in_header, settings)) == texts(read(in_page, settings)) == [text]


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (Reply(HTML, headers={"Content-Length": "999999999"}), "limit of 100,000 bytes"),
        (Reply(itertools.repeat(b"x" * 4096)), "limit of 100,000 bytes"),
        (
            Reply(gzip.compress(b" " * 5_000_000), headers={"Content-Encoding": "gzip"}),
            "limit of 100,000 bytes",
        ),
        (Reply(HTML, headers={"Content-Encoding": "gzip, gzip"}), "only gzip was asked for"),
        (Reply(HTML, headers={"Content-Encoding": "gzip"}), "could not be read"),
        (Reply(b"%PDF-1.7", content_type="application/pdf"), "is application/pdf"),
        (Reply(b"\x89PNG\0\0\0"), "binary data"),
        (Reply("<div>" * 5000), "deeper than the limit of 256"),
        (Reply(status=404), "404 Not Found"),
        (Reply(status=403), "^Not enough evidence"),
        (redirect("/"), "limit of 5 times"),
        (redirect("file:///page.html"), "not a plain http"),
    ],
)
def test_an_unreadable_page_is_refused_with_the_limit_or_the_type(reply, reason, settings):
    with pytest.raises(PageError, match=reason):
        read(reply, settings)


def test_a_page_that_trickles_is_cut_off(tmp_path):
    def trickle():
        while True:
            yield b"x"
            time.sleep(0.02)

    with pytest.raises(PageError, match=r"limit of 0\.2 seconds"):
        read(Reply(trickle()), Settings(home=tmp_path, allow_hosts=["127.0.0.1"], pages={"seconds": 0.2}))


def test_a_file_is_read_under_the_same_limits_and_has_no_links(tmp_path, settings):
    page = asyncio.run(read_page((EXAMPLE_SITE / "northwind" / "index.html").as_uri(), settings))
    assert (page.site_name, page.links) == ("Northwind Freight", [])
    (tmp_path / "big.txt").write_text("x" * 100_001)
    with pytest.raises(PageError, match="limit of 100,000 bytes"):
        asyncio.run(read_page((tmp_path / "big.txt").as_uri(), settings))


def test_links_are_fetched_side_by_side_up_to_the_limit(settings):
    together = threading.Barrier(5, timeout=10)

    def once_all_have_asked():
        together.wait()
        return HTML

    with serve({"/": HTML} | {f"/{name}": once_all_have_asked for name in "abcdef"}) as site:
        pages, reasons = follow(site, [f"{site.url}/{name}" for name in "abcdef"], settings)
    assert len(pages) == 5
    assert reasons == [f"{site.url}/f was not read: the limit is 5 links."]
    assert site.requests.count("/robots.txt") == 1


def test_robots_txt_binds_links_and_their_redirects_but_not_the_named_page(settings):
    robots = Reply("User-agent: baton\nDisallow: /\nAllow: /open*", content_type="text/plain")
    routes = {"/": HTML, "/robots.txt": robots, "/open": HTML, "/open-door": redirect("/shut"), "/shut": HTML}
    with serve(routes) as site:
        pages, reasons = follow(
            site, [site.url + path for path in ("/open", "/open-door", "/shut")], settings
        )
    assert [page.url for page in pages] == [f"{site.url}/open"]
    assert ["forbids" in reason for reason in reasons] == [True, True]
    assert "/shut" not in site.requests


def test_no_link_is_read_while_robots_txt_is_down(settings):
    with serve({"/": HTML, "/robots.txt": Reply(status=503), "/a": HTML}) as site:
        pages, reasons = follow(site, [f"{site.url}/a"], settings)
    assert pages == []
    assert "robots.txt could not be fetched" in reasons[0]


def test_a_link_never_leaves_the_site(settings):
    with serve({"/": HTML}) as other, serve({"/": HTML, "/away": redirect(other.url)}) as site:
        file = (EXAMPLE_SITE / "northwind" / "index.html").as_uri()
        pages, reasons = follow(site, [other.url, f"{site.url}/away", file], settings)
    assert (pages, other.requests) == ([], [])
    assert ["not on the same site" in reason for reason in reasons] == [True] * 3


def refresh(content):
    return f'<meta http-equiv="Refresh" content="{content}">'


@pytest.mark.parametrize(
    "first",
    [
        refresh("0; url=/en/"),
        refresh("0;URL='en/'"),
        refresh("0.5, en/"),
        refresh("5; url = /en/") + "<p>We have moved, and you will be taken to our new site shortly.</p>",
        refresh("30; url=/en/"),
        f"<noscript>{refresh('0; url=/en/')}</noscript>",
        '<base href="/en/x">' + refresh("0; url=./"),
        Reply("", headers={"Refresh": "0; url=/en/"}),
    ],
)
def test_a_refresh_is_followed_like_a_redirect(first, settings):
    with serve({"/": first, "/en/": HTML}) as site:
        page = asyncio.run(read_page(f"{site.url}/", settings))
    assert (page.url, texts(page)) == (f"{site.url}/en/", [FACT])


@pytest.mark.parametrize(
    "head",
    [
        refresh("5"),
        refresh("0; url=/#top"),
        refresh("900; url=/logout"),
        refresh("0; url=file:///page.html"),
        f"<noscript>{refresh('0; url=/no-js')}</noscript>",
        f"<!-- {refresh('0; url=/old')} -->",
        f"<script>document.write('{refresh('0; url=/old')}')</script>",
    ],
)
def test_a_refresh_that_takes_no_visitor_away_is_ignored(head, settings):
    assert texts(read(head + HTML, settings)) == [FACT]


def test_refreshes_and_redirects_share_one_limit(settings):
    with (
        serve({"/": refresh("0; url=/a"), "/a": redirect("/")}) as site,
        pytest.raises(PageError, match="5 times"),
    ):
        asyncio.run(read_page(f"{site.url}/", settings))
    assert len(site.requests) == 6


def test_a_links_refresh_obeys_robots_txt(settings):
    robots = Reply("User-agent: *\nDisallow: /shut", content_type="text/plain")
    with serve({"/": HTML, "/robots.txt": robots, "/a": refresh("0; url=/shut"), "/shut": HTML}) as site:
        _, reasons = follow(site, [f"{site.url}/a"], settings)
    assert "forbids" in reasons[0]
    assert "/shut" not in site.requests


@pytest.mark.parametrize(
    "gate",
    [
        Reply(status=302, headers={"Location": "/", "Set-Cookie": "seen=1; Path=/"}),
        Reply(refresh("0"), headers={"Set-Cookie": "seen=1"}),
    ],
)
def test_a_cookie_set_on_the_way_is_sent_back_and_then_forgotten(gate, settings):
    with serve({"/": lambda: HTML if site.headers[-1]["Cookie"] == "seen=1" else gate}) as site:
        for _ in range(2):
            assert texts(asyncio.run(read_page(f"{site.url}/", settings))) == [FACT]
    assert [headers["Cookie"] for headers in site.headers] == [None, "seen=1"] * 2


@pytest.mark.parametrize("content_type", ["application/octet-stream", "text/x-robots", "text/html", ""])
def test_robots_txt_is_obeyed_whatever_its_type(content_type, settings):
    robots = Reply("\ufeffUser-agent: *\nDisallow: /shut", content_type=content_type)
    with serve({"/": HTML, "/robots.txt": robots, "/open": HTML, "/shut": HTML}) as site:
        pages, reasons = follow(site, [f"{site.url}/open", f"{site.url}/shut"], settings)
    assert (len(pages), ["forbids" in reason for reason in reasons]) == (1, [True])


def test_pasted_text_is_marked_as_the_operators_and_stays_text():
    page = page_from_text("They run <b>140</b> trucks\r\nfrom Hull.\r\n\r\n- Hiring\x1b\n- Growing")
    assert (page.origin, page.url) == ("operator", "operator:pasted")
    assert texts(page) == ["They run <b>140</b> trucks from Hull.", "- Hiring", "- Growing"]


def test_pasting_nothing_is_refused():
    with pytest.raises(InvalidInput, match="empty"):
        page_from_text(" \n")
