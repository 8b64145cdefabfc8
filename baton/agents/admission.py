"""What each attempt at a model call waits for, and what it is charged."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from baton.agents.budgets import Purse
from baton.agents.job import Job
from baton.agents.pacing import Waiter, model_pace
from baton.models.calls import Call, Spent
from baton.models.choice import LOCAL
from baton.models.in_process import offers
from baton.persistence.spending import Amount
from baton.records import EXTRACTIVE

# Both err on the high side, as a reservation that is too small lets a budget be overrun.
BYTES_PER_TOKEN = 3
RESERVED_OUTPUT_TOKENS = 2_000
ROOM_POLL_SECONDS = 0.5


class Admission:
    def __init__(self, job: Job, model: str, call: Call) -> None:
        self._job, self._model, self._call = job, model, call
        self._waiter = Waiter(job)
        self._is_local = model.startswith(LOCAL)
        self._pace = None if self._is_local or model == EXTRACTIVE else model_pace(job.settings)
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

    async def _admit(self) -> tuple[Purse, Amount]:
        """The reservation comes last, so that nobody holds one while waiting for a slot."""
        while True:
            purse = Purse(self._job)
            await purse.require_left(self._unlogged)
            reserved = await self._priced(self._estimate()) if purse.is_shared else Amount()
            if self._pace:
                await self._waiter.for_slot(self._pace)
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
