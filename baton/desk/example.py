"""The invented sender and companies that the demo works with."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# A wheel carries a copy of the checkout's examples/site.
SITE = _PACKAGE / "site" if (_PACKAGE / "site").is_dir() else _PACKAGE.parent / "examples" / "site"

RECIPIENT = "hello@northwind.example"
SENDER = {
    "name": "Sam Okafor",
    "address": "sam@waymark.example",
    "company": "Waymark",
    "offer": "We make route-planning software that cuts empty miles for delivery fleets.",
    "postal_address": "12 Lantern Yard, Leeds LS1 4AP, United Kingdom",
}


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def site() -> Iterator[str]:
    """Serve the example companies on loopback, and give their common URL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_QuietHandler, directory=str(SITE))) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
