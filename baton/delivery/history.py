"""What the store knows of some recipients: mail to them, drafts for them, and lists that they are on.

Each look-up takes many recipients at once, and starts from the index on the address or the domain.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import case, select
from sqlalchemy.orm import InstrumentedAttribute, Session

from baton.persistence.tables import (
    GONE,
    IS_MAIL,
    BatchRow,
    DeliveryRow,
    DraftRow,
    LeadRow,
    ReviewRow,
    VersionRow,
)

CHUNK_KEYS = 500


class Mail(NamedTuple):
    """A message to a recipient. `at` is when it left, or None while it waits to go."""

    ref: str
    at: datetime | None
    thread: str


class Listing(NamedTuple):
    """One row of a lead list, and when that list came in."""

    at: datetime
    opted_out: bool


def chunks(keys: Collection[str]) -> Iterator[list[str]]:
    """Split the keys into lists small enough for one `IN`."""
    ordered = sorted(keys)
    return (ordered[start : start + CHUNK_KEYS] for start in range(0, len(ordered), CHUNK_KEYS))


def recent_mail(
    session: Session, column: InstrumentedAttribute[str | None], keys: Collection[str], since: datetime
) -> dict[str | None, list[Mail]]:
    """By address or domain, the mail that may have left since then, oldest first, then what waits to go."""
    will_go = (DeliveryRow.state == "queued") | (
        (DeliveryRow.state == "failed") & DeliveryRow.due_at.is_not(None)
    )
    gone = DeliveryRow.state.in_(GONE) & (DeliveryRow.claimed_at > since)
    left_at = case((gone, DeliveryRow.claimed_at))
    query = (
        select(column, VersionRow.draft_id, VersionRow.number, left_at, DraftRow.thread_id)
        .join(VersionRow.draft)
        .join(VersionRow.delivery)
        # As a plain condition, it would have SQLite read all recent mail by its state.
        .where(IS_MAIL, case((will_go | gone, True), else_=False))
        .order_by(left_at.asc().nulls_last(), VersionRow.id)
    )
    found = defaultdict(list)
    for some in chunks(keys):
        for key, draft, number, at, thread in session.execute(query.where(column.in_(some))):
            found[key].append(Mail(f"{draft}@{number}", at, thread or draft))
    return found


def waiting_drafts(session: Session, addresses: Collection[str]) -> dict[str | None, list[str]]:
    """By address, the refs that wait for review, oldest first."""
    # As a join, it would have SQLite read the whole inbox by its status.
    status = select(ReviewRow.status).where(ReviewRow.version_id == VersionRow.id).scalar_subquery()
    query = select(VersionRow.recipient, VersionRow.draft_id, VersionRow.number).where(status == "pending")
    found = defaultdict(list)
    for some in chunks(addresses):
        theirs = query.where(VersionRow.recipient.in_(some)).order_by(VersionRow.id)
        for address, draft, number in session.execute(theirs):
            found[address].append(f"{draft}@{number}")
    return found


def listings(session: Session, addresses: Collection[str]) -> dict[str | None, list[Listing]]:
    """By address, the rows that were to be written to or had opted out, on anyone's lead lists."""
    query = select(LeadRow.email, BatchRow.created_at, LeadRow.skip).join(BatchRow)
    query = query.where(LeadRow.skip.is_(None) | (LeadRow.skip == "opted out"))
    found = defaultdict(list)
    for some in chunks(addresses):
        for address, at, skip in session.execute(query.where(LeadRow.email.in_(some))):
            found[address].append(Listing(at, opted_out=skip is not None))
    return found
