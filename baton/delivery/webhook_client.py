"""Post one notification, signed by the Standard Webhooks specification.

No problem quotes the URL, the answer or a library's message, any of which may hold a secret.
"""

import asyncio
import hmac
import socket
import ssl
import time
from base64 import b64encode
from collections.abc import Callable
from functools import cache
from typing import Any

import httpx

from baton.delivery.notifications import Attempt, AttemptFailure
from baton.settings.webhooks import Webhook
from baton.threads import detached

POLL_SECONDS = 0.05
CUT_SHORT = "It had not answered when the process that was sending ended. `baton resume` waits longer."
_BUSY = (429, 502, 503, 504)
_CAUSES: dict[type[BaseException], str] = {
    ssl.SSLCertVerificationError: "Its certificate is not trusted. Name your own CA in SSL_CERT_FILE.",
    socket.gaierror: "Its host name was not found.",
    ConnectionRefusedError: "It refused the connection.",
}

tls_context = cache(httpx.create_ssl_context)


class _Loop(asyncio.SelectorEventLoop):
    async def getaddrinfo(self, *args: Any, **kwargs: Any) -> Any:
        """Resolve in a detached thread. The loop would wait for its own pool's, however long that hangs."""
        return await asyncio.wrap_future(detached(lambda: socket.getaddrinfo(*args, **kwargs)))


def post(webhook: Webhook, attempt: Attempt, cut_off: Callable[[], float]) -> AttemptFailure | None:
    """Returns None if it arrived. `cut_off` gives the monotonic time to stop waiting, which may change."""
    try:
        with asyncio.Runner(loop_factory=_Loop) as runner:
            return _failure_in(runner.run(_in_time(webhook, attempt, cut_off)))
    except TimeoutError as error:
        return AttemptFailure(problem=str(error), busy=True, cut_short=str(error) == CUT_SHORT)
    except (httpx.TransportError, httpx.InvalidURL, OSError, UnicodeError) as error:
        return AttemptFailure(
            problem=_cause(error) or f"The request failed ({type(error).__name__}).", busy=True
        )


async def _in_time(webhook: Webhook, attempt: Attempt, cut_off: Callable[[], float]) -> httpx.Response:
    """Make the request with one limit on the whole exchange, so a slow answer cannot outlast the lease."""
    exchange = asyncio.create_task(_exchange(_request(webhook, attempt)))
    deadline = time.monotonic() + webhook.timeout_seconds
    while not exchange.done():
        if time.monotonic() > deadline:
            raise TimeoutError(f"It gave no answer in {webhook.timeout_seconds:g} seconds.")
        if time.monotonic() > cut_off():
            raise TimeoutError(CUT_SHORT)
        await asyncio.wait([exchange], timeout=POLL_SECONDS)
    return exchange.result()


async def _exchange(request: httpx.Request) -> httpx.Response:
    # A bare transport follows no redirect and, unlike a client, logs no URL. The body is never read.
    async with httpx.AsyncHTTPTransport(verify=tls_context()) as transport:
        response = await transport.handle_async_request(request)
        await response.aclose()
        return response


def _request(webhook: Webhook, attempt: Attempt) -> httpx.Request:
    timestamp = str(int(time.time()))
    signed = f"{attempt.id}.{timestamp}.{attempt.payload}".encode()
    signatures = (b64encode(hmac.digest(key, signed, "sha256")).decode() for key in webhook.signing_keys())
    headers = {
        "content-type": "application/json",
        "user-agent": "Baton",
        "webhook-id": attempt.id,
        "webhook-timestamp": timestamp,
        "webhook-signature": " ".join(f"v1,{signature}" for signature in signatures),
    }
    return httpx.Request("POST", webhook.url.get_secret_value(), headers=headers, content=attempt.payload)


def _failure_in(response: httpx.Response) -> AttemptFailure | None:
    if response.is_success:
        return None
    status, wait = response.status_code, response.headers.get("retry-after", "")
    answer = f"It answered {status} {httpx.codes.get_reason_phrase(status)}".rstrip()
    return AttemptFailure(
        problem=f"{answer}. Redirects are not followed: change the URL."
        if response.is_redirect
        else f"{answer}.",
        busy=status in _BUSY,
        final=status == httpx.codes.GONE,
        wait_seconds=int(wait[:9]) if wait.isdecimal() else 0,
    )


def _cause(error: BaseException | None) -> str | None:
    if error is None:
        return None
    return _CAUSES.get(type(error)) or _cause(error.__cause__ or error.__context__)
