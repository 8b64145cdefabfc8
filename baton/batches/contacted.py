"""Who on a list already has a mail or a draft, from any user and for any sender or goal."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import case, select
from sqlalchemy.orm import Session

from baton.persistence import turns
from baton.persistence.tables import (
    GONE,
    IS_MAIL,
    ConversationRow,
    DeliveryRow,
    DraftRow,
    LeadRow,
    ReviewRow,
    TurnRow,
    VersionRow,
)
from baton.text import counted

WOULD_GET_ANOTHER = "a draft or a mail, and would get another."
_MAY_YET_GO = ("pending", "changes_requested", "approved")


def among(session: Session, keys: dict[str, str]) -> dict[str, str]:
    """By address, what they have, in words that name a ref but show nothing of another user's text.

    `keys` gives each address its own conversation's key, as what is written there is no second draft.
    A draft that was rejected, withdrawn or left to expire does not count.
    """
    return _being_written(session, keys) | _written(session, keys)


def warning(count: int) -> str | None:
    if not count:
        return None
    has = "is for someone who already has" if count == 1 else "are for people who already have"
    return f"{counted(count, 'row')} {has} {WOULD_GET_ANOTHER}"


def _being_written(session: Session, keys: dict[str, str]) -> dict[str, str]:
    query = select(LeadRow.email, TurnRow.batch_id, ConversationRow.key).join(LeadRow.turn)
    # As a plain condition, it would have SQLite read the whole queue by its status.
    is_open = case((TurnRow.status.in_(turns.OPEN), True), else_=False)
    return {
        email: f"a draft to them is being written in batch {batch}"
        for email, batch, key in session.execute(
            query.join(ConversationRow).where(LeadRow.email.in_(keys), is_open)
        )
        if email and key != keys[email]
    }


def _written(session: Session, emails: Collection[str]) -> dict[str, str]:
    status = select(ReviewRow.status).where(ReviewRow.version_id == VersionRow.id).scalar_subquery()
    left_at = case((DeliveryRow.state.in_(GONE), DeliveryRow.claimed_at))
    query = (
        select(VersionRow.recipient, VersionRow.draft_id, VersionRow.number, DeliveryRow.state, left_at)
        .join(VersionRow.draft)
        .outerjoin(VersionRow.delivery)
        .where(VersionRow.recipient.in_(emails), IS_MAIL)
        .where(VersionRow.number == DraftRow.newest, status.in_(_MAY_YET_GO))
        # The last one stands, and mail matters more than a draft.
        .order_by(left_at.asc().nulls_first(), VersionRow.id)
    )
    return {
        email: _described(f"{draft}@{number}", state, at)
        for email, draft, number, state, at in session.execute(query)
        if email
    }


def _described(ref: str, state: str | None, left_at: datetime | None) -> str:
    if left_at is None:
        return f"they have the draft {ref}"
    return f"{ref} {'was' if state == 'sent' else 'may have been'} sent to them on {left_at:%Y-%m-%d}"
