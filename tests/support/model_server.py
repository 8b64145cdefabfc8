"""A scripted model on loopback that speaks Responses and Chat Completions, and is strict about both.

with ModelServer() as server:
    server.script(status(429, retry_after=0), [reasoning(), call("submit", body="Hello")])
    settings = Settings(home=tmp_path, **server.settings())
"""

import json
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from typing import ClassVar

from baton.models.extractive import plan
from baton.models.in_process import Choice
from tests.support import model_replies, model_rules
from tests.support.model_replies import (
    Ending,
    Part,
    Status,
    call,
    cut_off,
    empty,
    raw_call,
    reasoning,
    refusal,
    say,
    status,
    too_long,
)

__all__ = [
    "ModelServer",
    "Request",
    "call",
    "cut_off",
    "empty",
    "raw_call",
    "reasoning",
    "refusal",
    "say",
    "status",
    "too_long",
]

APIS = {"/v1/responses": "responses", "/v1/chat/completions": "chat"}
JSON = {"Content-Type": "application/json"}


PLANNED = (
    "transfer_to_",
    "go_to_",
    "reply",
    "show",
    "do_",
    "change_",
    "follow_up_",
    "read_rows",
    "start_rows",
)


@dataclass(frozen=True)
class Request:
    api: str
    body: dict
    headers: dict

    @property
    def tools(self):
        return [function["name"] for function in model_rules.functions(self.body)]

    @property
    def role(self):
        """Whose work is asked for."""
        marks = {"submit_draft": "writer", "forward": "approver"}
        marks |= dict.fromkeys(("transfer_to_researcher", "read_site", "plan", "reply"), "triage")
        return next((role for tool, role in marks.items() if tool in self.tools), "researcher")

    def translated(self, part):
        """Scripts name handoffs. Under the other controls, each becomes the call that does the same."""
        if any(tool.startswith("transfer_to_") for tool in self.tools) or part.kind != "call":
            return part
        if self.tools == ["plan"] and part.name.startswith(PLANNED):
            try:
                return call(
                    "plan", **plan.of(Choice(tool=part.name, arguments=json.loads(part.text))).arguments
                )
            except ValueError:
                return replace(part, name="plan")
        if part.name == "transfer_to_researcher" and "missing_fact" in self.tools:
            return replace(part, name="missing_fact")
        tools = {
            "transfer_to_researcher": "ask_researcher" if self.role == "writer" else "read_site",
            "transfer_to_writer": "report_facts" if self.role == "researcher" else "open_draft",
            "transfer_to_triage": "start_over" if "start_over" in self.tools else "report_facts",
        }
        return replace(part, name=tools[part.name]) if tools.get(part.name) in self.tools else part

    def step_before(self, reply):
        """The plan that a graph needs before this reply, which a script for handoffs lacks."""
        first = next(iter(reply if isinstance(reply, list) else [reply]), None)
        if self.tools != ["plan"] or not isinstance(first, Part):
            return None
        if first.name.startswith("look_up_"):
            return "look_up"
        is_work = (
            first.name.startswith(("submit_draft", "ask_operator", "finish", "go_to_"))
            or '"passages"' in first.text
        )
        return "resume" if is_work and '"resume"' in json.dumps(self.body["tools"]) else None

    @property
    def text(self):
        """The instructions, every message and every tool result."""
        return "\n".join(self._texts)

    @property
    def _texts(self):
        items = self.body.get("messages") or self.body.get("input") or []
        if isinstance(items, str):
            items = [{"content": items}]
        texts = [self.body.get("instructions")]
        for item in items:
            content = item.get("content") or item.get("output") or []
            texts += [content] if isinstance(content, str) else [part.get("text") for part in content]
        return list(filter(None, texts))


class ModelServer:
    """`requests` holds those that reached the script; `rejected`, the reason for each 400 by the rules.

    With a `profile` it behaves as that provider's server: `refused` then holds the reasons that are the
    provider's own, and `bills` what it would charge for each answer.
    """

    # By host and port, for calls that stay in the process.
    listening: ClassVar[dict] = {}

    def __init__(self, key="sk-loopback-0123456789", model="scripted-model", profile=None):
        self.key, self.model, self.profile = key, profile.model if profile else model, profile
        self.refused, self.bills = [], []
        self.requests, self.rejected = [], []
        self.fallback = lambda request: status(500, retry_after=0, message="The script has run out.")
        self._script = deque()
        self._thoughts = {}
        self._lock = threading.Lock()

    def __enter__(self):
        self._http = _Http(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self._address = f"127.0.0.1:{self._http.server_port}"
        self.url, self.listening[self._address] = f"http://{self._address}/v1", self
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.listening.pop(self._address, None)
        self._http.shutdown()
        self._http.server_close()

    def script(self, *replies):
        self._script.extend(replies)

    def settings(self, api="chat"):
        """Arguments for `Settings` that point Baton at this server."""
        return {
            "model": self.model,
            "openai_base_url": self.url,
            "openai_api_key": self.key,
            "openai_api": api,
        }

    def environment(self, api="chat"):
        """The same, for another process."""
        baton = {"BATON_MODEL": self.model, "BATON_OPENAI_API": api}
        return baton | {"OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": self.key or ""}

    def respond(self, path, body, headers):
        """The status, headers and text that answer a POST."""
        headers, api = {name.lower(): value for name, value in headers.items()}, APIS.get(path)
        answer = self._answer(Request(api, json.loads(body), headers)) if api else Status(404, "Not found.")
        if isinstance(answer, Status):
            error = {"message": answer.message, "type": "error", "param": None, "code": answer.code}
            return answer.status, answer.headers | JSON, json.dumps(answer.body or {"error": error})
        if isinstance(answer, list):
            return 200, {"Content-Type": "text/event-stream"}, "".join(f"data: {line}\n\n" for line in answer)
        return 200, JSON, json.dumps(answer)

    def _answer(self, request):
        """A `Status`, a JSON document, or the lines of a stream."""
        with self._lock:
            if refused := self._refusal(request):
                return refused
            self.requests.append(request)
            reply = self._script.popleft() if self._script else self.fallback
        while callable(reply):
            reply = reply(request)
        if isinstance(reply, Status):
            return reply
        if step := request.step_before(reply):
            self._script.appendleft(reply)
            reply = call("plan", step=step)
        return self._render(request, reply if isinstance(reply, list) else [reply])

    def _refusal(self, request):
        given = request.headers.get("authorization", "").removeprefix("Bearer ")
        if self.key and given != self.key:
            return Status(401, f"Incorrect API key provided: {given}.", "invalid_api_key")
        if (model := request.body.get("model")) != self.model:
            return Status(404, f"The model `{model}` does not exist.", "model_not_found")
        if self.profile and request.api not in self.profile.apis:
            return Status(404, "Not found.")
        if self.profile and (refused := next(self.profile.refusals(request), None)):
            self.refused.append(refused.message)
            return refused
        if problem := next(model_rules.problems(request.body, self._thoughts), None):
            self.rejected.append(problem)
            return Status(400, problem)
        return None

    def _render(self, request, reply):
        body = request.body
        parts = [request.translated(part) for part in reply if isinstance(part, Part)]
        ending = next((part.kind for part in reply if isinstance(part, Ending)), None)
        tokens = (len(json.dumps(body)) // 4, sum(len(part.name + part.text) // 4 + 1 for part in parts))
        if self.profile:
            self.bills.append(bill := self.profile.bill(*tokens))
            tokens = bill.input, bill.output
        if request.api == "chat":
            whole = model_replies.completion(body, parts, ending, tokens)
            if self.profile:
                return self.profile.render(whole, body, bill)
            return model_replies.completion_chunks(whole, body, ending) if body.get("stream") else whole
        whole = model_replies.response(body, parts, ending, tokens)
        if self.profile:
            whole["usage"]["input_tokens_details"]["cached_tokens"] = bill.cached
            whole["usage"]["output_tokens_details"]["reasoning_tokens"] = bill.thinking
        with self._lock:
            for item, following in pairwise([*whole["output"], {}]):
                if item["type"] == "reasoning":
                    self._thoughts[item["id"]] = following.get("id")
        return model_replies.response_events(whole, parts, ending) if body.get("stream") else whole


class _Http(ThreadingHTTPServer):
    request_queue_size = 256


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        code, headers, text = self.server.owner.respond(self.path, body, self.headers)
        # A client that timed out, or was killed, has gone by now.
        with suppress(ConnectionError):
            self.send_response(code)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass
