"""The fall-back model, which takes a call over when the agent's own model is down."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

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

Ask = Callable[[str, Call], Awaitable[Answer]]


@dataclass
class Failover:
    """What one turn knows of its models. It learns only from `note`, so a replay rebuilds it."""

    notices: list[str] = field(default_factory=list)
    latest: dict[str, str] = field(default_factory=dict)
    _down: dict[str, str] = field(default_factory=dict)

    async def ask(self, own: str, fallback: str | None, call: Call, ask: Ask) -> Answer:
        """Ask one model and, if that is down, the other. A model that was down in this turn goes second."""
        if fallback in (None, own):
            return await ask(own, call)
        assert fallback
        first, second = (fallback, own) if own in self._down else (own, fallback)
        answer = await ask(first, _for(first, own, call))
        if not answer.failure or answer.failure.code not in DOWN:
            return answer
        try:
            other = await ask(second, _for(second, own, call))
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
        if model != own:
            why = DOWN.get(self._down.get(own, ""), "was down")
            self.notices.append(f"The model {own} {why}, so the fall-back model {model} took over.")


def _for(model: str, own: str, call: Call) -> Call:
    """An agent's extra body fields are meant for its own model."""
    return call if model == own else replace(call, body={})


def failure_of(answer: Answer) -> Failure | None:
    """Where both models failed, the message gives both reasons."""
    before = answer.after and answer.after.failure
    if not (answer.failure and before):
        return answer.failure
    code = answer.failure.code if answer.failure.code == "budget" else before.code
    return Failure(
        code=code, message=f"{before.message} The other model did not help: {answer.failure.message}"
    )
