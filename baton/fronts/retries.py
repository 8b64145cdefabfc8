"""Acts once on a message that a chat front sends again to retry or regenerate, unless its turn failed."""

from collections.abc import Sequence

from baton.desk import Desk
from baton.records import Control, Record, Turn, User, now
from baton.text import plain

ONLY_THE_LAST = "Only your last message was read. Send any before it again, one at a time."


class Submitted(Record):
    turn: Turn
    is_repeat: bool


async def submit(
    desk: Desk, user: User, message: str, conversation: str, key: str, control: Control | None = None
) -> Submitted:
    arrived = now()
    while True:
        turn = await desk.chat(user, message, conversation, control=control, key=key, wait=False)
        asked = await anext(desk.follow(user, turn.id))
        is_repeat = asked.created_at < arrived
        # A command that was refused stays refused: a resend is no sign that the person still means it.
        if message.startswith("/") or not (is_repeat and turn.status == "failed"):
            return Submitted(turn=turn, is_repeat=is_repeat)
        # Keyed by the failure that it follows, so that the new attempt is also made only once.
        key = f"after {turn.id}"


async def any_unread(desk: Desk, user: User, conversation: str, messages: Sequence[str]) -> bool:
    """Whether one of these has led to no turn. The turn of a /revise keeps only the end of its message."""
    events = await desk.timeline(user, conversation) if messages else []
    read = tuple(event.data["text"] for event in events if event.type == "message")
    return any(not text.endswith(read) for text in map(plain, messages) if text)
