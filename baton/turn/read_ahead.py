"""Reads that a turn starts before it knows that it needs them. They are in memory until a step takes them."""

import asyncio
from collections.abc import Coroutine
from typing import Any

from baton.records import Page
from baton.turn.pacing import Pacer

LinkedPages = tuple[dict[str, Page], list[str]]


class ReadAhead:
    """Each result is handed over once, so a site that the turn reads again is fetched again."""

    def __init__(self, pacer: Pacer) -> None:
        self._pacer = pacer
        self._tasks: dict[tuple[str, ...], asyncio.Task[Any]] = {}
        self._is_wanted = asyncio.Event()

    def start_page(self, url: str, reading: Coroutine[None, None, Page | None]) -> None:
        self._tasks["page", url] = asyncio.create_task(reading)

    def start_links(self, urls: list[str], reading: Coroutine[None, None, LinkedPages]) -> None:
        self._tasks["links", *urls] = asyncio.create_task(reading)

    async def page(self, url: str) -> Page | None:
        """The page, or None if it was not read ahead. Raises what the reading raised."""
        page: Page | None = await self._take(("page", url))
        return page

    async def links(self, urls: list[str]) -> LinkedPages | None:
        pages: LinkedPages | None = await self._take(("links", *urls))
        return pages

    async def pace(self, url: str) -> None:
        """Until a step wants the result, take only a slot that is free: book none, and stop no clock."""
        if self._is_wanted.is_set() or not await self._pacer.try_site(url):
            await self._is_wanted.wait()
            await self._pacer.for_site(url)

    async def close(self) -> None:
        """Cancel what no step has taken, and drop its results and errors."""
        for task in self._tasks.values():
            task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)

    async def _take(self, key: tuple[str, ...]) -> Any:
        if key not in self._tasks:
            return None
        self._is_wanted.set()
        return await self._tasks.pop(key)
