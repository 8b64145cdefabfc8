"""How each provider's server differs: what it refuses, how it streams and how it counts tokens.

Each profile follows the provider's manual and its users' reports, named in its comments, and takes the
strictest of the provider's models. None was recorded from the real service. Sources of the form
owner/name#123 are GitHub issues.

with ModelServer(profile=Gemini()) as server: ...
"""

import json
import re
from dataclasses import dataclass
from itertools import pairwise
from uuid import uuid4

from tests.support.model_replies import Status, completion_chunks
from tests.support.model_rules import functions

THINKING_TOKENS = 300
CACHED_TOKENS = 64
COMMON_FIELDS = {
    *("model", "messages", "tools", "tool_choice", "parallel_tool_calls", "stream", "stop", "n"),
    *("temperature", "top_p", "max_tokens", "response_format", "reasoning_effort"),
}


@dataclass(frozen=True)
class Bill:
    """What the provider charges for. `cached` are among `input`, and `thinking` among `output`."""

    input: int
    output: int
    cached: int = 0
    thinking: int = 0


class Profile:
    """Chat Completions as OpenAI describes it. Each server needs an instance of its own."""

    model = "scripted-model"
    apis = ("chat",)
    thinks, caches = True, True

    def __init__(self):
        self._issued = set()

    def refusals(self, request):
        """Yields a `Status` for each thing that is wrong with the request."""
        yield from ()

    def rate_limit(self, seconds):
        return Status(429, "Rate limit reached.", "rate_limit_exceeded", {"Retry-After": str(seconds)})

    def bill(self, read, written):
        thinking = THINKING_TOKENS if self.thinks else 0
        return Bill(read, written + thinking, CACHED_TOKENS if self.caches else 0, thinking)

    def usage(self, bill):
        return _totals(bill) | {
            "prompt_tokens_details": {"cached_tokens": bill.cached},
            "completion_tokens_details": {"reasoning_tokens": bill.thinking},
        }

    def render(self, whole, body, bill):
        """An answer in OpenAI's form as this provider gives it: a document, or the lines of a stream."""
        self.adapt(whole["choices"][0]["message"])
        whole["usage"] = self.usage(bill)
        return [*map(json.dumps, self.chunks(whole, body)), "[DONE]"] if body.get("stream") else whole

    def adapt(self, message):
        """Changes an answer's message, in place, to how this provider writes it."""

    def chunks(self, whole, body):
        """The stream for a whole answer."""
        return [json.loads(line) for line in completion_chunks(whole, body, None)[:-1]]

    def _issue(self):
        """Reasoning, or a signature, that must come back unchanged."""
        self._issued.add(token := f"thought-{uuid4().hex}")
        return token


def _totals(bill):
    return {
        "prompt_tokens": bill.input,
        "completion_tokens": bill.output,
        "total_tokens": bill.input + bill.output,
    }


def _calling(body):
    """The messages that hold tool calls, each with its index."""
    return [(index, each) for index, each in enumerate(body["messages"]) if each.get("tool_calls")]


def _forces_a_tool(body):
    return body.get("tool_choice") not in (None, "auto", "none")


def _combined_at_the_top(body):
    """The tools whose schema is no plain object."""
    for function in functions(body):
        schema = function.get("parameters") or {"type": "object"}
        if schema.get("type") != "object" or schema.keys() & {"anyOf", "oneOf", "allOf"}:
            yield function["name"]


def _keywords(schema):
    """Every keyword of a schema and of those within it, with its value."""
    yield from schema.items()
    named = [inner for key in ("properties", "$defs") for inner in schema.get(key, {}).values()]
    for inner in [*named, *schema.get("anyOf", []), *([schema["items"]] if "items" in schema else [])]:
        yield from _keywords(inner)


def _chunk(whole, delta, finish_reason=None, **fields):
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    head = {key: whole[key] for key in ("id", "created", "model")}
    return head | {"object": "chat.completion.chunk", "choices": [choice]} | fields


def _unpack(whole):
    (choice,) = whole["choices"]
    return choice["message"], choice["finish_reason"]


def _numbered(calls):
    return [call | {"index": index} for index, call in enumerate(calls)]


class OpenAI(Profile):
    # Schemas: langchain-ai/langchainjs#9804. Strict mode and reasoning items are in model_rules.py.
    model = "gpt-5-mini"
    apis = ("responses", "chat")

    def refusals(self, request):
        for name in _combined_at_the_top(request.body):
            yield Status(
                400,
                f"Invalid schema for function '{name}': schema must have type 'object' and not have "
                "'oneOf'/'anyOf'/'allOf'/'enum'/'not' at the top level.",
                "invalid_function_parameters",
            )


class Azure(OpenAI):
    # Tools only on Responses: can1357/oh-my-pi#11052, maximhq/bifrost#7275. The model is a deployment's name.
    model = "sales-deployment"

    def refusals(self, request):
        if request.api == "chat" and request.tools:
            yield Status(
                400,
                f"Function tools with reasoning_effort are not supported for {self.model} in "
                "/v1/chat/completions. Please use /v1/responses instead.",
            )
        yield from super().refusals(request)


class Anthropic(Profile):
    # Anthropic's page "OpenAI SDK compatibility": unknown fields and `strict` are ignored, and the details
    # of usage are empty. Schemas, ids and empty text follow the Messages API behind it.
    model = "claude-sonnet-4-5"
    thinks = caches = False

    def refusals(self, request):
        for name in _combined_at_the_top(request.body):
            yield self._error(
                f"{name}: input_schema does not support oneOf, allOf, or anyOf at the top level"
            )
        for message in request.body["messages"]:
            if message.get("content") == "" and not message.get("tool_calls"):
                yield self._error("messages: text content blocks must be non-empty")
            if not re.fullmatch(r"[\w-]+", message.get("tool_call_id", "none"), re.ASCII):
                yield self._error("tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'")

    def usage(self, bill):
        return _totals(bill)

    def adapt(self, message):
        for call in message.get("tool_calls", []):
            call["id"] = f"toolu_{uuid4().hex[:24]}"
            message["content"] = message["content"] or "I will use a tool for that."

    def _error(self, message):
        return Status(400, message, "invalid_request_error")


class ClaudeGateway(Anthropic):
    # A gateway passes `strict` on, and Claude's strict schemas have no bounds: maximhq/bifrost#4691, and
    # "JSON Schema limitations" in Anthropic's page on structured outputs. The model is the gateway's alias.
    model = "team-default"
    BOUNDS = ("maxItems", "minimum", "maximum", "multipleOf", "minLength", "maxLength")

    def refusals(self, request):
        yield from super().refusals(request)
        for index, function in enumerate(functions(request.body)):
            for keyword, value in _keywords(function["parameters"] if function.get("strict") else {}):
                if keyword in self.BOUNDS or (keyword == "minItems" and value > 1):
                    kind = "array" if keyword.endswith("Items") else "number"
                    yield self._error(
                        f"tools.{index}.custom: For '{kind}' type, property '{keyword}' is not supported"
                    )


class Gemini(Profile):
    # Unknown fields, and errors in a list: Gitlawb/openclaude#664. Signatures: securo-finance/securo#884.
    # Thinking only in the total: dcdpr/jp#1061. One index for all calls: NousResearch/hermes-agent#62940.
    model = "gemini-3-flash-preview"
    FIELDS = COMMON_FIELDS | {"stream_options", "max_completion_tokens", "extra_body"}

    def refusals(self, request):
        for field in sorted(request.body.keys() - self.FIELDS):
            yield self._error(
                400, f'Invalid JSON payload received. Unknown name "{field}": Cannot find field.'
            )
        for _, message in _calling(request.body):
            google = message["tool_calls"][0].get("extra_content", {}).get("google", {})
            if google.get("thought_signature") not in self._issued:
                yield self._error(400, "Function call is missing a thought_signature in functionCall parts.")

    def rate_limit(self, seconds):
        wait = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{seconds}s"}
        message = "You exceeded your current quota, please check your plan and billing details."
        return self._error(429, message, status="RESOURCE_EXHAUSTED", details=[wait])

    def usage(self, bill):
        seen = {"completion_tokens": bill.output - bill.thinking}
        return _totals(bill) | seen | {"prompt_tokens_details": {"cached_tokens": bill.cached}}

    def adapt(self, message):
        for call in message.get("tool_calls", [])[:1]:
            call["extra_content"] = {"google": {"thought_signature": self._issue()}}

    def chunks(self, whole, body):
        """Each call comes whole, and the stream ends with "stop" even after one."""
        message, _ = _unpack(whole)
        deltas = [{"content": message["content"]}] if message["content"] else []
        deltas += [{"tool_calls": [call | {"index": 0}]} for call in message.get("tool_calls", [])]
        usage = {"usage": whole["usage"]} if body.get("stream_options") else {}
        ending = _chunk(whole, {"role": "assistant"}, "stop", **usage)
        return [*(_chunk(whole, {"role": "assistant"} | delta) for delta in deltas), ending]

    def _error(self, code, message, **more):
        error = {"code": code, "message": message, "status": "INVALID_ARGUMENT"} | more
        return Status(code, message, body=[{"error": error}])


class Mistral(Profile):
    # Unknown fields: Gitlawb/openclaude#739. Ids: nearai/ironclaw#1241. Content in parts:
    # microsoft/agent-framework#6978. The order of roles: NousResearch/hermes-agent#20154.
    model = "magistral-medium-latest"
    caches = False
    MESSAGE_FIELDS = frozenset({"role", "content", "tool_calls", "tool_call_id", "name", "prefix"})

    def refusals(self, request):
        messages = request.body["messages"]
        extra = [[field] for field in sorted(request.body.keys() - COMMON_FIELDS)]
        for index, message in enumerate(messages):
            extra += [
                ["messages", index, message["role"], key] for key in message.keys() - self.MESSAGE_FIELDS
            ]
        if extra:
            said = {"type": "extra_forbidden", "msg": "Extra inputs are not permitted"}
            detail = [said | {"loc": ["body", *place]} for place in extra]
            yield Status(422, f"Extra inputs: {extra}", body={"detail": detail})
        for _, message in _calling(request.body):
            for call in message["tool_calls"]:
                if not re.fullmatch(r"[a-zA-Z0-9]{9}", call["id"]):
                    yield self._error(
                        f"Tool call id was {call['id']} but must be a-z, A-Z, 0-9, with a length of 9."
                    )
        if ("tool", "user") in pairwise(message["role"] for message in messages):
            yield self._error("Unexpected role 'user' after role 'tool'")
        if messages[-1]["role"] not in ("user", "tool"):
            yield self._error("Expected last role User or Tool for serving but got assistant")

    def usage(self, bill):
        return _totals(bill)

    def adapt(self, message):
        thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Weighing it up."}]}
        said = [{"type": "text", "text": message["content"]}] if message["content"] else []
        message["content"] = [thinking, *said]
        for call in message.get("tool_calls", []):
            call["id"] = uuid4().hex[:9]
            del call["type"]

    def chunks(self, whole, body):
        """The calls come whole in the last chunk, and with them the usage, unasked."""
        message, reason = _unpack(whole)
        deltas = [{"role": "assistant", "content": ""}, *({"content": [part]} for part in message["content"])]
        last = {"content": "", "tool_calls": _numbered(message.get("tool_calls", [])) or None}
        return [
            *(_chunk(whole, delta) for delta in deltas),
            _chunk(whole, last, reason, usage=whole["usage"]),
        ]

    def _error(self, message):
        return Status(400, message, body={"object": "error", "message": message, "type": "invalid_request"})


class Groq(Profile):
    # Unknown fields of a message: janhq/jan#8136, karthink/gptel#774. `tool_use_failed`, and a stream's usage
    # under `x_groq`: Groq's API reference, and Pydantic AI's Groq model.
    model = "openai/gpt-oss-120b"
    MESSAGE_FIELDS = frozenset({"role", "content", "tool_calls", "tool_call_id", "name"})

    def refusals(self, request):
        for index, message in enumerate(request.body["messages"]):
            for field in sorted(message.keys() - self.MESSAGE_FIELDS):
                yield Status(
                    400,
                    f"'messages.{index}' : for 'role:{message['role']}' the following must be satisfied"
                    f"[('messages.{index}' : property '{field}' is unsupported)]",
                )

    def bad_sample(self):
        message = "Failed to call a function. Please adjust your prompt. See 'failed_generation' for details."
        error = {"message": message, "code": "tool_use_failed", "failed_generation": "<function=submit{"}
        return Status(400, message, body={"error": error | {"type": "invalid_request_error"}})

    def adapt(self, message):
        message["reasoning"] = self._issue()

    def chunks(self, whole, body):
        message, reason = _unpack(whole)
        *chunks, _ = super().chunks(whole, {})
        thought = _chunk(whole, {"reasoning": message["reasoning"]})
        return [thought, *chunks, _chunk(whole, {}, reason, x_groq={"id": "req_1", "usage": whole["usage"]})]


class DeepSeek(Profile):
    # A forced tool: deepseek-ai/DeepSeek-V3#1376. Reasoning must come back: vercel/ai#10778. Cache hits:
    # "Context Caching" in DeepSeek's API guide.
    model = "deepseek-v4-flash"
    FORCED = "Thinking mode does not support this tool_choice"
    MISSING = "Missing `reasoning_content` field in the assistant message at message index {}."

    def refusals(self, request):
        if _forces_a_tool(request.body):
            yield Status(400, self.FORCED, "invalid_request_error")
        for index, message in _calling(request.body):
            if message.get("reasoning_content") not in self._issued:
                yield Status(400, self.MISSING.format(index), "invalid_request_error")

    def usage(self, bill):
        hits = {"prompt_cache_hit_tokens": bill.cached, "prompt_cache_miss_tokens": bill.input - bill.cached}
        return _totals(bill) | hits | {"completion_tokens_details": {"reasoning_tokens": bill.thinking}}

    def adapt(self, message):
        message.update(reasoning_content=self._issue(), content=message["content"] or "")


class Kimi(DeepSeek):
    # A forced tool: AstrBotDevs/AstrBot#7805. Reasoning must come back: continuedev/continue#11806.
    # `cached_tokens` at the top: vercel/ai#12245. Usage inside a choice: Moonshot's guide to streaming.
    model = "kimi-k2.5"
    FORCED = "tool_choice 'required' is incompatible with thinking enabled"
    MISSING = (
        "thinking is enabled but reasoning_content is missing in assistant tool call message at index {}"
    )

    def usage(self, bill):
        return _totals(bill) | {"cached_tokens": bill.cached}

    def adapt(self, message):
        super().adapt(message)
        for index, call in enumerate(message.get("tool_calls", [])):
            call["id"] = f"{call['function']['name']}:{index}"

    def chunks(self, whole, body):
        chunks = super().chunks(whole, {})
        chunks[-1]["choices"][0]["usage"] = whole["usage"]
        return chunks


class OpenRouter(Profile):
    # A 404 for `tool_choice`: zed-industries/zed#36094. `reasoning_details` must come back:
    # microsoft/agent-framework#2947. The cause in `metadata.raw`: charmbracelet/crush#279.
    model = "vendor/thinker:free"

    def refusals(self, request):
        if _forces_a_tool(request.body):
            message = "No endpoints found that support the provided 'tool_choice' value."
            yield Status(404, message, body={"error": {"message": message, "code": 404}})
        for _, message in _calling(request.body):
            if not {detail.get("data") for detail in message.get("reasoning_details") or []} & self._issued:
                yield self.upstream_error(
                    "Function call is missing a thought_signature in functionCall parts."
                )

    def upstream_error(self, cause):
        metadata = {"raw": json.dumps({"error": {"message": cause}}), "provider_name": "Vendor"}
        error = {"message": "Provider returned error", "code": 400, "metadata": metadata}
        return Status(400, cause, body={"error": error})

    def adapt(self, message):
        detail = {"type": "reasoning.encrypted", "data": self._issue(), "format": "unknown", "index": 0}
        message.update(reasoning="Weighing it up.", reasoning_details=[detail])

    def chunks(self, whole, body):
        message, _ = _unpack(whole)
        thought = _chunk(whole, {key: message[key] for key in ("role", "reasoning", "reasoning_details")})
        usage = _chunk(whole, {"content": ""}, usage=whole["usage"])
        return [thought, *super().chunks(whole, {}), usage]


class DashScope(Profile):
    # Thinking only in a stream: langchain4j/langchain4j#3974. That, and the forced tool, are in Model
    # Studio's list of error messages. A call's later chunks have an empty id: its guide to function calling.
    model = "qwen3-32b"

    def refusals(self, request):
        if request.body.get("enable_thinking") is False:
            return
        if not request.body.get("stream"):
            yield self._error("parameter.enable_thinking must be set to false for non-streaming calls")
        if _forces_a_tool(request.body):
            yield self._error(
                "The tool_choice parameter does not support being set to required or object in thinking mode"
            )

    def chunks(self, whole, body):
        chunks = super().chunks(whole, body)
        for choice in (choice for chunk in chunks for choice in chunk["choices"]):
            for call in choice["delta"].get("tool_calls", []):
                call.setdefault("id", "")
        return chunks

    def _error(self, message):
        return Status(400, message, "invalid_parameter_error")


class Ollama(Profile):
    # Ollama's page "OpenAI compatibility": `tool_choice` and unknown fields are ignored, thinking comes as
    # `reasoning`, and a stream gives each call whole.
    model = "qwen3:8b"
    caches = False

    def usage(self, bill):
        return _totals(bill)

    def adapt(self, message):
        message.update(reasoning="Weighing it up.", content=message["content"] or "")

    def chunks(self, whole, body):
        message, reason = _unpack(whole)
        calls = {"tool_calls": _numbered(message["tool_calls"])} if "tool_calls" in message else {}
        chunks = [_chunk(whole, message | calls), _chunk(whole, {"role": "assistant", "content": ""}, reason)]
        usage = _chunk(whole, {}, usage=whole["usage"]) | {"choices": []}
        return [*chunks, usage] if body.get("stream_options") else chunks


PROFILES = [
    *(OpenAI, Azure, Anthropic, ClaudeGateway, Gemini, Mistral),
    *(Groq, DeepSeek, Kimi, OpenRouter, DashScope, Ollama),
]
