"""Models behind OpenAI's API or a compatible one.

Requests and replies pass through the client as plain JSON. The SDK's own models hide why an answer ended,
and the client's types do not hold what other servers send.
"""

from abc import abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import aclosing, contextmanager
from hashlib import sha256
from typing import Any, cast

from agents import FunctionTool, Handoff, ItemHelpers, Model, ModelResponse, ModelSettings, Tool, Usage
from agents.items import TResponseStreamEvent
from openai import APIConnectionError, APIError, APIStatusError
from openai.types.responses import Response

from baton.models import chat, faults, tool_calls
from baton.models.dialect import Body, Dialect, Quirk, quirks_in, usage_in
from baton.models.history import Item, for_responses
from baton.models.schemas import portable
from baton.models.sdk import KEPT_FIELD, Chunks, JsonClient, completed_event, delta_event, unchecked_response
from baton.settings import Settings
from baton.settings.providers import Endpoint

MAX_TOKENS = 8192  # Only for a server that insists on being told.

Events = AsyncGenerator[TResponseStreamEvent, None]


class Served(Model):
    """A model that has a client of its own."""

    @property
    @abstractmethod
    def key(self) -> str:
        """What must not be shown if the server quotes it."""

    @property
    def streams_only(self) -> bool:
        return False

    @abstractmethod
    async def respond(self, *request: Any) -> Response:
        """The answer in one piece, given what `stream_response` takes as far as the handoffs.

        The SDK's `get_response` has no place for why the answer ended.
        """


class ServerModel(Served):
    """Raises a `Fault` when a request fails. If it is `amended`, the next request is written differently."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self._dialect: Dialect = frozenset([Quirk.RESPONSES_ONLY] if endpoint.api == "responses" else [])
        # Marks reasoning as this model's. Hashed, as it is stored, and a URL may hold a password.
        self._source = sha256(f"{endpoint.url} {endpoint.model}".encode()).hexdigest()[:12]
        self._client = JsonClient(endpoint.url, endpoint.key)

    @property
    def key(self) -> str:
        return self.endpoint.key

    @property
    def api(self) -> str:
        return "responses" if Quirk.RESPONSES_ONLY in self._dialect else "chat"

    @property
    def streams_only(self) -> bool:
        return Quirk.STREAMS_ONLY in self._dialect

    async def close(self) -> None:
        await self._client.close()

    async def respond(self, *request: Any) -> Response:
        body, dialect = self._body(*request), self._dialect
        with self._learning(body, dialect):
            return self._whole(body, await self._client.post(_path(body), body))

    async def get_response(
        self,
        system_instructions: str | None,
        input: Any,
        model_settings: ModelSettings,
        tools: list[Tool],
        output_schema: object,
        handoffs: list[Handoff[Any, Any]],
        *_: object,
        **__: object,
    ) -> ModelResponse:
        response = await self.respond(system_instructions, input, model_settings, tools, None, handoffs)
        faults.check(response)
        used = response.usage.to_dict() if response.usage else {}
        counts: Body = {name: count for name, count in used.items() if isinstance(count, int)}
        return ModelResponse(response.output, Usage(requests=1, **counts), response_id=None)

    async def stream_response(self, *request: Any, **_: Any) -> AsyncIterator[TResponseStreamEvent]:
        dialect = self._dialect
        if Quirk.NEVER_STREAMS in dialect:
            yield completed_event(await self.respond(*request))
            return
        body = self._body(*request) | {"stream": True}
        if "messages" in body and Quirk.NO_STREAM_OPTIONS not in dialect:
            body.setdefault("stream_options", {"include_usage": True})
        with self._learning(body, dialect):
            async with await self._client.stream(_path(body), body) as chunks:
                kind = chunks.response.headers.get("content-type", "")
                if kind.startswith(("application/json", "text/html")):
                    await chunks.response.aread()
                    yield completed_event(self._whole(body, faults.parsed(chunks.response.text)))
                    return
                read = self._chat_events if "messages" in body else self._responses_events
                async with aclosing(read(body, chunks)) as events:
                    async for event in events:
                        yield event

    def _body(self, *request: Any) -> Body:
        instructions, given, options, tools, _, handoffs, *_ = request
        history = cast(list[Item], ItemHelpers.input_to_new_input_list(given))
        dialect, functions = self._dialect, list(_functions(tools, handoffs, self._dialect))
        body: Body = {"model": self.endpoint.model}
        if Quirk.RESPONSES_ONLY in dialect:
            # Responses keeps the conversation, and takes a tool as strict, unless it is told otherwise.
            body |= {"instructions": instructions, "input": for_responses(history, self._source)}
            body |= {"store": False, "tools": [{"type": "function", "strict": False} | f for f in functions]}
            if Quirk.NO_INCLUDE not in dialect:
                # With nothing stored on the server, reasoning can only come back to it in this form.
                body["include"] = ["reasoning.encrypted_content"]
        else:
            body["messages"] = chat.messages(instructions, history, self._source, dialect)
            body["tools"] = [{"type": "function", "function": function} for function in functions]
            if Quirk.NEEDS_MAX_TOKENS in dialect:
                body["max_tokens"] = MAX_TOKENS
        if functions and Quirk.NO_TOOL_CHOICE not in dialect:
            body["tool_choice"] = "required"
        if functions and Quirk.NO_PARALLEL_OPTION not in dialect:
            body["parallel_tool_calls"] = False
        body |= self._extra_fields({**self.endpoint.body, **(options.extra_body or {})})
        return {name: value for name, value in body.items() if value not in (None, "", [])}

    def _extra_fields(self, fields: Body) -> Body:
        """Fields that were set for Chat Completions go by their other names after a switch to Responses."""
        if self.api != self.endpoint.api:
            if effort := fields.pop("reasoning_effort", None):
                fields.setdefault("reasoning", {"effort": effort})
            for name in fields.keys() & {"max_tokens", "max_completion_tokens"}:
                fields["max_output_tokens"] = fields.pop(name)
        return fields

    @contextmanager
    def _learning(self, body: Body, dialect: Dialect) -> Iterator[None]:
        """Names a failure, and learns from it. `dialect` is the one in which `body` was written."""
        try:
            yield
        except APIConnectionError as error:
            raise faults.unreachable(self.endpoint) from error
        except APIStatusError as error:
            said = faults.Refused(
                faults.parsed(error.response.text), error.status_code, error.response.headers
            )
            raise self._fault(said, body, dialect) from error
        except APIError as error:
            raise self._fault(faults.Refused(error.body), body, dialect) from error
        except faults.Refused as error:
            raise self._fault(error, body, dialect) from error

    def _fault(self, refused: faults.Refused, body: Body, dialect: Dialect) -> faults.Fault:
        fault = faults.from_refusal(refused, self.endpoint)
        # Nothing is learnt from a refusal of the key, the rate or the length, or from one bad sample.
        if fault.code in ("model_rejected", "model_unknown", "model_server_error"):
            quirks = quirks_in(refused.reason[: faults.LONGEST_REASON], body, dialect)
            if Quirk.RESPONSES_ONLY in quirks and self.endpoint.api_pinned:
                return faults.wrong_api(refused, self.endpoint)
            self._dialect |= quirks
            fault.amended = bool(quirks)
        return fault

    def _whole(self, body: Body, document: object) -> Response:
        if isinstance(document, str):
            document = faults.parsed(document)
        if isinstance(document, str) and document.startswith(("data:", "event:")) and "stream" not in body:
            raise faults.Refused("It only supports streaming.", 400)
        if not isinstance(document, dict):
            raise faults.Refused(document) if isinstance(document, list) else faults.no_api(self.endpoint)
        if "messages" not in body and document.get("output") is not None:
            return self._response(body, document)
        if not document.get("choices"):
            raise faults.Refused(document)
        reply = chat.Reply(self._source)
        reply.add(document)
        return self._response(body, reply.response())

    def _response(self, body: Body, fields: Body) -> Response:
        output = [
            item | {KEPT_FIELD: {"source": self._source}} if item.get("type") == "reasoning" else item
            for item in fields.get("output") or []
        ]
        functions = [tool.get("function", tool) for tool in body.get("tools", [])]
        output = tool_calls.mended(output, {one["name"]: one.get("parameters", {}) for one in functions})
        ending = {name: fields.get(name) for name in ("status", "error", "incomplete_details")}
        return unchecked_response(output=output, usage=usage_in(fields.get("usage")), **ending)

    async def _chat_events(self, body: Body, chunks: Chunks) -> Events:
        reply = chat.Reply(self._source)
        async for chunk in chunks:
            if isinstance(chunk, list) or (chunk and chunk.get("object") == "error"):
                raise faults.Refused(chunk)
            for number, piece in reply.add(chunk or {}):
                yield delta_event(number, piece)
        yield completed_event(self._response(body, reply.response()))

    async def _responses_events(self, body: Body, chunks: Chunks) -> Events:
        done: list[Item] = []
        async for event in chunks:
            match event.get("type"):
                case "response.output_text.delta":
                    yield delta_event(None, event["delta"])
                case "response.function_call_arguments.delta":
                    yield delta_event(event.get("output_index", 0), event["delta"])
                case "response.output_item.done":
                    done.append(event["item"])
                case "response.completed" | "response.incomplete" | "response.failed":
                    # Some servers do not repeat the items at the end.
                    fields = {"status": event["type"].removeprefix("response.")} | event["response"]
                    yield completed_event(
                        self._response(body, fields | {"output": fields.get("output") or done})
                    )
                case "error":
                    raise faults.Refused(event)


def _path(body: Body) -> str:
    return "/chat/completions" if "messages" in body else "/responses"


def _functions(tools: list[Tool], handoffs: list[Handoff[Any, Any]], dialect: Dialect) -> Iterator[Body]:
    offered = [
        (tool.name, tool.description, tool.params_json_schema, tool.strict_json_schema)
        for tool in tools
        if isinstance(tool, FunctionTool)
    ] + [(to.tool_name, to.tool_description, to.input_json_schema, to.strict_json_schema) for to in handoffs]
    basic = Quirk.BASIC_SCHEMAS in dialect
    for name, description, schema, strict in offered:
        parameters = portable(schema, strict=strict, basic=basic)
        function = {
            "name": name,
            "description": description,
            # Gemini may refuse an object that has no properties.
            "parameters": None if basic and not parameters["properties"] else parameters,
            "strict": strict and not basic and Quirk.NO_STRICT not in dialect,
        }
        yield {key: value for key, value in function.items() if value}


def open_server(name: str, settings: Settings) -> Model:
    return ServerModel(settings.endpoint(name))
