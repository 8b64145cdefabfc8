"""The MCP servers of a process: their allowed tools, and what those answer."""

import asyncio
import json
import os
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import parse_qsl, unquote, urlsplit

from baton.errors import ToolError
from baton.records import Record
from baton.settings import Settings
from baton.settings.mcp import McpServer
from baton.text import one_line, plain

if TYPE_CHECKING:
    from mcp import Client, Tool

    from baton.evidence.mcp.connection import Connection

MAX_RESULT_CHARS = 20_000
MAX_DESCRIPTION_CHARS = 1_000
MAX_SCHEMA_CHARS = 20_000
MAX_PAGES = 50
MAX_CAUSE_CHARS = 300
SHORTEST_SECRET = 6
LONGEST_WORD = 16
COOLDOWN_PER_SECOND_LOST = 10
MAX_COOLDOWN_SECONDS = 300

T = TypeVar("T")


class RemoteTool(Record):
    """`parameters` is a JSON schema."""

    name: str
    description: str
    parameters: dict[str, Any]


class McpServers:
    """Serves the tasks of one event loop. Every failure is a `ToolError`."""

    def __init__(self, settings: Settings) -> None:
        self._servers = {name: _Server(name, settings) for name in settings.mcp}

    async def tools(self, server: str) -> list[RemoteTool]:
        """Those on the allow-list that the server has, in the list's order."""
        return await self._named(server).tools()

    async def call(self, server: str, tool: str, arguments: dict[str, Any]) -> str:
        """The result as paragraphs of plain text. It is empty if the result held no text."""
        return await self._named(server).call(tool, arguments)

    async def close(self) -> None:
        if connections := [each for server in self._servers.values() for each in server.close()]:
            await asyncio.gather(*(connection.ended() for connection in connections))

    def _named(self, server: str) -> "_Server":
        if server not in self._servers:
            raise ToolError(f"There is no MCP server {server[:40]!r} in the settings.")
        return self._servers[server]


@dataclass
class _CircuitBreaker:
    """Fails at once for a while after repeated failures, so that a batch spends little time waiting."""

    tolerated: int
    failures: int = 0
    cause: str = ""
    open_until: float = 0

    def require_closed(self) -> None:
        if time.monotonic() < self.open_until:
            raise ToolError(self.cause)

    @contextmanager
    def watched(self) -> Iterator[None]:
        self.require_closed()
        started = time.monotonic()
        try:
            yield
        except ToolError as error:
            self.failures, self.cause = self.failures + 1, str(error)
            if self.failures > self.tolerated:
                cooldown = min((time.monotonic() - started) * COOLDOWN_PER_SECOND_LOST, MAX_COOLDOWN_SECONDS)
                self.open_until = max(self.open_until, time.monotonic() + cooldown)
            raise
        self.failures = 0


class _Server:
    def __init__(self, name: str, settings: Settings) -> None:
        self._name, self._settings, self._home = name, settings.mcp[name], settings.home
        self._breaker = _CircuitBreaker(tolerated=0)
        # One slow question says little about a tool, and nothing about the server's others.
        self._tool_breaker: dict[str, _CircuitBreaker] = defaultdict(lambda: _CircuitBreaker(tolerated=1))
        self._connections: list[Connection] = []
        self._closed = False

    async def tools(self) -> list[RemoteTool]:
        with self._explained():
            found = await self._ask(self._list, self._breaker)
            return [_remote(found[name]) for name in dict.fromkeys(self._settings.tools) if name in found]

    async def call(self, tool: str, arguments: dict[str, Any]) -> str:
        from baton.evidence.mcp.results import result_of, text_of

        with self._explained():
            if tool not in self._settings.tools:
                raise ToolError(f"has no tool {tool[:40]!r} on its allow-list.")
            result = await self._ask(
                lambda client: result_of(client, tool, arguments), self._tool_breaker[tool]
            )
            text = text_of(result, MAX_RESULT_CHARS)
            if result.is_error:
                raise ToolError(f"refused {tool}: {text or 'It gave no reason.'}", code="tool_refused")
        return _truncated(plain(_redacted(text, _secrets(self._settings))), MAX_RESULT_CHARS)

    def close(self) -> "list[Connection]":
        self._closed = True
        for connection in self._connections:
            connection.close()
        return self._connections

    async def _ask(self, question: "Callable[[Client], Awaitable[T]]", breaker: _CircuitBreaker) -> T:
        from baton.evidence.mcp.connection import SessionLost

        breaker.require_closed()
        connection = await self._connected()
        with breaker.watched():
            try:
                return await connection.ask(question)
            except SessionLost:
                return await (await self._connected()).ask(question)

    async def _connected(self) -> "Connection":
        from baton.evidence.mcp.connection import Connection

        if self._closed:
            raise ToolError("was not asked, as Baton is closing.")
        with self._breaker.watched():
            self._connections = [each for each in self._connections if not each.has_ended]
            if not any(each.usable for each in self._connections):
                self._connections.append(Connection(self._settings, self._home))
            return await self._connections[-1].opened()

    async def _list(self, client: "Client") -> "dict[str, Tool]":
        allowed, cursor = set(self._settings.tools), None
        found: dict[str, Tool] = {}
        for _ in range(MAX_PAGES):
            page = await client.list_tools(cursor=cursor)
            found |= {tool.name: tool for tool in page.tools if tool.name in allowed}
            if not (cursor := page.next_cursor) or found.keys() == allowed:
                return found
        raise ToolError(f"lists its tools on more pages than the limit of {MAX_PAGES}.")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Complete an error's text as a sentence about this server, and redact its secrets."""
        try:
            yield
        except ToolError as error:
            cause = _redacted(str(error), _secrets(self._settings) + _possible_secrets(self._settings))
            message = f"The MCP server {self._name} {_truncated(one_line(cause), MAX_CAUSE_CHARS)}"
            raise ToolError(message, code=error.code) from None


def _remote(tool: "Tool") -> RemoteTool:
    if len(json.dumps(tool.input_schema)) > MAX_SCHEMA_CHARS:
        raise ToolError(
            f"has a schema for {tool.name} that is longer than the limit of {MAX_SCHEMA_CHARS:,} characters. "
            "Take that tool off the list."
        )
    return RemoteTool(
        name=tool.name,
        description=_truncated(one_line(tool.description or tool.title or ""), MAX_DESCRIPTION_CHARS),
        # MCP lets a tool without arguments leave `properties` out, and model servers do not.
        parameters={"properties": {}} | tool.input_schema,
    )


def _secrets(server: McpServer) -> list[str]:
    return [os.environ.get(name, "") for name in (*server.secret_env, server.token_env) if name]


def _possible_secrets(server: McpServer) -> list[str]:
    """Values that may be secret. A result may need them too, so only errors are cleared of them."""
    url = urlsplit(server.url.get_secret_value() if server.url else "")
    words = [*url.path.split("/"), *(argument.rpartition("=")[2] for argument in server.command[1:])]
    return [
        *(value.get_secret_value() for value in server.env.values()),
        *(value for _, value in parse_qsl(url.query)),
        unquote(url.password or ""),
        *(word for word in words if len(word) > LONGEST_WORD),
    ]


def _redacted(text: str, secrets: list[str]) -> str:
    for secret in sorted(map(str.strip, secrets), key=len, reverse=True):
        if len(secret) >= SHORTEST_SECRET:
            text = text.replace(secret, "***")
    return text


def _truncated(text: str, limit: int) -> str:
    """Shorten the text between words, as half a number is another number."""
    if len(text) <= limit:
        return text
    space = text.rfind(" ", limit - LONGEST_WORD, limit)
    return f"{text[: space if space > 0 else limit - 1]}…"
