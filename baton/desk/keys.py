"""Finds a conversation from a key that a front gave. It is no part of the Python API."""

from sqlalchemy import select

from baton.desk.wiring import Wiring
from baton.persistence.tables import ConversationRow, TurnRow
from baton.records import User
from baton.requests import private_key


def conversation_named(desk: Wiring, user: User, key: str) -> str | None:
    """The conversation that this user started with that key."""
    with desk._store.read() as session:
        return session.scalar(select(ConversationRow.id).filter_by(key=private_key(user, key)))


def conversation_of_message(desk: Wiring, user: User, key: str) -> str | None:
    """The conversation in which this user sent a message with that key."""
    query = select(TurnRow.conversation_id).filter_by(user_id=user.id)
    with desk._store.read() as session:
        return session.scalar(query.filter_by(idempotency_key=private_key(user, key)))
