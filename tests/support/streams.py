"""Reading the API's event stream."""

import json
import time
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass
class Frame:
    """`kind` is the event's type, or "writing"."""

    kind: str
    id: str | None
    data: dict


def frames(response):
    fields, deadline = {}, time.monotonic() + 60
    for line in response.iter_lines():
        # Pings would keep a test waiting for ever.
        assert time.monotonic() < deadline, "the stream was open for too long"
        name, _, value = line.partition(": ")
        fields[name] = value
        if not line and "data" in fields:
            data = json.loads(fields["data"])
            yield Frame(fields.get("event") or data["type"], fields.get("id"), data)
            fields = {}


@contextmanager
def stream(client, conversation, last=None, **params):
    headers = {} if last is None else {"Last-Event-ID": str(last)}
    url = f"/api/conversations/{conversation}/events"
    with client.stream("GET", url, headers=headers, params=params) as response:
        assert response.status_code == 200, response.read()
        yield frames(response)


def until(frames, kind, **fields):
    """The frames up to and including the first of this kind with these fields."""
    seen = []
    for frame in frames:
        seen.append(frame)
        if frame.kind == kind and fields.items() <= frame.data.items():
            return seen
    raise AssertionError(f"the stream ended with no {kind}, after {[frame.kind for frame in seen]}")


def numbers(frames):
    return [int(frame.id) for frame in frames if frame.id]


def start(client):
    return client.post("/api/conversations").raise_for_status().json()["id"]


def post(client, conversation, text, key=None, **more):
    headers = {"Idempotency-Key": key} if key else {}
    return client.post(
        f"/api/conversations/{conversation}/messages", json={"text": text, **more}, headers=headers
    )
