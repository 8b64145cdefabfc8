"""Which process runs which turn, and whether that process is still alive."""

from datetime import timedelta

from sqlalchemy import ColumnElement, delete, or_, select, update
from sqlalchemy.orm import Session

from baton.persistence.tables import ExecutorRow, TurnRow
from baton.persistence.turns import OPEN
from baton.records import Record, now

BEAT_SECONDS = 2
DEAD_AFTER = timedelta(seconds=15)


class Claim(Record):
    taken_from: str | None


def beat(session: Session, executor: str) -> None:
    session.merge(ExecutorRow(id=executor, seen_at=now()))


def leave(session: Session, executor: str) -> None:
    session.execute(delete(ExecutorRow).filter_by(id=executor))


def claim(session: Session, turn: str, executor: str) -> Claim | None:
    """None if the turn has ended, or a live process has it."""
    before = session.scalar(select(TurnRow.executor).filter_by(id=turn))
    mine = update(TurnRow).filter_by(id=turn, executor=before).where(_unattended()).values(executor=executor)
    claimed = session.scalar(mine.returning(TurnRow.id), execution_options={"synchronize_session": False})
    return Claim(taken_from=before) if claimed else None


def abandoned_ahead_of(session: Session, executor: str) -> list[str]:
    """Turns that nobody runs, in conversations where this process has one waiting."""
    waiting = select(TurnRow.conversation_id).filter_by(executor=executor, status="queued")
    return list(
        session.scalars(select(TurnRow.id).where(_unattended(), TurnRow.conversation_id.in_(waiting)))
    )


def _unattended() -> ColumnElement[bool]:
    alive = select(ExecutorRow.id).where(ExecutorRow.seen_at > now() - DEAD_AFTER)
    return TurnRow.status.in_(OPEN) & or_(TurnRow.executor.is_(None), TurnRow.executor.not_in(alive))
