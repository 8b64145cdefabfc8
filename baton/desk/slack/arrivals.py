"""Reading each new row of a table once, at a cost that does not depend on the old ones."""

from datetime import datetime, timedelta
from typing import Self

from sqlalchemy import func, select
from sqlalchemy.orm import InstrumentedAttribute, Session

from baton.records import Record, now

BATCH = 100
PATIENCE = timedelta(minutes=10)


class Cursor(Record):
    """PostgreSQL's ids commit out of order, so one that was skipped is looked for a while longer."""

    last: int
    gaps: dict[int, datetime] = {}

    @classmethod
    def at_end(cls, session: Session, ids: InstrumentedAttribute[int]) -> Self:
        return cls(last=session.scalar(select(func.max(ids))) or 0)

    def unread(self, session: Session, ids: InstrumentedAttribute[int]) -> list[int]:
        late = session.scalars(select(ids).where(ids.in_(self.gaps))).all() if self.gaps else []
        new = session.scalars(select(ids).where(ids > self.last).order_by(ids).limit(BATCH))
        return sorted([*late, *new])

    def past(self, read: list[int]) -> "Cursor":
        last = max([self.last, *read])
        gaps = self.gaps | dict.fromkeys(range(max(self.last + 1, last - 2 * BATCH), last), now() + PATIENCE)
        return Cursor(
            last=last, gaps={gap: until for gap, until in gaps.items() if gap not in read and until > now()}
        )
