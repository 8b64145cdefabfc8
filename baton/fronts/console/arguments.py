"""The arguments of a tool's call, as the console's labelled fields."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from fastapi import Request

from baton.records import ProposedCall
from baton.text import visible

# An argument may have any name, so its form field has one that no other field can have.
PREFIX = "argument:"
MAX_LINE_CHARS = 50
_TYPES = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a JSON list",
    "object": "a JSON object",
    "null": "empty",
}


@dataclass(frozen=True)
class Argument:
    """`takes` says in words what may be typed."""

    name: str
    value: str
    description: str
    takes: str

    @property
    def field(self) -> str:
        return f"{PREFIX}{self.name}"

    @property
    def label(self) -> str:
        return visible(self.name)

    @property
    def is_long(self) -> bool:
        return "\n" in self.value or len(self.value) > MAX_LINE_CHARS


def of(call: ProposedCall, typed: dict[str, str] | None = None) -> list[Argument]:
    """Each argument, with what was `typed` in place of its value."""
    shown = []
    for name, value in call.fields.items():
        schemas = list(_alternatives(call.parameters.get("properties", {}).get(name), call.parameters))
        description = next((str(one["description"]) for one in schemas if one.get("description")), "")
        takes = " or ".join(dict.fromkeys(words for one in schemas for words in _takes(one)))
        shown.append(Argument(name, (typed or {}).get(name, value), description, takes))
    return shown


async def posted(request: Request) -> dict[str, str]:
    return {
        field.removeprefix(PREFIX): value
        for field, value in (await request.form()).items()
        if field.startswith(PREFIX) and isinstance(value, str)
    }


def _alternatives(schema: object, root: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A parameter's schema, the members of its union, and the definitions that these name."""
    if not isinstance(schema, dict):
        return
    for one in (schema, *schema.get("anyOf", ())):
        if isinstance(one, dict):
            yield one
            name = str(one.get("$ref")).rpartition("/")[2]
            if isinstance(named := root.get("$defs", {}).get(name), dict):
                yield named


def _takes(schema: dict[str, Any]) -> list[str]:
    if "enum" in schema:
        return [one if isinstance(one, str) else json.dumps(one) for one in schema["enum"]]
    types = schema.get("type", [])
    return [_TYPES[one] for one in ([types] if isinstance(types, str) else types) if one in _TYPES]
