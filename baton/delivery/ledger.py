"""A delivery's state: changing it, with an event for each change, and reading it."""

from datetime import datetime
from typing import get_args

from sqlalchemy import select
from sqlalchemy.orm import Session, joinedload

from baton.delivery.notifications import news
from baton.delivery.records import DeliveryReport, Resolution
from baton.errors import AlreadySent, InvalidInput, Refused
from baton.persistence import events
from baton.persistence.events import Entry
from baton.persistence.ids import random_id
from baton.persistence.tables import DeliveryRow, VersionRow
from baton.records import DeliveryState, User
from baton.settings.webhooks import NotificationType

UNSENT: tuple[DeliveryState, ...] = ("queued", "failed")
_ENDS: dict[DeliveryState, NotificationType] = {
    "sent": "delivery.sent",
    "failed": "delivery.failed",
    "uncertain": "delivery.uncertain",
    "cancelled": "delivery.cancelled",
}
_RESOLVED: dict[Resolution, tuple[DeliveryState, str]] = {
    "sent": ("sent", "{} confirmed that it was sent."),
    "not-sent": ("cancelled", "{} confirmed that it was not sent."),
    "retry": ("queued", "{} confirmed that it was not sent, and asked for another try."),
}


def move(
    session: Session,
    version: VersionRow,
    state: DeliveryState,
    receipt: str | None = None,
    retry_at: datetime | None = None,
    **details: str,
) -> None:
    """The caller holds the draft's lock."""
    assert version.delivery
    has_ended = state in _ENDS and state != version.delivery.state and retry_at is None
    version.delivery.state, version.delivery.receipt, version.delivery.due_at = state, receipt, retry_at
    log(session, version, state, receipt, **details)
    if has_ended:
        news.tell(session, version, _ENDS[state], details.get("user"))


def log(
    session: Session, version: VersionRow, state: DeliveryState, receipt: str | None, **details: str
) -> None:
    entry = Entry(
        step_id=random_id(),
        type="delivery",
        status="failed" if state in ("failed", "uncertain") else "ok",
        data={"ref": version.ref, "state": state, "receipt": receipt, **details},
    )
    events.append(session, version.draft.conversation_id, entry)


def resolve(session: Session, user: User, version: VersionRow, outcome: Resolution) -> None:
    """Record what a person found out. Repeating it changes nothing."""
    if outcome not in _RESOLVED:
        raise InvalidInput(f"The outcome must be one of: {', '.join(get_args(Resolution))}.")
    state, receipt = _RESOLVED[outcome]
    current = version.delivery.state if version.delivery else "not approved for delivery"
    if current == state:
        return
    if current != "uncertain" and (current != "failed" or outcome == "sent"):
        refusal = AlreadySent if current in ("sending", "sent") else Refused
        raise refusal(f"{version.ref} is {current}, so it cannot be resolved as {outcome}.")
    move(session, version, state, receipt.format(user.name), action=outcome, user=user.name, auth=user.auth)


def listing(session: Session, finished: bool, limit: int | None) -> list[DeliveryReport]:
    query = select(DeliveryRow).options(joinedload(DeliveryRow.version))
    if not finished:
        query = query.where(DeliveryRow.state.in_((*UNSENT, "sending", "uncertain")))
    return [
        report(row) for row in session.scalars(query.order_by(DeliveryRow.version_id.desc()).limit(limit))
    ]


def report(delivery: DeliveryRow) -> DeliveryReport:
    version, failed = delivery.version, delivery.state == "failed"
    return DeliveryReport(
        ref=version.ref,
        sender=version.sender,
        to=version.recipient,
        subject=version.subject,
        transport=delivery.transport,
        state=delivery.state,
        receipt=delivery.receipt,
        attempts=delivery.attempts,
        tried_at=delivery.claimed_at,
        retry_at=delivery.due_at if failed else None,
        needs_person=delivery.state == "uncertain" or (failed and delivery.due_at is None),
    )
