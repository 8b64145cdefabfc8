"""The turns and versions that Slack is waiting on, each a named value that one server at a time claims."""

from datetime import datetime, timedelta
from typing import Literal

from sqlalchemy import select
from sqlalchemy.orm import Session

from baton.persistence.tables import ConversationRow, StateRow
from baton.records import Record, now

CLAIM = timedelta(seconds=60)
LONGEST_BACK_OFF_SECONDS = 600
# About a day of tries, after which only a change brings another.
MAX_FAILURES = 150


Kind = Literal["turn", "version"]


class Place(Record):
    """A thread or, without `thread`, a channel's top level."""

    channel: str
    thread: str | None = None

    @property
    def key(self) -> str:
        """The key of each person's conversation here."""
        return f"slack:{self.channel}:{self.thread}"


class Posted(Record):
    """Slack's name for a message, and a hash of what it says."""

    channel: str
    ts: str
    digest: str


class Watch(Record):
    """A turn or a version that may yet change. `seen` is its conversation's last event at the last look.

    For a turn, `progress` is the message on what it waits for, and `posted` counts its answer's messages.
    """

    kind: Kind
    subject: str
    conversation: str
    place: Place | None = None
    seen: int | None = None
    claimed_until: datetime | None = None
    retry_at: datetime | None = None
    failures: int = 0
    progress: Posted | None = None
    posted: int = 0


def page(session: Session, kind: Kind, after: str, limit: int) -> list[Watch]:
    # A range can use the index, which LIKE cannot. It ends in a letter, as collations skip punctuation.
    within = (StateRow.name > _name(kind, after), StateRow.name < f"slack:{kind[0]}z")
    query = select(StateRow.value).where(*within).order_by(StateRow.name).limit(limit)
    return [Watch.model_validate(value) for value in session.scalars(query)]


def due(session: Session, watches: list[Watch]) -> list[Watch]:
    """Whatever changes a turn or a version is logged, so an unchanged log means nothing to do."""
    if not watches:
        return []
    query = select(ConversationRow.id, ConversationRow.last_seq)
    rows = session.execute(query.where(ConversationRow.id.in_({watch.conversation for watch in watches})))
    latest = {row.id: row.last_seq for row in rows}
    return [watch for watch in watches if _is_due(watch, latest[watch.conversation])]


def wake(session: Session, watch: Watch) -> None:
    """Begin to watch, or ask for another look. A claim that is running stays valid."""
    _save(session, _get(session, watch.kind, watch.subject) or watch, seen=None)


def claim(session: Session, watch: Watch) -> Watch | None:
    current = _get(session, watch.kind, watch.subject)
    if current is None or not due(session, [current]):
        return None
    seen = session.get_one(ConversationRow, current.conversation).last_seq
    return _save(session, current, seen=seen, claimed_until=now() + CLAIM)


def renew(session: Session, kind: Kind, subject: str, **changes: object) -> None:
    if watch := _get(session, kind, subject):
        _save(session, watch, claimed_until=now() + CLAIM, **changes)


def release(session: Session, claimed: Watch, *, failed: bool, final: bool) -> None:
    """`final` says that the subject will change no more."""
    if (watch := _get(session, claimed.kind, claimed.subject)) is None:
        return
    if failed and watch.failures < MAX_FAILURES:
        retry_at = now() + timedelta(seconds=min(2**watch.failures, LONGEST_BACK_OFF_SECONDS))
        _save(session, watch, claimed_until=None, retry_at=retry_at, failures=watch.failures + 1)
    elif final and (watch.seen is not None or watch.kind == "turn"):
        session.delete(session.get_one(StateRow, _name(watch.kind, watch.subject)))
    else:
        _save(session, watch, claimed_until=None, retry_at=None, failures=0)


def _is_due(watch: Watch, latest: int) -> bool:
    if watch.claimed_until:
        return watch.claimed_until <= now()
    return watch.seen != latest or (watch.retry_at is not None and watch.retry_at <= now())


def _name(kind: Kind, subject: str) -> str:
    return f"slack:{kind}:{subject}"


def _get(session: Session, kind: Kind, subject: str) -> Watch | None:
    row = session.get(StateRow, _name(kind, subject))
    return Watch.model_validate(row.value) if row else None


def _save(session: Session, watch: Watch, **changes: object) -> Watch:
    watch = watch.model_copy(update=changes)
    session.merge(StateRow(name=_name(watch.kind, watch.subject), value=watch.model_dump(mode="json")))
    return watch
