"""What was spent on models: sums over the event log, and the running totals that budgets check.

A day's or a batch's total is the row named for its scope. What a call in flight has reserved of it is a row
named `SCOPE/TURN/EXPIRY`.
"""

import time
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any, Literal, Self

from sqlalchemy import ColumnElement, Select, SQLColumnExpression, case, delete, func, select, update
from sqlalchemy.orm import Session

from baton.persistence.store_session import upsert
from baton.persistence.tables import EventRow, SpendingRow, TurnRow, UserRow
from baton.records import Usage

Breakdown = Literal["day", "agent", "model", "user"]


class Sum(Usage):
    """`cost_usd` is None if any call's cost is unknown. `known_cost_usd` is then that of the others.

    `cached_tokens` are those of the input that the server had in its prompt cache.
    """

    cached_tokens: int = 0
    unpriced_calls: int
    known_cost_usd: float


class Share(Sum):
    """The sum for one day, agent, model or user."""

    name: str


@dataclass(frozen=True)
class Calls:
    """Which calls to sum. Days are in UTC, and both ends count."""

    since: date | None = None
    until: date | None = None
    user: int | None = None
    batch: str | None = None
    turn: str | None = None

    def conditions(self, moment: SQLColumnExpression[Any]) -> list[ColumnElement[bool]]:
        """For a query that is joined to the turns, and whose rows are dated by `moment`."""
        named = ((TurnRow.user_id, self.user), (TurnRow.batch_id, self.batch), (TurnRow.id, self.turn))
        conditions = [column == value for column, value in named if value is not None]
        if self.since:
            conditions.append(moment >= datetime.combine(self.since, datetime.min.time(), UTC))
        if self.until:
            conditions.append(moment <= datetime.combine(self.until, datetime.max.time(), UTC))
        return conditions


def total(session: Session, calls: Calls) -> Sum:
    return Sum(**_fields(session.execute(_sums(calls)).one()))


def shares(session: Session, calls: Calls, by: Breakdown) -> list[Share]:
    query = _sums(calls).add_columns(_name(session, by).label("share")).group_by("share").order_by("share")
    return [Share(name=row.share, **_fields(row)) for row in session.execute(query)]


def _sums(calls: Calls) -> Select[Any]:
    attempts, cost = EventRow.data["attempts"].as_integer(), EventRow.data["cost_usd"].as_float()
    columns: dict[str, SQLColumnExpression[Any]] = {
        "calls": attempts,
        "input_tokens": EventRow.input_tokens,
        "output_tokens": EventRow.output_tokens,
        "cached_tokens": EventRow.data["cached_tokens"].as_integer(),
        "unpriced_calls": case((cost.is_(None), attempts)),
        "known_cost_usd": cost,
    }
    sums = (func.coalesce(func.sum(column), 0).label(name) for name, column in columns.items())
    # Given the bare column, SQLite would walk every call ever logged to find one turn's or one batch's.
    is_call = (EventRow.type + "" if calls.turn or calls.batch else EventRow.type) == "llm_call"
    return (
        select(*sums)
        .select_from(EventRow)
        .join(TurnRow)
        .where(is_call, *calls.conditions(EventRow.created_at))
    )


def _name(session: Session, by: Breakdown) -> SQLColumnExpression[Any]:
    match by:
        case "day" if session.get_bind().dialect.name == "sqlite":
            return func.substr(EventRow.created_at, 1, len("YYYY-MM-DD"))
        case "day":
            return func.to_char(func.timezone("UTC", EventRow.created_at), "YYYY-MM-DD")
        case "agent":
            return func.coalesce(EventRow.agent, "")
        case "model":
            model: ColumnElement[str] = EventRow.data["model"].as_string()
            return model
        case "user":
            return select(UserRow.name).where(UserRow.id == TurnRow.user_id).scalar_subquery()


def _fields(row: Any) -> dict[str, Any]:
    sums = {name: value for name, value in row._asdict().items() if name in Sum.model_fields}
    return sums | {"cost_usd": None if row.unpriced_calls else row.known_cost_usd}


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
    found = total(session, calls)
    return Amount(found.input_tokens + found.output_tokens, found.known_cost_usd)


def spent(session: Session, scope: Scope, *, lock: bool = False) -> Amount:
    """The running total. To avoid deadlock, lock a batch's before a day's."""
    query = select(SpendingRow.tokens, SpendingRow.usd).filter_by(scope=scope.name)
    row = session.execute(query.with_for_update() if lock else query).first()
    return Amount(*row) if row else Amount()


def recounted(session: Session, scope: Scope) -> Amount:
    """The greater of the running total and the log's sum.

    A total misses what was spent while no budget was set, and the log misses cancelled turns' calls.
    """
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
