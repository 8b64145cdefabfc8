"""What the templates call to display values, and a draft with its sources and flags in the margin."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime

from baton import replies
from baton.records import Draft, Flag, Source, Turn, now
from baton.text import REF
from baton.text import counted as counted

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
    """Split text at its refs, which become links. The command that would show a ref is dropped."""
    return REF.split(text.partition(" See it with: baton show ")[0])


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


@dataclass
class Note:
    number: int
    sentence: str
    flags: list[Flag] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    profile: list[Source] = field(default_factory=list)

    @property
    def kind(self) -> str:
        return "flagged" if self.flags else "cited" if self.sources else "own"


class Margin:
    def __init__(self, draft: Draft) -> None:
        self.general_flags = [flag for flag in draft.flags if not flag.sentence]
        sentences = [claim.text for claim in (*draft.claims, *draft.sender_claims)]
        sentences += [flag.sentence for flag in draft.flags if flag.sentence]
        in_order = sorted(dict.fromkeys(sentences), key=f"{draft.subject}\n{draft.text}".find)
        self._notes = {sentence: Note(number, sentence) for number, sentence in enumerate(in_order, 1)}
        for claim in draft.claims:
            self._notes[claim.text].sources += claim.sources
        for claim in draft.sender_claims:
            self._notes[claim.text].profile += claim.sources
        for flag in draft.flags:
            if flag.sentence:
                self._notes[flag.sentence].flags.append(flag)

    @property
    def flagged(self) -> list[Note]:
        return [note for note in self._notes.values() if note.flags]

    @property
    def supported(self) -> list[Note]:
        return [note for note in self._notes.values() if not note.flags]

    def runs(self, text: str) -> Iterator[tuple[str, Note | None]]:
        """All of the text, cut where a noted sentence starts or ends."""
        longest_first = sorted(filter(None, self._notes), key=len, reverse=True)
        pieces = re.split(f"({'|'.join(map(re.escape, longest_first))})", text) if longest_first else [text]
        return ((piece, self._notes.get(piece)) for piece in pieces if piece)
