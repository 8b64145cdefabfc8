"""The model as an agent sees it: each call is a durable step that is limited, paced, charged and logged."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import Any

from agents import FunctionTool, Handoff, Model, ModelResponse, Tool, TResponseInputItem

from baton.errors import BatonError, ModelError
from baton.models.budgets import Budgets
from baton.models.calls import Answer, Call, Spent, ask
from baton.models.choice import LOCAL
from baton.models.fallback import failure_of
from baton.models.faults import Fault
from baton.models.in_process import offers
from baton.models.rate_limits import Backoff, limit_name
from baton.persistence import rate_limiter
from baton.persistence.rate_limiter import RateLimit
from baton.persistence.usage import Amount
from baton.records import EXTRACTIVE
from baton.text import one_line
from baton.turn import arguments
from baton.turn.context import TurnContext
from baton.turn.pacing import model_pace

NUDGE = "Nothing happens until you call a tool. Call one now."
HANDOFF_PREFIX = "transfer_to_"
LOOK_UP_PREFIX = "look_up_"
MAX_LOOK_UPS_AT_ONCE = 6
# Both err on the high side, as a reservation that is too small lets a budget be overrun.
BYTES_PER_TOKEN = 3
RESERVED_OUTPUT_TOKENS = 2_000
ROOM_POLL_SECONDS = 0.5
# Turns leave a rate limit this far apart, so that the first finds out whether it is over.
RESUME_GAP_SECONDS = 0.1


class MeteredModel(Model):
    def __init__(self, turn: TurnContext, agent: str, *, nudge: bool = True) -> None:
        self.turn, self.agent, self.nudge = turn, agent, nudge
        self.name = turn.settings.model_for(agent)

    async def get_response(  # type: ignore[override]
        self,
        *,
        system_instructions: str,
        input: list[TResponseInputItem],
        tools: list[Tool],
        handoffs: list[Handoff],
        **_: object,
    ) -> ModelResponse:
        body = self.turn.settings.bodies.get(self.agent, {})
        call = Call(system_instructions, input, *self._offered(tools, handoffs), body)
        answer = await self._call(call)
        if self.nudge and not _tool_calls(answer):
            self.nudge = False
            exchange: list[TResponseInputItem] = [
                {"role": "assistant", "content": _prose(answer)},
                {"role": "user", "content": NUDGE},
            ]
            answer = await self._call(replace(call, input=[*input, *exchange]))
        return self._kept(answer).response()

    def stream_response(self, *_: Any, **__: Any) -> AsyncIterator[Any]:
        raise TypeError("A replayed step has nothing to stream. Live text goes to `Services.on_text`.")

    def _offered(self, tools: list[Tool], handoffs: list[Handoff]) -> tuple[list[Tool], list[Handoff]]:
        fit = partial(
            arguments.offered, capable=not self.turn.settings.is_small(self.name), in_chat=self.turn.in_chat
        )

        def fitted(tool: Tool) -> Tool:
            if isinstance(tool, FunctionTool) and tool.strict_json_schema:
                # Made strict afterwards, or the SDK would copy and check the whole schema again.
                tool = replace(
                    tool, params_json_schema=fit(tool.params_json_schema), strict_json_schema=False
                )
                tool.strict_json_schema = True
            return tool

        return (
            list(map(fitted, tools)),
            [replace(one, input_json_schema=fit(one.input_json_schema)) for one in handoffs],
        )

    async def _call(self, call: Call) -> Answer:
        turn, limits = self.turn, self.turn.settings.limits

        async def timed() -> tuple[Answer, int]:
            _require_within(turn.used.calls, limits.model_calls, "model calls", "model_calls")
            _require_within(turn.used.tokens, limits.tokens, "tokens", "tokens")
            answer = await turn.failover.ask(self.name, turn.settings.fallback_model, call, self._ask)
            return answer, answer.elapsed_ms

        answer, elapsed_ms = await turn.journal.step(f"model:{self.agent}", tuple[Answer, int], timed)
        turn.failover.note(self.agent, self.name, answer)
        turn.used.calls += answer.attempts - answer.rate_limited
        if answer.after:
            await self._log(call, answer.after, answer.after.elapsed_ms, passed_to=answer.model)
        await self._log(call, answer, elapsed_ms)
        if failure := failure_of(answer):
            raise ModelError(failure.message, code=failure.code)
        return answer

    async def _ask(self, model: str, call: Call) -> Answer:
        turn, started, admission = self.turn, time.monotonic(), Admission(self.turn, model, call)
        answer = await ask(
            turn.services.model(model),
            model,
            call,
            turn.settings.limits,
            turn.services.on_text,
            admission.attempt,
            admission.rate_limited,
        )
        elapsed_ms = round((time.monotonic() - started) * 1000)
        return answer.model_copy(update={"model": model, "elapsed_ms": elapsed_ms})

    async def _log(self, call: Call, answer: Answer, elapsed_ms: int, **data: object) -> None:
        calls, model = _tool_calls(answer), answer.model or self.name
        self.turn.used.tokens += answer.input_tokens + answer.output_tokens
        self.turn.journal.log(
            "llm_call",
            status="failed" if answer.failure else "ok",
            input_tokens=answer.input_tokens,
            output_tokens=answer.output_tokens,
            elapsed_ms=elapsed_ms,
            data={
                "model": model,
                "attempts": answer.attempts,
                "cost_usd": await self._cost(model, answer),
                **({"cached_tokens": answer.cached_tokens} if answer.cached_tokens else {}),
                "called": [one_line(item["name"]) for item in calls],
                **({"error": answer.failure.message} if answer.failure else {}),
                **({"instead_of": self.name} if model != self.name else {}),
                **data,
            },
            # Earlier items of the input are in earlier events.
            detail={
                "input": _text(call.input[-1]),
                "output": [item["arguments"] for item in calls] or _prose(answer),
            },
        )

    async def _cost(self, model: str, answer: Answer) -> float | None:
        if answer.unreported:
            return None
        tokens = answer.input_tokens, answer.output_tokens, answer.cached_tokens
        # In a thread, as the first look-up loads the price list.
        return await asyncio.to_thread(self.turn.settings.cost, model, *tokens)

    def _is_look_up(self, call: dict[str, Any]) -> bool:
        name: str = call["name"]
        return name.startswith(LOOK_UP_PREFIX) and name not in self.turn.settings.approved_tools

    def _kept(self, answer: Answer) -> Answer:
        """Keep the look-ups that come first, or else one call: a handoff if there is one.

        The rest stay out of the history, so none lacks a result.
        """
        if not (calls := _tool_calls(answer)):
            return answer
        if looks := list(takewhile(self._is_look_up, calls)):
            return _up_to(answer, looks[:MAX_LOOK_UPS_AT_ONCE][-1])
        kept = next((item for item in calls if item["name"].startswith(HANDOFF_PREFIX)), calls[0])
        if kept["name"].startswith(HANDOFF_PREFIX):
            count_handoff(self.turn)
        if kept is calls[0]:
            return _up_to(answer, kept)
        # Reasoning belongs to the item after it, and an id would tie this call to reasoning that is gone.
        return answer.model_copy(update={"output": [{key: kept[key] for key in kept if key != "id"}]})


class Admission:
    """What each attempt at one call waits for, and what it is charged."""

    def __init__(self, turn: TurnContext, model: str, call: Call) -> None:
        self._turn, self._model, self._call = turn, model, call
        self._is_local = model.startswith(LOCAL)
        on_server = not self._is_local and model != EXTRACTIVE
        self._pace = model_pace(turn.settings, model) if on_server else None
        self._limit = limit_name(turn.settings.locate(model))
        self._backoff = Backoff(turn.settings.limits.rate_limit_seconds if on_server else 0)
        self._unlogged = Amount()

    @asynccontextmanager
    async def attempt(self, spent: Spent) -> AsyncIterator[None]:
        """Wraps one attempt, which records in `spent` what it used."""
        async with AsyncExitStack() as stack:
            if self._is_local:
                await stack.enter_async_context(self._turn.pacer.first_in_line(self._model))
            budgets, reserved = await self._admit()
            try:
                yield
            finally:
                if budgets.is_shared or self._turn.settings.budgets.turn_usd is not None:
                    await self._charge(budgets, reserved if spent.unreported else await self._priced(spent))

    async def rate_limited(self, fault: Fault) -> Fault | None:
        """Hold every turn on this model back. Returns the fault to go on with if this call will not wait."""
        if not self._backoff.limit:
            return fault
        if (seconds := self._backoff.seconds_after(fault)) is None:
            return self._backoff.given_up(fault)
        await self._turn.store.awrite(lambda session: rate_limiter.hold(session, self._limit, seconds))
        # This call waits even if the hold is over by the time that it looks.
        await self._wait(seconds)
        return None

    async def _held_for(self) -> float:
        left = self._backoff.left
        return left and min(
            left, await self._turn.store.aread(lambda session: rate_limiter.held_for(session, self._limit))
        )

    async def _wait(self, seconds: float) -> None:
        if not self._backoff.waited:
            doing = f"Waiting for the rate limit of {self._model}"
            await self._turn.journal.log_now("wait", data={"doing": doing, "model": self._model})
        started = time.monotonic()
        await self._turn.pacer.pause(seconds)
        await self._turn.pacer.for_slot(RateLimit(f"{self._limit}:resume", RESUME_GAP_SECONDS))
        self._backoff.waited += time.monotonic() - started

    async def _admit(self) -> tuple[Budgets, Amount]:
        """The reservation comes last, so that nobody holds one while waiting for a slot."""
        while True:
            budgets = self._turn.budgets()
            await budgets.require_left(self._unlogged)
            reserved = await self._priced(self._estimate()) if budgets.is_shared else Amount()
            if self._pace:
                await self._turn.pacer.for_slot(self._pace)
            if seconds := await self._held_for():
                await self._wait(seconds)
                continue
            if not budgets.is_shared or await budgets.reserve(reserved):
                return budgets, reserved
            await self._turn.pacer.pause(ROOM_POLL_SECONDS)

    async def _charge(self, budgets: Budgets, amount: Amount) -> None:
        self._unlogged += amount
        if budgets.is_shared:
            await budgets.settle(amount)

    def _estimate(self) -> Spent:
        call = self._call
        size = len(json.dumps([call.instructions, call.input, offers(call)], default=str))
        return Spent(input_tokens=size // BYTES_PER_TOKEN, output_tokens=RESERVED_OUTPUT_TOKENS)

    async def _priced(self, spent: Spent) -> Amount:
        tokens = spent.input_tokens, spent.output_tokens, spent.cached_tokens
        usd = await asyncio.to_thread(self._turn.settings.cost, self._model, *tokens)
        return Amount(spent.input_tokens + spent.output_tokens, usd or 0.0)


def count_handoff(turn: TurnContext) -> None:
    _require_within(turn.used.handoffs, turn.settings.limits.handoffs, "handoffs", "handoffs")
    turn.used.handoffs += 1


def _require_within(spent: int, limit: int, what: str, setting: str) -> None:
    if spent >= limit:
        raise BatonError(
            f"Stopped at this turn's limit of {limit:,} {what} (limits.{setting} in baton.toml).",
            code="limit",
        )


def _up_to(answer: Answer, last: dict[str, Any]) -> Answer:
    return answer.model_copy(update={"output": answer.output[: answer.output.index(last) + 1]})


def _tool_calls(answer: Answer) -> list[dict[str, Any]]:
    return [item for item in answer.output if item["type"] == "function_call"]


def _prose(answer: Answer) -> str:
    messages = (item for item in answer.output if item["type"] == "message")
    return "".join(part.get("text", "") for item in messages for part in item["content"])


def _text(item: Any) -> str:
    content = item.get("content") or item.get("output")
    return content if isinstance(content, str) else json.dumps(content)
