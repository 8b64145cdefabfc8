"""The web that a run sees: the pages that its task brings, served from memory with no name looked up."""

import re
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import httpx
from w3lib.encoding import html_to_unicode

from baton.desk.example import SITE
from baton.errors import InvalidInput
from baton.evidence.network import Network
from baton.evidence.sources import host_of
from baton.records import Record

MAX_FILE_BYTES = 5_000_000

_FORMS = (
    'Write pages as {"acme.example": "<p>Hello</p>"} or [{"url": "acme.example", "html": "<p>Hello</p>"}]. '
    "A page is HTML, text, a file's name, an HTTP status, or an object with html or text, and status"
)
_FILE_NAME = re.compile(r"[^<\n]{1,200}\.(?:x?html?|txt|md)", re.IGNORECASE)
_TAG = re.compile(r"</[a-z]|<(?:!doctype|html|body|p|h1|div)\b", re.IGNORECASE)

# It has to pass for public. Nothing connects to it: the transport is in memory.
STAND_IN_ADDRESS = "192.0.0.9"


class FrozenPage(Record):
    text: str = ""
    status: int = 200

    def response(self) -> httpx.Response:
        if _TAG.search(self.text):
            return httpx.Response(self.status, html=self.text)
        return httpx.Response(self.status, text=self.text)


def by_url(pages: object) -> object:
    """A task's pages, which may be a list of objects that each hold their `url`."""
    if isinstance(pages, dict) or not pages:
        return pages or {}
    if isinstance(pages, list) and all(
        isinstance(page, dict) and isinstance(page.get("url"), str) for page in pages
    ):
        return {page["url"]: {name: page[name] for name in page.keys() - {"url"}} for page in pages}
    raise ValueError(_FORMS)


def freeze(given: object, folder: Path) -> FrozenPage:
    """A page as a task gives it: an HTTP status, the name of a file in `folder`, HTML or text."""
    if isinstance(given, dict):
        return _from_fields({name: value for name, value in given.items() if value is not None}, folder)
    if not isinstance(given, str | int | float):
        raise ValueError(_FORMS)
    text = str(given).strip()
    if not isinstance(given, str) or re.fullmatch(r"[0-9]{3}", text):
        if not 200 <= float(given) < 600:
            raise ValueError(f"{given} is not an HTTP status from 200 to 599")
        return FrozenPage(status=int(given))
    names_file = _FILE_NAME.fullmatch(text) and (" " not in text or (folder / text).is_file())
    return FrozenPage(text=_read(folder, text) if names_file else text)


def _from_fields(fields: dict[str, object], folder: Path) -> FrozenPage:
    if not fields or fields.keys() - {"status"} not in (set(), {"html"}, {"text"}):
        raise ValueError(_FORMS)
    content, status = fields.get("html", fields.get("text", "")), fields.get("status", 200)
    if not (isinstance(content, str) and re.fullmatch(r"[0-9]{3}", str(status))):
        raise ValueError(_FORMS)
    return FrozenPage(text=freeze(content, folder).text, status=freeze(status, folder).status)


def _read(folder: Path, name: str) -> str:
    # A task file may come from anyone, and what it names is sent to a model.
    file = (folder / name).resolve()
    if not (file.is_relative_to(folder.resolve()) and file.is_file()):
        raise InvalidInput(f"There is no file {name} in the task file's folder, or below it.")
    if file.stat().st_size > MAX_FILE_BYTES:
        raise InvalidInput(f"{name} is larger than the limit of {MAX_FILE_BYTES:,} bytes.")
    return html_to_unicode(None, file.read_bytes())[1]


class FrozenWeb:
    """The example sites, with a task's own `pages` laid over them."""

    def __init__(self) -> None:
        self.network = Network(self._resolve, lambda: httpx.MockTransport(self._answer))
        self._pages: dict[tuple[str, str], FrozenPage] = {}

    def serve(self, pages: dict[str, FrozenPage]) -> None:
        self._pages = {_page_key(url): page for url, page in (_examples() | pages).items()}

    async def _resolve(self, host: str) -> list[str]:
        return [STAND_IN_ADDRESS] if host_of(host) in {known for known, _ in self._pages} else []

    def _answer(self, request: httpx.Request) -> httpx.Response:
        place = _page_key(f"https://{request.headers['host']}{request.url.raw_path.decode()}")
        return self._pages.get(place, FrozenPage(status=404)).response()


def is_within(url: str, site: str) -> bool:
    """Whether `url` is that page or, if `site` has no path, anywhere on that site."""
    return _page_key(url) == _page_key(site) or _page_key(site) == (host_of(url), "?")


def _page_key(url: str) -> tuple[str, str]:
    """What identifies a page, whatever its scheme, port, www., index.html or last slash."""
    parts = urlsplit(url)
    path = unquote(parts.path).removesuffix("/index.html").rstrip("/")
    return host_of(url), f"{path}?{parts.query}"


@cache
def _examples() -> dict[str, FrozenPage]:
    return {
        f"https://{file.parent.name}.example/{file.name}": FrozenPage(text=file.read_text("utf-8"))
        for file in SITE.glob("*/*.html")
    }
