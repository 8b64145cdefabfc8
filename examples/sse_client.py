"""Ask a running `baton serve` for a draft, and watch the agents work.

baton users add me --role operator
BATON_TOKEN=… python examples/sse_client.py http://127.0.0.1:8000 "Look at SITE and draft a note to ADDRESS"
"""

import json
import os
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import httpx

RETRIES = 30


def checked(response: httpx.Response) -> httpx.Response:
    if response.status_code in (502, 503):  # A proxy's answer while the server restarts.
        raise httpx.ConnectError("Baton is not available.")
    if response.is_error:
        sys.exit(json.loads(response.read())["error"]["message"])
    return response


def frames(response: httpx.Response) -> Iterator[dict[str, str]]:
    fields: dict[str, str] = {}
    for line in response.iter_lines():
        if line:
            name, _, value = line.partition(": ")
            fields[name] = value
        else:
            if "data" in fields:
                yield fields
            fields = {}


def events(client: httpx.Client, conversation: str) -> Iterator[tuple[str, Any]]:
    """Every event once, in order, even if the connection drops or the server restarts."""
    url, last = f"/api/conversations/{conversation}/events", "0"
    for _ in range(RETRIES):
        with (
            suppress(httpx.TransportError),
            client.stream("GET", url, headers={"Last-Event-ID": last}) as response,
        ):
            for frame in frames(checked(response)):
                last, data = frame.get("id", last), json.loads(frame["data"])
                yield frame.get("event") or data["type"], data
        time.sleep(1)
    sys.exit("The server stayed away.")


def watch(client: httpx.Client, conversation: str) -> None:
    for kind, event in events(client, conversation):
        if kind == "step_start":
            print(f"{event['agent']} has the baton")
        elif kind == "writing":
            print(f"  {len(event['text'].split())} words so far")
        elif kind == "turn_end":
            return


def main(url: str, text: str) -> None:
    headers = {"Authorization": f"Bearer {os.environ['BATON_TOKEN']}"}
    with httpx.Client(base_url=url, headers=headers, timeout=60) as client:
        conversation = checked(client.post("/api/conversations")).json()["id"]
        posted = client.post(
            f"/api/conversations/{conversation}/messages",
            json={"text": text},
            headers={"Idempotency-Key": str(uuid.uuid4())},
        )
        turn_id = checked(posted).json()["id"]
        watch(client, conversation)
        turn = checked(client.get(f"/api/turns/{turn_id}")).json()
    for draft in turn["drafts"]:
        print(f"\nTo: {draft['to']}\nSubject: {draft['subject']}\n\n{draft['body']}\n")
        print(f"A reviewer decides with: POST {url}/api/drafts/{draft['ref']}/decision")
    print(turn["reply"])


if __name__ == "__main__":
    if len(sys.argv) != 3 or "BATON_TOKEN" not in os.environ:
        sys.exit(__doc__)
    main(*sys.argv[1:])
