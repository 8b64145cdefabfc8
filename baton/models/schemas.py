"""A tool's JSON Schema, rewritten so that every server takes it.

A schema only guides the model. Arguments are checked by the tool that gets them, against the original.
"""

import json
from typing import Any

Schema = dict[str, Any]

# Strict mode refuses these on some servers, Claude's among them. The description states them instead.
_LIMITS = (
    *("minItems", "maxItems", "uniqueItems", "minLength", "maxLength", "pattern", "format"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minProperties", "maxProperties"),
)
_ANNOTATIONS = ("$schema", "$id", "$comment", "title", "examples")
_BASIC = ("type", "description", "enum", "properties", "required", "items", "anyOf")
_COMBINED = ("anyOf", "oneOf", "allOf")
_DEFINITIONS = ("$defs", "definitions")
_MOST_REFERENCES = 200


def portable(schema: Schema, *, strict: bool, basic: bool = False) -> Schema:
    """An object at the top, and no references. `basic` keeps only the keywords that all servers know."""
    return _as_object(_Rewriter(schema, strict=strict, basic=basic).rewrite(schema, ()))


class _Rewriter:
    def __init__(self, root: Schema, *, strict: bool, basic: bool) -> None:
        self._root, self._strict, self._basic = root, strict, basic
        self._references = 0

    def rewrite(self, schema: object, within: tuple[str, ...]) -> Schema:
        if not isinstance(schema, dict):
            return {}
        if isinstance(reference := schema.get("$ref"), str):
            beside = {key: value for key, value in schema.items() if key != "$ref"}
            return self.rewrite(self._target(reference, within) | beside, (*within, reference))
        result = {
            keyword: self._value(keyword, value, within)
            for keyword, value in schema.items()
            if keyword not in (*_ANNOTATIONS, *_DEFINITIONS)
        }
        if "array" in _listed(result.get("type")):
            result.setdefault("items", {})
        if self._strict or self._basic:
            result = _with_limits_described(result)
        return _basic(result) if self._basic else result

    def _value(self, keyword: str, value: Any, within: tuple[str, ...]) -> Any:
        match keyword, value:
            case (("properties" | "patternProperties" | "dependentSchemas"), dict()):
                return {name: self.rewrite(inner, within) for name, inner in value.items()}
            case (("anyOf" | "oneOf" | "allOf" | "prefixItems"), list()):
                return [self.rewrite(inner, within) for inner in value]
            case "items", list():
                return {"anyOf": [self.rewrite(inner, within) for inner in value]} if value else {}
            case "default" | "const", _:
                return value
        return self.rewrite(value, within) if isinstance(value, dict) else value

    def _target(self, reference: str, within: tuple[str, ...]) -> Schema:
        """A reference that is circular, one too many or not in this schema stands for any object."""
        self._references += 1
        target: Any = None
        if reference.startswith("#/") and reference not in within and self._references <= _MOST_REFERENCES:
            target = self._root
            for step in reference[2:].split("/"):
                name = step.replace("~1", "/").replace("~0", "~")
                target = target.get(name) if isinstance(target, dict) else None
        return target if isinstance(target, dict) else {"type": "object"}


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _with_limits_described(schema: Schema) -> Schema:
    limits = ", ".join(f"{key}: {json.dumps(schema[key])}" for key in _LIMITS if key in schema)
    if not limits:
        return schema
    rest = {key: value for key, value in schema.items() if key not in _LIMITS}
    return rest | {"description": f"{schema.get('description', '')} ({limits})".lstrip()}


def _basic(schema: Schema) -> Schema:
    if "const" in schema:
        schema["enum"] = [schema["const"]]
    if "oneOf" in schema:
        schema["anyOf"] = schema["oneOf"]
    for part in _listed(schema.get("allOf")):
        schema = _merged(schema, [part], every=True) if "properties" in part else part | schema
    if isinstance(schema.get("type"), list):
        schema["type"] = next((kind for kind in schema["type"] if kind != "null"), "string")
    return {key: value for key, value in schema.items() if key in _BASIC}


def _as_object(schema: Schema) -> Schema:
    """Alternatives at the top become one object that has the fields of them all."""
    for keyword in _COMBINED:
        if parts := [_as_object(part) for part in _listed(schema.get(keyword)) if part.get("type") != "null"]:
            schema = _merged(schema, parts, every=keyword == "allOf")
    refused = (*_COMBINED, "enum", "const", "not", "if", "then", "else")
    kept = {key: value for key, value in schema.items() if key not in refused and value is not None}
    return kept | {"type": "object", "properties": schema.get("properties") or {}}


def _merged(schema: Schema, parts: list[Schema], *, every: bool) -> Schema:
    """`every` part applies, or else just one, so that only a field that they all require is required."""
    forms: dict[str, list[Schema]] = {}
    for part in [schema, *parts]:
        for name, field in (part.get("properties") or {}).items():
            if field not in forms.setdefault(name, []):
                forms[name].append(field)
    needs = [_listed(part.get("required")) for part in parts]
    holds = any if every else all
    own = _listed(schema.get("required"))
    required = [name for name in forms if name in own or holds(name in need for need in needs)]
    properties = {name: found[0] if len(found) == 1 else {"anyOf": found} for name, found in forms.items()}
    return schema | {"properties": properties} | ({"required": required} if required else {})
