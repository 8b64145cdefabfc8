"""Which process runs which turn, and whether that process is still alive."""

from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Select, delete, func, or_, select, update
from sqlalchemy.orm import Session

from baton.persistence.tables import ExecutorRow, TurnRow
from baton.persistence.turns import OPEN
from baton.records import now

BEAT_SECONDS = 2
DEAD_AFTER = timedelta(seconds=15)


def beat(session: Session, executor: str) -> None:
    session.merge(ExecutorRow(id=executor, seen_at=now()))


def leave(session: Session, executor: str) -> None:
    session.execute(delete(ExecutorRow).filter_by(id=executor))


def claim(session: Session, turn: str, executor: str) -> bool:
    """False if the turn has ended, or a live process has it."""
    # Naming the last holder makes the second of two racing claims miss.
    before = session.scalar(select(TurnRow.executor).filter_by(id=turn))
    if before == executor:
        return False  # Its own heartbeat can be late too, as while a local model loads.
    mine = update(TurnRow).filter_by(id=turn, executor=before).where(_unattended()).values(executor=executor)
    claimed = session.scalar(mine.returning(TurnRow.id), execution_options={"synchronize_session": False})
    return claimed is not None


def abandoned_ahead_of(session: Session, executor: str) -> list[str]:
    """Turns that nobody runs, in conversations where this process has one waiting."""
    waiting = select(TurnRow.conversation_id).filter_by(executor=executor, status="queued")
    return list(
        session.scalars(select(TurnRow.id).where(_unattended(), TurnRow.conversation_id.in_(waiting)))
    )


def abandoned(session: Session, limit: int) -> list[str]:
    return list(
        session.scalars(select(TurnRow.id).where(_unattended()).order_by(TurnRow.created_at).limit(limit))
    )


def ended(session: Session, turns: list[str]) -> set[str]:
    return set(session.scalars(select(TurnRow.id).where(TurnRow.id.in_(turns), TurnRow.status.not_in(OPEN))))


def load(session: Session, executor: str) -> int:
    mine = select(func.count()).select_from(TurnRow).filter_by(executor=executor)
    return session.scalars(mine.where(TurnRow.status.in_(OPEN))).one()


def any_unconfirmed(session: Session, since: datetime) -> bool:
    """Whether some open turn has no process that has shown life since then."""
    confirmed = select(ExecutorRow.id).where(ExecutorRow.seen_at > since)
    return session.scalar(select(TurnRow.id).where(_open_without(confirmed)).limit(1)) is not None


def take(session: Session, turn: str, executor: str) -> None:
    session.execute(update(TurnRow).filter_by(id=turn).values(executor=executor))


def _unattended() -> ColumnElement[bool]:
    return _open_without(select(ExecutorRow.id).where(ExecutorRow.seen_at > now() - DEAD_AFTER))


def _open_without(alive: Select[str]) -> ColumnElement[bool]:
    return TurnRow.status.in_(OPEN) & or_(TurnRow.executor.is_(None), TurnRow.executor.not_in(alive))
