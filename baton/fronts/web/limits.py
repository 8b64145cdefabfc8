"""Limits on the size and the rate of requests. Each process counts for itself."""

import math
import time
from collections import OrderedDict
from collections.abc import Callable, Collection, Hashable

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from baton.fronts.web import errors

MINUTE = 60
MAX_COUNTED = 50_000
MAX_UPLOAD_BYTES = 10_000_000
# Room for a file in base64, and the rest of its form.
MAX_UPLOAD_BODY_BYTES = MAX_UPLOAD_BYTES * 3 // 2
UPLOAD_TOO_LARGE = f"The file is larger than {MAX_UPLOAD_BYTES // 10**6} MB. Split it."


class RateLimiter:
    """A token bucket for each key. It holds a minute's allowance, which may be spent at once."""

    def __init__(self, per_minute: int, refusal: str, clock: Callable[[], float] = time.monotonic) -> None:
        self._cost, self._refusal, self._clock = MINUTE / per_minute, refusal, clock
        self._full_at: OrderedDict[Hashable, float] = OrderedDict()

    def require(self, key: Hashable) -> None:
        if (wait := round(self._owed(key) + self._cost - MINUTE, 6)) > 0:
            raise errors.TooManyRequests(self._refusal, math.ceil(wait))

    def spend(self, key: Hashable) -> None:
        self._full_at[key] = self._clock() + self._owed(key) + self._cost
        self._full_at.move_to_end(key)
        if len(self._full_at) > MAX_COUNTED:
            self._full_at.popitem(last=False)

    def _owed(self, key: Hashable) -> float:
        return max(0, self._full_at.get(key, -math.inf) - self._clock())


class BodyLimit:
    """Refuses a large body with a JSON error, where Starlette's own limit answers in plain text.

    A route in `upload_paths` may read more, so it must identify its caller before it reads.
    The one at `unlimited_path` stops reading by itself.
    """

    def __init__(
        self,
        app: ASGIApp,
        max_bytes: int,
        upload_paths: Collection[str] = (),
        unlimited_path: str | None = None,
    ) -> None:
        self.app, self.max_bytes, self.upload_paths = app, max_bytes, upload_paths
        self.unlimited_path = unlimited_path

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or _path(scope) == self.unlimited_path:
            return await self.app(scope, receive, send)
        max_bytes, refusal = self._limit(scope)
        if int(Headers(scope=scope).get("content-length", 0)) > max_bytes:
            return await errors.response(413, "too_large", refusal)(scope, receive, send)
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > max_bytes:
                # FastAPI turns any other error in reading a body into a 400.
                raise HTTPException(413, refusal)
            return message

        return await self.app(scope, counted, send)

    def _limit(self, scope: Scope) -> tuple[int, str]:
        if _path(scope) in self.upload_paths:
            return MAX_UPLOAD_BODY_BYTES, UPLOAD_TOO_LARGE
        return (
            self.max_bytes,
            f"The body is larger than {self.max_bytes:,} bytes (server.max_body_bytes in baton.toml).",
        )


def _path(scope: Scope) -> str:
    return str(scope["path"]).removeprefix(scope.get("root_path", ""))
