"""Writing a notification. It holds nothing of the recipient or the text, so `forget` has nothing to blank."""

from datetime import datetime

from sqlalchemy.orm import Session

from baton.persistence.ids import random_id
from baton.persistence.store_session import StoreSession
from baton.persistence.tables import NotificationRow, VersionRow
from baton.records import DeliveryState, DraftStatus, Record, now
from baton.settings import Settings
from baton.settings.webhooks import NotificationType


class _Data(Record):
    ref: str
    hash: str
    status: DraftStatus
    delivery: DeliveryState | None
    conversation: str
    author: str
    sender: str
    by: str | None
    approved_by: list[str]
    approvals_needed: int
    expires_at: datetime | None
    url: str | None


class _Payload(Record):
    type: NotificationType
    timestamp: datetime
    data: _Data


def tell(
    session: Session,
    version: VersionRow,
    type: NotificationType,
    by: str | None = None,
    *,
    only: str | None = None,
) -> None:
    """Add a row for each webhook that wants this type, or for `only` that one."""
    settings = StoreSession.of(session).settings
    wanting = [
        name for name, webhook in settings.webhooks.items() if type in webhook.types and only in (None, name)
    ]
    if not wanting:
        return
    # A decision that was only just added has no reviewer to read yet.
    session.flush()
    at = now()
    payload = _Payload(type=type, timestamp=at, data=_data(settings, version, by)).model_dump_json()
    session.add_all(
        NotificationRow(
            id=f"msg_{random_id(20)}",
            webhook=name,
            type=type,
            version_id=version.id,
            payload=payload,
            due_at=at,
            created_at=at,
        )
        for name in wanting
    )


def _data(settings: Settings, version: VersionRow, by: str | None) -> _Data:
    return _Data(
        ref=version.ref,
        hash=version.hash,
        status=version.review.status,
        delivery=version.delivery.state if version.delivery else None,
        conversation=version.draft.conversation_id,
        author=version.draft.author.name,
        sender=version.sender,
        by=by,
        approved_by=[row.reviewer.name for row in version.decisions if row.verdict == "approve"],
        approvals_needed=version.review.approvals,
        expires_at=version.review.expires_at,
        url=settings.public_url and f"{settings.public_url}/review/{version.ref}",
    )
