"""A stand-in for Slack on loopback: its Web API, its Socket Mode, and people who write and press buttons.

It is strict. A call that Slack would refuse, or that could ping someone or unfurl, lands in `rejected`.
"""

import hashlib
import hmac
import itertools
import json
import os
import re
import threading
import time
import uuid
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from html import unescape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import patch
from urllib.parse import parse_qsl, urlencode

import httpx
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from tests.support.server import eventually
from tests.support.slack_rules import Refusal, check_form, check_message, require

BOT, BOT_ID, TEAM = "U0BATON", "B0BATON", "T0TEAM"
BOT_TOKEN, APP_TOKEN, SECRET = "xoxb-stand-in", "xapp-stand-in", "stand-in-signing-secret"
GENERAL, REVIEWS = "C0GENERAL", "C0REVIEWS"
# Slack waits three. A test shows that the answer comes before the work, and leaves the clock out of it.
ACK_SECONDS = 20


def direct(user):
    return f"D{user[1:]}"


def signed(body, secret=SECRET, age=0):
    at = str(int(time.time() - age))
    digest = hmac.new(secret.encode(), f"v0:{at}:".encode() + body, hashlib.sha256).hexdigest()
    return {"X-Slack-Request-Timestamp": at, "X-Slack-Signature": f"v0={digest}"}


@dataclass
class Message:
    channel: str
    ts: str
    thread: str | None
    blocks: list
    only_for: str | None = None

    @property
    def text(self):
        """What a reader sees."""
        texts = [block["text"] for block in self.blocks if "text" in block]
        texts += [part for block in self.blocks if block["type"] == "context" for part in block["elements"]]
        return "\n".join(unescape(text["text"]) for text in texts)

    @property
    def buttons(self):
        rows = [block["elements"] for block in self.blocks if block["type"] == "actions"]
        return {button["text"]["text"]: button for row in rows for button in row}

    @property
    def ref(self):
        """That of the version, if this is a card."""
        found = re.match(r"(?:Draft|Tool call) (\w+@\d+)\n", self.text)
        return found and found[1]


class SlackServer:
    """Events go to `url` if it is set, or else down the socket. `faults` fails a method's next calls."""

    def __init__(self):
        self.url = None
        self.messages, self.forms, self.calls, self.rejected = [], [], [], []
        self.faults, self.channels = {}, {GENERAL, REVIEWS}
        self.answering = threading.Event()
        self.sockets, self._acks, self._triggers = [], {}, {}
        self._numbers = itertools.count(1)

    def __enter__(self):
        self.answering.set()
        self._stack = ExitStack()
        # Slack's client would send even loopback calls through a proxy.
        direct_only = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
        self._stack.enter_context(patch.dict(os.environ, direct_only, clear=True))
        self._http = self._stack.enter_context(
            httpx.Client(trust_env=False, verify=False, timeout=ACK_SECONDS)
        )
        self._api = self._stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, self)))
        self._socket = serve(self._connected, "127.0.0.1", 0, close_timeout=0.1)
        for server, arguments in ((self._api, [0.01]), (self._socket, [])):
            threading.Thread(target=server.serve_forever, args=arguments, daemon=True).start()
            self._stack.callback(server.shutdown)
        return self

    def __exit__(self, *_):
        self.answering.set()
        self._stack.close()

    def settings(self, socket=False, **more):
        way_in = {"app_token": APP_TOKEN} if socket else {"signing_secret": SECRET}
        api_url = f"http://127.0.0.1:{self._api.server_port}/api/"
        return {"bot_token": BOT_TOKEN, "api_url": api_url, "poll_seconds": 0.02, **way_in, **more}

    # What people see

    def cards(self, ref=None):
        return [message for message in self.messages if message.ref and ref in (None, message.ref)]

    def card(self, ref=None):
        return eventually(lambda: self.cards(ref))[-1]

    def answers(self, thread):
        return [m for m in self.messages if m.thread == thread and not (m.ref or m.only_for)]

    def saying(self, words):
        return [message for message in self.messages if words in message.text and not message.ref]

    def said(self, words):
        return eventually(lambda: self.saying(words))[-1]

    # What people do

    def mention(self, user, text, thread=None, channel=GENERAL, **more):
        event = {"type": "app_mention", "channel": channel, "text": f"<@{BOT}> {text}"}
        return self.event(user, event | more, thread)

    def write(self, user, text, thread=None, **more):
        event = {"type": "message", "channel_type": "im", "channel": direct(user), "text": text}
        return self.event(user, event | more, thread)

    def event(self, user, event, thread):
        """Gives the thread that the message is in, or starts."""
        event = {"user": user, "ts": self._ts(), **event} | ({"thread_ts": thread} if thread else {})
        self.send({"type": "event_callback", "team_id": TEAM, "event_id": uuid.uuid4().hex, "event": event})
        return thread or event["ts"]

    def press(self, user, message, label):
        self._triggers[trigger := uuid.uuid4().hex] = time.monotonic()
        thread = {"thread_ts": message.thread} if message.thread else {}
        payload = {
            "type": "block_actions",
            "team": {"id": TEAM},
            "user": {"id": user},
            "trigger_id": trigger,
            "channel": {"id": message.channel},
            "message": {"ts": message.ts, "bot_id": BOT_ID, **thread},
            "actions": [message.buttons[label] | {"block_id": "row", "action_ts": self._ts()}],
        }
        self.send(payload)

    def submit(self, user, text=None, **by_label):
        """Fills in the form's inputs, each with `text` unless it is named. The others stay as they are."""
        form, values = eventually(lambda: self.forms)[-1], {}
        for field in (block for block in form["blocks"] if block["type"] == "input"):
            typed = by_label.get(field["label"]["text"], text or field["element"].get("initial_value"))
            values[field["block_id"]] = {field["element"]["action_id"]: {"value": typed or None}}
        view = form | {"state": {"values": values}}
        return self.send(
            {"type": "view_submission", "team": {"id": TEAM}, "user": {"id": user}, "view": view}
        )

    def retry(self):
        self.send(self._last, attempt=1)

    def send(self, payload, attempt=0):
        """Gives what came with the acknowledgement."""
        self._last, is_event = payload, payload["type"] in ("event_callback", "url_verification")
        return (self._by_http if self.url else self._by_socket)(payload, is_event, attempt)

    def _by_http(self, payload, is_event, attempt):
        body = (json.dumps(payload) if is_event else urlencode({"payload": json.dumps(payload)})).encode()
        headers = {"Content-Type": "application/json" if is_event else "application/x-www-form-urlencoded"}
        headers |= signed(body) | ({"X-Slack-Retry-Num": str(attempt)} if attempt else {})
        response = self._http.post(f"{self.url}/slack/events", content=body, headers=headers)
        assert response.status_code == 200, response.text
        return response.json() if response.content else None

    def _by_socket(self, payload, is_event, attempt):
        name, kind = uuid.uuid4().hex, "events_api" if is_event else "interactive"
        envelope = {"envelope_id": name, "type": kind, "payload": payload, "retry_attempt": attempt}
        eventually(lambda: self.sockets)[-1].send(json.dumps(envelope))
        return eventually(lambda: self._acks.get(name), ACK_SECONDS).get("payload")

    def _connected(self, socket):
        socket.send(json.dumps({"type": "hello"}))
        self.sockets.append(socket)
        with suppress(ConnectionClosed):
            for ack in map(json.loads, socket):
                self._acks[ack["envelope_id"]] = ack
        self.sockets.remove(socket)

    # The Web API

    def answer(self, method, token, arguments):
        self.calls.append(method)
        self.answering.wait()
        if self.faults.get(method):
            return {"ok": False, "error": self.faults[method].pop(0)}
        if token != (APP_TOKEN if method == "apps.connections.open" else BOT_TOKEN):
            return {"ok": False, "error": "invalid_auth"}
        try:
            return {"ok": True, **self._call(method, arguments)}
        except Refusal as refusal:
            self.rejected.append(f"{method}: {refusal}")
            return {"ok": False, "error": str(refusal)}

    def _call(self, method, arguments):
        match method:
            case "auth.test":
                return {"team_id": TEAM, "user_id": BOT, "bot_id": BOT_ID}
            case "apps.connections.open":
                return {"url": f"ws://127.0.0.1:{self._socket.socket.getsockname()[1]}/link"}
            case "chat.postMessage":
                require(arguments.get("unfurl_links") is arguments.get("unfurl_media") is False, "unfurls")
                return self._post(arguments)
            case "chat.postEphemeral":
                thread = arguments.get("thread_ts")
                require(not thread or any(m.thread == thread for m in self.messages), "thread_not_active")
                return self._post(arguments)
            case "chat.update":
                return self._update(arguments)
            case "views.open":
                require(
                    time.monotonic() - self._triggers.pop(arguments["trigger_id"]) < ACK_SECONDS,
                    "expired_trigger",
                )
                self.forms.append(check_form(arguments["view"]) | {"id": f"V{next(self._numbers)}"})
                return {}
        raise Refusal("unknown_method")

    def _post(self, arguments):
        check_message(arguments)
        channel = arguments["channel"]
        channel = direct(channel) if channel[0] == "U" else {"#reviews": REVIEWS}.get(channel, channel)
        if channel[0] != "D" and channel not in self.channels:
            return {"ok": False, "error": "not_in_channel"}
        thread, user = arguments.get("thread_ts"), arguments.get("user")
        self.messages.append(message := Message(channel, self._ts(), thread, arguments["blocks"], user))
        return {"channel": channel, "ts": message.ts}

    def _update(self, arguments):
        check_message(arguments)
        require(arguments["channel"][0] in "CD", "channel_not_found")
        for message in self.messages:
            if (message.channel, message.ts) == (arguments["channel"], arguments["ts"]):
                message.blocks = arguments["blocks"]
                return {}
        return {"ok": False, "error": "message_not_found"}

    def _ts(self):
        return f"{int(time.time())}.{next(self._numbers):06}"


class _Handler(BaseHTTPRequestHandler):
    def __init__(self, slack, *args):
        self.slack = slack
        super().__init__(*args)

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        arguments = json.loads(body) if "json" in self.headers["Content-Type"] else dict(parse_qsl(body))
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        answer = self.slack.answer(self.path.removeprefix("/api/"), token, arguments)
        status = {"ratelimited": 429, "service_unavailable": 503}.get(answer.get("error"), 200)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        if status == 429:
            self.send_header("Retry-After", "1")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *args):
        pass
