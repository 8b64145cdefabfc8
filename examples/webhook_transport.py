"""A transport that posts each approved message to the URL in WEBHOOK_URL.

Copy this file into Baton's home folder, and put this in baton.toml:

    [transports]
    webhook = "webhook_transport.py:post"

    [mail]
    transport = "webhook"

From Python it is `Settings(transports={"webhook": post}, mail={"transport": "webhook"})`.
"""

import os

import httpx

from baton import Message, NotSent

# These say nothing against the message, so a later try may pass.
PASSING = (401, 403, 404, 408, 429)


def post(message: Message) -> str:
    if not (url := os.environ.get("WEBHOOK_URL")):
        raise NotSent("WEBHOOK_URL is not set.")
    try:
        response = httpx.post(
            url,
            json=message.model_dump(exclude={"mime"}),
            headers={"Idempotency-Key": message.id},
            timeout=30,
        )
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.UnsupportedProtocol, httpx.InvalidURL) as error:
        raise NotSent("The webhook cannot be reached. Check WEBHOOK_URL.") from error
    status = response.status_code
    # A 409 is how a receiver says that it has seen this key before.
    if response.is_client_error and status != 409:
        raise NotSent(f"The webhook answered {status}.", retry=status in PASSING)
    # After this error, as after a lost answer, the message may have left. Baton records it as uncertain.
    response.raise_for_status()
    return f"The webhook answered {status}: {response.text}"
