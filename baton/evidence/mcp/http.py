"""An MCP server over Streamable HTTP."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

import httpx2
from mcp.client.streamable_http import streamable_http_client

from baton.evidence.mcp.results import MAX_MESSAGE_BYTES, TOO_LARGE

if TYPE_CHECKING:
    from mcp.client._transport import TransportStreams

# Other statuses are left to the library, which learns from them what protocol the server speaks.
_TURNED_AWAY = (401, 403, 429, 502, 503, 504)


class _Unusable(httpx2.RequestError):
    """The library fails one request with this, as the cause of its own error."""


@asynccontextmanager
async def transport(url: str, token: str | None, seconds: float) -> AsyncIterator["TransportStreams"]:
    # Uncompressed, so that the bytes which are counted are those which are kept.
    headers = {"Accept-Encoding": "identity"} | ({"Authorization": f"Bearer {token}"} if token else {})
    # Each question has its own deadline. This one ends what nobody waits for.
    timeout = 2 * seconds
    async with (
        httpx2.AsyncClient(headers=headers, timeout=timeout, event_hooks={"response": [_vet]}) as http,
        streamable_http_client(
            url, http_client=http, max_sse_event_size=None, keep_open_on_network_error=True
        ) as streams,
    ):
        yield streams


def cause(error: BaseException | None) -> str:
    """Other errors' texts are left out, as they may quote a header."""
    match error:
        case _Unusable():
            return str(error)
        case httpx2.ConnectError():
            return f"cannot be reached: {str(error).rstrip('.')}. Check its url."
    return "dropped the connection before it answered."


async def _vet(response: httpx2.Response) -> None:
    if response.status_code in _TURNED_AWAY:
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
