"""Paging by time and id. A cursor holds both, so it still works once its own row has moved or gone."""

import re
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar

from sqlalchemy import Select, SQLColumnExpression

from baton.errors import InvalidInput

Query = TypeVar("Query", bound=Select[*tuple[Any, ...]])

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)


def at(time: datetime, id: str) -> str:
    return f"{(time - _EPOCH) // _TICK}-{id}"


def ordered(
    query: Query,
    time: SQLColumnExpression[datetime],
    id: SQLColumnExpression[str],
    after: str | None,
    *,
    oldest_first: bool = False,
) -> Query:
    """The query, newest first unless told otherwise, from the row past the cursor `after`."""
    if after:
        if not (parts := re.fullmatch("([0-9]{1,17})-([0-9a-z]{1,64})", after)):
            raise invalid(after)
        last = _EPOCH + int(parts[1]) * _TICK
        is_past = time > last if oldest_first else time < last
        query = query.where(is_past | ((time == last) & (id > parts[2])))
    return query.order_by(time if oldest_first else time.desc(), id)


def invalid(cursor: str) -> InvalidInput:
    return InvalidInput(f"{cursor[:80]!r} is not a cursor of this list. Start from the first page.")
