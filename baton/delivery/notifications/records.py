"""The records of sending notifications."""

from datetime import datetime

from baton.persistence.tables import NotificationState
from baton.records import Record


class Notification(Record):
    """One notification to one webhook. `problem` says why it has not arrived."""

    id: str
    webhook: str
    type: str
    ref: str
    state: NotificationState
    attempts: int
    problem: str | None
    created_at: datetime
    retry_at: datetime | None


class Attempt(Record):
    """One process's sole right to send a notification, for a time."""

    id: str
    number: int
    payload: str


class Setback(Record):
    """Why an attempt failed. `busy`: the next notification would fail too. `final`: so would a retry.

    One that Baton `cut_short` itself is never the last.
    """

    problem: str
    busy: bool = False
    final: bool = False
    cut_short: bool = False
    wait_seconds: int = 0
