"""A web site on loopback, made of a folder or of routes."""

import threading
from collections.abc import Iterable
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

EXAMPLE_SITE = Path(__file__).parents[2] / "examples" / "site"


@dataclass
class Reply:
    """A body that is neither text nor bytes is streamed, chunk by chunk."""

    body: str | bytes | Iterable[bytes] = ""
    status: int = 200
    content_type: str = "text/html; charset=utf-8"
    headers: dict = field(default_factory=dict)


@dataclass
class Site:
    """`url` has no slash at its end. `requests` holds the paths asked for, `headers` what came along."""

    url: str = ""
    requests: list = field(default_factory=list)
    headers: list = field(default_factory=list)


def redirect(location):
    return Reply(status=302, headers={"Location": location})


class _Handler(SimpleHTTPRequestHandler):
    def __init__(self, site, content, *args):
        self.site = site
        self.routes = content if isinstance(content, dict) else None
        super().__init__(*args, directory=content if self.routes is None else None)

    def do_GET(self):
        self.site.requests.append(self.path)
        self.site.headers.append(self.headers)
        with suppress(ConnectionError):
            if self.routes is None:
                super().do_GET()
            else:
                route = self.routes.get(self.path, Reply(status=404))
                reply = route() if callable(route) else route
                self._send(reply if isinstance(reply, Reply) else Reply(reply))

    def _send(self, reply):
        self.send_response(reply.status)
        for name, value in {"Content-Type": reply.content_type, **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        for chunk in [body] if isinstance(body, bytes) else body:
            self.wfile.write(chunk)

    def log_message(self, *args):
        pass


@contextmanager
def serve(content, tls=None):
    """Serve a folder, or a dict from paths to HTML, a `Reply` or a function that returns either."""
    site = Site()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, site, content)) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        site.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield site
        finally:
            server.shutdown()
