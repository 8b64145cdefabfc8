"""Which processes are alive, and which open turns have been given to DBOS."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Select, bindparam, delete, exists, func, select, update
from sqlalchemy.orm import Session

from baton.persistence import state
from baton.persistence.tables import ExecutorRow, StateRow, TurnRow
from baton.persistence.turns import OPEN
from baton.records import now

# Built once, as every worker runs them several times a second.
_TURNS = select(TurnRow.id, TurnRow.executor, TurnRow.batch_id)
_OPEN = _TURNS.where(TurnRow.status.in_(OPEN))
_HANDED_OVER = _OPEN.where(TurnRow.executor.is_not(None))
_READY = select(func.count()).where(TurnRow.status == "queued", TurnRow.executor.is_not(None))
_NEW = _TURNS.where(TurnRow.status == "queued", TurnRow.executor.is_(None)).limit(bindparam("limit"))
_OF_CHATS = _NEW.where(TurnRow.place == 0, TurnRow.batch_id.is_(None)).order_by(TurnRow.created_at)
_FIRST = TurnRow.__table__.alias()
_WAITS = exists().where(_FIRST.c.id == TurnRow.after_id, _FIRST.c.status.in_(OPEN))
_OF_BATCHES = _NEW.where(TurnRow.batch_id.is_not(None), ~_WAITS).order_by(TurnRow.place)


class OpenTurn(NamedTuple):
    id: str
    executor: str | None
    batch: str | None


def beat(session: Session, executor: str) -> None:
    """Record a process's heartbeat."""
    session.merge(ExecutorRow(id=executor, seen_at=now()))
    correct_future_beats(session)


def correct_future_beats(session: Session) -> None:
    """Date future heartbeats now, so that a dead process with a fast clock is missed as usual."""
    moment = now()
    ahead = select(ExecutorRow.id).where(ExecutorRow.seen_at > moment).with_for_update(skip_locked=True)
    correct = update(ExecutorRow).where(ExecutorRow.id.in_(ahead)).values(seen_at=moment)
    session.execute(correct, execution_options={"synchronize_session": False})


def leave(session: Session, executor: str) -> None:
    session.execute(delete(ExecutorRow).filter_by(id=executor))


def seen_since(session: Session, since: datetime) -> set[str]:
    return set(session.scalars(select(ExecutorRow.id).where(ExecutorRow.seen_at > since)))


def any_open(session: Session) -> bool:
    return session.scalar(_OPEN.limit(1)) is not None


def open_turns(session: Session, among: Collection[str] | None = None) -> list[OpenTurn]:
    return _turns(session, _OPEN if among is None else _OPEN.where(TurnRow.id.in_(among)))


def handed_over(session: Session) -> list[OpenTurn]:
    return _turns(session, _HANDED_OVER)


def next_up(session: Session, backlog: int) -> list[OpenTurn]:
    """Turns that DBOS should get now: those of chats, and enough of batches to fill its backlog."""
    room = backlog - session.scalars(_READY).one()
    # Not a turn at a time: each round costs as much as several turns' queueing.
    of_batches = _turns(session, _OF_BATCHES, limit=room) if room > backlog // 3 else []
    return _turns(session, _OF_CHATS, limit=backlog) + of_batches


def next_of(session: Session, batches: list[str], limit: int) -> list[OpenTurn]:
    # `|| ''` keeps SQLite on the index that has the turns in order, and off the one by batch.
    return _turns(session, _OF_BATCHES.where((TurnRow.batch_id + "").in_(batches)), limit=limit)


def hand_over(session: Session, turns: Collection[str], executor: str) -> None:
    # A turn that is locked is being taken up or cancelled just now, and needs no mark.
    free = select(TurnRow.id).where(TurnRow.id.in_(turns), TurnRow.executor.is_(None))
    unlocked = free.with_for_update(skip_locked=True, key_share=True)
    mark = update(TurnRow).where(TurnRow.id.in_(unlocked)).values(executor=executor)
    session.execute(mark, execution_options={"synchronize_session": False})


def takeovers(session: Session, turn: str, steps: int) -> int:
    """How often the turn has been taken over with just this many steps done."""
    counted = state.get(session, f"takeovers:{turn}")
    return int(counted["count"]) if counted.get("steps") == steps else 0


def set_takeovers(session: Session, turn: str, steps: int, count: int) -> None:
    state.lock(session, f"takeovers:{turn}").value = {"steps": steps, "count": count}


def clear_takeovers(session: Session, turn: str) -> None:
    session.execute(delete(StateRow).filter_by(name=f"takeovers:{turn}"))


def _turns(session: Session, query: Select[str, str | None, str | None], **values: int) -> list[OpenTurn]:
    return [OpenTurn(*row) for row in session.execute(query, values)]
