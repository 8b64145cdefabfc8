"""Rate limits for models and sites, and the turn's time limit, which stops while it waits for them."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import count
from typing import NamedTuple

from baton.evidence.sources import host_of
from baton.persistence import rate_limiter, turns
from baton.persistence.rate_limiter import RateLimit
from baton.persistence.store import Store
from baton.settings import Settings
from baton.turn.journal import TurnCancelled
from baton.turn.opening import Opening

# A second is added, so that requests which are held up on their way still keep to the limit.
MINUTE = 61
POLITE_GAP_SECONDS = 1
POLITE_BURST = 10
POLL_SECONDS = 0.05
CHECK_SECONDS = 1


class _Place(NamedTuple):
    line: str
    in_batch: bool
    ticket: int


_tickets = count()
_waiting: set[_Place] = set()
_served: dict[str, _Place] = {}


def model_pace(settings: Settings, model: str) -> RateLimit | None:
    """Each server has its own. That of OPENAI_BASE_URL keeps the name that running workers use."""
    limit, server = settings.limits.requests_per_minute, settings.locate(model).server
    name = "model" if server == settings.locate("").server else f"model:{server}"
    return RateLimit(name, MINUTE / limit) if limit else None


def site_pace(settings: Settings, url: str) -> RateLimit | None:
    host = host_of(url)
    if limit := settings.pages.fetches_per_minute:
        return RateLimit(f"site:{host}", MINUTE / limit)
    is_own = host in settings.allow_hosts or host in map(host_of, settings.allow_hosts)
    return None if is_own else RateLimit(f"site:{host}", POLITE_GAP_SECONDS, POLITE_BURST)


class Pacer:
    """Does one turn's waiting. A chat turn goes before any of a batch. Raises once the turn is cancelled."""

    def __init__(self, store: Store, settings: Settings, opening: Opening) -> None:
        self._store, self._settings, self._opening = store, settings, opening
        self._clock: asyncio.Timeout | None = None
        self._checked_at = time.monotonic()

    def time_limit(self) -> asyncio.Timeout:
        """The limit on the turn's work. Time spent in `pause` does not count against it."""
        self._clock = asyncio.timeout(self._settings.limits.seconds)
        return self._clock

    async def for_site(self, url: str) -> None:
        if pace := site_pace(self._settings, url):
            await self.for_slot(pace)

    async def try_site(self, url: str) -> bool:
        """Take a slot for the site only if one is free now."""
        pace = site_pace(self._settings, url)
        return pace is None or await self._take(pace) is None

    async def for_slot(self, pace: RateLimit) -> None:
        """A chat turn books the next slot. A batch's never books ahead, so it cannot be in the way."""
        if self._opening.batch is None:
            await self.pause(await self._store.awrite(lambda session: rate_limiter.book(session, pace)))
        elif await self._take(pace) is not None:
            # Only the first in line keeps asking the database.
            async with self.first_in_line(pace.name):
                while (seconds := await self._take(pace)) is not None:
                    await self.pause(seconds)

    @asynccontextmanager
    async def first_in_line(self, line: str) -> AsyncIterator[None]:
        """One turn of this process at a time."""
        place = _Place(line, self._opening.batch is not None, next(_tickets))
        _waiting.add(place)
        try:
            while not _is_next(place) or _served.setdefault(line, place) != place:
                await self.pause(POLL_SECONDS)
        finally:
            _waiting.remove(place)
        try:
            yield
        finally:
            del _served[line]

    async def pause(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            wait = min(left, CHECK_SECONDS)
            if self._clock and (deadline := self._clock.when()):
                self._clock.reschedule(deadline + wait)
            await asyncio.sleep(wait)
            if time.monotonic() - self._checked_at >= CHECK_SECONDS:
                await self._require_open()

    async def _take(self, pace: RateLimit) -> float | None:
        return await self._store.awrite(lambda session: rate_limiter.take(session, pace))

    async def _require_open(self) -> None:
        turn = self._opening.turn
        if await self._store.aread(lambda session: turns.find(session, turn).status) not in turns.OPEN:
            raise TurnCancelled
        self._checked_at = time.monotonic()


def _is_next(place: _Place) -> bool:
    return not any(other.line == place.line and other < place for other in _waiting.copy())
