"""The model as an agent sees it: each call is a durable step, logged, limited, and ends in one tool call."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Any

from agents import Handoff, Model, ModelResponse, Tool, TResponseInputItem

from baton.agents.admission import Admission
from baton.agents.job import Job
from baton.errors import BatonError, ModelError
from baton.models.calls import Answer, Call, ask
from baton.models.fallback import failure_of
from baton.text import one_line

NUDGE = "Nothing happens until you call a tool. Call one now."
HANDOFF_PREFIX = "transfer_to_"


class MeteredModel(Model):
    def __init__(self, job: Job, agent: str, *, nudge: bool) -> None:
        self.job, self.agent, self.nudge = job, agent, nudge
        self.name = job.settings.model_for(agent)

    async def get_response(  # type: ignore[override]
        self,
        *,
        system_instructions: str,
        input: list[TResponseInputItem],
        tools: list[Tool],
        handoffs: list[Handoff],
        **_: object,
    ) -> ModelResponse:
        call = Call(system_instructions, input, tools, handoffs, self.job.settings.bodies.get(self.agent, {}))
        answer = await self._call(call)
        if self.nudge and not _tool_calls(answer):
            self.nudge = False
            exchange: list[TResponseInputItem] = [
                {"role": "assistant", "content": _prose(answer)},
                {"role": "user", "content": NUDGE},
            ]
            answer = await self._call(replace(call, input=[*input, *exchange]))
        return self._one_call(answer).response()

    def stream_response(self, *_: Any, **__: Any) -> AsyncIterator[Any]:
        raise TypeError("A replayed step has nothing to stream. Live text goes to `Job.on_text`.")

    async def _call(self, call: Call) -> Answer:
        job, limits = self.job, self.job.settings.limits

        async def timed() -> tuple[Answer, int]:
            _require_within(job.calls, limits.model_calls, "model calls", "model_calls")
            _require_within(job.tokens, limits.tokens, "tokens", "tokens")
            answer = await job.failover.ask(self.name, job.settings.fallback_model, call, self._ask)
            return answer, answer.elapsed_ms

        answer, elapsed_ms = await job.step(f"model:{self.agent}", tuple[Answer, int], timed)
        job.failover.note(self.agent, self.name, answer)
        job.calls += answer.attempts - answer.rate_limited
        if answer.after:
            await self._log(call, answer.after, answer.after.elapsed_ms, passed_to=answer.model)
        await self._log(call, answer, elapsed_ms)
        if failure := failure_of(answer):
            raise ModelError(failure.message, code=failure.code)
        return answer

    async def _ask(self, model: str, call: Call) -> Answer:
        job, started, admission = self.job, time.monotonic(), Admission(self.job, model, call)
        answer = await ask(
            job.model_named(model),
            model,
            call,
            job.settings.limits,
            job.on_text,
            admission.attempt,
            admission.rate_limited,
        )
        elapsed_ms = round((time.monotonic() - started) * 1000)
        return answer.model_copy(update={"model": model, "elapsed_ms": elapsed_ms})

    async def _log(self, call: Call, answer: Answer, elapsed_ms: int, **data: object) -> None:
        calls, model = _tool_calls(answer), answer.model or self.name
        self.job.tokens += answer.input_tokens + answer.output_tokens
        await self.job.log(
            "llm_call",
            status="failed" if answer.failure else "ok",
            input_tokens=answer.input_tokens,
            output_tokens=answer.output_tokens,
            elapsed_ms=elapsed_ms,
            data={
                "model": model,
                "attempts": answer.attempts,
                "cost_usd": await self._cost(model, answer),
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
        return await asyncio.to_thread(self.job.settings.cost, model, *tokens)

    def _one_call(self, answer: Answer) -> Answer:
        """Keep one call, a handoff if there is one. The rest stay out of the history: none lacks a result."""
        if not (calls := _tool_calls(answer)):
            return answer
        kept = next((item for item in calls if item["name"].startswith(HANDOFF_PREFIX)), calls[0])
        if kept["name"].startswith(HANDOFF_PREFIX):
            _require_within(self.job.handoffs, self.job.settings.limits.handoffs, "handoffs", "handoffs")
            self.job.handoffs += 1
        if kept is calls[0]:
            return answer.model_copy(update={"output": answer.output[: answer.output.index(kept) + 1]})
        # Reasoning belongs to the item after it, and an id would tie this call to reasoning that is gone.
        return answer.model_copy(update={"output": [{key: kept[key] for key in kept if key != "id"}]})


def _require_within(spent: int, limit: int, what: str, setting: str) -> None:
    if spent >= limit:
        raise BatonError(
            f"Stopped at this turn's limit of {limit:,} {what} (limits.{setting} in baton.toml).",
            code="limit",
        )


def _tool_calls(answer: Answer) -> list[dict[str, Any]]:
    return [item for item in answer.output if item["type"] == "function_call"]


def _prose(answer: Answer) -> str:
    messages = (item for item in answer.output if item["type"] == "message")
    return "".join(part.get("text", "") for item in messages for part in item["content"])


def _text(item: Any) -> str:
    content = item.get("content") or item.get("output")
    return content if isinstance(content, str) else json.dumps(content)
