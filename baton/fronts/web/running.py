"""Uvicorn, set up so that it stops promptly although streams are open."""

import asyncio
import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import uvicorn
from fastapi import FastAPI

from baton.errors import BatonError

GRACE_SECONDS = 5
THREADS = 40


def listen(host: str, port: int) -> socket.socket:
    """Port 0 takes any free one."""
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
    """Where a browser on this machine finds it."""
    host, port, *_ = listener.getsockname()
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class Server(uvicorn.Server):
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
