"""Compiles the offered tools to one JSON schema, under which a model can only make a valid call, and end."""

from typing import Any

from baton.models.in_process import Offer

Schema = dict[str, Any]

# Where a schema sets no bound. A small model would otherwise go on until its context is full.
LONGEST_STRING = 300
LONGEST_BODY = 800
MOST_ITEMS = 5
LARGEST_NUMBER = 1_000_000
MOST_REFERENCES = 3
# Having asked its question, a small model asks it again and again.
UP_TO_TWO_QUESTIONS = r"^[^?]*(\?[^?]*\??)?$"

_KEPT = {
    *("type", "enum", "const", "pattern", "minLength", "maxLength", "minItems", "maxItems"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
}
# Free white space is one more place to go on for ever.
_SPACING = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}


def grammar(offered: list[Offer]) -> Schema:
    """Accepts `{"tool": NAME, "arguments": {...}}` for each offer."""
    calls = [_object({"tool": {"const": offer.name}, "arguments": arguments_of(offer)}) for offer in offered]
    return {"anyOf": calls, "x-guidance": _SPACING}


def arguments_of(offer: Offer) -> Schema:
    """The offer's schema with references written out, every field required and every size bounded."""
    return _bounded({"type": "object"} | offer.schema, offer.schema, "", MOST_REFERENCES)


def _bounded(schema: Any, root: Schema, field: str, references: int) -> Schema:
    """An MCP server's schema may have any shape. What cannot be bounded becomes a string."""
    schema = schema if isinstance(schema, dict) else {}
    if reference := schema.get("$ref"):
        return _bounded(_pointed_at(reference, root) if references else {}, root, field, references - 1)
    note = {"description": schema["description"]} if "description" in schema else {}
    kind = schema.get("type", "string")
    kinds = [schema | {"type": one} for one in kind] if isinstance(kind, list) else None
    if options := schema.get("anyOf") or schema.get("oneOf") or kinds:
        return note | {"anyOf": [_bounded(option, root, field, references) for option in options]}
    if kind == "object":
        fields = schema.get("properties", {}).items()
        return note | _object({name: _bounded(inner, root, name, references) for name, inner in fields})
    kept = note | {keyword: value for keyword, value in schema.items() if keyword in _KEPT}
    if kind == "array":
        kept["items"] = _bounded(schema.get("items"), root, field, references)
    return kept if kept.keys() & {"enum", "const"} else _bounds(kind, kept, field) | kept | {"type": kind}


def _pointed_at(reference: str, root: Schema) -> Any:
    found: Any = root
    for key in reference.split("/")[1:]:
        found = found.get(key) if isinstance(found, dict) else None
    return found


def _bounds(kind: str, schema: Schema, field: str) -> Schema:
    largest = max(LARGEST_NUMBER, *(10 * abs(schema.get(end, 0)) for end in ("minimum", "maximum")))
    match kind:
        case "string" if field == "body":
            return {"maxLength": LONGEST_BODY, "pattern": UP_TO_TWO_QUESTIONS}
        case "string":
            return {"maxLength": max(LONGEST_STRING, schema.get("minLength", 0))}
        case "array":
            return {"maxItems": max(MOST_ITEMS, schema.get("minItems", 0))}
        case "integer":
            return {"minimum": -largest, "maximum": largest}
        case "number":
            return {"minimum": -largest, "maximum": largest, "multipleOf": 0.01}
    return {}


def _object(fields: dict[str, Schema]) -> Schema:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
