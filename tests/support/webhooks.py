"""A webhook on loopback, which checks every request with the Standard Webhooks library."""

import threading
import time
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook

SECRET = f"whsec_{b64encode(b'thirty-two bytes, for tests only').decode()}"
PATH = "/hooks/token-in-the-path"


@dataclass
class Posted:
    path: str
    headers: dict
    body: bytes

    @property
    def id(self):
        return self.headers["webhook-id"]

    def verified(self, secret=SECRET):
        return Webhook(secret).verify(self.body, self.headers)


class Receiver:
    """Each of `answers` is used once, then `otherwise`: a status, (status, headers) or a function."""

    def __init__(self, *answers, otherwise=204, tls=None):
        self.answers, self.otherwise, self.posted, self.closed = (
            list(answers),
            otherwise,
            [],
            threading.Event(),
        )
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, self))
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}{PATH}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.closed.set()
        self._server.shutdown()
        self._server.server_close()

    def webhook(self, **more):
        return {"url": self.url, "secret": SECRET} | more

    def hang(self, _):
        self.closed.wait(120)

    def told(self, *fields):
        """The type of each notification so far, with those fields of its data."""
        payloads = [posted.verified() for posted in self.posted]
        return [(one["type"], *(one["data"][field] for field in fields)) for one in payloads]

    def wait_for(self, count):
        deadline = time.monotonic() + 60
        while len(self.posted) < count:
            assert time.monotonic() < deadline, self.told()
            time.sleep(0.01)


class _Handler(BaseHTTPRequestHandler):
    def __init__(self, receiver, *args):
        self.receiver = receiver
        super().__init__(*args)

    def do_POST(self):
        receiver, body = self.receiver, self.rfile.read(int(self.headers["content-length"]))
        answer = receiver.answers.pop(0) if receiver.answers else receiver.otherwise
        receiver.posted.append(Posted(self.path, dict(self.headers), body))
        with suppress(ConnectionError):
            if callable(answer):
                answer(self.wfile)
                return
            status, headers = answer if isinstance(answer, tuple) else (answer, {})
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()

    def log_message(self, *args):
        pass
