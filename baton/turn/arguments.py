"""Tool arguments that only some models are offered, so that small models and commands stay lean.

Mark a field with `json_schema_extra=CAPABLE` or `IN_CHAT`, and give it a default.
"""

import json
from collections.abc import Container
from typing import Any

_NEEDS = "x-needs"

CAPABLE: dict[str, Any] = {_NEEDS: "capable"}
# For a capable model, in a chat.
IN_CHAT: dict[str, Any] = {_NEEDS: "chat"}


def offered(schema: dict[str, Any], *, capable: bool, in_chat: bool) -> dict[str, Any]:
    """The strict schema without the marks, and without the arguments that this model is not offered."""
    met = [None, *(["capable"] if capable else []), *(["chat"] if capable and in_chat else [])]
    kept: dict[str, Any] = _without(schema, met)
    while unused := [name for name in kept.get("$defs", ()) if f'"#/$defs/{name}"' not in json.dumps(kept)]:
        del kept["$defs"][unused[0]]
    return {key: value for key, value in kept.items() if key != "$defs" or value}


def _without(node: Any, met: Container[str | None]) -> Any:
    if isinstance(node, list):
        return [_without(item, met) for item in node]
    if not isinstance(node, dict):
        return node
    if node.get("type") == "object" and "required" in node:
        fields = {name: one for name, one in node["properties"].items() if one.get(_NEEDS) in met}
        node = node | {"properties": fields, "required": list(fields)}
    return {key: _without(value, met) for key, value in node.items() if key != _NEEDS}
