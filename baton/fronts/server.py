"""The one ASGI app that serves every HTTP front."""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version
from urllib.parse import unquote, urlsplit

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from starlette.types import Scope

from baton.desk import Desk
from baton.fronts import agui, api, openai_chat, slack
from baton.fronts.console import routes as console
from baton.fronts.console import uploads
from baton.fronts.web import failures
from baton.fronts.web.hosting import UnderPrefix
from baton.fronts.web.identity import Door
from baton.fronts.web.limits import BodyLimit
from baton.fronts.web.streams import EndingStreams
from baton.settings import Settings

WORKER_STOP_SECONDS = 10


def create_app(desk: Desk) -> FastAPI:
    """An app to run, or to mount in another. Its lifespan runs a worker; the desk stays the caller's."""
    app = FastAPI(
        title="Baton",
        summary="Researched outreach that a named person approves before it is sent, once.",
        version=version("baton-desk"),
        lifespan=partial(_working, desk),
        responses={"4XX": {"description": "Any other refusal", "content": failures.ERROR_CONTENT}},
        # FastAPI's own pages load their scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        # Behind a proxy, such a redirect would name the wrong host.
        redirect_slashes=False,
        telemetry={"auto_configure": False, "exclude": _has_secret_url},
    )
    app.state.desk, app.state.door, app.state.closing = desk, Door(desk.settings.server), asyncio.Event()
    app.state.url = None  # Known only to whoever binds the port.
    failures.handle_in(app)
    _add_middleware(app, desk.settings)
    app.include_router(api.router)
    app.include_router(console.router)
    app.include_router(openai_chat.router)
    app.include_router(agui.router)
    if desk.settings.slack:
        app.include_router(slack.router(desk, desk.settings.slack))
    return app


def _has_secret_url(scope: Scope) -> bool:
    """FastAPI gives a host's tracer each URL whole, and these have a secret in them."""
    return any(part in scope.get("path", "") for part in ("/signin", "/unsubscribe/"))


def _add_middleware(app: FastAPI, settings: Settings) -> None:
    """The last to be added is the first to see a request."""
    app.add_middleware(EndingStreams, closing=app.state.closing)
    app.add_middleware(BodyLimit, max_bytes=settings.server.max_body_bytes, upload_path=uploads.PATH)
    if origins := settings.server.cors_origins:
        # No credentials: a page elsewhere must hold a token, and never rides on the console's cookie.
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["GET", "POST"],
            allow_headers=["*"],
            expose_headers=["Location", "Retry-After"],
        )
    app.add_middleware(UnderPrefix, prefix=unquote(urlsplit(settings.public_url or "").path))


@asynccontextmanager
async def _working(desk: Desk, _: FastAPI) -> AsyncIterator[None]:
    await desk.warm_up()
    stop = threading.Event()
    worker = threading.Thread(target=desk.blocking.work, args=(stop,), daemon=True)
    worker.start()
    try:
        yield
    finally:
        stop.set()
        await asyncio.to_thread(worker.join, desk.settings.workers.drain_seconds + WORKER_STOP_SECONDS)
