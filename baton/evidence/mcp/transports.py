"""The two transports to an MCP server: a child process over stdio, and Streamable HTTP.

The library's own stdio transport reads a line of any length, tells nobody that its child has died, and
leaves the child running if it is cancelled while it closes.
"""

import asyncio
import os
import signal
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self

import httpx2
from anyio import BrokenResourceError, EndOfStream
from anyio.abc import ObjectStream
from mcp.client import Transport
from mcp.client.stdio import get_default_environment
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from mcp.types import (
    jsonrpc_message_adapter,
)
from pydantic import ValidationError

from baton.errors import ToolError

if TYPE_CHECKING:
    from mcp.client._transport import TransportStreams

MAX_MESSAGE_BYTES = 5_000_000
TOO_LARGE = f"sent a message larger than the limit of {MAX_MESSAGE_BYTES // 1_000_000} MB."


MAX_STRAY_LINES = 1_000
GRACE_SECONDS = 1


class StdioProcess(ObjectStream[SessionMessage]):
    """A server as a child process, with one message to a line. Once they end, `fault` says why."""

    def __init__(self, process: Process, on_end: Callable[[str], None]) -> None:
        assert process.stdin
        assert process.stdout
        self._process, self._stdin, self._stdout = process, process.stdin, process.stdout
        self._on_end = on_end
        self.fault = "has stopped."

    @classmethod
    async def start(
        cls, command: list[str], env: dict[str, str], folder: Path, on_end: Callable[[str], None]
    ) -> Self:
        try:
            # With the store elsewhere, nothing need have made it.
            folder.mkdir(parents=True, exist_ok=True)
            process = await asyncio.create_subprocess_exec(
                *command,
                env=get_default_environment() | env,
                cwd=folder,
                stdin=PIPE,
                stdout=PIPE,
                stderr=DEVNULL,
                limit=MAX_MESSAGE_BYTES,
                start_new_session=True,
            )
        except OSError as error:
            raise ToolError(
                f"cannot be started: {error.strerror}. Check its command's first word."
            ) from error
        return cls(process, on_end)

    def transport(self) -> Transport:
        return nullcontext((self, self))

    async def send(self, item: SessionMessage) -> None:
        if self._stdin.is_closing():
            raise BrokenResourceError
        self._stdin.write(item.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")

    async def receive(self) -> SessionMessage:
        try:
            return await self._next_message()
        except ToolError as error:
            self.fault = str(error)
            self._on_end(self.fault)
            raise EndOfStream from error

    async def send_eof(self) -> None:
        self._stdin.close()

    async def aclose(self) -> None:
        await self.send_eof()

    async def stop(self) -> None:
        """Close its input, then terminate, then kill it, along with whatever it has started."""
        try:
            await self.send_eof()
            if not await self._exits():
                self._signal(signal.SIGTERM)
                await self._exits()
        finally:
            self._signal(signal.SIGTERM if sys.platform == "win32" else signal.SIGKILL)
            await self._exits()

    async def _next_message(self) -> SessionMessage:
        # Many servers print a greeting or a log among their messages.
        for _ in range(MAX_STRAY_LINES):
            line = await self._next_line()
            with suppress(ValidationError):
                return SessionMessage(jsonrpc_message_adapter.validate_json(line, by_name=False))
        raise ToolError("writes something that is not MCP. Check its command.")

    async def _next_line(self) -> bytes:
        try:
            return await self._stdout.readuntil()
        except asyncio.LimitOverrunError as error:
            raise ToolError(TOO_LARGE) from error
        except asyncio.IncompleteReadError as error:
            code = f" with code {self._process.returncode}" if await self._exits() else ""
            raise ToolError(f"has stopped{code}. Run its command yourself to see why.") from error

    async def _exits(self) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(GRACE_SECONDS):
                # A child cannot end while it is stuck on a full pipe.
                while await self._stdout.read(MAX_MESSAGE_BYTES):
                    pass
                await self._process.wait()
        return self._process.returncode is not None

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            if sys.platform == "win32":
                self._process.send_signal(number)
            else:
                os.killpg(self._process.pid, number)


# Other statuses are left to the library, which learns from them what protocol the server speaks.
_REFUSED_STATUSES = (401, 403, 429, 502, 503, 504)


class _Unusable(httpx2.RequestError):
    """The library fails one request with this, as the cause of its own error."""


@asynccontextmanager
async def http_transport(url: str, token: str | None, seconds: float) -> AsyncIterator["TransportStreams"]:
    # Uncompressed, so that the bytes which are counted are those which are kept.
    headers = {"Accept-Encoding": "identity"} | ({"Authorization": f"Bearer {token}"} if token else {})
    # Each question has its own deadline. This one ends what nobody waits for.
    timeout = 2 * seconds
    async with (
        httpx2.AsyncClient(
            headers=headers, timeout=timeout, event_hooks={"response": [_check_response]}
        ) as http,
        streamable_http_client(
            url, http_client=http, max_sse_event_size=None, keep_open_on_network_error=True
        ) as streams,
    ):
        yield streams


def http_cause(error: BaseException | None) -> str:
    """Explain a dropped connection. Other errors' texts are left out, as they may quote a header."""
    match error:
        case _Unusable():
            return str(error)
        case httpx2.ConnectError():
            return f"cannot be reached: {str(error).rstrip('.')}. Check its url."
    return "dropped the connection before it answered."


async def _check_response(response: httpx2.Response) -> None:
    if response.status_code in _REFUSED_STATUSES:
        fix = " Check token_env and its token." if response.status_code in (401, 403) else ""
        raise _Unusable(f"answered with HTTP {response.status_code}.{fix}")
    if response.headers.get("Content-Encoding", "identity") != "identity":
        raise _Unusable("compressed its answer, though it was asked not to.")
    assert isinstance(response.stream, httpx2.AsyncByteStream)
    response.stream = _Bounded(response.stream)


class _Bounded(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            if (size := size + len(chunk)) > MAX_MESSAGE_BYTES:
                raise _Unusable(TOO_LARGE)
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
