"""What each attempt at a model call waits for, and what it is charged."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from baton.agents.budgets import Purse
from baton.agents.job import Job
from baton.agents.pacing import Waiter, model_pace
from baton.models.calls import Call, Spent
from baton.models.choice import LOCAL
from baton.models.faults import Fault
from baton.models.in_process import offers
from baton.models.rate_limits import Backoff, limit_name
from baton.persistence import paces
from baton.persistence.paces import Pace
from baton.persistence.spending import Amount
from baton.records import EXTRACTIVE

# Both err on the high side, as a reservation that is too small lets a budget be overrun.
BYTES_PER_TOKEN = 3
RESERVED_OUTPUT_TOKENS = 2_000
ROOM_POLL_SECONDS = 0.5
# Turns leave a rate limit this far apart, so that the first finds out whether it is over.
RESUME_GAP_SECONDS = 0.1


class Admission:
    def __init__(self, job: Job, model: str, call: Call) -> None:
        self._job, self._model, self._call = job, model, call
        self._waiter = Waiter(job)
        self._is_local = model.startswith(LOCAL)
        on_server = not self._is_local and model != EXTRACTIVE
        self._pace = model_pace(job.settings, model) if on_server else None
        self._limit = limit_name(job.settings.locate(model))
        self._backoff = Backoff(job.settings.limits.rate_limit_seconds if on_server else 0)
        self._unlogged = Amount()

    @asynccontextmanager
    async def attempt(self, spent: Spent) -> AsyncIterator[None]:
        """Wraps one attempt, which records in `spent` what it used."""
        async with AsyncExitStack() as stack:
            if self._is_local:
                await stack.enter_async_context(self._waiter.first_in_line(self._model))
            purse, reserved = await self._admit()
            try:
                yield
            finally:
                if purse.is_shared or self._job.settings.budgets.turn_usd is not None:
                    await self._charge(purse, reserved if spent.unreported else await self._priced(spent))

    async def rate_limited(self, fault: Fault) -> Fault | None:
        """Hold every turn on this model back. Returns the fault to go on with if this call will not wait."""
        if not self._backoff.limit:
            return fault
        if (seconds := self._backoff.seconds_after(fault)) is None:
            return self._backoff.given_up(fault)
        await self._job.write(lambda session: paces.hold(session, self._limit, seconds))
        # This call waits even if the hold is over by the time that it looks.
        await self._wait(seconds)
        return None

    async def _held_for(self) -> float:
        left = self._backoff.left
        return left and min(left, await self._job.read(lambda session: paces.held_for(session, self._limit)))

    async def _wait(self, seconds: float) -> None:
        if not self._backoff.waited:
            doing = f"Waiting for the rate limit of {self._model}"
            await self._job.log_now("wait", data={"doing": doing, "model": self._model})
        started = time.monotonic()
        await self._waiter.pause(seconds)
        await self._waiter.for_slot(Pace(f"{self._limit}:resume", RESUME_GAP_SECONDS))
        self._backoff.waited += time.monotonic() - started

    async def _admit(self) -> tuple[Purse, Amount]:
        """The reservation comes last, so that nobody holds one while waiting for a slot."""
        while True:
            purse = Purse(self._job)
            await purse.require_left(self._unlogged)
            reserved = await self._priced(self._estimate()) if purse.is_shared else Amount()
            if self._pace:
                await self._waiter.for_slot(self._pace)
            if seconds := await self._held_for():
                await self._wait(seconds)
                continue
            if not purse.is_shared or await purse.reserve(reserved):
                return purse, reserved
            await self._waiter.pause(ROOM_POLL_SECONDS)

    async def _charge(self, purse: Purse, amount: Amount) -> None:
        self._unlogged += amount
        if purse.is_shared:
            await purse.settle(amount)

    def _estimate(self) -> Spent:
        call = self._call
        size = len(json.dumps([call.instructions, call.input, offers(call)], default=str))
        return Spent(input_tokens=size // BYTES_PER_TOKEN, output_tokens=RESERVED_OUTPUT_TOKENS)

    async def _priced(self, spent: Spent) -> Amount:
        tokens = spent.input_tokens, spent.output_tokens, spent.cached_tokens
        usd = await asyncio.to_thread(self._job.settings.cost, self._model, *tokens)
        return Amount(spent.input_tokens + spent.output_tokens, usd or 0.0)
