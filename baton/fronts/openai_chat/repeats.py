"""Whether a request with no id is a client's retry, or a person who says the same words again."""

from collections.abc import Mapping
from datetime import datetime, timedelta

from baton.desk import Desk
from baton.records import Record, Turn, User, now

JUST_ANSWERED = timedelta(minutes=2)
# OpenAI's clients number their retries, and wait ten minutes for a reply that was lost.
RETRY_HEADER = "X-Stainless-Retry-Count"
NUMBERED_RETRY = timedelta(minutes=15)
REPEATABLE = ("/inbox", "/show", "/facts", "/help", "/paste", "/remember", "/preferences")


class Exchange(Record):
    """A message that a conversation has had, and the turn that it led to."""

    text: str
    turn: str
    asked_at: datetime
    answered_at: datetime | None

    def says(self, words: str) -> bool:
        """The turn of a /revise keeps only the end of its message."""
        return words == self.text or (words.lower().startswith("/revise") and words.endswith(self.text))

    def is_recent(self, headers: Mapping[str, str]) -> bool:
        """Whether it is unanswered, or was answered so lately that a client could still be retrying."""
        window = NUMBERED_RETRY if _is_numbered(headers) else JUST_ANSWERED
        return self.answered_at is None or now() - self.answered_at < window

    def is_repeatable(self, turn: Turn) -> bool:
        """Whether the turn has ended with no draft or decision, so that running it again doubles none."""
        if self.text.startswith("/"):
            return self.text.lower().startswith(REPEATABLE)
        return turn.status == "done" and all(draft.created_at < self.asked_at for draft in turn.drafts)


async def exchanges(desk: Desk, user: User, conversation: str | None) -> list[Exchange]:
    """Oldest first. A message that was tried again after a failure counts once, as its last attempt."""
    events = await desk.timeline(user, conversation) if conversation else []
    ends = {event.turn: event.created_at for event in events if event.type == "turn_end"}
    found: list[Exchange] = []
    for event in events:
        if event.type == "message" and event.turn:
            text = event.data["text"]
            if found and found[-1].text == text and await _failed(desk, user, found[-1]):
                found.pop()
            found.append(
                Exchange(
                    text=text, turn=event.turn, asked_at=event.created_at, answered_at=ends.get(event.turn)
                )
            )
    return found


async def is_retry(desk: Desk, user: User, last: Exchange, headers: Mapping[str, str]) -> bool:
    """In doubt, a recent draft or decision is given again, and anything else is answered afresh."""
    if not last.is_recent(headers):
        return False
    return _is_numbered(headers) or not last.is_repeatable(await desk.turn(user, last.turn))


async def _failed(desk: Desk, user: User, exchange: Exchange) -> bool:
    return (await desk.turn(user, exchange.turn)).status == "failed"


def _is_numbered(headers: Mapping[str, str]) -> bool:
    return headers.get(RETRY_HEADER, "0") not in ("", "0")
