"""Running totals for a day or a batch, and what calls in flight have reserved of them.

A total is the row named for its scope. A reservation is a row named `SCOPE/TURN/EXPIRY`.
"""

import time
from dataclasses import dataclass
from datetime import date
from typing import Self

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from baton.persistence import usage
from baton.persistence.store_session import upsert
from baton.persistence.tables import SpendingRow
from baton.persistence.usage import Calls


@dataclass(frozen=True)
class Amount:
    tokens: int = 0
    usd: float = 0.0

    def __add__(self, other: "Amount") -> "Amount":
        return Amount(self.tokens + other.tokens, self.usd + other.usd)


@dataclass(frozen=True)
class Scope:
    name: str
    calls: Calls

    @classmethod
    def of_day(cls, day: date) -> Self:
        return cls(f"day:{day}", Calls(since=day, until=day))

    @classmethod
    def of_batch(cls, batch: str) -> Self:
        return cls(f"batch:{batch}", Calls(batch=batch))


def logged(session: Session, calls: Calls) -> Amount:
    found = usage.total(session, calls)
    return Amount(found.input_tokens + found.output_tokens, found.known_cost_usd)


def spent(session: Session, scope: Scope, *, lock: bool = False) -> Amount:
    """The running total. To avoid deadlock, lock a batch's before a day's."""
    query = select(SpendingRow.tokens, SpendingRow.usd).filter_by(scope=scope.name)
    row = session.execute(query.with_for_update() if lock else query).first()
    return Amount(*row) if row else Amount()


def recounted(session: Session, scope: Scope) -> Amount:
    """A total misses what was spent while no budget was set, and the log misses cancelled turns' calls."""
    counted, in_log = spent(session, scope), logged(session, scope.calls)
    return Amount(max(counted.tokens, in_log.tokens), max(counted.usd, in_log.usd))


def catch_up(session: Session, scope: Scope) -> None:
    """Start the total, or raise it to what the log holds."""
    session.execute(
        upsert(session, SpendingRow).values(scope=scope.name, tokens=0, usd=0).on_conflict_do_nothing()
    )
    spent(session, scope, lock=True)
    session.execute(update(SpendingRow).filter_by(scope=scope.name).values(vars(recounted(session, scope))))


def reserved(session: Session, scope: Scope, turn: str) -> Amount:
    """What other turns hold. Drops what a killed process left: this turn's own, and any that has expired."""
    held = Amount()
    rows = select(SpendingRow).where(SpendingRow.scope.startswith(f"{scope.name}/"))
    for row in session.scalars(rows).all():
        _, holder, expiry = row.scope.split("/")
        if holder == turn or float(expiry) < time.time():
            session.delete(row)
        else:
            held += Amount(row.tokens, row.usd)
    return held


def reserve(session: Session, scope: Scope, turn: str, amount: Amount, seconds: float) -> None:
    session.add(SpendingRow(scope=f"{scope.name}/{turn}/{time.time() + seconds}", **vars(amount)))


def settle(session: Session, scope: Scope, turn: str, amount: Amount) -> None:
    """Add what a call used, and free what its turn had reserved."""
    added = {"tokens": SpendingRow.tokens + amount.tokens, "usd": SpendingRow.usd + amount.usd}
    session.execute(update(SpendingRow).filter_by(scope=scope.name).values(added))
    session.execute(delete(SpendingRow).where(SpendingRow.scope.startswith(f"{scope.name}/{turn}/")))
