"""The web that a run sees. Its pages are served from memory, and no name is looked up."""

from functools import cache
from urllib.parse import unquote, urlsplit

import httpx

from baton.compare.pages import FrozenPage
from baton.desk.example import SITE
from baton.evidence.network import Network
from baton.evidence.sources import host_of

# It has to pass for public. Nothing connects to it: the transport is in memory.
STAND_IN_ADDRESS = "192.0.0.9"


class FrozenWeb:
    """The example sites, with a task's own `pages` laid over them."""

    def __init__(self) -> None:
        self.network = Network(self._resolve, lambda: httpx.MockTransport(self._answer))
        self._pages: dict[tuple[str, str], FrozenPage] = {}

    def serve(self, pages: dict[str, FrozenPage]) -> None:
        self._pages = {_place(url): page for url, page in (_examples() | pages).items()}

    async def _resolve(self, host: str) -> list[str]:
        return [STAND_IN_ADDRESS] if host_of(host) in {known for known, _ in self._pages} else []

    def _answer(self, request: httpx.Request) -> httpx.Response:
        place = _place(f"https://{request.headers['host']}{request.url.raw_path.decode()}")
        return self._pages.get(place, FrozenPage(status=404)).response()


def is_within(url: str, site: str) -> bool:
    """Whether `url` is that page or, if `site` has no path, anywhere on that site."""
    return _place(url) == _place(site) or _place(site) == (host_of(url), "?")


def _place(url: str) -> tuple[str, str]:
    """A page is the same one under any scheme or port, with or without www., index.html or a last slash."""
    parts = urlsplit(url)
    path = unquote(parts.path).removesuffix("/index.html").rstrip("/")
    return host_of(url), f"{path}?{parts.query}"


@cache
def _examples() -> dict[str, FrozenPage]:
    return {
        f"https://{file.parent.name}.example/{file.name}": FrozenPage(text=file.read_text("utf-8"))
        for file in SITE.glob("*/*.html")
    }
