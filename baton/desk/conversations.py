"""Starting and listing conversations, and finding one from a key that a front gave."""

from datetime import datetime
from typing import TYPE_CHECKING

from sqlalchemy import select

from baton.accounts import access
from baton.persistence import cursors, turns
from baton.persistence.store import Store
from baton.persistence.tables import ConversationRow, EventRow, TurnRow
from baton.records import Record, User
from baton.requests import private_key

if TYPE_CHECKING:
    from baton.desk.facade import BlockingDesk


class Conversation(Record):
    """`opening` is its first message."""

    id: str
    opening: str
    active_at: datetime

    @property
    def cursor(self) -> str:
        return cursors.at(self.active_at, self.id)


def start(store: Store, user: User, key: str | None) -> str:
    key = private_key(user, key)
    with store.write_alone() if key else store.write() as session:
        access.require(session, user, "operator", "reviewer")
        known = session.scalar(select(ConversationRow.id).filter_by(key=key)) if key else None
        return known or turns.start_conversation(session, user, key)


def listing(
    store: Store, user: User, limit: int | None, offset: int, after: str | None = None
) -> list[Conversation]:
    opening = select(EventRow.data).filter_by(conversation_id=ConversationRow.id, seq=1)
    query = (
        select(ConversationRow.id, opening.correlate(ConversationRow).scalar_subquery(), EventRow.created_at)
        .join(EventRow, EventRow.conversation_id == ConversationRow.id)
        .where(ConversationRow.owner_id == user.id, EventRow.seq == ConversationRow.last_seq)
    )
    query = cursors.ordered(query, EventRow.created_at, ConversationRow.id, after)
    with store.read() as session:
        access.require(session, user, "operator", "reviewer")
        return [
            Conversation(id=conversation, opening=first.get("text", ""), active_at=at)
            for conversation, first, at in session.execute(query.limit(limit).offset(offset))
        ]


def conversation_named(desk: "BlockingDesk", user: User, key: str) -> str | None:
    """The conversation that this user started with that key."""
    with desk._store.read() as session:
        return session.scalar(select(ConversationRow.id).filter_by(key=private_key(user, key)))


def conversation_of_message(desk: "BlockingDesk", user: User, key: str) -> str | None:
    """The conversation in which this user sent a message with that key."""
    query = select(TurnRow.conversation_id).filter_by(user_id=user.id)
    with desk._store.read() as session:
        return session.scalar(query.filter_by(idempotency_key=private_key(user, key)))
