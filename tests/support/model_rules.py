"""What OpenAI's API, or a strict compatible server, refuses in a request. Each check yields reasons."""

import json
import re
from collections import Counter

STRICT_KEYWORDS = {
    *("type", "title", "description", "enum", "const", "anyOf", "$ref", "$defs", "definitions"),
    *("properties", "required", "additionalProperties", "items", "minItems", "maxItems"),
    *("pattern", "format", "minLength", "maxLength"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
}
STRICT_FORMATS = {"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"}


def functions(body):
    return [tool.get("function", tool) for tool in body.get("tools") or []]


def problems(body, thoughts):
    """`thoughts` maps the id of each reasoning item handed out to the id of the item that followed it."""
    yield from _tool_problems(body)
    if "messages" in body:
        yield from _message_problems(body["messages"])
    elif not body.get("input"):
        yield "Missing required parameter: 'input'."
    elif isinstance(body["input"], list):
        yield from _item_problems(body["input"])
        yield from _reasoning_problems(body["input"], thoughts, stored=body.get("store", True))


def _tool_problems(body):
    if body.get("tool_choice") == "required" and not body.get("tools"):
        yield "'tool_choice' is only allowed when 'tools' are specified."
    yield from _duplicates("function name", [function["name"] for function in functions(body)])
    for function in functions(body):
        name, schema = function["name"], function.get("parameters") or {}
        if not re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name):
            yield f"Invalid function name '{name}'."
        if function.get("strict"):
            reasons = _strict_problems(schema) if schema.get("type") == "object" else ["it must be an object"]
            yield from (f"Invalid schema for function '{name}': {reason}." for reason in reasons)


def _strict_problems(schema):
    yield from (f"'{keyword}' is not permitted" for keyword in schema.keys() - STRICT_KEYWORDS)
    if "$ref" in schema and len(schema) > 1:
        yield "$ref cannot have other keywords"
    if not schema.keys() & {"type", "anyOf", "$ref"}:
        yield "schema must have a 'type' key"
    if schema.get("format", "date") not in STRICT_FORMATS:
        yield f"'{schema['format']}' is not a valid format"
    if schema.get("type") == "array" and "items" not in schema:
        yield "array schema missing items"
    if schema.get("type") == "object":
        if schema.get("additionalProperties") is not False:
            yield "'additionalProperties' is required to be supplied and to be false"
        if set(schema.get("required", [])) != set(schema.get("properties", {})):
            yield "'required' must list every key in properties"
    named = [
        inner for key in ("properties", "$defs", "definitions") for inner in schema.get(key, {}).values()
    ]
    for inner in [*named, *schema.get("anyOf", []), *([schema["items"]] if "items" in schema else [])]:
        yield from _strict_problems(inner)


def _item_problems(items):
    calls = [item for item in items if item.get("type") == "function_call"]
    yield from _duplicates("call id", [call["call_id"] for call in calls])
    yield from _duplicates("item id", [item["id"] for item in items if item.get("id")])
    waiting = set()
    for item in items:
        if item.get("type") == "function_call":
            waiting.add(item["call_id"])
            yield from _argument_problems(item)
        elif item.get("type") == "function_call_output":
            if item["call_id"] not in waiting:
                yield f"No tool call found for function call output with call_id {item['call_id']}."
            waiting.discard(item["call_id"])
    yield from (f"No tool output found for function call {call_id}." for call_id in waiting)


def _reasoning_problems(items, thoughts, stored):
    ids = [item.get("id") for item in items]
    for item, next_id in zip(items, [*ids[1:], None], strict=True):
        if item.get("type") != "reasoning":
            continue
        if next_id is None or thoughts.get(item["id"]) != next_id:
            yield f"Item '{item['id']}' of type 'reasoning' was provided without its required following item."
        if not stored and not item.get("encrypted_content"):
            yield f"Item with id '{item['id']}' not found. Items are not persisted when `store` is false."
    for thought, follower in thoughts.items():
        if follower and follower in ids and thought not in ids:
            yield f"Item '{follower}' was provided without its required 'reasoning' item: '{thought}'."


def _message_problems(messages):
    calls = [call for message in messages for call in message.get("tool_calls") or []]
    yield from _duplicates("call id", [call["id"] for call in calls])
    for call in calls:
        yield from _argument_problems(call["function"])
    waiting = set()
    for message in [*messages, {"role": "end"}]:
        if message["role"] == "tool":
            if message["tool_call_id"] not in waiting:
                yield f"No tool call found for the 'tool' message with id {message['tool_call_id']}."
            waiting.discard(message["tool_call_id"])
        else:
            yield from (f"No tool output found for function call {call_id}." for call_id in waiting)
            waiting = {call["id"] for call in message.get("tool_calls") or []}


def _argument_problems(call):
    try:
        json.loads(call["arguments"])
    except ValueError:
        yield f"The arguments of the call to '{call['name']}' are not valid JSON."


def _duplicates(what, values):
    return [f"Duplicate {what}: '{value}'." for value, count in Counter(values).items() if count > 1]
