"""Values as a person reads them on a page."""

import re
from datetime import datetime

from baton import replies
from baton.records import Draft, Turn, now
from baton.text import counted as counted

_REF = re.compile(r"(?<![\w.+@-])([a-z0-9]{4,32}@[0-9]{1,6})(?![\w@-]|\.\w)")
_SPANS = (("day", 86_400), ("hour", 3_600), ("minute", 60))
MOST_COUNTED = 999
STATUSES = {
    "pending": "Waiting",
    "approved": "Approved",
    "changes_requested": "Sent back",
    "rejected": "Rejected",
    "expired": "Expired",
    "withdrawn": "Withdrawn",
    "superseded": "Replaced",
}
DELIVERIES = {
    "queued": "Queued",
    "sending": "Sending",
    "sent": "Sent",
    "failed": "Not sent",
    "uncertain": "Uncertain",
    "cancelled": "Cancelled",
}


def badge(number: int) -> str:
    return f"{MOST_COUNTED}+" if number > MOST_COUNTED else str(number)


def relative(moment: datetime) -> str:
    seconds = (moment - now()).total_seconds()
    for unit, length in _SPANS:
        if abs(seconds) >= length:
            span = counted(round(abs(seconds) / length), unit)
            return f"in {span}" if seconds > 0 else f"{span} ago"
    return "within a minute" if seconds > 0 else "just now"


def duration(milliseconds: float) -> str:
    if milliseconds < 1_000:
        return f"{milliseconds:.0f} ms"
    if milliseconds < 60_000:
        return f"{milliseconds / 1_000:.1f} s"
    return "{} min {} s".format(*divmod(round(milliseconds / 1_000), 60))


def dollars(cost: float | None) -> str:
    if cost is None:
        return "unpriced"
    return f"${cost:.4f}" if cost else "$0"


def model(name: str | None) -> str:
    return replies.model_label(name or "")


def is_web(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def around_refs(text: str) -> list[str]:
    """Text and refs by turns. A ref becomes a link, so the command that would show it is dropped."""
    return _REF.split(text.partition(" See it with: baton show ")[0])


def said(turn: Turn) -> str:
    """The reply, less the lines on a review's state: its card shows that as it is now."""
    on_card = tuple(
        line
        for draft in turn.drafts
        for line in (f"{draft.ref} is waiting for review.", replies.how_to_decide(draft.ref))
    )
    return "\n".join(line for line in turn.reply.split("\n") if not line.startswith(on_card))


def approvers(draft: Draft) -> list[str]:
    return [decision.reviewer for decision in draft.decisions if decision.verdict == "approve"]
