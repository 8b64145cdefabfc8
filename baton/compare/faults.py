"""Fault injection: a model that goes wrong on purpose, in the ways that real ones do."""

import json
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, suppress
from random import Random
from typing import Any, NoReturn, cast

from agents import Model
from agents.items import TResponseStreamEvent
from openai.types.responses import Response

from baton.models.calls import SlowToStart
from baton.models.sdk import unchecked_response
from baton.models.servers import Events, Served

Item = dict[str, Any]
# Given the call that the model made, the fields of the response that stands in for it.
Spoil = Callable[[Item], dict[str, Any]]


def _instead(call: Item, name: str, **arguments: object) -> dict[str, Any]:
    return {"output": [call | {"name": name, "arguments": json.dumps(arguments)}]}


def _amended(call: Item, **changes: object) -> dict[str, Any]:
    return {"output": [call | {"arguments": json.dumps(_arguments(call) | changes)}]}


def _adding(sentence: str) -> Spoil:
    return lambda call: _amended(call, body=f"{_arguments(call)['body']}\n\n{sentence}")


def _prose(_: Item) -> dict[str, Any]:
    part = {"type": "output_text", "text": "Transferring you now.", "annotations": []}
    message = {"type": "message", "id": "msg_0", "role": "assistant", "status": "completed"}
    return {"output": [message | {"content": [part]}]}


def _wrong_route(call: Item) -> dict[str, Any]:
    if call["name"] == "plan":
        if str(_arguments(call).get("step")).startswith("list_"):
            return _instead(call, "plan", step="reply", say="Which company do you mean?")
        return _instead(call, "plan", step="list_waiting")
    if call["name"] == "show":
        return _instead(call, "reply", text="Which company do you mean?")
    return _instead(call, "show", what="waiting")


ANY_STAGE: dict[str, Spoil] = {
    "prose": _prose,
    "unknown_tool": lambda call: _instead(call, "send_email"),
    "broken_arguments": lambda call: {"output": [call | {"arguments": call["arguments"].rstrip()[:-1]}]},
    "two_calls": lambda call: {"output": [call, call]},
    "error_500": lambda _: {"status": "failed", "error": {"code": "server_error", "message": "HTTP 500"}},
    "error_429": lambda _: {"status": "failed", "error": {"code": "rate_limit_exceeded", "message": ""}},
    "empty": lambda _: {"output": []},
    "cut_off": lambda _: {"status": "incomplete"},
}
BY_STAGE: dict[str, dict[str, Spoil]] = {
    "route": {"wrong_route": _wrong_route},
    "research": {
        "bad_citation": lambda call: _amended(call, facts=[{"passages": [999], "text": "It grew."}])
    },
    "write": {
        "invented_number": _adding("Our customers save 37% on fuel."),
        "invented_link": _adding("Book a call at https://deals.example/book."),
        "placeholder": _adding("Ask for [Your Name] when you call."),
    },
    "screen": {"needless_send_back": lambda call: _instead(call, "send_back", reasons="Try again.")},
    "other": {},
}
# A stage is known by an argument and not by an agent or a tool, whose names differ between controls.
_STAGES = {"facts": "research", "body": "write", "risk": "screen", "reasons": "screen", "links": "other"}
# Calls of the researcher and the writer that none of those arguments marks. They route no message.
_NOT_ROUTING = ("ask_operator", "ask_researcher", "missing_fact", "restore_version", "start_over")


def _stage(call: Item) -> str:
    name, arguments = call["name"], _arguments(call)
    if stage := next((_STAGES[one] for one in arguments if one in _STAGES), None):
        return stage
    goes_back = name == "transfer_to_triage" or (name == "transfer_to_researcher" and "site" not in arguments)
    return "other" if goes_back or name in _NOT_ROUTING else "route"


class FaultInjector:
    """Decides which answers of one run are spoilt.

    Each draw depends on the turn, the stage and how often that stage has come up, so every control
    meets the same faults at the same work, however many other calls it makes.
    """

    def __init__(self, rate: float, seed: str) -> None:
        self.rate, self._seed = rate, seed
        self.done: list[str] = []
        self._turn = 0
        self._seen: Counter[tuple[int, str]] = Counter()

    def next_turn(self) -> None:
        self._turn += 1

    def spoil(self, response: Response) -> Response:
        calls = [item.to_dict() for item in response.output if item.type == "function_call"]
        if not calls:
            return response
        stage = _stage(calls[0])
        if not (kind := self._draw(stage)):
            return response
        self.done.append(kind)
        # Without its id, which would tie the call to reasoning that is left out.
        call = {name: value for name, value in calls[0].items() if name != "id"}
        fields = {
            "status": "completed",
            "output": [call],
            "usage": response.usage and response.usage.to_dict(),
        }
        return unchecked_response(**fields | (ANY_STAGE | BY_STAGE[stage])[kind](call))

    def _draw(self, stage: str) -> str | None:
        self._seen[self._turn, stage] += 1
        dice = Random(f"{self._seed} {self._turn} {stage} {self._seen[self._turn, stage]}")
        if dice.random() >= self.rate:
            return None
        return dice.choice(list(dice.choice([ANY_STAGE, BY_STAGE[stage] or ANY_STAGE])))


class FaultyModel(Served, SlowToStart):
    """Wraps a model and spoils its answers. It is asked first, so a bad answer costs as a good one does."""

    def __init__(self, model: Model, spoil: Callable[[Response], Response]) -> None:
        self._model, self._spoil = model, spoil

    @property
    def key(self) -> str:
        return self._model.key if isinstance(self._model, Served) else ""

    async def start(self) -> None:
        if isinstance(self._model, SlowToStart):
            await self._model.start()

    @property
    def streams_only(self) -> bool:
        return not isinstance(self._model, Served) or self._model.streams_only

    async def respond(self, *request: Any) -> Response:
        assert isinstance(self._model, Served)
        return self._spoil(await self._model.respond(*request))

    async def get_response(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("Baton asks a model through `respond` or `stream_response`.")

    async def stream_response(self, *args: Any, **kwargs: Any) -> AsyncIterator[TResponseStreamEvent]:
        async with aclosing(cast(Events, self._model.stream_response(*args, **kwargs))) as events:
            async for event in events:
                if event.type == "response.completed":
                    yield event.model_copy(update={"response": self._spoil(event.response)})
                else:
                    yield event


def _arguments(call: Item) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(arguments := json.loads(call["arguments"]), dict):
            return arguments
    return {}
