"""Baton's public surface, as a dict from each thing to its parts: a command's flags, a record's fields.

No module is named, so code can move. A part starts with its name, after a `_` if it is positional.
"""

import dataclasses
import inspect
import json
import re
import types
import typing
from contextlib import suppress
from functools import cached_property

import typer
from pydantic import BaseModel

import baton
from baton.fronts.cli import whole_app
from tests.support.slack_server import SlackServer


def as_text(surface):
    return "".join(f"{name} ({'; '.join(parts)})\n" for name, parts in sorted(surface.items()))


def from_text(text):
    lines = (line[:-1].split(" (", 1) for line in text.splitlines())
    return {name: parts.split("; ") if parts else [] for name, parts in lines}


def commands(command=None, name="baton"):
    command = command or typer.main.get_command(whole_app())
    found = {name: [_flag(parameter) for parameter in command.params]}
    for word, inner in getattr(command, "commands", {}).items():
        found |= commands(inner, f"{name} {word}")
    return found


def _flag(parameter):
    names = "/".join(parameter.opts + parameter.secondary_opts)
    kind = _type(parameter.type_descriptor.annotation)
    default = "" if parameter.required else f" = {parameter.default}"
    return f"{'' if names.startswith('-') else '_'}{names}: {kind}{default}"


def http():
    """Every route, with what the OpenAPI document says of it, and that document's schemas."""
    with SlackServer() as slack:
        desk = baton.Desk(baton.Settings(slack=slack.settings()), worker=False)
        with desk.blocking:
            app = baton.create_app(desk)
    document, found = app.openapi(), {route: [] for route in _routes(app.routes)}
    for path, operations in document["paths"].items():
        found |= {f"{method.upper()} {path}": _operation(one) for method, one in operations.items()}
    for name, schema in document["components"]["schemas"].items():
        fields = schema.get("properties", {}).items()
        required = schema.get("required", ())
        found[f"schema {name}"] = [_field(key, value, key in required) for key, value in fields]
    return found


def _routes(routes, prefix=""):
    for route in routes:
        if included := getattr(route, "original_router", None):
            yield from _routes(included.routes, prefix + route.include_context.prefix)
        elif inner := getattr(route, "routes", None):
            yield from _routes(inner, prefix + route.path)
        else:
            yield from (f"{verb} {prefix}{route.path_format}" for verb in getattr(route, "methods", ["GET"]))


def _operation(operation):
    parts = [
        _field(f"{one['in']}.{one['name']}", one["schema"], one["required"])
        for one in operation.get("parameters", [])
    ]
    if body := operation.get("requestBody"):
        parts.append(f"body: {_content(body)}{'' if body.get('required') else ' = null'}")
    parts += [f"{status}: {_content(answer)} = -" for status, answer in operation["responses"].items()]
    return parts + [f"security: {name} = -" for scheme in operation.get("security", []) for name in scheme]


def _content(message):
    content = message.get("content", {}).items()
    return " or ".join(f"{kind} {_schema(one.get('schema', {}))}" for kind, one in content) or "nothing"


def _field(name, schema, required):
    return f"{name}: {_schema(schema)}" + ("" if required else f" = {json.dumps(schema.get('default'))}")


def _schema(schema):
    if "$ref" in schema:
        return schema["$ref"].rpartition("/")[2]
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return "|".join(map(_schema, choices))
    inner = f"[{_schema(schema['items'])}]" if "items" in schema else ""
    told = {"type", "items", "title", "description", "default", "examples"}
    rules = {key: value for key, value in sorted(schema.items()) if key not in told}
    return f"{schema.get('type', 'any')}{inner}{json.dumps(rules) if rules else ''}"


def python():
    """All in `baton.__all__`, and every class of Baton's that their signatures and fields lead to."""
    found, seen = {"baton": sorted(baton.__all__)}, set()
    waiting = [getattr(baton, name) for name in baton.__all__]
    while waiting:
        if (thing := waiting.pop()) in seen:
            continue
        seen.add(thing)
        for name, parts, hints in _described(thing):
            # Two classes can have one name.
            found[name] = sorted({*found[name], *parts}) if name in found else parts
            waiting += [inner for hint in hints for inner in _own_classes(hint)]
    return found


def _described(thing):
    if inspect.isfunction(thing):
        yield thing.__name__, *_signature(thing)
        return
    if issubclass(thing, BaseModel):
        thing.model_rebuild()
        fields = thing.model_fields
        yield (
            thing.__name__,
            [*map(_model_field, fields.items())],
            [one.annotation for one in fields.values()],
        )
    elif issubclass(thing, Exception):
        bases = [f"{base.__name__}: base = -" for base in thing.__mro__[1:-2]]
        yield thing.__name__, _signature(thing.__init__, skip=1)[0] + bases, []
    else:
        yield thing.__name__, *_signature(thing.__new__ if issubclass(thing, tuple) else thing.__init__, 1)
    if thing.__name__ in baton.__all__ or issubclass(thing, BaseModel) or dataclasses.is_dataclass(thing):
        yield from _members(thing)


def _members(cls):
    own = (base for base in cls.__mro__ if base.__module__.startswith("baton"))
    for name in {name for base in own for name in vars(base) if not name.startswith(("_", "model_"))}:
        member = inspect.getattr_static(cls, name)
        if isinstance(member, property | cached_property):
            yield f"{cls.__name__}.{name}", *_signature(getattr(member, "fget", None) or member.func, 1)
        elif inspect.isfunction(member):
            parts, hints = _signature(member, skip=1)
            if cls is baton.Desk and "args" in inspect.signature(member).parameters:
                # It passes on whatever it is given.
                passed_on = _signature(getattr(baton.BlockingDesk, name), skip=1)[0]
                parts = [part for part in passed_on if not part.startswith("returns:")] + parts
            yield f"{cls.__name__}.{name}", parts, hints


def _signature(function, skip=0):
    signature, parts, hints = inspect.signature(function), [], {}
    with suppress(NameError, TypeError):
        hints = typing.get_type_hints(function)
    for one in list(signature.parameters.values())[skip:]:
        if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
            default = "" if one.default is one.empty else f" = {_plain(one.default)}"
            mark = "" if one.kind is one.KEYWORD_ONLY else "_"
            parts.append(f"{mark}{one.name}: {_type(one.annotation)}{default}")
    if signature.return_annotation not in (None, signature.empty):
        parts.append(f"returns: {_type(signature.return_annotation)} = -")
    if inspect.iscoroutinefunction(function):
        parts.append("async: yes")
    return parts, hints.values()


def _model_field(item):
    name, field = item
    default = " = made" if field.default_factory else f" = {_plain(field.default)}"
    return f"{name}: {_type(field.annotation)}{'' if field.is_required() else default}"


def _plain(value):
    return f"{type(value).__name__}()" if isinstance(value, BaseModel) else _type(repr(value))


def _type(hint):
    origin, inner = typing.get_origin(hint), typing.get_args(hint)
    if origin is typing.Annotated:
        return _type(inner[0])
    if origin in (typing.Union, types.UnionType):
        return " | ".join(map(_type, inner))
    if origin in (list, dict):
        return f"{origin.__name__}[{', '.join(map(_type, inner))}]"
    if hint is types.NoneType:
        return "None"
    text = hint if isinstance(hint, str) else inspect.formatannotation(hint)
    text = re.sub(r"<(?:function|class) [^ ]+( at 0x\w+)?>", "...", text).replace(";", ",")
    return re.sub(r"\b(baton|collections|datetime|pathlib|pydantic\w*|typing)(\.[a-z_]+)*\.(?=\w)", "", text)


def _own_classes(hint):
    if inspect.isclass(hint) and hint.__module__.startswith("baton"):
        yield hint
    for inner in hint if isinstance(hint, list) else typing.get_args(hint):
        yield from _own_classes(inner)
