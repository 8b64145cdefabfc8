"""Where Baton may go by its own choice: the same site, as far as its robots.txt allows (RFC 9309)."""

import asyncio
from contextlib import suppress
from urllib.parse import urljoin

from protego import Protego

from baton.errors import InvalidInput, PageError
from baton.evidence.fetching import ROBOT, Document, Fetcher, StatusError
from baton.evidence.sources import locate, same_site

_MAX_CHARS = 512_000


class SiteRules:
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
        """A missing file allows everything. One that cannot be fetched, given as None, allows nothing."""
        try:
            return await self._fetcher.fetch(url, _rules_in, self._stay_on_site, any_type=True)
        except StatusError as error:
            return Protego.parse("") if 400 <= error.status < 500 and error.status != 429 else None
        except PageError:
            return None


async def _rules_in(document: Document) -> Protego:
    return await asyncio.to_thread(Protego.parse, document.text[:_MAX_CHARS])
