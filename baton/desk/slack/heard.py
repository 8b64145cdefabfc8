"""The events that Slack has sent lately. Each is named by its day, so that old ones go as one range."""

from datetime import timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from baton.persistence.tables import StateRow
from baton.records import now

KEPT_DAYS = 2
_PREFIX = "slack:heard:"


def is_new(session: Session, key: str) -> bool:
    # Tomorrow too, as another server's clock may have passed midnight.
    days = [f"{_PREFIX}{now() + timedelta(days=offset):%Y%m%d}" for offset in range(-KEPT_DAYS, 2)]
    oldest, today = days[0], days[KEPT_DAYS]
    session.execute(delete(StateRow).where(StateRow.name > _PREFIX, StateRow.name < oldest))
    if session.scalar(select(StateRow.name).where(StateRow.name.in_(f"{day}:{key}" for day in days))):
        return False
    session.add(StateRow(name=f"{today}:{key}", value={}))
    return True
