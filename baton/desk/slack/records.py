"""What is remembered about Slack, and what the Slack front is asked to post."""

from datetime import datetime
from typing import Literal

from baton.records import Draft, Record, Turn

Kind = Literal["turn", "version"]


class Place(Record):
    """A thread or, without `thread`, a channel's top level."""

    channel: str
    thread: str | None = None


class Posted(Record):
    """Slack's name for a message, and a hash of what it says."""

    channel: str
    ts: str
    digest: str


class Card(Record):
    """A place where a version is to be shown, and the message there once it exists."""

    place: Place
    posted: Posted | None = None

    def serves(self, place: Place) -> bool:
        heads_it = self.posted and (self.posted.channel, self.posted.ts) == (place.channel, place.thread)
        return self.place == place or bool(heads_it)


class Shown(Record):
    """A version's cards, and the notices that its author has had."""

    cards: list[Card] = []
    told: list[str] = []


class Watch(Record):
    """A turn or a version that may yet change. `seen` is its conversation's last event at the last look."""

    kind: Kind
    subject: str
    conversation: str
    place: Place | None = None
    seen: int | None = None
    claimed_until: datetime | None = None
    retry_at: datetime | None = None
    failures: int = 0


class Answer(Record):
    """A turn that was asked for in this thread."""

    turn: Turn
    place: Place


class Notice(Record):
    """Bad news for a draft's author. `key` tells it from other news of the same version."""

    key: str
    slack_id: str
    will_retry: bool


class Update(Record):
    """A version as it now stands, where it is shown, and what its author has yet to hear."""

    draft: Draft
    cards: list[Card]
    notice: Notice | None
