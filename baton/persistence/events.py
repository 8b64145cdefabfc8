"""The one log. Each conversation numbers its own events, with no gaps."""

from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session, undefer

from baton.persistence.tables import ConversationRow, EventRow
from baton.records import Event, EventStatus, EventType, Record


class Entry(Record):
    """An event before it has a number. `step_id` is its key: a second append of it does nothing."""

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


def lock_conversation(session: Session, conversation: str) -> ConversationRow:
    """To avoid deadlock, take any draft's lock before this one."""
    session.flush()
    return session.get_one(
        ConversationRow, conversation, with_for_update={"key_share": True}, populate_existing=True
    )


def lock_conversations(session: Session, *conversations: str | None) -> None:
    """Always in the same order, for a change that is logged in more than one."""
    for conversation in sorted(filter(None, set(conversations))):
        lock_conversation(session, conversation)


def append(session: Session, conversation: str, *entries: Entry) -> None:
    # Numbered under a lock, as a sequence would commit out of order and a stream would skip events.
    row = lock_conversation(session, conversation)
    keys = select(EventRow.step_id).filter_by(conversation_id=conversation)
    known = set(session.scalars(keys.where(EventRow.step_id.in_([entry.step_id for entry in entries]))))
    for entry in entries:
        if entry.step_id not in known:
            row.last_seq += 1
            session.add(EventRow(conversation_id=conversation, seq=row.last_seq, **dict(entry)))


def after(session: Session, conversation: str, seq: int = 0, *, full: bool = False) -> list[Event]:
    query = select(EventRow).filter_by(conversation_id=conversation).where(EventRow.seq > seq)
    if full:
        query = query.options(undefer(EventRow.detail))
    return [_record(row, full) for row in session.scalars(query.order_by(EventRow.seq))]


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
