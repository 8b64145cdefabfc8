"""Slack over HTTP, driven as tests/fronts/test_refusals.py describes."""

from contextlib import contextmanager

from tests.support.server import eventually, served
from tests.support.slack_server import SlackServer


@contextmanager
def in_slack(*, socket=False, review_channel=None, worker=False, **settings):
    """A stand-in for Slack, and a server that is its app."""
    with SlackServer() as slack:
        app = slack.settings(socket, review_channel=review_channel)
        with served(worker=worker, slack=app, **settings) as server:
            slack.url = None if socket else server.url
            yield slack, server
    assert slack.rejected == []


class Slack:
    @classmethod
    @contextmanager
    def open(cls):
        with in_slack() as (slack, server):
            yield cls(slack, server)

    def __init__(self, slack, server):
        self.slack, self.server = slack, server
        self._said = {}

    def decide(self, name, verdict, ref):
        thread = self.slack.mention(self.server.slack_id(name or "stranger"), f"{verdict} {ref}")
        return eventually(lambda: self.slack.answers(thread))[0].text

    def say(self, name, chat, transcript):
        """A message's ts is its name, so Slack's retry is the same ts again."""
        thread = f"{sum(chat.encode())}.000000"
        self.slack.mention(
            self.server.slack_id(name), transcript[-1], thread, ts=f"{thread}{len(transcript)}"
        )
        said = self._said.setdefault(thread, set())
        said.add(len(transcript))
        eventually(lambda: len(self.slack.answers(thread)) == len(said))
