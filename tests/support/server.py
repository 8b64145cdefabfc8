"""A real Uvicorn on loopback, in a thread, over a real desk. Import `served` or `server` to use them."""

import threading
import time
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

import httpx
import pytest

from baton import Desk, Settings, create_app
from baton.fronts.server import Server, listen, url_of
from tests.support import script, web

ROLES = ("operator", "reviewer", "admin", "front")


@dataclass
class Served:
    """Each role has one user, named after it. `desk` is blocking, and `site` is the example site's URL."""

    url: str
    desk: object
    site: str
    tokens: dict
    stack: ExitStack

    @property
    def request(self):
        """A message that the extractive model takes to a review."""
        return f"Look at {self.site}/northwind/ and draft a note to {script.TO}"

    def email(self, name):
        return f"{name}@waymark.example"

    def slack_id(self, name):
        return f"U{name.upper()}"

    def add_user(self, name, *roles):
        known_as = {"email": self.email(name), "slack_id": self.slack_id(name)}
        self.tokens[name] = self.desk.add_user(self.desk.identify(), name, roles, **known_as).token

    def user(self, name):
        return self.desk.authenticate(self.tokens[name])

    def headers(self, name):
        return {"Authorization": f"Bearer {self.tokens[name]}"} if name else {}

    def client(self, name=None):
        """An httpx client with this user's token, or with none. It is closed with the server."""
        # Plain HTTP on loopback: loading certificates would take most of a test's time.
        client = httpx.Client(
            base_url=self.url, headers=self.headers(name), timeout=30, trust_env=False, verify=False
        )
        return self.stack.enter_context(closing(client))

    def pending(self, author="operator", **options):
        return script.pending(self.desk, self.user(author), **options)

    def outbox(self):
        return script.outbox(self.desk)


@contextmanager
def hosted(app, port=0):
    """Runs any app that has `state.closing`, and gives its URL."""
    ready = threading.Event()
    with listen("127.0.0.1", port) as listener:
        url, server = url_of(listener), Server(app, ready.set)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            assert ready.wait(60), "the server did not start"
            yield url
        finally:
            server.should_exit = True
            thread.join(30)


@contextmanager
def served(*, worker=True, port=0, make_app=create_app, **settings):
    """`worker=False` starts much sooner, and runs slash commands but no agents."""
    defaults = {"allow_hosts": ["127.0.0.1"], "senders": {"default": script.SENDER}}
    desk = Desk(Settings(**defaults | settings), worker=worker)
    with ExitStack() as stack:
        stack.enter_context(desk.blocking)
        site = stack.enter_context(web.serve(web.EXAMPLE_SITE))
        url = stack.enter_context(hosted(make_app(desk), port))
        server = Served(url, desk.blocking, site.url, {}, stack)
        admin = desk.blocking.identify()
        known = {account.name for account in desk.blocking.users(admin)}
        for role in set(ROLES) - known:
            server.add_user(role, role)
        yield server


@pytest.fixture
def server():
    with served() as server:
        yield server


def eventually(check, seconds=20, pause=0.02):
    """The first true result of `check`."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
    return result
