"""Queries on received mail.

Storing takes `holds.lock`, as the last check before sending does. So what these queries find under that
lock is all that has been stored, and nothing more can be until the transaction ends.
"""

from collections.abc import Collection, Sequence
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from baton.persistence.tables import ReceivedRow
from baton.records import Received, ReceivedKind

FROM_A_PERSON: tuple[ReceivedKind, ...] = ("reply", "opt_out")
# After any of these, a thread needs no follow-up.
ENDS_WAITING: tuple[ReceivedKind, ...] = (*FROM_A_PERSON, "dead_address", "bounce", "complaint")


def received_since(
    session: Session, contact: str, since: datetime | None, kinds: Collection[ReceivedKind] = ENDS_WAITING
) -> Sequence[ReceivedRow]:
    """What was stored about our mail to this address, oldest first, less what an admin has undone."""
    query = select(ReceivedRow).filter_by(contact=contact, undone_at=None).where(ReceivedRow.kind.in_(kinds))
    if since:
        query = query.where(ReceivedRow.received_at >= since)
    return session.scalars(query.order_by(ReceivedRow.id)).all()


def record(row: ReceivedRow) -> Received:
    return Received(
        kind=row.kind,
        addresses=row.addresses,
        text=row.text,
        ref=row.version.ref,
        id=row.id,
        contact=row.contact,
        from_address=row.from_address,
        subject=row.subject,
        matched_by=row.matched_by,
        received_at=row.received_at,
        pasted_by=row.pasted_by.name if row.pasted_by else None,
        suppressed=row.suppressed,
        holds_mail=row.holds_mail,
        read_by=row.read_by.name if row.read_by else None,
        undone_by=row.undone_by.name if row.undone_by else None,
        note=row.note,
    )
