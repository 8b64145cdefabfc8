"""An MCP tool's result, and that result as text that can be quoted."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from mcp import Client, MCPError
from mcp.types import INVALID_PARAMS, CallToolResult, EmbeddedResource, TextContent, TextResourceContents

MAX_DEPTH = 20


async def result_of(client: Client, tool: str, arguments: dict[str, Any]) -> CallToolResult:
    try:
        return await client.call_tool(tool, arguments)
    except MCPError as error:
        if error.code != INVALID_PARAMS:
            raise
        # This is how older servers refuse arguments.
        return CallToolResult(content=[TextContent(text=error.message)], is_error=True)


def text_of(result: CallToolResult, enough: int) -> str:
    """Each paragraph once, as structured content mostly repeats the text, until there is `enough`."""
    paragraphs: dict[str, None] = {}
    for paragraph in map(str.strip, _paragraphs(result)):
        if paragraph and paragraph not in paragraphs:
            paragraphs[paragraph] = None
            if (enough := enough - len(paragraph)) < 0:
                break
    return "\n\n".join(paragraphs)


def _paragraphs(result: CallToolResult) -> Iterator[str]:
    for part in result.content:
        match part:
            case TextContent(text=text) | EmbeddedResource(resource=TextResourceContents(text=text)):
                yield from _lines(_unwrapped(text))
    yield from _lines(_unwrapped(result.structured_content))


def _unwrapped(value: object) -> object:
    """What lies inside a text of JSON, or inside the object that servers put round a bare result."""
    if isinstance(value, dict) and value.keys() == {"result"}:
        value = value["result"]
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return _unwrapped(json.loads(value))
    return value


def _lines(value: object, label: str = "", depth: int = 0) -> Iterator[str]:
    """A line for each record, so that a quote keeps a fact together with what it is about."""
    if depth > MAX_DEPTH:
        return
    if isinstance(value, dict):
        if line := _phrase({key: field for key, field in value.items() if _is_flat(field)}):
            yield label + line
        for key, field in value.items():
            if not _is_flat(field):
                yield from _lines(field, f"{_words(key)} – ", depth + 1)
    elif isinstance(value, list) and not (label and _is_flat(value)):
        for item in value:
            yield from _lines(item, label, depth + 1)
    elif line := _phrase(value):
        yield label + line


def _is_flat(value: object) -> bool:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return not any(isinstance(item, dict | list) for item in inner)


def _phrase(value: object) -> str:
    match value:
        case dict():
            return "; ".join(filter(None, (_field(key, field) for key, field in value.items())))
        case list():
            return ", ".join(filter(None, map(_phrase, value)))
        case bool():
            return "yes" if value else "no"
    return "" if value is None else str(value)


def _field(key: str, value: object) -> str:
    said = " ".join(_phrase(value).split())
    return said and (f"{_words(key)} ({said})" if isinstance(value, dict) else f"{_words(key)}: {said}")


def _words(key: str) -> str:
    return key[:80].replace("_", " ").strip()
