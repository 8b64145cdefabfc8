"""AG-UI runs, as tests send and read them."""

import json
from dataclasses import dataclass


@dataclass
class Run:
    events: list

    def __post_init__(self):
        # @ag-ui/client takes a stream that was cut off for a whole one.
        assert self.events[0]["type"] == "RUN_STARTED"
        assert self.events[-1]["type"] in ("RUN_FINISHED", "RUN_ERROR")

    def of(self, kind):
        return [event for event in self.events if event["type"] == kind]

    @property
    def error(self):
        return self.events[-1] if self.of("RUN_ERROR") else None

    @property
    def interrupts(self):
        assert not self.error, self.error
        return self.events[-1]["outcome"].get("interrupts", [])

    @property
    def text(self):
        return "\n".join(event["delta"] for event in self.of("TEXT_MESSAGE_CONTENT"))

    @property
    def result(self):
        (event,) = self.of("TOOL_CALL_RESULT")
        return json.loads(event["content"])


def resolved(ref, **payload):
    return {"interruptId": ref, "status": "resolved", "payload": payload}


def from_user(text, id="message"):
    return {"id": id, "role": "user", "content": text}


def post(client, *resume, messages=(), thread="thread"):
    body = {"threadId": thread, "runId": "run", "messages": messages, "resume": resume}
    return client.post("/agui", json=body)


def read(response):
    lines = response.raise_for_status().text.split("\n")
    return Run([json.loads(line.removeprefix("data: ")) for line in lines if line.startswith("data: ")])
