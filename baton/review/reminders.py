"""Telling each webhook, once, that a review is about to expire."""

from datetime import timedelta

from sqlalchemy import ColumnElement, exists, select
from sqlalchemy.orm import Session

from baton.delivery.notifications import news
from baton.persistence import drafts
from baton.persistence.store import Store
from baton.persistence.tables import NotificationRow, ReviewRow
from baton.records import now
from baton.review import policy, warnings
from baton.settings import Settings


def remind(store: Store, settings: Settings) -> None:
    for name, webhook in settings.webhooks.items():
        if "review.expiring" not in webhook.types:
            continue
        soon = now() + timedelta(hours=webhook.expiring_hours)
        with store.read() as session:
            refs = policy.expiring(session, settings.review, soon, _untold(name))
        for ref in refs:
            with store.write() as session:
                _remind(session, settings, name, ref)


def _remind(session: Session, settings: Settings, webhook: str, ref: str) -> None:
    version = drafts.find(session, ref, lock=True)
    if session.scalar(
        select(ReviewRow).filter_by(version_id=version.id, status="pending").where(_untold(webhook))
    ):
        policy.tighten(version, settings.review, warnings.of(session, version))
        if not policy.is_overdue(version):
            news.tell(session, version, "review.expiring", only=webhook)


def _untold(webhook: str) -> ColumnElement[bool]:
    return ~exists().where(
        NotificationRow.version_id == ReviewRow.version_id,
        NotificationRow.webhook == webhook,
        NotificationRow.type == "review.expiring",
    )
