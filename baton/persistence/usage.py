"""What the log says was spent on models, summed by the database."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from typing import Any, Literal

from sqlalchemy import ColumnElement, Select, SQLColumnExpression, case, func, select
from sqlalchemy.orm import Session

from baton.persistence.tables import EventRow, TurnRow, UserRow
from baton.records import Usage

Breakdown = Literal["day", "agent", "model", "user"]


class Sum(Usage):
    """`cost_usd` is None if any call's cost is unknown. `known_cost_usd` is then that of the others."""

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

    def conditions(self, moment: SQLColumnExpression[datetime]) -> list[ColumnElement[bool]]:
        """For a query that is joined to the turns, and whose rows are dated by `moment`."""
        named = ((TurnRow.user_id, self.user), (TurnRow.batch_id, self.batch), (TurnRow.id, self.turn))
        conditions = [column == value for column, value in named if value is not None]
        if self.since:
            conditions.append(moment >= datetime.combine(self.since, time.min, UTC))
        if self.until:
            conditions.append(moment <= datetime.combine(self.until, time.max, UTC))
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
