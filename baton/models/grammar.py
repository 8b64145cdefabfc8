"""Compiles the offered tools to one JSON schema, under which a model can only make a valid call, and end."""

from typing import Any

from baton.models.in_process import Offer

Schema = dict[str, Any]

# Where a schema sets no bound. A small model would otherwise go on until its context is full.
LONGEST_STRING = 300
LONGEST_BODY = 800
MOST_ITEMS = 5
LARGEST_NUMBER = 1_000_000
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
    return _bounded({"type": "object"} | offer.schema, offer.schema.get("$defs", {}), "")


def _bounded(schema: Schema, definitions: dict[str, Schema], field: str) -> Schema:
    if reference := schema.get("$ref"):
        return _bounded(definitions[reference.rpartition("/")[2]], definitions, field)
    note = {"description": schema["description"]} if "description" in schema else {}
    if options := schema.get("anyOf"):
        return note | {"anyOf": [_bounded(option, definitions, field) for option in options]}
    if schema.get("type") == "object":
        fields = schema.get("properties", {}).items()
        return note | _object({name: _bounded(inner, definitions, name) for name, inner in fields})
    kept = note | {keyword: value for keyword, value in schema.items() if keyword in _KEPT}
    if schema.get("type") == "array":
        kept["items"] = _bounded(schema.get("items", {}), definitions, field)
    return kept if kept.keys() & {"enum", "const"} else _bounds(kept, field) | kept


def _bounds(schema: Schema, field: str) -> Schema:
    match schema.get("type"):
        case "string" if field == "body":
            return {"maxLength": LONGEST_BODY, "pattern": UP_TO_TWO_QUESTIONS}
        case "string":
            return {"maxLength": max(LONGEST_STRING, schema.get("minLength", 0))}
        case "array":
            return {"maxItems": max(MOST_ITEMS, schema.get("minItems", 0))}
        case "integer":
            return {"minimum": -LARGEST_NUMBER, "maximum": LARGEST_NUMBER}
        case "number":
            return {"minimum": -LARGEST_NUMBER, "maximum": LARGEST_NUMBER, "multipleOf": 0.01}
    return {}


def _object(fields: dict[str, Schema]) -> Schema:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
