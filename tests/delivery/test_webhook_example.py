import json
import runpy
import shutil
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from baton import Settings
from tests.support.script import TO

EXAMPLE = Path(__file__).parents[2] / "examples" / "webhook_transport.py"


class Receiver(BaseHTTPRequestHandler):
    """Answers with each of the server's `statuses` in turn. For None it hangs up."""

    def do_POST(self):
        posted = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.received.append((self.headers["Idempotency-Key"], posted))
        if status := self.server.statuses.pop(0):
            self.send_response_only(status)
            self.end_headers()
            self.wfile.write(b"job 7")


@pytest.fixture
def webhook(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.received, server.statuses = [], [202]
        monkeypatch.setenv("WEBHOOK_URL", f"http://127.0.0.1:{server.server_port}/")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def desk(open_desk):
    post = runpy.run_path(str(EXAMPLE))["post"]
    return open_desk(transports={"webhook": post}, mail={"transport": "webhook", "retry_seconds": 0})


def test_it_is_set_up_in_baton_toml_as_its_docstring_says(open_desk, webhook, send):
    home = Settings().home
    home.mkdir(exist_ok=True)
    shutil.copy(EXAMPLE, home)
    told = runpy.run_path(str(EXAMPLE))["__doc__"].splitlines()
    (home / "baton.toml").write_text("\n".join(line for line in told if line.startswith("    ")))
    draft = send(open_desk())
    ((key, posted),) = webhook.received
    assert (draft.delivery.state, draft.delivery.receipt) == ("sent", "The webhook answered 202: job 7")
    assert (posted["id"], posted["to"], posted["body"]) == (key, TO, draft.body)


def test_a_busy_webhook_gets_the_same_key_again(desk, webhook, send, one_pass):
    webhook.statuses = [429, 200]
    draft = send(desk)
    assert (draft.delivery.state, one_pass(desk)) == ("failed", [draft.ref])
    first, second = webhook.received
    assert first == second


@pytest.mark.parametrize(
    ("status", "state"), [(422, "failed"), (409, "uncertain"), (500, "uncertain"), (None, "uncertain")]
)
def test_a_refusal_or_a_lost_answer_is_left_to_a_person(desk, webhook, send, one_pass, status, state):
    webhook.statuses = [status]
    assert (send(desk).delivery.state, one_pass(desk), len(webhook.received)) == (state, [], 1)


def test_a_refused_connection_is_not_sent(desk, send, monkeypatch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        monkeypatch.setenv("WEBHOOK_URL", f"http://127.0.0.1:{unused.getsockname()[1]}/")
        delivery = send(desk).delivery
    assert (delivery.state, delivery.receipt) == (
        "failed",
        "The webhook cannot be reached. Check WEBHOOK_URL.",
    )
