"""Writes a call as plain chat messages, for a model whose template knows nothing of tools."""

import json
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any, cast

from baton.models.calls import Call
from baton.models.grammar import Schema, arguments_of
from baton.models.in_process import Offer, offers

_HOW_TO_ANSWER = 'Answer with one tool call, as JSON: {"tool": NAME, "arguments": {...}}. The tools:'


def transcript(call: Call) -> list[dict[str, str]]:
    """One system message, then turns that alternate, as many chat templates insist."""
    system = "\n\n".join([call.instructions, _HOW_TO_ANSWER, *map(_tool, offers(call))])
    turns = [
        {"role": role, "content": "\n\n".join(text for _, text in run)}
        for role, run in groupby(_turns(cast(list[dict[str, Any]], call.input)), itemgetter(0))
    ]
    return [{"role": "system", "content": system}, *turns]


def _turns(history: list[dict[str, Any]]) -> Iterator[tuple[str, str]]:
    names = {}
    for item in history:
        match item.get("type", "message"):
            case "message":
                yield "assistant" if item["role"] == "assistant" else "user", _text(item["content"])
            case "function_call":
                names[item["call_id"]] = item["name"]
                yield "assistant", f'{{"tool": "{item["name"]}", "arguments": {item["arguments"]}}}'
            case "function_call_output":
                yield "user", f"Result of {names[item['call_id']]}:\n{_text(item['output'])}"


def _text(content: str | list[dict[str, Any]]) -> str:
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)


def _tool(offer: Offer) -> str:
    return "\n".join([f"{offer.name}: {offer.description}", *_fields(arguments_of(offer), "")])


def _fields(schema: Schema, indent: str) -> Iterator[str]:
    """A line for each field: far fewer tokens than the schema, which the grammar enforces anyway."""
    for name, field in schema.get("properties", {}).items():
        yield f"{indent}- {name} ({_kind(field)}): {field.get('description', '')}".rstrip(": ")
        yield from _fields(field, f"{indent}  ")
    for inner in [schema["items"]] if "items" in schema else schema.get("anyOf", []):
        yield from _fields(inner, indent)


def _kind(schema: Schema) -> str:
    if "anyOf" in schema:
        return " or ".join(map(_kind, schema["anyOf"]))
    if "enum" in schema:
        return " or ".join(json.dumps(value, ensure_ascii=False) for value in schema["enum"])
    return f"list of {_kind(schema['items'])}" if "items" in schema else str(schema.get("type", "value"))
