"""A tool's arguments: checking them against its signature, and writing them down as they will be run."""

import hashlib
import inspect
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from baton.errors import InvalidInput
from baton.records import ProposedCall
from baton.text import explain, one_line, visible

MAX_ARGUMENT_CHARS = 20_000

Arguments = dict[str, Any]
Function = Callable[..., Any]
# These say nothing of what a call may hold, so a better docstring is no new signature.
_PROSE = ("title", "description", "examples")
_KEYED_BY_NAME = ("properties", "$defs", "definitions")
_VALUES = ("default", "const", "enum")


@cache
def model_of(function: Function) -> type[BaseModel]:
    """Its parameters as a model. Each goes by an alias, as a parameter may have any name."""
    try:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("it is a generator")
        fields: dict[str, Any] = {}
        for place, one in enumerate(inspect.signature(function, eval_str=True).parameters.values()):
            if one.kind not in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY):
                raise TypeError(f"{one.name} cannot be passed by its name")
            annotation = Any if one.annotation is one.empty else one.annotation
            default = ... if one.default is one.empty else one.default
            fields[f"p{place}"] = (Annotated[annotation, Field(alias=one.name)], default)
        config = ConfigDict(extra="forbid", allow_inf_nan=False)
        model = create_model(function.__name__, __config__=config, **fields)
        if '"writeOnly": true' in json.dumps(model.model_json_schema()):
            raise TypeError("a secret argument cannot be shown to a reviewer")
    except Exception as error:
        raise InvalidInput(f"{function.__name__} cannot be a tool that needs approval: {error}") from error
    return model


@cache
def schema_of(function: Function) -> dict[str, Any]:
    return model_of(function).model_json_schema()


def described(schema: dict[str, Any], shown: dict[str, Any]) -> dict[str, Any]:
    """The schema with the descriptions of `shown`, which has those of the function's docstring too."""
    prose = {name: one.get("description") for name, one in shown.get("properties", {}).items()}
    named = schema["properties"].items()
    return schema | {
        "properties": {
            name: one | {"description": prose[name]} if prose.get(name) else one for name, one in named
        }
    }


def signature(schema: dict[str, Any]) -> str:
    """A hash of the names, types, limits and defaults of a tool's parameters."""
    return hashlib.sha256(json.dumps(_bare(schema), sort_keys=True).encode()).hexdigest()[:16]


def checked(given: Arguments, schema: dict[str, Any], function: Function | None) -> Arguments:
    """The arguments as they will be run, a function's defaults among them. Raises `InvalidInput`."""
    text = written(given)
    if function is None:
        _require_valid(given, schema)
        return given
    arguments = _dumped(_parsed(function, text))
    if _dumped(_parsed(function, written(arguments))) != arguments:
        raise InvalidInput(f"The arguments of {function.__name__} cannot be shown as they would be run.")
    return arguments


def for_call(function: Function, text: str) -> Arguments:
    """The Python values of arguments that `written` gave. Raises `InvalidInput` unless they are the same."""
    parsed = _parsed(function, text)
    if _dumped(parsed) != json.loads(text):
        raise InvalidInput(f"{function.__name__} would now be given other arguments than were approved.")
    return {str(field.alias): getattr(parsed, name) for name, field in type(parsed).model_fields.items()}


def written(arguments: Arguments) -> str:
    """JSON in which nothing is hidden from a reviewer."""
    try:
        text = json.dumps(arguments, indent=2, ensure_ascii=False, allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInput(f"The arguments are not plain JSON: {error}.") from error
    if len(text) > MAX_ARGUMENT_CHARS:
        raise InvalidInput(f"The arguments are longer than {MAX_ARGUMENT_CHARS:,} characters.")
    return visible(text)


def read(text: str) -> Arguments:
    with suppress(ValueError, RecursionError):
        if isinstance(arguments := json.loads(text), dict):
            return arguments
    raise InvalidInput('The arguments must be a JSON object, such as {"amount": 20}.')


def changed(call: ProposedCall, changes: Mapping[str, object]) -> Arguments:
    """The call's arguments after these changes. A change may be text, as `ProposedCall.fields` shows it."""
    arguments, shown = dict(call.arguments), call.fields
    for name, value in changes.items():
        if name not in shown:
            raise InvalidInput(f"{call.tool} has no argument {name[:40]!r}. It has: {', '.join(shown)}.")
        if not isinstance(value, str):
            arguments[name] = value
        elif (text := value.replace("\r\n", "\n")) != shown[name]:
            text = _unescaped(text, arguments.get(name))
            arguments[name] = _typed(text, call.parameters.get("properties", {}).get(name, {}))
            if not text and arguments[name] is None and name not in call.parameters.get("required", ()):
                arguments = _cleared(arguments, name, call)
    return arguments


def _unescaped(text: str, before: object) -> str:
    """Put back the unseen characters, such as a tab, that the field of a string showed as escapes."""
    for char in set(before) if isinstance(before, str) else ():
        text = text.replace(visible(char), char)
    return text


def _cleared(arguments: Arguments, name: str, call: ProposedCall) -> Arguments:
    """An optional argument that was emptied is null if it can be, and is otherwise left out."""
    if "null" in _types(call.parameters.get("properties", {}).get(name, {})):
        return arguments
    return {other: value for other, value in arguments.items() if other != name}


def _typed(text: str, parameter: object) -> object:
    types = _types(parameter)
    if not text:
        return "" if "string" in types and "null" not in types else None
    if types - {"null"} != {"string"}:
        with suppress(ValueError, RecursionError):
            return json.loads(text)
    return text


def _types(parameter: object) -> set[str]:
    if not isinstance(parameter, dict):
        return set()
    own = parameter.get("type", [])
    return {*([own] if isinstance(own, str) else own)}.union(*map(_types, parameter.get("anyOf", ())))


def _parsed(function: Function, text: str) -> BaseModel:
    try:
        return model_of(function).model_validate_json(text)
    except ValidationError as error:
        raise InvalidInput(f"Wrong arguments. {one_line(explain(error))}.") from error


def _dumped(parsed: BaseModel) -> Arguments:
    dumped: Arguments = _in_order(parsed.model_dump(mode="json", by_alias=True), parsed.model_dump())
    return dumped


def _in_order(dumped: Any, value: object) -> Any:
    """Sort what was a set, whose order differs from one process to the next."""
    if isinstance(dumped, list) and isinstance(value, set | frozenset):
        return sorted(dumped, key=json.dumps)
    if isinstance(dumped, list) and isinstance(value, list | tuple) and len(dumped) == len(value):
        return list(map(_in_order, dumped, value))
    if isinstance(dumped, dict) and isinstance(value, dict) and len(dumped) == len(value):
        return dict(zip(dumped, map(_in_order, dumped.values(), value.values()), strict=True))
    return dumped


def _require_valid(arguments: Arguments, schema: dict[str, Any]) -> None:
    from jsonschema import Draft202012Validator, exceptions, validators
    from referencing import Registry

    # With a registry of its own, a `$ref` in a server's schema is never fetched.
    validator = validators.validator_for(schema, Draft202012Validator)(schema, registry=Registry())
    try:
        wrong = exceptions.best_match(validator.iter_errors(arguments))
    except Exception as error:
        raise InvalidInput(f"The tool's schema cannot be used ({type(error).__name__}).") from error
    if wrong:
        where = ".".join(map(str, wrong.absolute_path))
        raise InvalidInput(f"Wrong arguments. {where and f'{where}: '}{one_line(wrong.message)[:300]}.")


def _bare(node: object) -> object:
    if isinstance(node, list):
        return list(map(_bare, node))
    if not isinstance(node, dict):
        return node
    kept = {
        key: value if key in _VALUES else _bare(value) for key, value in node.items() if key not in _PROSE
    }
    for key in _KEYED_BY_NAME:
        if isinstance(named := node.get(key), dict):
            kept[key] = {name: _bare(one) for name, one in named.items()}
    if isinstance(required := node.get("required"), list):
        kept["required"] = sorted(map(str, required))
    return kept
