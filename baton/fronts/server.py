"""The one ASGI app that serves every HTTP front, and the Uvicorn server that runs it."""

import asyncio
import socket
import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version
from urllib.parse import unquote, urlsplit

import uvicorn
from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from baton.desk import Desk
from baton.errors import BatonError
from baton.fronts import agui, api, console, openai_chat, slack
from baton.fronts.api import inbound
from baton.fronts.console import batches, suppressions
from baton.fronts.mcp import http as mcp
from baton.fronts.web import errors
from baton.fronts.web.auth import RateLimits
from baton.fronts.web.limits import BodyLimit
from baton.fronts.web.streams import StreamGuard
from baton.settings import Settings

WORKER_STOP_SECONDS = 10

GRACE_SECONDS = 5
THREADS = 40


class PathPrefix:
    """Serves under the public URL's path, whether or not the proxy strips it."""

    def __init__(self, app: ASGIApp, prefix: str) -> None:
        self.app, self.prefix = app, prefix

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        mounted = bool(scope.get("root_path"))
        if scope["type"] == "http" and self.prefix and not mounted:
            kept = f"{scope['path']}/".startswith(f"{self.prefix}/")
            path = scope["path"].removeprefix(self.prefix) if kept else scope["path"]
            scope = {**scope, "root_path": self.prefix, "path": self.prefix + (path or "/")}
        await self.app(scope, receive, send)


def create_app(desk: Desk) -> FastAPI:
    """An app to run, or to mount in another. Its lifespan runs a worker; the desk stays the caller's."""
    app = FastAPI(
        title="Baton",
        summary="Researched outreach that a named person approves before it is sent, once.",
        version=version("baton-desk"),
        lifespan=partial(_run_worker, desk),
        responses={"4XX": {"description": "Any other refusal", "content": errors.ERROR_CONTENT}},
        # FastAPI's own pages load their scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        # Behind a proxy, such a redirect would name the wrong host.
        redirect_slashes=False,
        telemetry={"auto_configure": False, "exclude": _has_secret_url},
    )
    app.state.desk, app.state.closing = desk, asyncio.Event()
    app.state.rate_limits = RateLimits(desk.settings.server)
    app.state.url = None  # Known only to whoever binds the port.
    errors.add_handlers(app)
    _add_middleware(app, desk.settings)
    app.include_router(api.router)
    app.include_router(console.router)
    app.include_router(openai_chat.router)
    app.include_router(agui.router)
    app.include_router(mcp.router(desk))
    if desk.settings.slack:
        app.include_router(slack.router(desk, desk.settings.slack))
    return app


def _has_secret_url(scope: Scope) -> bool:
    """Whether the URL holds a secret, and must be kept from a host's tracer, which gets URLs whole."""
    return any(part in scope.get("path", "") for part in ("/signin", "/unsubscribe/"))


def _add_middleware(app: FastAPI, settings: Settings) -> None:
    """Add the middleware. The last to be added is the first to see a request."""
    app.add_middleware(StreamGuard, closing=app.state.closing)
    app.add_middleware(
        BodyLimit,
        max_bytes=settings.server.max_body_bytes,
        upload_paths=(batches.UPLOAD_PATH, suppressions.UPLOAD_PATH),
        unlimited_path=f"/api{inbound.PATH}",
    )
    if origins := settings.server.cors_origins:
        # No credentials: a page elsewhere must hold a token, and never rides on the console's cookie.
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["GET", "POST"],
            allow_headers=["*"],
            expose_headers=["Location", "Retry-After"],
        )
    app.add_middleware(PathPrefix, prefix=unquote(urlsplit(settings.public_url or "").path))


@asynccontextmanager
async def _run_worker(desk: Desk, _: FastAPI) -> AsyncIterator[None]:
    await desk.warm_up()
    stop = threading.Event()
    worker = threading.Thread(target=desk.blocking.work, args=(stop,), daemon=True)
    worker.start()
    try:
        yield
    finally:
        stop.set()
        await asyncio.to_thread(worker.join, desk.settings.workers.drain_seconds + WORKER_STOP_SECONDS)


def listen(host: str, port: int) -> socket.socket:
    """Bind a listening socket. Port 0 takes any free one."""
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise BatonError(
            f"Cannot listen on {host} port {port}: {cause}. Choose another with --host or --port.",
            code="cannot_listen",
        ) from error
    # Connections inherit it. Without it, an event can wait 40 ms for the one before to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    """The socket's URL, for a browser on this machine."""
    host, port, *_ = listener.getsockname()
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class Server(uvicorn.Server):
    """Uvicorn, set up so that it stops promptly although streams are open."""

    def __init__(self, app: FastAPI, on_ready: Callable[[], object]) -> None:
        # No access log: sign-in and unsubscribe links carry their secret in the URL.
        config = uvicorn.Config(
            app, log_level="warning", access_log=False, ws="none", timeout_graceful_shutdown=GRACE_SECONDS
        )
        super().__init__(config)
        self._state, self._on_ready = app.state, on_ready

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        # Every desk call takes a thread, and a few approvals to a slow mail server could hold them all.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(THREADS))
        self._state.url = url_of(sockets[0]) if sockets else None
        await super().startup(sockets)
        self._on_ready()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._state.closing.set()
        await super().shutdown(sockets)
