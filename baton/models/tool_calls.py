"""Mends the tool calls that a server did not parse, or that a model encoded once too often."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from baton.models.faults import parsed
from baton.models.history import Item, new_call_id
from baton.models.schemas import Schema

# What the chat templates of Qwen, Mistral, Llama and others put around a call.
_MARKS = re.compile(r"(?:\s+|</?tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>|```(?:json)?)*")
_TAGGED = re.compile(r"<function=([\w.-]+)>(.*?)</function>", re.DOTALL)
_PARAMETER = re.compile(r"<parameter=([\w.-]+)>\n?(.*?)\n?</parameter>", re.DOTALL)
_TYPES = {"array": list, "object": dict, "boolean": bool, "integer": int, "number": int | float}


def mended(output: list[Item], schemas: Mapping[str, Schema]) -> list[Item]:
    """`schemas` are those of the tools that were offered, by name."""
    if not any(item.get("type") == "function_call" for item in output):
        output = [new for item in output for new in _calls_in(item, schemas) or [item]]
    return [_decoded(item, schemas) if item.get("type") == "function_call" else item for item in output]


def _calls_in(item: Item, schemas: Mapping[str, Schema]) -> list[Item]:
    """A message counts only if it is nothing but calls. One amid prose may be quoted from a page."""
    if item.get("type") != "message":
        return []
    text = "".join(part.get("text") or "" for part in item.get("content") or [])
    rest = {key: item[key] for key in item.keys() - {"id", "role", "status", "content"}}
    calls: list[Item] = []
    for written in _written(text):
        match written:
            case {"name": str(name), "arguments": given} | {"name": str(name), "parameters": given} if (
                name in schemas
            ):
                arguments = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
                call = {"type": "function_call", "call_id": new_call_id()}
                calls.append(rest | call | {"name": name, "arguments": arguments})
            case _:
                return []
    return calls


def _written(text: str) -> Iterator[object]:
    """Each value in the text, as JSON or in tags, and then None if anything else follows."""
    at = 0
    while (marks := _MARKS.match(text, at)) and (at := marks.end()) < len(text):
        if tagged := _TAGGED.match(text, at):
            arguments = dict(_PARAMETER.findall(tagged[2])) or tagged[2].strip() or {}
            yield {"name": tagged[1], "arguments": arguments}
            at = tagged.end()
            continue
        try:
            value, at = json.JSONDecoder().raw_decode(text, at)
        except (ValueError, RecursionError):
            yield None
            return
        yield from value if isinstance(value, list) else [value]


def _decoded(call: Item, schemas: Mapping[str, Schema]) -> Item:
    """An argument that may not be a string, but is one that holds a value of its type, becomes that value."""
    arguments = parsed(call.get("arguments") or "")
    if not isinstance(arguments, dict):
        return call
    fields = schemas.get(call.get("name", ""), {}).get("properties", {})
    decoded = {name: _typed(value, fields.get(name, {})) for name, value in arguments.items()}
    return call if decoded == arguments else call | {"arguments": json.dumps(decoded, ensure_ascii=False)}


def _typed(value: Any, schema: Schema) -> Any:
    kinds = [form.get("type") for form in schema.get("anyOf") or [schema]]
    if not isinstance(value, str) or "string" in kinds:
        return value
    inner = parsed(value)
    return inner if any(name in kinds and isinstance(inner, kind) for name, kind in _TYPES.items()) else value
