"""Batches, their leads, and how far each lead has come."""

from collections.abc import Collection, Sequence

from sqlalchemy import ColumnElement, Select, case, exists, func, select
from sqlalchemy.orm import Session, aliased, joinedload

from baton.persistence import cursors, drafts, turns
from baton.persistence.tables import (
    BatchRow,
    ConversationRow,
    DraftRow,
    LeadRow,
    ReviewRow,
    TurnRow,
    VersionRow,
)


def _has_draft() -> ColumnElement[bool]:
    """Whether the turn's conversation has a draft, or the turn has revised one of another."""
    has_revised = exists().where(VersionRow.turn_id == TurnRow.id)
    return exists().where(DraftRow.conversation_id == TurnRow.conversation_id) | has_revised


def _outcome() -> ColumnElement[str]:
    return case(
        (LeadRow.skip.is_not(None), "skipped"),
        (TurnRow.id.is_(None), "waiting"),
        (_has_draft(), "drafted"),
        # A specialist ended it.
        (TurnRow.status == "done", "skipped"),
        else_=TurnRow.status,
    )


def find(session: Session, batch: str) -> BatchRow | None:
    return session.get(BatchRow, batch) if batch.isalnum() else None


def listing(
    session: Session, owner: int | None, limit: int | None, after: str | None = None
) -> Sequence[BatchRow]:
    """Without the rows of a chat that have yet to be confirmed."""
    query = cursors.ordered(select(BatchRow), BatchRow.created_at, BatchRow.id, after).limit(limit)
    query = query.where(BatchRow.conversation_id.is_(None) | BatchRow.turn_id.is_not(None))
    return session.scalars(query if owner is None else query.filter_by(owner_id=owner)).all()


def latest_with(
    session: Session, conversation: str, outcomes: Collection[str], among: int
) -> BatchRow | None:
    """The latest of a conversation's last batches that has a row with one of these outcomes."""
    newest_first = BatchRow.created_at.desc()
    last = select(BatchRow.id).filter_by(conversation_id=conversation).order_by(newest_first).limit(among)
    having = select(LeadRow.batch_id).outerjoin(LeadRow.turn)
    having = having.where(LeadRow.batch_id.in_(last.correlate(None)), _outcome().in_(outcomes))
    return session.scalar(select(BatchRow).where(BatchRow.id.in_(having)).order_by(newest_first).limit(1))


def last_number(session: Session, batch: str) -> int:
    return session.scalar(select(func.max(LeadRow.number)).filter_by(batch_id=batch)) or 0


def counts(session: Session, batch: str) -> dict[str, int]:
    rows = select(_outcome().label("outcome")).select_from(LeadRow).outerjoin(LeadRow.turn)
    outcome = rows.where(LeadRow.batch_id == batch).subquery().c.outcome
    return dict(session.execute(select(outcome, func.count()).group_by(outcome)).all())


def borrowed(session: Session, batch: str) -> int:
    """How many of its drafts were written for another list."""
    theirs = select(TurnRow).join(LeadRow).where(LeadRow.batch_id == batch, TurnRow.batch_id != batch)
    return count(session, theirs.where(_outcome() == "drafted"))


def also_listed(session: Session, batch: str) -> list[tuple[int, str, str]]:
    """For each row whose turn another batch has too: its number, and that batch's id and name."""
    other = aliased(LeadRow)
    query = select(LeadRow.number, BatchRow.id, BatchRow.name).join(other, other.turn_id == LeadRow.turn_id)
    query = query.join(BatchRow, BatchRow.id == other.batch_id).order_by(BatchRow.created_at)
    found = session.execute(query.where(LeadRow.batch_id == batch, other.batch_id != batch))
    return [(number, its_id, name) for number, its_id, name in found]


def hopeless(batch: str, control: str, model: str) -> Select[TurnRow]:
    """The turns of its rows that would end alike, as the same model would be shown the same page."""
    query = select(TurnRow).filter_by(batch_id=batch, control=control, model=model).join(LeadRow)
    too_little = TurnRow.error["code"].as_string() == "not_enough_evidence"
    return query.where(LeadRow.batch_id == batch, too_little, _outcome().in_(("failed", "cancelled")))


def failed_revisions(batch: str) -> Select[TurnRow]:
    """Those asked of the whole batch, where nothing has been asked or decided since. `place` is the row."""
    later = aliased(TurnRow)
    moved_on = exists().where(later.conversation_id == TurnRow.conversation_id, later.seq > TurnRow.seq)
    ref = TurnRow.request["revise"].as_string()
    status = select(ReviewRow.status).where(ReviewRow.version_id == VersionRow.id).scalar_subquery()
    undecided = exists().where(
        DraftRow.conversation_id == TurnRow.conversation_id,
        ref.startswith(DraftRow.id + "@"),
        VersionRow.draft_id == DraftRow.id,
        VersionRow.number == DraftRow.newest,
        status.in_(("pending", "changes_requested")),
    )
    query = select(TurnRow).filter_by(batch_id=batch).where(TurnRow.status.in_(("failed", "cancelled")))
    return query.where(ref.is_not(None), ~moved_on, undecided)


def open_turns(batch: str) -> Select[TurnRow]:
    """The open turns of a batch's rows, which an earlier batch may have queued."""
    query = select(TurnRow).join(LeadRow).where(LeadRow.batch_id == batch)
    return query.where(TurnRow.status.in_(turns.OPEN))


def open_revisions(batch: str) -> Select[TurnRow]:
    query = select(TurnRow).filter_by(batch_id=batch).where(TurnRow.status.in_(turns.OPEN))
    return query.where(TurnRow.request["revise"].as_string().is_not(None))


def unfinished(session: Session, batch: str) -> list[str]:
    """Its turns that are open, or that failed and might be retried. The last come first."""
    of_rows = select(LeadRow.turn_id).filter_by(batch_id=batch)
    query = select(TurnRow.id).where(TurnRow.id.in_(of_rows) | (TurnRow.batch_id == batch))
    query = query.where(TurnRow.status.in_(turns.OPEN) | turns.can_retry())
    return list(session.scalars(query.order_by(TurnRow.place.desc())))


def queued_under(session: Session, batch: str) -> set[str]:
    """This batch, and any earlier one whose open turns it has taken over."""
    earlier = open_turns(batch).with_only_columns(TurnRow.batch_id).distinct()
    return {batch, *filter(None, session.scalars(earlier))}


def count(session: Session, query: Select[TurnRow]) -> int:
    return session.scalars(select(func.count()).select_from(query.subquery())).one()


def leads(
    session: Session, batch: str, after: int, limit: int | None, only: Collection[str] = ()
) -> Sequence[tuple[LeadRow, str]]:
    """Rows past the number `after`, each with its outcome. `only` names the outcomes wanted."""
    query = select(LeadRow, _outcome()).outerjoin(LeadRow.turn).options(joinedload(LeadRow.turn))
    query = query.where(LeadRow.batch_id == batch, LeadRow.number > after)
    if only:
        query = query.where(_outcome().in_(only))
    return [(row, outcome) for row, outcome in session.execute(query.order_by(LeadRow.number).limit(limit))]


def newest_versions(session: Session, conversations: Collection[str]) -> dict[str, VersionRow]:
    """The newest version of each conversation's first draft, which is the one its lead asked for."""
    query = drafts.listing(None).where(DraftRow.conversation_id.in_(conversations))
    found = session.scalars(query.order_by(None).order_by(DraftRow.created_at.desc()))
    return {version.draft.conversation_id: version for version in found}


def served(session: Session, keys: Collection[str]) -> dict[str, tuple[str, str]]:
    """By conversation key, the turn and outcome of each lead that has a draft or is about to get one."""
    query = (
        select(ConversationRow.key, TurnRow.id, case((_has_draft(), "drafted"), else_=TurnRow.status))
        .select_from(ConversationRow)
        .join(TurnRow)
        .join(LeadRow)
        .where(ConversationRow.key.in_(keys))
    )
    return {
        key: (turn, outcome)
        for key, turn, outcome in session.execute(query)
        if key and outcome in ("drafted", *turns.OPEN)
    }


def turn_in(session: Session, conversation: str) -> TurnRow | None:
    """The turn that the leads of this conversation point at."""
    query = select(TurnRow).filter_by(conversation_id=conversation).join(LeadRow)
    return session.scalar(query.limit(1).execution_options(populate_existing=True))
