"""The text that the approver has before it, for a front to show while a person waits."""

from collections.abc import Sequence

from baton.desk import BlockingDesk
from baton.records import Event, User


def text_of(desk: BlockingDesk, user: User, events: Sequence[Event]) -> str | None:
    """Given a running turn's events. It comes from the log, so it is there whichever process wrote it."""
    steps = [event for event in events if event.type == "step_start"]
    submitted = [event for event in events if event.data.get("tool") == "submit_draft"]
    if not (submitted and steps[-1].agent == "approver"):
        return None
    last = submitted[-1]
    found = desk.timeline(user, last.conversation, full=True, after=last.seq - 1, limit=1)
    return found[0].data.get("body") if found else None
