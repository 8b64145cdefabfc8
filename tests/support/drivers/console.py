"""The console, driven by its own forms as a browser without scripts would send them."""

from contextlib import contextmanager

from bs4 import BeautifulSoup

from tests.support.server import served


class Visitor:
    """One browser's cookies. It is signed in with this user's token, or not at all."""

    def __init__(self, server, name=None):
        self.client = server.client()
        self.client.follow_redirects = True
        if name:
            self.submit("/signin", token=server.tokens[name])

    def page(self, path):
        return parsed(self.client.get(path))

    def submit(self, path, page=None, **fields):
        """Posts to `path` with the CSRF token of `page`, which by default is at the same path."""
        proof = self.page(page or path).select_one("[name=csrf]")["value"]
        return self.client.post(path, data={"csrf": proof, **fields})


def parsed(response):
    return BeautifulSoup(response.text, "html.parser")


def problem(response):
    return " ".join(parsed(response).select_one(".problem:not(:empty)").get_text().split())


class Console:
    @classmethod
    @contextmanager
    def open(cls):
        with served(worker=False) as server:
            yield cls(server)

    def __init__(self, server):
        self.server = server
        self.chats = {}

    def decide(self, name, verdict, ref):
        visitor = Visitor(self.server, name)
        return parsed(visitor.submit(f"/review/{ref}/decision", f"/review/{ref}", verdict=verdict)).get_text()

    def say(self, name, chat, transcript):
        path, key = self.chats.get(chat, "/chat"), f"{chat} {len(transcript)}"
        response = Visitor(self.server, name).submit(path, text=transcript[-1], key=key)
        self.chats[chat] = response.raise_for_status().url.path
