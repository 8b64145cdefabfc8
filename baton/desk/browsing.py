"""The desk's methods for finding one's way: past conversations, and how much is waiting."""

from datetime import datetime

from sqlalchemy import and_, func, select

from baton.desk.wiring import Wiring
from baton.persistence.tables import ConversationRow, DeliveryRow, DraftRow, EventRow, ReviewRow, VersionRow
from baton.records import Record, User
from baton.review import access


class Conversation(Record):
    """`opening` is its first message."""

    id: str
    opening: str
    active_at: datetime


class Tally(Record):
    """What waits for a person, of all that this user may see."""

    reviews: int
    deliveries: int


class Browsing(Wiring):
    def conversations(self, user: User, *, limit: int | None = None, offset: int = 0) -> list[Conversation]:
        """This user's own, the one last active first."""
        opening = select(EventRow.data).filter_by(conversation_id=ConversationRow.id, seq=1)
        query = (
            select(
                ConversationRow.id, opening.correlate(ConversationRow).scalar_subquery(), EventRow.created_at
            )
            .join(EventRow, EventRow.conversation_id == ConversationRow.id)
            .where(ConversationRow.owner_id == user.id, EventRow.seq == ConversationRow.last_seq)
            .order_by(EventRow.created_at.desc())
        )
        with self._store.read() as session:
            access.require(session, user, "operator", "reviewer")
            return [
                Conversation(id=conversation, opening=first.get("text", ""), active_at=at)
                for conversation, first, at in session.execute(query.limit(limit).offset(offset))
            ]

    def tally(self, user: User) -> Tally:
        self._expire()
        reviews = select(func.count()).select_from(ReviewRow).filter_by(status="pending")
        if (author := access.author_filter(user)) is not None:
            reviews = reviews.join(VersionRow).join(DraftRow).where(DraftRow.author_id == author)
        given_up = and_(DeliveryRow.state == "failed", DeliveryRow.due_at.is_(None))
        deliveries = select(func.count()).where((DeliveryRow.state == "uncertain") | given_up)
        with self._store.read() as session:
            access.require(session, user, "operator", "reviewer")
            return Tally(
                reviews=session.scalars(reviews).one(),
                deliveries=session.scalars(deliveries).one() if access.has(user, "reviewer") else 0,
            )
