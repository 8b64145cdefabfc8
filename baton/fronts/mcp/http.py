"""`POST /mcp`: Streamable HTTP with no sessions, so that any process can answer any request.

The MCP package is slow to load, so it is imported at the first request.
"""

import asyncio
import json
from functools import cache, partial
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from fastapi import APIRouter, Depends, Request, Response
from starlette.types import Message, Receive, Scope, Send

from baton.desk import Desk
from baton.errors import NotPermitted
from baton.fronts.web import TheDesk, link
from baton.fronts.web.auth import Assistant
from baton.fronts.web.streams import on_abort
from baton.records import Failure, User

if TYPE_CHECKING:
    from mcp.server import Server
    from mcp.server.mcpserver import Context

    from baton.fronts.mcp.results import Linker

INTERNAL_ERROR = -32603


def router(desk: Desk) -> APIRouter:
    routes = APIRouter(dependencies=[Depends(_require_known_origin)], include_in_schema=False)

    @cache
    def server() -> "Server[Any]":
        from baton.fronts.mcp import tools

        return tools.server(desk, _identify)

    @routes.post("/mcp")
    async def exchange(request: Request, user: Assistant) -> Response:
        request.state.user, body = user, await request.body()
        on_abort(request, partial(_final_event, body))
        return _Exchange(await asyncio.to_thread(server), body)

    return routes


class _Exchange(Response):
    """Hands one request to the MCP transport. It needs no lifespan, which a mounted app does not get."""

    def __init__(self, server: "Server[Any]", received: bytes) -> None:
        super().__init__()
        self._server, self._received = server, received

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

        unread: list[Message] = [{"type": "http.request", "body": self._received}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        # The body has passed the server's own limit.
        size = len(self._received) + 1
        transport = StreamableHTTPSessionManager(self._server, stateless=True, max_request_body_size=size)
        async with transport.run():
            await transport.handle_request(scope, replay, send)


async def _require_known_origin(request: Request, desk: TheDesk) -> None:
    """Refuse a page of another site, as the protocol requires."""
    public, allowed = urlsplit(desk.settings.public_url or ""), desk.settings.server.cors_origins
    origin = request.headers.get("origin")
    if origin and "*" not in allowed and origin not in (*allowed, f"{public.scheme}://{public.netloc}"):
        raise NotPermitted("A page of that origin may not call /mcp. Add it to server.cors_origins.")


async def _identify(context: "Context") -> "tuple[User, Linker]":
    request = context.request_context.request
    assert isinstance(request, Request)
    return request.state.user, partial(link, request)


def _final_event(body: bytes, failure: Failure) -> bytes:
    """The error that ends a stream early. Only a valid request has started one."""
    message = f"{failure.message} A turn that was started is kept: look for it with get_turn first."
    error = {"code": INTERNAL_ERROR, "message": message}
    answer = {"jsonrpc": "2.0", "id": json.loads(body).get("id"), "error": error}
    return f"event: message\ndata: {json.dumps(answer)}\n\n".encode()
