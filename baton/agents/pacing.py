"""Waiting one's turn for a model or a site. A chat turn goes before any of a batch."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import count
from typing import NamedTuple

from baton.agents.job import Job, TurnOver
from baton.evidence.sources import host_of
from baton.persistence import paces, turns
from baton.persistence.paces import Pace
from baton.settings import Settings

# A second is added, so that requests which are held up on their way still keep to the limit.
MINUTE = 61
POLITE_GAP_SECONDS = 1
POLITE_BURST = 10
GLANCE_SECONDS = 0.05
CHECK_SECONDS = 1


class _Place(NamedTuple):
    line: str
    in_batch: bool
    ticket: int


_tickets = count()
_waiting: set[_Place] = set()
_served: dict[str, _Place] = {}


def model_pace(settings: Settings, model: str) -> Pace | None:
    """Each server has its own. That of OPENAI_BASE_URL keeps the name that running workers use."""
    limit, server = settings.limits.requests_per_minute, settings.locate(model).server
    name = "model" if server == settings.locate("").server else f"model:{server}"
    return Pace(name, MINUTE / limit) if limit else None


def site_pace(settings: Settings, url: str) -> Pace | None:
    host = host_of(url)
    if limit := settings.pages.fetches_per_minute:
        return Pace(f"site:{host}", MINUTE / limit)
    is_own = host in settings.allow_hosts or host in map(host_of, settings.allow_hosts)
    return None if is_own else Pace(f"site:{host}", POLITE_GAP_SECONDS, POLITE_BURST)


class Waiter:
    """Waits with the turn's clock stopped, and raises `TurnOver` once the turn is cancelled."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._checked_at = time.monotonic()

    async def for_site(self, url: str) -> None:
        if pace := site_pace(self._job.settings, url):
            await self.for_slot(pace)

    async def for_slot(self, pace: Pace) -> None:
        """A chat turn books the next slot. A batch's never books ahead, so it cannot be in the way."""
        job = self._job
        if job.opening.batch is None:
            await self.pause(await job.write(lambda session: paces.book(session, pace)))
        elif await self._take(pace) is not None:
            # Only the first in line keeps asking the database.
            async with self.first_in_line(pace.name):
                while (seconds := await self._take(pace)) is not None:
                    await self.pause(seconds)

    @asynccontextmanager
    async def first_in_line(self, line: str) -> AsyncIterator[None]:
        """One turn of this process at a time."""
        place = _Place(line, self._job.opening.batch is not None, next(_tickets))
        _waiting.add(place)
        try:
            while not _is_next(place) or _served.setdefault(line, place) != place:
                await self.pause(GLANCE_SECONDS)
        finally:
            _waiting.remove(place)
        try:
            yield
        finally:
            del _served[line]

    async def pause(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            await self._job.wait(min(left, CHECK_SECONDS))
            if time.monotonic() - self._checked_at >= CHECK_SECONDS:
                await self._require_open()

    async def _take(self, pace: Pace) -> float | None:
        return await self._job.write(lambda session: paces.take(session, pace))

    async def _require_open(self) -> None:
        turn = self._job.opening.turn
        if await self._job.read(lambda session: turns.find(session, turn).status) not in turns.OPEN:
            raise TurnOver
        self._checked_at = time.monotonic()


def _is_next(place: _Place) -> bool:
    return not any(other.line == place.line and other < place for other in _waiting.copy())
