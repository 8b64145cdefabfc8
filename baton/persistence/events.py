"""The event log. Each conversation numbers its own events, with no gaps."""

from datetime import datetime, timedelta
from typing import Any, NamedTuple

from pydantic import Field
from sqlalchemy import Select, bindparam, insert, select, update
from sqlalchemy.orm import Session, undefer

from baton.persistence.store_session import StoreSession
from baton.persistence.tables import ConversationRow, EventRow
from baton.records import Event, EventStatus, EventType, Record, now

# Built once, as a turn runs them often and building a statement costs more than running it.
# Numbers are allotted under the row's lock: a sequence would commit out of order, and streams skip events.
_ALLOT = (
    update(ConversationRow)
    .where(ConversationRow.id == bindparam("conversation"))
    .values(last_seq=ConversationRow.last_seq + bindparam("count"))
    .returning(ConversationRow.last_seq)
)
_INSERT = insert(EventRow)


class Entry(Record):
    """An event before it has a number. `step_id` is its key, and it keeps the time at which it was made."""

    step_id: str
    type: EventType
    turn_id: str | None = None
    parent_step_id: str | None = None
    agent: str | None = None
    status: EventStatus = "ok"
    input_tokens: int = 0
    output_tokens: int = 0
    elapsed_ms: int = 0
    data: dict[str, Any] = {}
    detail: dict[str, Any] = {}
    created_at: datetime = Field(default_factory=now)


class Appended(NamedTuple):
    conversation: str
    entry: Entry


def lock_conversation(session: Session, conversation: str) -> ConversationRow:
    """Lock the conversation's row. To avoid deadlock, take any draft's lock before this one."""
    session.flush()
    return session.get_one(
        ConversationRow, conversation, with_for_update={"key_share": True}, populate_existing=True
    )


def lock_conversations(session: Session, *conversations: str | None) -> None:
    """Lock several in a fixed order, for a change that is logged in more than one."""
    for conversation in sorted(filter(None, set(conversations))):
        lock_conversation(session, conversation)


def append(session: Session, conversation: str, *entries: Entry) -> None:
    session.flush()
    connection, count = session.connection(), len(entries)
    last = connection.execute(_ALLOT, {"conversation": conversation, "count": count}).scalar_one()
    rows = [
        vars(entry) | {"conversation_id": conversation, "seq": seq}
        for seq, entry in enumerate(entries, last - count + 1)
    ]
    if rows:
        connection.execute(_INSERT, rows)
    StoreSession.of(session).appended.extend(Appended(conversation, entry) for entry in entries)


def unlogged(session: Session, conversation: str, entries: list[Entry]) -> list[Entry]:
    """The entries whose keys are not in the log yet."""
    lock_conversation(session, conversation)
    keys = select(EventRow.step_id).filter_by(conversation_id=conversation)
    known = set(session.scalars(keys.where(EventRow.step_id.in_([entry.step_id for entry in entries]))))
    return [entry for entry in entries if entry.step_id not in known]


def after(
    session: Session, conversation: str, seq: int = 0, *, full: bool = False, limit: int | None = None
) -> list[Event]:
    query = select(EventRow).filter_by(conversation_id=conversation).where(EventRow.seq > seq)
    return _records(session, query, full, limit)


def of_turn(session: Session, turn: str, *, full: bool = False) -> list[Event]:
    return _records(session, select(EventRow).filter_by(turn_id=turn), full)


def started_at(event: Event) -> datetime:
    """When the work began. An event is stamped when its work ends."""
    return event.created_at - timedelta(milliseconds=event.elapsed_ms)


def _records(session: Session, query: Select[EventRow], full: bool, limit: int | None = None) -> list[Event]:
    if full:
        query = query.options(undefer(EventRow.detail))
    return [_record(row, full) for row in session.scalars(query.order_by(EventRow.seq).limit(limit))]


def _record(row: EventRow, full: bool) -> Event:
    return Event(
        seq=row.seq,
        conversation=row.conversation_id,
        turn=row.turn_id,
        step_id=row.step_id,
        parent_step_id=row.parent_step_id,
        type=row.type,
        agent=row.agent,
        status=row.status,
        input_tokens=row.input_tokens,
        output_tokens=row.output_tokens,
        elapsed_ms=row.elapsed_ms,
        created_at=row.created_at,
        data=row.data | row.detail if full else row.data,
    )
