"""Which processes are alive, and which open turns have been given to DBOS."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, delete, exists, func, select, update
from sqlalchemy.orm import Session, aliased

from baton.persistence.tables import ExecutorRow, TurnRow
from baton.persistence.turns import OPEN
from baton.records import now


class OpenTurn(NamedTuple):
    id: str
    executor: str | None
    batch: str | None


def beat(session: Session, executor: str) -> None:
    session.merge(ExecutorRow(id=executor, seen_at=now()))


def leave(session: Session, executor: str) -> None:
    session.execute(delete(ExecutorRow).filter_by(id=executor))


def seen_since(session: Session, since: datetime) -> set[str]:
    return set(session.scalars(select(ExecutorRow.id).where(ExecutorRow.seen_at > since)))


def any_open(session: Session) -> bool:
    return bool(_open(session, limit=1))


def open_turns(session: Session, among: Collection[str] | None = None) -> list[OpenTurn]:
    return _open(session) if among is None else _open(session, TurnRow.id.in_(among))


def handed_over(session: Session) -> list[OpenTurn]:
    return _open(session, TurnRow.executor.is_not(None))


def next_up(session: Session, backlog: int) -> list[OpenTurn]:
    """Turns that DBOS should get now: those of chats, and enough of batches to fill its backlog."""
    queued = TurnRow.status == "queued"
    ready = select(func.count()).where(queued, TurnRow.executor.is_not(None))
    room = max(0, backlog - session.scalars(ready).one())
    first = aliased(TurnRow)
    waits = exists().where(first.id == TurnRow.after_id, first.status.in_(OPEN))
    new = select(TurnRow.id, TurnRow.executor, TurnRow.batch_id).where(queued, TurnRow.executor.is_(None))
    of_chats = new.where(TurnRow.place == 0, TurnRow.batch_id.is_(None)).order_by(TurnRow.created_at)
    of_batches = new.where(TurnRow.batch_id.is_not(None), ~waits).order_by(TurnRow.place)
    rows = (*session.execute(of_chats.limit(backlog)), *session.execute(of_batches.limit(room)))
    return [OpenTurn(*row) for row in rows]


def hand_over(session: Session, turns: Collection[str], executor: str) -> None:
    # A turn that is locked is being taken up or cancelled just now, and needs no mark.
    free = select(TurnRow.id).where(TurnRow.id.in_(turns), TurnRow.executor.is_(None))
    unlocked = free.with_for_update(skip_locked=True, key_share=True)
    mark = update(TurnRow).where(TurnRow.id.in_(unlocked)).values(executor=executor)
    session.execute(mark, execution_options={"synchronize_session": False})


def _open(session: Session, *conditions: ColumnElement[bool], limit: int | None = None) -> list[OpenTurn]:
    query = select(TurnRow.id, TurnRow.executor, TurnRow.batch_id).where(TurnRow.status.in_(OPEN))
    return [OpenTurn(*row) for row in session.execute(query.where(*conditions).limit(limit))]
