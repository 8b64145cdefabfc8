"""What the templates call to display values, and a draft with its sources and flags in the margin."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby
from urllib.parse import unquote

from baton import next_steps, replies
from baton.fronts import reply_lines, thread_labels
from baton.fronts.reply_lines import Line
from baton.next_steps import Piece
from baton.records import Action, DeliveryState, Draft, Flag, Source, Turn, now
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
_RUNS = DELIVERIES | {"sending": "Running", "sent": "Ran", "failed": "Not run"}
_APPROVALS = {
    "email": "Approve and send",
    "transport": "Approve and send",
    "copy": "Approve to copy",
    "tool": "Approve and run",
}
_OPERATORS = {"baton.toml": "the sender’s profile", "operator:lead-list": "the lead list"}


def badge(number: int) -> str:
    return f"{MOST_COUNTED}+" if number > MOST_COUNTED else str(number)


def relative(moment: datetime, due: bool = False) -> str:
    seconds = (moment - now()).total_seconds()
    if due and seconds <= 0:
        return "as soon as it can"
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


def worded(text: object) -> list[Piece]:
    """What Baton says, with each next step as a link or in words."""
    return next_steps.in_console(str(text))


def plainly(text: object) -> str:
    return "".join(piece.text for piece in worded(text))


def around_refs(text: str) -> list[str]:
    """Split text at its refs, which become links."""
    return REF.split(text)


def said(turn: Turn) -> list[tuple[str, list[str]]]:
    """The reply in runs of lines of one kind, less code's lines on a review: its card shows that as it is."""
    lines = [line for line in reply_lines.of(turn.reply) if not _is_on_card(turn, line)]
    runs = groupby(lines, lambda line: line.kind if line.text else None)
    return [(kind, [line.text for line in run]) for kind, run in runs if kind]


def _is_on_card(turn: Turn, line: Line) -> bool:
    if stated := reply_lines.state_in(turn, line.text):
        return line.text.startswith(f"{stated.ref} is waiting for review.")
    return reply_lines.decision_in(turn, line.text) is not None


def kind(draft: Draft) -> str:
    """What a draft is. A first note is the usual thing, and has no label."""
    labels = {"email": "", "text": "Text to copy", "tool": "Tool call"}
    return labels.get(draft.kind, thread_labels.ours(draft.kind))


def delivery(state: DeliveryState, action: Action) -> str:
    return (_RUNS if action == "tool" else DELIVERIES)[state]


def approval(draft: Draft) -> str:
    """The Approve button's label, which says what this approval sets off."""
    is_last = len(draft.approvers) + 1 >= draft.approvals_needed
    return _APPROVALS[draft.action] if is_last and (draft.to or draft.action != "email") else "Approve"


def standing(draft: Draft) -> tuple[str, str]:
    """Where a version stands, and apart from that any receipt of a tool or transport: it is outside text."""
    receipt = draft.delivery.receipt if draft.delivery and draft.action != "email" else None
    state = replies.state(draft)
    if receipt and state.endswith(receipt):
        return state.removesuffix(receipt).rstrip(), receipt
    return state, ""


def tone(draft: Draft) -> str:
    """The class of a banner about it. Green, which needs none, is for what went as the reader meant."""
    if not draft.delivery or draft.status != "approved" or draft.delivery.state == "sent":
        return ""
    return "wrong" if draft.delivery.went_wrong else "unfinished"


def provenance(source: Source) -> str | None:
    """Where a quote is from, in words. None for a page on the web, which is linked."""
    scheme, _, place = source.url.partition(":")
    if supplied := replies.supplied_by(source.url):
        return f"Evidence {supplied}, not fetched"
    if source.origin == "operator":
        return f"From {_OPERATORS.get(source.url, 'the operator')}"
    if is_web(source.url):
        return None
    return {
        "mail": "From their mail",
        "file": f"From the file {unquote(place.rpartition('/')[2])}",
        "tool": f"From the tool {place}",
        "mcp": f"From the tool {place}",
    }.get(scheme, source.url)


@dataclass
class Note:
    number: int
    sentence: str
    flags: list[Flag] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    profile: list[Source] = field(default_factory=list)

    @property
    def kind(self) -> str:
        is_cited = any(not replies.supplied_by(source.url) for source in self.sources)
        return "flagged" if self.flags else "cited" if is_cited else "own"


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

    @property
    def sourced(self) -> list[Note]:
        return [note for note in self._notes.values() if note.sources or note.profile]

    def runs(self, text: str) -> Iterator[tuple[str, Note | None]]:
        """All of the text, cut where a noted sentence starts or ends."""
        longest_first = sorted(filter(None, self._notes), key=len, reverse=True)
        pieces = re.split(f"({'|'.join(map(re.escape, longest_first))})", text) if longest_first else [text]
        return ((piece, self._notes.get(piece)) for piece in pieces if piece)
