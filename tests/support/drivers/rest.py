"""The REST API, driven as tests/fronts/test_refusals.py describes."""

from contextlib import contextmanager

from tests.support.server import served


class Rest:
    @classmethod
    @contextmanager
    def open(cls):
        with served(worker=False) as server:
            yield cls(server)

    def __init__(self, server):
        self.server = server

    def decide(self, name, verdict, ref):
        response = self.server.client(name).post(f"/api/drafts/{ref}/decision", json={"verdict": verdict})
        return response.text

    def say(self, name, chat, transcript):
        client = self.server.client(name)
        conversation = client.post("/api/conversations", headers={"Idempotency-Key": chat}).json()["id"]
        client.post(
            f"/api/conversations/{conversation}/messages",
            json={"text": transcript[-1]},
            headers={"Idempotency-Key": f"{chat} {len(transcript)}"},
        ).raise_for_status()
