"""Which kind of text a message asks for, and whether that makes a new draft or changes one."""

import re
from collections.abc import Iterable

from baton.records import OUTREACH, Draft, draft_id
from baton.text import kind_asked_for
from baton.turn import mentions
from baton.turn.context import TurnContext
from baton.turn.outcome import InvalidCall
from baton.turn.request import own_words


def asked(turn: TurnContext) -> str | None:
    """The kind that the request plainly asks for a new one of, as "write a short post" does."""
    said = (own_words(text) for text in reversed(mentions.request_so_far(turn)))
    return next(filter(None, (kind_asked_for(words, turn.settings.kinds) for words in said)), None)


def are_open(turn: TurnContext) -> bool:
    """Whether the message may be for a text that needs no research."""
    has_choice = bool(turn.settings.kinds) and not turn.is_small(turn.position.role)
    return turn.in_chat and (has_choice or asked(turn) not in (None, "email"))


def checked(turn: TurnContext, chosen: str | None) -> str | None:
    """A model's choice or, if it made none, what the words ask for."""
    if not chosen:
        return asked(turn)
    if (kind := re.sub(r"[ -]", "_", chosen.lower())) not in (names := turn.settings.kind_names):
        raise InvalidCall(f"There is no kind {chosen!r}. The kinds are: {', '.join(names)}.")
    return kind


def of_new_draft(turn: TurnContext, chosen: str | None, named: str | None, to: str | None) -> str | None:
    """The kind of the new draft that is wanted, or None where the usual rules decide.

    A draft never changes its kind, so asking for another leaves it alone.
    """
    kind, meant = checked(turn, chosen), _meant(turn, named)
    if meant is None:
        return None if kind == "email" else kind
    if kind is None:
        # A recipient is for mail, and a text to copy has none.
        return "email" if to and meant.action == "copy" else None
    if kind == "email":
        return None if meant.kind in OUTREACH else kind
    is_change = kind == meant.kind and named and not (asked(turn) and not chosen)
    return None if is_change else kind


def _meant(turn: TurnContext, named: str | None) -> Draft | None:
    ids: Iterable[str] = (
        *turn.opening.references.picked,
        draft_id(named or "").lower(),
        draft_id(turn.work.assignment.parent or ""),
    )
    return next((draft for one in ids for draft in turn.opening.texts if draft.id == one), None)
