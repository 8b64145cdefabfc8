"""The AG-UI front, driven as tests/fronts/test_refusals.py describes. A decision is a resume."""

from contextlib import contextmanager

from tests.support.agui import from_user, post, read, resolved
from tests.support.server import served


class AgUi:
    @classmethod
    @contextmanager
    def open(cls):
        with served(worker=False) as server:
            yield cls(server)

    def __init__(self, server):
        self.server = server

    def decide(self, name, verdict, ref):
        response = post(self.server.client(name), resolved(ref, approved=verdict == "approve"))
        if response.is_error:
            return response.text
        run = read(response)
        return run.error["message"] if run.error else run.text

    def say(self, name, chat, transcript):
        messages = [from_user(text, str(number)) for number, text in enumerate(transcript)]
        read(post(self.server.client(name), messages=messages, thread=chat))
