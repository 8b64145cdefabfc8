"""The fall-back model, which takes a call over when the agent's own model is down."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, cast

from agents import TResponseInputItem

from baton.errors import BatonError, StoreError
from baton.models.calls import Answer, Call
from baton.records import Failure

# A wrong key, name or request is left out: a fall-back would hide a mistake that does not pass by itself.
DOWN = {
    "model_unreachable": "could not be reached",
    "model_server_error": "failed on its server",
    "model_timeout": "did not answer in time",
    "model_cut_off": "was cut off",
    "model_failed": "gave an answer that could not be read",
    "model_quota": "has no quota left",
    "model_rate_limit": "stayed over its rate limit",
}

Item = dict[str, Any]
Ask = Callable[[str, Call], Awaitable[Answer]]


@dataclass
class Failover:
    """What one turn knows of its models. It learns only from `note`, so a replay rebuilds it."""

    notices: list[str] = field(default_factory=list)
    latest: dict[str, str] = field(default_factory=dict)
    _down: dict[str, str] = field(default_factory=dict)
    _made_by: dict[str, str] = field(default_factory=dict)

    async def ask(self, own: str, fallback: str | None, call: Call, ask: Ask) -> Answer:
        """Ask one model and, if that is down, the other. A model that was down in this turn goes second."""
        if fallback in (None, own):
            return await ask(own, call)
        assert fallback
        first, second = (fallback, own) if own in self._down else (own, fallback)
        answer = await ask(first, self._for(first, own, call))
        if not answer.failure or answer.failure.code not in DOWN:
            return answer
        try:
            other = await ask(second, self._for(second, own, call))
        except StoreError:
            raise
        except BatonError as refusal:
            failure = Failure(code=refusal.code, message=str(refusal))
            other = Answer(output=[], attempts=0, failure=failure, model=second)
        return other.model_copy(update={"after": answer})

    def note(self, agent: str, own: str, answer: Answer) -> None:
        """Take in an answer, new or replayed."""
        model = answer.model or own
        if (before := answer.after) and before.failure:
            self._down[before.model or own] = before.failure.code
        if answer.failure:
            return
        self._down.pop(model, None)
        self.latest[agent] = model
        self._made_by |= {item["call_id"]: model for item in answer.output if "call_id" in item}
        if model != own:
            why = DOWN.get(self._down.get(own, ""), "was down")
            self.notices.append(f"The model {own} {why}, so the fall-back model {model} took over.")

    def _for(self, model: str, own: str, call: Call) -> Call:
        """The call without what only the other model takes: its reasoning, and its body fields."""
        items: list[Item] = []
        for _, run in groupby(cast(list[Item], call.input), _by_a_model):
            group = list(run)
            makers = {self._made_by.get(item["call_id"], model) for item in group if _is_call(item)}
            items += group if makers <= {model} else [_plain(item) for item in group if _is_said(item)]
        body = call.body if model == own else {}
        return replace(call, input=cast(list[TResponseInputItem], items), body=body)


def failure_of(answer: Answer) -> Failure | None:
    """Where both models failed, the message gives both reasons."""
    before = answer.after and answer.after.failure
    if not (answer.failure and before):
        return answer.failure
    code = answer.failure.code if answer.failure.code == "budget" else before.code
    return Failure(
        code=code, message=f"{before.message} The other model did not help: {answer.failure.message}"
    )


def _is_call(item: Item) -> bool:
    return item.get("type") == "function_call"


def _is_said(item: Item) -> bool:
    return _is_call(item) or item.get("role") == "assistant"


def _by_a_model(item: Item) -> bool:
    return _is_said(item) or item.get("type") == "reasoning"


def _plain(item: Item) -> Item:
    if _is_call(item):
        return {key: item[key] for key in ("type", "call_id", "name", "arguments")}
    content = item["content"]
    text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
    return {"role": "assistant", "content": text}
