"""Ends event streams at shutdown or when access changes, as a stream outlives its first access check."""

import asyncio
from collections.abc import Callable
from typing import Any

import anyio
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from baton.errors import BatonError, StoreError
from baton.records import Failure

RECHECK_SECONDS = 2
STOPPING = Failure(code="shutting_down", message="Baton is shutting down. Send this again once it is back.")
ACCESS_CHANGED = Failure(
    code="access_changed", message="Your token or your roles have changed. Ask an admin."
)
# Not the error's own message, which names the database.
UNCHECKED = Failure(code=StoreError.code, message="The database cannot be used just now. Send this again.")


def on_abort(request: Request, final_event: Callable[[Failure], bytes]) -> None:
    """Set the event that says why this stream was ended early, as clients take any end for a success."""
    request.state.final_event = final_event


class StreamGuard:
    """Ends a stream cleanly when `closing` is set, or when its caller's credential or roles change."""

    def __init__(self, app: ASGIApp, closing: asyncio.Event) -> None:
        self.app, self.closing = app, closing

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        guard: asyncio.Task[Failure] | None = None
        state, unfinished = scope.setdefault("state", {}), True

        async def guarded(message: Message) -> None:
            nonlocal guard, unfinished
            if _starts_stream(message):
                guard = asyncio.create_task(self._guard(state, serving))
            await send(message)
            unfinished = message["type"] != "http.response.body" or message.get("more_body", False)

        with anyio.CancelScope() as serving:
            try:
                await self.app(scope, receive, guarded)
            finally:
                if guard:
                    guard.cancel()
        if guard and serving.cancel_called and unfinished:
            final_event = state.get("final_event")
            await send(
                {"type": "http.response.body", "body": final_event(guard.result()) if final_event else b""}
            )

    async def _guard(self, state: dict[str, Any], serving: anyio.CancelScope) -> Failure:
        unchanged = state.get("caller_unchanged")
        try:
            while not await self._closes_within(RECHECK_SECONDS):
                if unchanged and not await unchanged():
                    return ACCESS_CHANGED
            return STOPPING
        except StoreError:
            return UNCHECKED
        except BatonError:
            return ACCESS_CHANGED
        finally:
            serving.cancel()

    async def _closes_within(self, seconds: float) -> bool:
        with anyio.move_on_after(seconds):
            await self.closing.wait()
        return self.closing.is_set()


def _starts_stream(message: Message) -> bool:
    if message["type"] != "http.response.start":
        return False
    return Headers(raw=message.get("headers", [])).get("content-type", "").startswith("text/event-stream")
