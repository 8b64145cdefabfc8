"""A model server that replies with the very bytes that a test gives it."""

import json
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from agents import FunctionTool

from baton.models.calls import Answer, Call, ask
from baton.models.servers import ServerModel
from baton.settings.providers import Endpoint
from baton.settings.sections import Limits

KEY = "sk-canned-0123456789"
SCHEMA = {"type": "object", "properties": {"body": {"type": "string"}}}
CALL = Call("Write.", [{"role": "user", "content": "Go."}], [FunctionTool("note", "", SCHEMA, None)], [])
A, B = '{"body": "a"}', '{"body": "b"}'
SIGNED = {"extra_content": {"google": {"thought_signature": "c2ln"}}}


@dataclass
class Sent:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


def made(arguments=A, name="note", **fields):
    return {"function": {"name": name, "arguments": arguments}} | fields


def whole(finish="tool_calls", usage=None, **message):
    message = {"role": "assistant", "tool_calls": [made(id="x")]} | message
    return Sent({"choices": [{"message": message, "finish_reason": finish}], "usage": usage})


def stream(*deltas, finish="stop", then=()):
    chunks = [{"choices": [{"delta": delta}]} for delta in deltas]
    chunks += [{"choices": [{"delta": {}, "finish_reason": finish}]}, *then]
    text = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"
    return Sent(text, headers={"Content-Type": "text/event-stream"})


def error(message, status=400, **fields):
    return Sent({"error": {"message": message} | fields}, status)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.server.headers.append(str(self.headers))
        sent = self.server.replies.pop(0)
        sent = sent() if callable(sent) else sent
        self.send_response(sent.status)
        for name, value in ({"Content-Type": "application/json"} | sent.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write((sent.body if isinstance(sent.body, str) else json.dumps(sent.body)).encode())

    def log_message(self, *arguments):
        pass


class Canned(ThreadingHTTPServer):
    def __init__(self, loop):
        super().__init__(("127.0.0.1", 0), Handler)
        self.loop, self.bodies, self.headers, self.models = loop, [], [], {}
        self.replies = []

    def ask(self, *replies, call=CALL, on_text=None, retries=0, model="alias", **endpoint):
        """The answer as a replayed step has it. A model keeps what it learns between calls."""
        self.replies = list(replies)
        if model not in self.models:
            url = f"http://127.0.0.1:{self.server_port}/v1"
            self.models[model] = ServerModel(Endpoint(model, url, KEY, **endpoint))
        answer = self.loop.run(ask(self.models[model], model, call, Limits(retries=retries), on_text))
        return Answer.model_validate_json(answer.model_dump_json())

    def sent_back(self, answer, *replies, **options):
        """The assistant's message in the request that follows the answer."""
        assert self.ask(*replies, whole(), call=after(answer), **options).failure is None
        return self.bodies[-1]["messages"][2]


def after(answer):
    items = answer.response().to_input_items()
    ids = [item["call_id"] for item in items if item["type"] == "function_call"]
    results = [{"type": "function_call_output", "call_id": id, "output": ""} for id in ids]
    return replace(CALL, input=[*CALL.input, *items, *results])
