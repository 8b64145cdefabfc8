"""How each prompt's and model's first drafts fared in review, counted by the database."""

from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Subquery, and_, case, exists, func, select
from sqlalchemy.orm import Session, aliased

from baton.persistence.tables import DraftRow, ReviewRow, TurnRow, VersionRow
from baton.persistence.usage import Calls
from baton.records import Record

_DECIDED = ("approved_unedited", "edited", "revised", "rejected")
_First, _Newest = aliased(VersionRow), aliased(VersionRow)


class PromptShare(Record):
    """The drafts that one prompt and model began. `share` is `approved_unedited` over `decided`.

    `origin` says where the prompt is today. It is None for an earlier one, and for the single agent's.
    """

    agent: str
    prompt_hash: str
    origin: str | None
    model: str
    approved_unedited: int
    edited: int
    revised: int
    rejected: int
    decided: int
    undecided: int
    share: float | None
    last_written_at: datetime


def shares(session: Session, calls: Calls, origins: dict[str, str]) -> list[PromptShare]:
    """The counts for each prompt and model, last used first. `origins` maps a prompt's hash to its place."""
    drafts = _outcomes(calls)
    setup = (drafts.c.agent, drafts.c.prompt_hash, drafts.c.model)
    counts = (
        func.count().filter(drafts.c.outcome == outcome).label(outcome)
        for outcome in (*_DECIDED, "undecided")
    )
    last = func.max(drafts.c.created_at).label("last_written_at")
    query = select(*setup, *counts, last).group_by(*setup).order_by(last.desc())
    return [_share(row._asdict(), origins) for row in session.execute(query)]


def _outcomes(calls: Calls) -> Subquery:
    agent = case((TurnRow.control == "single", "single"), else_="writer").label("agent")
    return (
        select(agent, _First.prompt_hash, _First.model, _First.created_at, _outcome().label("outcome"))
        .select_from(_First)
        .join(TurnRow, TurnRow.id == _First.turn_id)
        .join(DraftRow, DraftRow.id == _First.draft_id)
        .join(_Newest, and_(_Newest.draft_id == DraftRow.id, _Newest.number == DraftRow.newest))
        .join(ReviewRow, ReviewRow.version_id == _Newest.id)
        .where(_First.number == 1, _First.prompt_hash.is_not(None), *calls.conditions(_First.created_at))
        # A fork is a trial, which is rejected to tidy up and given a recipient only if it turned out well.
        .where(TurnRow.forked_from_id.is_(None))
        .subquery()
    )


def _outcome() -> ColumnElement[str]:
    """What became of a first text. A change counts at once, as some changed texts are never approved.

    A new recipient or a reopening is no edit, and a rejection counts whatever came before. A first text that
    is waiting, expired or withdrawn is undecided. A forgotten draft with several versions counts as changed.
    """
    rewritten = exists().where(
        VersionRow.draft_id == _First.draft_id, VersionRow.number > 1, VersionRow.turn_id.is_not(None)
    )
    return case(
        (ReviewRow.status == "rejected", "rejected"),
        (ReviewRow.status == "changes_requested", "revised"),
        (_is_unchanged(), case((ReviewRow.status == "approved", "approved_unedited"), else_="undecided")),
        (rewritten, "revised"),
        else_="edited",
    )


def _is_unchanged() -> ColumnElement[bool]:
    """Whether the text is as first written, apart from the footer, which follows the recipient.

    Only texts that were forgotten have no footer.
    """
    first, newest = (
        func.substr(version.body, 1, func.length(version.body) - func.length(version.footer))
        for version in (_First, _Newest)
    )
    return (_Newest.number == 1) | and_(
        _Newest.footer != "", _First.subject == _Newest.subject, first == newest
    )


def _share(row: dict[str, Any], origins: dict[str, str]) -> PromptShare:
    decided = sum(row[outcome] for outcome in _DECIDED)
    share = row["approved_unedited"] / decided if decided else None
    return PromptShare(**row, origin=origins.get(row["prompt_hash"]), decided=decided, share=share)
