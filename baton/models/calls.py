"""One call to a model: retried within limits, and ended by an answer or a named failure."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager, aclosing, nullcontext, suppress
from dataclasses import dataclass, field
from typing import Any, cast

from agents import Handoff, Model, ModelResponse, ModelSettings, ModelTracing, Tool, TResponseInputItem, Usage
from openai.types.responses import Response, ResponseOutputItem
from pydantic_core import from_json

from baton.errors import BatonError, StoreError
from baton.models import faults
from baton.models.history import new_call_id, sendable
from baton.models.sdk import KEPT_FIELD, unchecked_item
from baton.models.servers import Events, Served
from baton.records import Failure, Record
from baton.settings.sections import Limits

FIRST_WAIT_SECONDS = 0.25
LONGEST_WAIT_SECONDS = 30
LONGEST_ANSWER = 50_000  # characters

OnText = Callable[[str], None]


@dataclass(frozen=True)
class Call:
    instructions: str
    input: list[TResponseInputItem]
    tools: list[Tool]
    handoffs: list[Handoff[Any, Any]]
    body: Mapping[str, object] = field(default_factory=dict)


class Answer(Record):
    """What came of a call. Attempts and tokens include the tries that failed.

    `rate_limited` counts the attempts that were waited out. `after` is the failure of another model, which
    was asked first.
    """

    output: list[dict[str, Any]]
    attempts: int
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    unreported: bool = False
    failure: Failure | None = None
    rate_limited: int = 0
    model: str | None = None
    elapsed_ms: int = 0
    after: "Answer | None" = None

    def response(self) -> ModelResponse:
        usage = Usage(
            requests=self.attempts,
            input_tokens=self.input_tokens,
            output_tokens=self.output_tokens,
            total_tokens=self.input_tokens + self.output_tokens,
        )
        return ModelResponse(list(map(unchecked_item, self.output)), usage, response_id=None)


class SlowToStart(Model):
    """A model with work to do before its first answer, which the limit on a call does not cover."""

    async def start(self) -> None:
        """Called before every attempt. Raises `ModelError` if the model cannot be used."""


@dataclass
class Spent:
    """What one attempt used. `unreported` marks an answer from a server that does not say."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    unreported: bool = False
    rate_limited: bool = False

    def note(self, response: Response) -> None:
        self.unreported = response.usage is None
        if usage := response.usage:
            details = usage.input_tokens_details
            self.input_tokens = max(0, usage.input_tokens or 0)
            self.output_tokens = max(0, usage.output_tokens or 0)
            self.cached_tokens = max(0, details.cached_tokens or 0) if details else 0


Admit = Callable[[Spent], AbstractAsyncContextManager[object]]
WaitOut = Callable[[faults.Fault], Awaitable[faults.Fault | None]]


async def ask(
    model: Model,
    name: str,
    call: Call,
    limits: Limits,
    on_text: OnText | None = None,
    admit: Admit = nullcontext,
    wait_out: WaitOut | None = None,
) -> Answer:
    """Call the model. `on_text` gets a tool call's `body` so far, from the start again on a retry.

    Without `on_text` the answer is not streamed.
    Each attempt runs inside `admit`, which may hold it back, outside the limit on a call, or refuse it.
    A rate limit goes to `wait_out`, which waits, at the cost of no retry, or returns the fault to go on with.
    """
    attempts: list[Spent] = []
    retries = 0
    while True:
        spent = Spent()
        try:
            async with admit(spent):
                attempts.append(spent)
                outcome = await _attempt(model, call, limits.call_seconds, on_text, spent)
        except BatonError as refusal:
            if not attempts or isinstance(refusal, StoreError):
                raise
            return _answer(attempts, [], Failure(code=refusal.code, message=str(refusal)))
        if not isinstance(outcome, Exception):
            return _answer(attempts, outcome)
        fault = faults.diagnose(outcome)
        if fault.amended:
            continue
        if wait_out and fault.passing and fault.code == "model_rate_limit":
            if (lasting := await wait_out(fault)) is None:
                spent.rate_limited = True
                continue
            fault = lasting
        if not fault.passing or retries == limits.retries:
            key = model.key if isinstance(model, Served) else ""
            return _answer(attempts, [], fault.failure(name, len(attempts), key))
        wait = FIRST_WAIT_SECONDS * 2**retries if fault.retry_after is None else fault.retry_after
        await asyncio.sleep(min(wait, LONGEST_WAIT_SECONDS))
        retries += 1


async def _attempt(
    model: Model, call: Call, seconds: float, on_text: OnText | None, spent: Spent
) -> list[dict[str, Any]] | Exception:
    try:
        if isinstance(model, SlowToStart):
            await model.start()
        response = await _in_time(_respond(model, call, on_text), seconds)
        spent.note(response)
        faults.check(response)
        said = (item for item in response.output if item.type != "reasoning")
        if sum(len(item.model_dump_json(exclude={KEPT_FIELD})) for item in said) > LONGEST_ANSWER:
            raise faults.too_long()
        return [_stored(item) for item in response.output]
    except Exception as error:  # A server that breaks the protocol can make the client raise anything.
        return error


def _answer(attempts: list[Spent], output: list[dict[str, Any]], failure: Failure | None = None) -> Answer:
    return Answer(
        output=output,
        attempts=len(attempts),
        input_tokens=sum(spent.input_tokens for spent in attempts),
        output_tokens=sum(spent.output_tokens for spent in attempts),
        cached_tokens=sum(spent.cached_tokens for spent in attempts),
        unreported=bool(output) and attempts[-1].unreported,
        failure=failure,
        rate_limited=sum(spent.rate_limited for spent in attempts),
    )


async def _respond(model: Model, call: Call, on_text: OnText | None) -> Response:
    options = ModelSettings(extra_body=dict(call.body))
    request = call.instructions, sendable(call.input), options, call.tools, None, call.handoffs
    # Reading a stream token by token takes more CPU than all the rest of a call.
    if on_text is None and isinstance(model, Served) and not model.streams_only:
        return await model.respond(*request)
    events = model.stream_response(
        *request, ModelTracing.DISABLED, previous_response_id=None, conversation_id=None, prompt=None
    )
    async with aclosing(cast(Events, events)) as stream:
        return await _follow(stream, on_text)


async def _in_time(response: Awaitable[Response], seconds: float) -> Response:
    try:
        async with asyncio.timeout(seconds):
            return await response
    except TimeoutError as error:
        raise faults.timeout(seconds) from error


async def _follow(events: Events, on_text: OnText | None) -> Response:
    """Read a stream as far as its final response."""
    arguments: defaultdict[int, str] = defaultdict(str)
    shown, length = "", 0
    async for event in events:
        match event.type:
            case "response.completed" | "response.incomplete" | "response.failed":
                return event.response
            case "response.output_text.delta":
                length += len(event.delta)
            case "response.function_call_arguments.delta":
                length += len(event.delta)
                arguments[event.output_index] += event.delta
                if on_text and (body := _body_so_far(arguments[event.output_index])) and body != shown:
                    on_text(shown := body)
        if length > LONGEST_ANSWER:
            raise faults.too_long()
    raise faults.cut_off()


def _body_so_far(arguments: str) -> str | None:
    with suppress(ValueError):
        match from_json(arguments, allow_partial="trailing-strings"):
            case {"body": str(body)}:
                return body
    return None


def _stored(item: ResponseOutputItem) -> dict[str, Any]:
    fields = item.model_dump(mode="json", by_alias=True, exclude_unset=True)
    # Some models number their calls afresh in every answer, and the SDK aborts on a reused id.
    return fields | {"call_id": new_call_id()} if item.type == "function_call" else fields
