"""The lines of a turn's reply, told apart so that a front can lay them out. They are only ever text."""

import re
from typing import Literal, NamedTuple

from baton import replies
from baton.records import Draft, Turn

Kind = Literal["words", "item", "correction", "source"]

SUGGESTED = "Suggested, for you to run:"

_COUNT = re.compile(r" It needs \d+ approvals\.")
_SOURCE = re.compile(r"Sources:$|\[\d+\] “|Looked at: ")


class Line(NamedTuple):
    kind: Kind
    text: str


def of(reply: str) -> list[Line]:
    return [Line(_kind(text), text) for text in reply.split("\n")]


def state_in(turn: Turn, line: str) -> Draft | None:
    """The draft whose state code gave in this line, which a front may bring up to date.

    A model's line may start with a ref too, so where an agent ran, code's whole sentence must match.
    """
    for draft in turn.for_review:
        as_new = draft.model_copy(update={"status": "pending", "decisions": [], "approvals_needed": 1})
        is_codes = _COUNT.sub("", line, count=1) == replies.state(as_new)
        if is_codes if turn.path else line.startswith(f"{draft.ref} "):
            return draft
    return None


def decision_in(turn: Turn, line: str) -> Draft | None:
    """The draft whose commands to decide this line lists."""
    return next((draft for draft in turn.drafts if line == replies.how_to_decide(draft.ref)), None)


def without_state(turn: Turn, call: Draft) -> Turn:
    """The turn after a tool's call, for a front that has just said what became of that call."""
    return turn.model_copy(update={"reply": replies.after_call(turn.reply, call)})


def _kind(text: str) -> Kind:
    if text.startswith("Correction: "):
        return "correction"
    if _SOURCE.match(text):
        return "source"
    return "item" if text.startswith("- ") else "words"
