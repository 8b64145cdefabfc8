"""A rate limiter that all processes share (GCRA). It uses the database's clock, their only common one."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, Double, case, literal_column, select
from sqlalchemy.orm import Session

from baton.persistence.store_session import upsert
from baton.persistence.tables import PaceRow

_CLOCKS = {
    "sqlite": "((julianday('now') - 2440587.5) * 86400)",
    "postgresql": "date_part('epoch', clock_timestamp())",
}


@dataclass(frozen=True)
class RateLimit:
    """A slot every `gap` seconds. After a rest, `burst` of them may be taken at once."""

    name: str
    gap: float
    burst: int = 1

    @property
    def slack(self) -> float:
        return self.gap * (self.burst - 1)


def book(session: Session, limit: RateLimit) -> float:
    """Take the next slot, however far off. Returns the seconds until it comes."""
    free_in = _advance(session, limit, only_if_due=False)
    assert free_in is not None
    return max(0.0, free_in - limit.gap - limit.slack)


def take(session: Session, limit: RateLimit) -> float | None:
    """Take a slot only if it is due. Returns None if so, or else the seconds until the next."""
    if _advance(session, limit, only_if_due=True) is not None:
        return None
    return max(0.0, held_for(session, limit.name) - limit.slack)


def hold(session: Session, name: str, seconds: float) -> None:
    """Keep everyone back for that long from now, unless they are held for longer already."""
    until = _clock(session) + seconds
    session.execute(
        upsert(session, PaceRow)
        .values(name=name, free_at=until)
        .on_conflict_do_update(
            index_elements=[PaceRow.name], set_={"free_at": until}, where=PaceRow.free_at < until
        )
    )


def held_for(session: Session, name: str) -> float:
    """The seconds until a hold ends or a slot is free, or 0."""
    free_in = session.scalar(select(PaceRow.free_at - _clock(session)).where(PaceRow.name == name))
    return max(0.0, free_in or 0.0)


def _advance(session: Session, limit: RateLimit, *, only_if_due: bool) -> float | None:
    clock = _clock(session)
    statement = (
        upsert(session, PaceRow)
        .values(name=limit.name, free_at=clock + limit.gap)
        .on_conflict_do_update(
            index_elements=[PaceRow.name],
            set_={"free_at": case((PaceRow.free_at > clock, PaceRow.free_at), else_=clock) + limit.gap},
            where=PaceRow.free_at <= clock + limit.slack if only_if_due else None,
        )
    )
    return session.scalar(statement.returning(PaceRow.free_at - clock))


def _clock(session: Session) -> ColumnElement[float]:
    return literal_column(_CLOCKS[session.get_bind().dialect.name], Double())
