"""Download a URL's text within the limits on time, size, type and redirects, and obey robots.txt."""

import asyncio
import mimetypes
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import NamedTuple, TypeVar
from urllib.parse import urljoin

import httpx
from protego import Protego
from w3lib.encoding import html_to_unicode

from baton import next_steps
from baton.errors import InvalidInput, PageError
from baton.evidence.network import Network
from baton.evidence.sources import locate, path_of, same_site
from baton.evidence.walls import not_enough_evidence
from baton.settings import Settings
from baton.settings.sections import Pages
from baton.text import one_line

ROBOT = "Baton"
HEADERS = {
    "User-Agent": f"{ROBOT}/{version('baton-desk')} (reads a few pages of a site on a person's request)",
    "Accept": "text/html, application/xhtml+xml, text/plain;q=0.8",
    "Accept-Encoding": "gzip",
}

_HTML_TYPES = ("text/html", "application/xhtml+xml")
_TEXT_TYPES = ("text/plain", "text/markdown")
_CONNECT_SECONDS = 6

Permit = Callable[[str], Awaitable[None]]
T = TypeVar("T")

_MAX_ROBOTS_CHARS = 512_000


@dataclass(frozen=True)
class Document:
    """A downloaded text. `url` is its address after redirects, and `refresh` the Refresh header."""

    url: str
    text: str
    is_html: bool
    refresh: str = ""
    sets_cookie: bool = False


class Redirect(NamedTuple):
    """Where a response sends its visitor, as a URL that may be relative."""

    location: str


class StatusError(PageError):
    """The server answered, but not with the page."""

    def __init__(self, message: str, status: int, code: str | None = None) -> None:
        super().__init__(message, code=code)
        self.status = status


@dataclass(frozen=True)
class Fetcher:
    """An HTTP client for pages. `pace` is the rate limiter, which is awaited before every request."""

    settings: Settings
    network: Network
    pace: Permit | None = None

    async def fetch(
        self,
        url: str,
        read: Callable[[Document], Awaitable[T | Redirect]],
        permit: Permit | None = None,
        *,
        any_type: bool = False,
    ) -> T:
        """What `read` makes of the document. If that is a redirect, it counts as one more hop.

        `permit` is asked before each hop, and raises to refuse it.
        """
        seconds = self.settings.pages.seconds
        try:
            async with asyncio.timeout(seconds) as clock:
                return await self._follow(url, read, permit, clock, any_type)
        except TimeoutError as error:
            raise PageError(
                f"{url} took longer than the limit of {seconds:g} seconds. "
                + next_steps.RAISE_LIMIT(name="SECONDS")
            ) from error
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            reason = one_line(str(error))[:200].rstrip(".") or type(error).__name__
            raise PageError(f"{url} could not be read: {reason}.") from error

    async def _follow(
        self,
        start: str,
        read: Callable[[Document], Awaitable[T | Redirect]],
        permit: Permit | None,
        clock: asyncio.Timeout,
        any_type: bool,
    ) -> T:
        url, limits, cookies = start, self.settings.pages, httpx.Cookies()
        for _ in range(limits.redirects + 1):
            # A permit may wait in line for robots.txt, whose fetch has a limit of its own.
            with _paused(clock):
                if permit:
                    await permit(url)
                if self.pace:
                    await self.pace(url)
            answer = await self._hop(url, cookies, any_type)
            with _paused(clock):
                result = answer if isinstance(answer, Redirect) else await read(answer)
            if not isinstance(result, Redirect):
                return result
            url = _redirected(url, result.location)
        raise PageError(f"{start} redirects more than the limit of {limits.redirects} times.")

    async def _hop(self, url: str, cookies: httpx.Cookies, any_type: bool) -> Document | Redirect:
        # Cookies belong to the host's name, and the request that is sent names only its address.
        named = httpx.Request("GET", url, headers=HEADERS, cookies=cookies)
        # A pool would share one TLS connection between names that share an address.
        async with httpx.AsyncClient(transport=self.network.transport(), trust_env=False) as client:
            response = await self._request(client, named)
            try:
                set_cookies = [
                    (name, value)
                    for name, value in response.headers.raw
                    if name.lower() == b"set-cookie" and value.isascii()
                ]
                cookies.extract_cookies(httpx.Response(200, headers=set_cookies, request=named))
                if response.has_redirect_location:
                    return Redirect(response.headers["location"])
                document = await _receive(url, response, self.settings.pages, any_type)
                return replace(
                    document, refresh=response.headers.get("refresh", ""), sets_cookie=bool(set_cookies)
                )
            finally:
                await response.aclose()

    async def _request(self, client: httpx.AsyncClient, named: httpx.Request) -> httpx.Response:
        """Connects to an address that was checked, so a second look-up cannot give another."""
        host = named.url.raw_host.decode()
        *others, last = await self.network.checked_addresses(host, self.settings.allow_hosts)

        async def send(address: str) -> httpx.Response:
            request = client.build_request(
                "GET",
                named.url.copy_with(host=address),
                headers=named.headers,
                timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
                extensions={"sni_hostname": host},
            )
            return await client.send(request, stream=True)

        for address in others:
            with suppress(httpx.ConnectError, httpx.ConnectTimeout):
                return await send(address)
        return await send(last)


def read_file(url: str, limits: Pages) -> Document:
    path = path_of(url)
    media_type, packing = mimetypes.guess_type(path)
    _check_type(url, packing or media_type or "")
    try:
        with path.open("rb") as file:
            body = file.read(limits.max_bytes + 1)
    except OSError as error:
        raise PageError(f"{path} could not be read: {error.strerror}.") from error
    _check_size(url, len(body), limits)
    return _decode(url, media_type or "", body)


@contextmanager
def _paused(clock: asyncio.Timeout) -> Iterator[None]:
    loop = asyncio.get_running_loop()
    left = (clock.when() or 0) - loop.time()
    clock.reschedule(None)
    yield
    clock.reschedule(loop.time() + left)


def _redirected(url: str, location: str) -> str:
    try:
        return locate(urljoin(url, location), files=False)
    except (InvalidInput, ValueError) as error:
        raise PageError(f"{url} redirects to something that is not a plain http or https URL.") from error


async def _receive(url: str, response: httpx.Response, limits: Pages, any_type: bool) -> Document:
    content_type = response.headers.get("content-type", "")
    _check_status(url, response)
    if not any_type:
        _check_type(url, _media_type(content_type))
    _check_compression(url, response.headers.get("content-encoding", "").lower())
    _check_size(url, int(response.headers.get("content-length", 0)), limits)
    body = bytearray()
    async for chunk in response.aiter_bytes():
        _check_size(url, len(body) + len(chunk), limits)
        body += chunk
    return _decode(url, content_type, bytes(body))


def _decode(url: str, content_type: str, body: bytes) -> Document:
    _, text = html_to_unicode(content_type, body)
    if "\0" in text[:1000]:
        raise PageError(f"{url} is binary data, not HTML or plain text.")
    media_type = _media_type(content_type)
    return Document(url, text, media_type in _HTML_TYPES if media_type else text.lstrip().startswith("<"))


def _media_type(content_type: str) -> str:
    return content_type.replace(",", ";").partition(";")[0].strip().lower()


def _check_status(url: str, response: httpx.Response) -> None:
    status = response.status_code
    answer = f"{url} answered {status} {httpx.codes.get_reason_phrase(status)}".rstrip()
    if status in (401, 403) or "cf-mitigated" in response.headers or "x-amzn-waf-action" in response.headers:
        wall = not_enough_evidence(f"{answer}, so it wants a log-in or turns robots away")
        raise StatusError(str(wall), status, wall.code)
    if not response.is_success:
        raise StatusError(f"{answer}. Check the address, or try again later.", status)


def _check_type(url: str, media_type: str) -> None:
    if media_type and media_type not in _HTML_TYPES + _TEXT_TYPES:
        raise PageError(
            f"{url} is {one_line(media_type)[:80]}, not HTML or plain text. Paste its text instead."
        )


def _check_compression(url: str, encoding: str) -> None:
    # One chunk of gzip grows a thousandfold at most before its size is checked. These have no such bound.
    if "," in encoding or encoding in ("br", "zstd"):
        raise PageError(f"{url} is compressed as {one_line(encoding)[:40]}, and only gzip was asked for.")


def _check_size(url: str, size: int, limits: Pages) -> None:
    if size > limits.max_bytes:
        raise PageError(
            f"{url} is larger than the limit of {limits.max_bytes:,} bytes. "
            + next_steps.RAISE_LIMIT(name="MAX_BYTES")
        )


class RobotsPolicy:
    """Permits a URL only if it is on the same site and robots.txt allows it (RFC 9309)."""

    def __init__(self, site: str, fetcher: Fetcher) -> None:
        self._site = site
        self._fetcher = fetcher
        self._files: dict[str, Protego | None] = {}
        self._lock = asyncio.Lock()

    async def permit(self, url: str) -> None:
        await self._stay_on_site(url)
        robots = await self._robots(urljoin(url, "/robots.txt"))
        if robots is None:
            raise PageError(f"{url} was not read: the site's robots.txt could not be fetched.")
        if not robots.can_fetch(url, ROBOT):
            raise PageError(f"{url} was not read: the site's robots.txt forbids it.")

    async def _stay_on_site(self, url: str) -> None:
        with suppress(InvalidInput):
            if same_site(locate(url, files=False), self._site):
                return
        raise PageError(f"{url} was not read: it is not on the same site as {self._site}.")

    async def _robots(self, url: str) -> Protego | None:
        async with self._lock:
            if url not in self._files:
                self._files[url] = await self._download(url)
            return self._files[url]

    async def _download(self, url: str) -> Protego | None:
        """Fetch robots.txt. A missing file allows everything; None, for a failed fetch, allows nothing."""
        try:
            return await self._fetcher.fetch(url, _rules_in, self._stay_on_site, any_type=True)
        except StatusError as error:
            return Protego.parse("") if 400 <= error.status < 500 and error.status != 429 else None
        except PageError:
            return None


async def _rules_in(document: Document) -> Protego:
    return await asyncio.to_thread(Protego.parse, document.text[:_MAX_ROBOTS_CHARS])
