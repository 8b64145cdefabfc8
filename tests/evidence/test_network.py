"""The address guard, with a fake resolver and transport: no connection leaves the process."""

import asyncio
import ssl

import httpx
import pytest
import trustme

from baton.errors import PageError
from baton.evidence.network import Network
from baton.evidence.pages import read_page
from baton.settings import Settings
from tests.support.web import serve

PUBLIC, OTHER_PUBLIC = "93.184.216.34", "93.184.216.35"
TEXT = "<p>Northwind runs 140 refrigerated trucks from three depots.</p>"


class FakeInternet:
    def __init__(self, names, answer=lambda request: httpx.Response(200, html=TEXT)):
        self.names, self.answer, self.requests = names, answer, []

    async def resolve(self, host):
        return self.names.get(host, [])

    def handle(self, request):
        self.requests.append(request)
        return self.answer(request)

    def read(self, home, **settings):
        network = Network(self.resolve, lambda: httpx.MockTransport(self.handle))
        return asyncio.run(read_page("https://a.example/", Settings(home=home, **settings), network))


def test_a_refresh_meets_the_address_guard(tmp_path):
    internet = FakeInternet({"a.example": [PUBLIC], "b.example": ["10.0.0.8"]})
    internet.answer = lambda _: httpx.Response(200, html='<meta http-equiv=refresh content="0;//b.example">')
    with pytest.raises(PageError, match="BATON_ALLOW_HOSTS"):
        internet.read(tmp_path)
    assert len(internet.requests) == 1


def test_a_cookie_goes_to_the_names_it_was_set_for_and_not_to_others_at_that_address(tmp_path):
    internet = FakeInternet({name: [PUBLIC] for name in ("a.example", "www.a.example", "b.example")})
    answers = iter(
        [
            httpx.Response(
                302, headers={"Location": "//www.a.example", "Set-Cookie": "k=1; Domain=a.example"}
            ),
            httpx.Response(302, headers={"Location": "//b.example"}),
            httpx.Response(200, text="Northwind runs 140 refrigerated trucks from three depots."),
        ]
    )
    internet.answer = lambda _: next(answers)
    internet.read(tmp_path)
    assert [request.headers.get("cookie") for request in internet.requests] == [None, "k=1", None]


@pytest.mark.parametrize(
    "address",
    [
        "127.0.0.1",
        "10.0.0.8",
        "192.168.1.1",
        "169.254.1.1",
        "100.64.0.1",
        "0.0.0.0",
        "224.0.0.1",
        "::1",
        "fd00::1",
        "fe80::1",
        "fec0::1",
        "::ffff:10.0.0.8",
        "::10.0.0.8",
        "64:ff9b::10.0.0.8",
        "2002:a00:8::",
    ],
)
def test_a_name_with_any_private_address_is_refused(tmp_path, address):
    internet = FakeInternet({"a.example": [PUBLIC, address]})
    with pytest.raises(PageError, match="BATON_ALLOW_HOSTS"):
        internet.read(tmp_path)
    assert internet.requests == []


def test_allowing_one_host_does_not_allow_where_it_redirects(tmp_path):
    internet = FakeInternet(
        {"a.example": ["10.0.0.8"], "b.example": ["10.0.0.8"]},
        lambda request: httpx.Response(302, headers={"Location": "http://b.example/"}),
    )
    with pytest.raises(PageError, match=r"add b\.example to BATON_ALLOW_HOSTS"):
        internet.read(tmp_path, allow_hosts=["a.example"])
    assert len(internet.requests) == 1


def test_a_name_that_turns_private_between_hops_is_refused(tmp_path):
    def rebind(request):
        internet.names["a.example"] = ["10.0.0.8"]
        return httpx.Response(302, headers={"Location": "/next"})

    internet = FakeInternet({"a.example": [PUBLIC]}, rebind)
    with pytest.raises(PageError, match="not a public address"):
        internet.read(tmp_path)
    assert [(r.url.host, r.headers["Host"]) for r in internet.requests] == [(PUBLIC, "a.example")]


def test_the_next_address_is_tried_when_one_is_down(tmp_path):
    def answer(request):
        if request.url.host == PUBLIC:
            raise httpx.ConnectError("down")
        return httpx.Response(200, html=TEXT)

    assert (
        FakeInternet({"a.example": [PUBLIC, OTHER_PUBLIC]}, answer).read(tmp_path).url == "https://a.example/"
    )


def test_an_unknown_name_is_named(tmp_path):
    with pytest.raises(PageError, match=r"The site a\.example was not found"):
        FakeInternet({}).read(tmp_path)


def test_the_certificate_is_checked_against_the_name_not_the_address(tmp_path):
    authority = trustme.CA()
    server, client = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    authority.issue_cert("a.example").configure_cert(server)
    authority.configure_trust(client)
    names = {"a.example": ["127.0.0.1"], "b.example": ["127.0.0.1"]}
    network = Network(FakeInternet(names).resolve, lambda: httpx.AsyncHTTPTransport(verify=client))
    settings = Settings(home=tmp_path, allow_hosts=list(names))

    with serve({"/": TEXT}, tls=server) as site:
        assert asyncio.run(read_page(site.url.replace("127.0.0.1", "a.example"), settings, network)).passages
        with pytest.raises(PageError, match="certificate"):
            asyncio.run(read_page(site.url.replace("127.0.0.1", "b.example"), settings, network))
