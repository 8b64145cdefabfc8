"""What a scripted model can answer, and how each answer looks in the two wire formats."""

import json
from dataclasses import dataclass, field
from uuid import uuid4


@dataclass(frozen=True)
class Part:
    """One item of an answer: a call, text, a refusal or reasoning."""

    kind: str
    text: str = ""
    name: str = ""
    call_id: str | None = None


@dataclass(frozen=True)
class Ending:
    """How an answer ends, after any parts listed before it."""

    kind: str


@dataclass(frozen=True)
class Status:
    """An error, in OpenAI's form unless it has a `body` of its own."""

    status: int
    message: str
    code: str | None = None
    headers: dict = field(default_factory=dict)
    body: object = None


def call(name, /, **arguments):
    return raw_call(name, json.dumps(arguments, ensure_ascii=False))


def raw_call(name, arguments, id=None):
    return Part("call", arguments, name, id)


def say(text):
    return Part("text", text)


def reasoning():
    return Part("reasoning", "Weighing it up.")


def refusal():
    return Part("refusal", "I can't help with that.")


def empty():
    return []


def cut_off():
    return [say("I was about to"), Ending("cut_off")]


def too_long():
    return [say("On and on and"), Ending("length")]


def status(status, /, retry_after=None, message="Scripted failure.", code=None):
    return Status(status, message, code, {} if retry_after is None else {"Retry-After": str(retry_after)})


def _new_id(prefix):
    return f"{prefix}_{uuid4().hex}"


def _pieces(text):
    return [text[start : start + 16] for start in range(0, len(text), 16)]


def response(body, parts, ending, tokens):
    """A whole answer in the Responses format."""
    encrypted = "reasoning.encrypted_content" in (body.get("include") or [])
    return {
        "id": _new_id("resp"),
        "object": "response",
        "created_at": 0,
        "model": body["model"],
        "status": "incomplete" if ending == "length" else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if ending == "length" else None,
        "output": [_output_item(part, encrypted) for part in parts],
        "parallel_tool_calls": body.get("parallel_tool_calls", True),
        "tool_choice": body.get("tool_choice", "auto"),
        "tools": body.get("tools", []),
        "usage": {
            "input_tokens": tokens[0],
            "output_tokens": tokens[1],
            "total_tokens": sum(tokens),
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        },
    }


def _output_item(part, encrypted):
    if part.kind == "reasoning":
        content = uuid4().hex if encrypted else None
        return {"type": "reasoning", "id": _new_id("rs"), "summary": [], "encrypted_content": content}
    if part.kind == "call":
        ids = {"id": _new_id("fc"), "call_id": part.call_id or _new_id("call")}
        return {
            "type": "function_call",
            "name": part.name,
            "arguments": part.text,
            "status": "completed",
        } | ids
    content = {"type": "output_text", "text": part.text, "annotations": []}
    if part.kind == "refusal":
        content = {"type": "refusal", "refusal": part.text}
    message = {"type": "message", "id": _new_id("msg"), "role": "assistant", "status": "completed"}
    return message | {"content": [content]}


def response_events(whole, parts, ending):
    events = [{"type": "response.created", "response": whole | {"status": "in_progress", "output": []}}]
    deltas = {"call": "function_call_arguments", "text": "output_text", "refusal": "refusal"}
    for index, (part, item) in enumerate(zip(parts, whole["output"], strict=True)):
        events.append({"type": "response.output_item.added", "output_index": index, "item": item})
        if part.kind in deltas:
            delta = {
                "type": f"response.{deltas[part.kind]}.delta",
                "output_index": index,
                "item_id": item["id"],
            }
            events += [delta | {"delta": piece} for piece in _pieces(part.text)]
        events.append({"type": "response.output_item.done", "output_index": index, "item": item})
    if ending != "cut_off":
        events.append({"type": f"response.{whole['status']}", "response": whole})
    return [json.dumps(event | {"sequence_number": number}) for number, event in enumerate(events)]


def completion(body, parts, ending, tokens):
    """A whole answer in the Chat Completions format."""
    message = {"role": "assistant", "content": None}
    for kind, name in [("reasoning", "reasoning_content"), ("text", "content"), ("refusal", "refusal")]:
        if text := "".join(part.text for part in parts if part.kind == kind):
            message[name] = text
    if calls := [_tool_call(part) for part in parts if part.kind == "call"]:
        message["tool_calls"] = calls
    reason = "length" if ending == "length" else "tool_calls" if calls else "stop"
    return {
        "id": _new_id("chatcmpl"),
        "object": "chat.completion",
        "created": 0,
        "model": body["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {"prompt_tokens": tokens[0], "completion_tokens": tokens[1], "total_tokens": sum(tokens)},
    }


def _tool_call(part):
    function = {"name": part.name, "arguments": part.text}
    return {"id": part.call_id or _new_id("call"), "type": "function", "function": function}


def completion_chunks(whole, body, ending):
    (choice,) = whole["choices"]
    chunk = whole | {"object": "chat.completion.chunk", "usage": None}
    choices = [{"index": 0, "delta": delta, "finish_reason": None} for delta in _deltas(choice["message"])]
    if ending == "cut_off":
        return [json.dumps(chunk | {"choices": [choice]}) for choice in choices]
    choices.append({"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]})
    chunks = [chunk | {"choices": [choice]} for choice in choices]
    if (body.get("stream_options") or {}).get("include_usage"):
        chunks.append(chunk | {"choices": [], "usage": whole["usage"]})
    return [*map(json.dumps, chunks), "[DONE]"]


def _deltas(message):
    yield {"role": "assistant"}
    for name in ("reasoning_content", "content", "refusal"):
        yield from ({name: piece} for piece in _pieces(message.get(name) or ""))
    for index, made in enumerate(message.get("tool_calls", [])):
        yield {"tool_calls": [made | {"index": index, "function": made["function"] | {"arguments": ""}}]}
        for piece in _pieces(made["function"]["arguments"]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}
