"""Declaring a tool, and the one tool that several agents share.

`tool` stands in for the SDK's `function_tool`, whose validation error does not name the wrong argument.
A tool returns text for the model to go on with, or a value that ends the agent's run.
"""

import inspect
import re
from collections.abc import Awaitable, Callable
from typing import Any

from agents import FunctionTool, RunContextWrapper
from pydantic import BaseModel, ValidationError, create_model

from baton.agents import sdk
from baton.errors import BatonError
from baton.records import Line
from baton.text import explain
from baton.turn import mentions
from baton.turn.context import TurnContext
from baton.turn.outcome import Asked, InvalidCall

# A small model repeats a refused call word for word, and would do so until the turn's limit.
MAX_SAME_INVALID_CALLS = 3
MAX_QUESTION_CHARS = 600
_OF_THREADS = re.compile(
    r"follow|nudge|chase|answer|repl[iy]|respon|nachfass|antwort|relanc|répon", re.IGNORECASE
)

Context = RunContextWrapper[TurnContext]
Condition = Callable[[TurnContext], bool]
Handler = Callable[[TurnContext, Any], Awaitable[Any]]


def always(turn: TurnContext) -> bool:
    return True


def in_chat(turn: TurnContext) -> bool:
    return turn.in_chat


def talks(turn: TurnContext) -> bool:
    """Whether triage is a capable model in a chat, and so has look-ups and is handed work back."""
    return turn.in_chat and not turn.is_small("triage")


def has_threads(turn: TurnContext) -> bool:
    """Whether the operator has sent mail. A small model is offered no more unless the words hint at it."""
    hints = not turn.is_small("triage") or any(map(_OF_THREADS.search, mentions.request_so_far(turn)))
    return turn.opening.has_sent and hints


def tool(*, is_enabled: Condition = always) -> Callable[[Callable[..., Awaitable[Any]]], FunctionTool]:
    """Make a tool of a function that takes the turn and then the model's arguments."""

    def declare(function: Callable[..., Awaitable[Any]]) -> FunctionTool:
        _, *parameters = inspect.signature(function).parameters.values()
        fields: dict[str, Any] = {
            one.name: (one.annotation, ... if one.default is one.empty else one.default) for one in parameters
        }
        return tool_for(
            function.__name__,
            inspect.getdoc(function) or "",
            create_model(function.__name__, **fields),
            lambda turn, arguments: function(turn, **dict(arguments)),
            is_enabled,
        )

    return declare


def tool_for(
    name: str,
    description: str,
    arguments: type[BaseModel],
    handle: Handler,
    is_enabled: Condition,
    schema: dict[str, Any] | None = None,
) -> FunctionTool:
    """`schema` is for a tool that is not Baton's, whose arguments strict mode may not be able to describe."""

    async def on_invoke(context: Context, sent: str) -> Any:
        try:
            return await call(context.context, name, arguments, handle, sent)
        except InvalidCall as invalid:
            return str(invalid)

    return FunctionTool(
        name,
        description,
        schema or sdk.schema_of(arguments),
        on_invoke,
        strict_json_schema=not schema,
        is_enabled=lambda context, _: is_enabled(context.context),
    )


async def call(turn: TurnContext, name: str, arguments: type[BaseModel], handle: Handler, sent: str) -> Any:
    """Validate the JSON that a model sent, and handle it. An `InvalidCall` is logged and raised again."""
    try:
        try:
            parsed = arguments.model_validate_json(sent or "{}")
        except ValidationError as error:
            raise InvalidCall(f"Wrong arguments. {explain(error)}.") from error
        return await handle(turn, parsed)
    except InvalidCall as invalid:
        _log_invalid(turn, name, sent, str(invalid))
        raise


def _log_invalid(turn: TurnContext, name: str, sent: str, why: str) -> None:
    """Log a refused call, and end the turn if the model keeps making it."""
    turn.journal.log("tool_call", status="failed", data={"tool": name, "error": why})
    turn.used.invalid_calls[name, sent] += 1
    if turn.used.invalid_calls[name, sent] == MAX_SAME_INVALID_CALLS:
        stuck = f"Stopped, as the model made the same refused call {MAX_SAME_INVALID_CALLS} times. {why}"
        raise BatonError(stuck, code="limit") from None


@tool(is_enabled=lambda turn: turn.in_chat and turn.work.submitted is None)
async def ask_operator(turn: TurnContext, question: Line) -> Asked:
    """Only if you cannot go on without an answer."""
    if len(question) > MAX_QUESTION_CHARS or not {"?", "？"}.intersection(question):
        raise InvalidCall("That is not one short question.")
    gist = f"The {turn.position.role} asked: {question}"
    return Asked(question, gist=gist, by_model=True, resume=turn.pause(question))
