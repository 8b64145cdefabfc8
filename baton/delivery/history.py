"""Whether a recipient, or a colleague of theirs, was written to lately."""

from datetime import timedelta

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from baton.persistence.tables import GONE, DeliveryRow, VersionRow
from baton.records import Flag, now
from baton.settings import Settings
from baton.text import is_free_mail


def recent_flag(session: Session, settings: Settings, draft_id: str, recipient: str | None) -> Flag | None:
    """The text names no address, so that forgetting one person leaves other people's drafts alone."""
    if not (recipient and settings.mail.recent_days):
        return None
    domain = recipient.rpartition("@")[2]
    if latest := _latest(session, settings, draft_id, VersionRow.recipient == recipient):
        return _flag("This recipient", latest)
    if not is_free_mail(domain) and (
        latest := _latest(session, settings, draft_id, VersionRow.recipient_domain == domain)
    ):
        return _flag("Someone else at this company", latest)
    return None


def _latest(
    session: Session, settings: Settings, draft_id: str, whom: ColumnElement[bool]
) -> DeliveryRow | None:
    since = now() - timedelta(days=settings.mail.recent_days)
    gone = DeliveryRow.state.in_(GONE) & (DeliveryRow.claimed_at > since)
    query = select(DeliveryRow).join(VersionRow).where(whom, DeliveryRow.draft_id != draft_id)
    query = query.where(gone | (DeliveryRow.state == "queued"))
    return session.scalar(query.order_by(DeliveryRow.claimed_at.desc().nulls_first()).limit(1))


def _flag(who: str, delivery: DeliveryRow) -> Flag:
    if delivery.state == "queued":
        what = "has an approved message waiting to go"
    else:
        what = f"was written to on {delivery.claimed_at:%Y-%m-%d}"
    return Flag(kind="recent_contact", text=f"{who} {what} ({delivery.version.ref}).")
