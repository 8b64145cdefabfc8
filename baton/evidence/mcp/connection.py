"""One connection to an MCP server. It has a task of its own, as anyio must close it where it was opened."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from contextvars import Context
from importlib.metadata import version
from pathlib import Path
from typing import Self, TypeVar

from mcp import Client, ConnectionClosedError, Implementation, MCPError, SessionNotFoundError
from mcp.client import Transport
from mcp.types import PARSE_ERROR
from pydantic import ValidationError

from baton import next_steps
from baton.errors import ToolError
from baton.evidence.mcp import transports
from baton.evidence.mcp.transports import StdioProcess
from baton.settings.mcp import McpServer

CLOSING_SECONDS = 3

T = TypeVar("T")

# With no handler, Python prints their tracebacks. The library's session logs as plain "client".
for _logger in ("mcp", "client"):
    logging.getLogger(_logger).addHandler(logging.NullHandler())


class SessionLost(ToolError):
    """The server has forgotten this connection and did nothing, so it is safe to ask again."""


class Connection:
    def __init__(self, server: McpServer, home: Path) -> None:
        self.usable = True
        self._server, self._home = server, home
        self._child: StdioProcess | None = None
        self._client: Client | None = None
        self._failure = "was not asked, as Baton is closing."
        self._asking = 0
        self._tried, self._unwanted = asyncio.Event(), asyncio.Event()
        # It outlives the turn that opened it, and must not keep that turn's context.
        self._task = asyncio.create_task(self._hold(), context=Context())
        self._task.add_done_callback(lambda _: self._retire())

    @property
    def has_ended(self) -> bool:
        return self._task.done()

    async def opened(self) -> Self:
        await self._tried.wait()
        if self._client is None:
            raise ToolError(self._failure)
        return self

    async def ask(self, question: Callable[[Client], Awaitable[T]]) -> T:
        assert self._client
        self._asking += 1
        try:
            async with asyncio.timeout(self._server.timeout_seconds):
                return await question(self._client)
        except Exception as error:  # The library raises whatever its parts do.
            # A child that reports an error is alive. Over HTTP, it may mean a session that has gone stale.
            if not (self._child and type(error) is MCPError):
                self.usable = False
            kind = SessionLost if isinstance(error, SessionNotFoundError) else ToolError
            raise kind(self._cause(error)) from error
        finally:
            self._asking -= 1
            if not self.usable:
                self._retire()

    def close(self) -> None:
        self.usable = False
        if not self._task.cancelling():
            self._task.cancel()

    async def ended(self) -> None:
        await asyncio.wait([self._task], timeout=CLOSING_SECONDS)
        if self._task.cancel():
            await asyncio.wait([self._task], timeout=CLOSING_SECONDS)

    def _fail(self, cause: str) -> None:
        self._failure = cause
        self._retire()

    def _retire(self) -> None:
        """It takes no more questions, and closes once those in hand have ended."""
        self.usable = False
        self._tried.set()
        if not self._asking:
            self._unwanted.set()

    async def _hold(self) -> None:
        try:
            async with AsyncExitStack() as stack:
                await self._open(stack)
                await self._unwanted.wait()
        except Exception as error:
            self._fail(self._cause(error))

    async def _open(self, stack: AsyncExitStack) -> None:
        try:
            async with asyncio.timeout(self._server.timeout_seconds):
                # With no callbacks, it offers the server no sampling, roots or elicitation.
                client = Client(
                    await self._transport(stack),
                    client_info=Implementation(name="baton", version=version("baton-desk")),
                    validate_tool_results=False,
                    cache=None,
                )
                self._client = await stack.enter_async_context(client)
            self._tried.set()
        except Exception as error:
            # Said before the child is stopped, which takes a while.
            self._fail(self._cause(error))

    async def _transport(self, stack: AsyncExitStack) -> Transport:
        server = self._server
        if server.url:
            token = _variable(server.token_env) if server.token_env else None
            return transports.http_transport(server.url.get_secret_value(), token, server.timeout_seconds)
        env = {name: value.get_secret_value() for name, value in server.env.items()}
        env |= {name: _variable(name) for name in server.secret_env}
        self._child = await StdioProcess.start(server.command, env, self._home, self._fail)
        stack.push_async_callback(self._child.stop)
        return self._child.transport()

    def _cause(self, error: BaseException) -> str:
        match error:
            case BaseExceptionGroup():
                return self._cause(error.exceptions[0])
            case ToolError():
                return str(error)
            case TimeoutError():
                return f"did not answer within {self._server.timeout_seconds:g} seconds."
            case ConnectionClosedError():
                return self._child.fault if self._child else transports.http_cause(error.__cause__)
            case MCPError() if error.code != PARSE_ERROR:
                return f"answered with an error: {error.message}"
            case MCPError() | ValidationError():
                return "gave an answer that is not MCP."
        return f"could not be used ({type(error).__name__})."


def _variable(name: str) -> str:
    if not (value := os.environ.get(name, "").strip()):
        raise ToolError(f"needs {next_steps.SET_SECRET(name=name)}")
    return value
