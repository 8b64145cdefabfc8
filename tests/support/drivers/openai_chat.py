"""The OpenAI-compatible front, driven as tests/fronts/test_refusals.py describes: one key for all users."""

from contextlib import contextmanager
from uuid import uuid4

from openai import APIStatusError

from tests.support.chats import Chat
from tests.support.server import served


class OpenAiChat:
    @classmethod
    @contextmanager
    def open(cls):
        with served(worker=False) as server:
            yield cls(server)

    def __init__(self, server):
        self.server = server

    def decide(self, name, verdict, ref):
        try:
            return self.say(name or "stranger", uuid4().hex, [f"/{verdict} {ref}"])
        except APIStatusError as error:
            return error.message

    def say(self, name, chat, transcript):
        headers = {"X-OpenWebUI-User-Email": self.server.email(name), "X-OpenWebUI-Chat-Id": chat}
        held = Chat(self.server, "front", **headers)
        for text in transcript[:-1]:
            held.messages += [{"role": "user", "content": text}, {"role": "assistant", "content": "A reply."}]
        return held.say(transcript[-1])
