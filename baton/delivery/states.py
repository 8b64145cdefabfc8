"""A delivery's state: changing it, with an event for each change, and reading it."""

from datetime import datetime
from typing import Literal, get_args

from pydantic import Field
from sqlalchemy import ColumnElement, Text, cast, func, select
from sqlalchemy.orm import Session, joinedload

from baton.delivery import calls, holds, notifications
from baton.delivery.holds import AccountFault
from baton.errors import AlreadySent, InvalidInput, Refused
from baton.persistence import cursors, deliveries, drafts, events
from baton.persistence.events import Entry
from baton.persistence.ids import random_id
from baton.persistence.tables import GONE, DeliveryRow, ReviewRow, VersionRow
from baton.records import Action, DeliveryState, Record, User
from baton.settings.webhooks import NotificationType

Resolution = Literal["sent", "not-sent", "retry"]
# One delivery of each held sender, those that need a person, those on their way, and the rest.
Group = Literal["held", "stuck", "moving", "ended"]

UNSENT: tuple[DeliveryState, ...] = ("queued", "failed")
NEEDS_PERSON = (DeliveryRow.state == "uncertain") | (
    (DeliveryRow.state == "failed") & DeliveryRow.due_at.is_(None)
)
_UNFINISHED = DeliveryRow.state.in_((*UNSENT, "sending", "uncertain"))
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


class DeliveryReport(Record):
    """A delivery as whoever looks after the mail sees it. `account_fault` is what holds its sender."""

    ref: str
    sender: str
    to: str | None
    subject: str
    transport: str
    state: DeliveryState
    receipt: str | None
    attempts: int
    tried_at: datetime | None
    retry_at: datetime | None
    needs_person: bool
    account_fault: AccountFault | None = None
    action: Action = "email"
    message_id: str | None = None
    cursor: str = Field("", exclude=True, repr=False)


def change(
    session: Session,
    version: VersionRow,
    state: DeliveryState,
    receipt: str | None = None,
    retry_at: datetime | None = None,
    **details: str,
) -> None:
    """Set a delivery's state, log it, and notify webhooks if it ended. The caller holds the draft's lock."""
    assert version.delivery
    has_ended = state in _ENDS and state != version.delivery.state and retry_at is None
    version.delivery.state, version.delivery.receipt, version.delivery.due_at = state, receipt, retry_at
    log(session, version, state, receipt, **details)
    if has_ended:
        notifications.enqueue(session, version, _ENDS[state], details.get("user"))
    if has_ended and version.review.status == "approved":
        calls.report_back(session, version)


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


def resolve(
    session: Session, user: User, version: VersionRow, outcome: Resolution, attempt: int | None
) -> None:
    """Record what a person found out about `attempt`, or about the latest if they name none."""
    if outcome not in _RESOLVED:
        raise InvalidInput(f"The outcome must be one of: {', '.join(get_args(Resolution))}.")
    state, receipt = _RESOLVED[outcome]
    current = version.delivery.state if version.delivery else "not approved for delivery"
    if version.delivery and attempt not in (None, version.delivery.attempts):
        raise (AlreadySent if current in GONE else Refused)(
            f"{version.ref} is {current} after attempt {version.delivery.attempts}, and your answer is about "
            f"attempt {attempt}. Nothing was changed. Look at the deliveries again."
        )
    if version.does == "tool":
        receipt = receipt.replace("was not sent", "did not run").replace("was sent", "ran")
    if outcome == "retry" and version.does == "email" and current in (*UNSENT, "uncertain"):
        holds.set_account_fault(session, version.sender, None)
    if current == state:
        return
    if current != "uncertain" and (current != "failed" or outcome == "sent"):
        refusal = AlreadySent if current in ("sending", "sent") else Refused
        raise refusal(f"{version.ref} is {current}, so it cannot be resolved as {outcome}.")
    change(session, version, state, receipt.format(user.name), action=outcome, user=user.name, auth=user.auth)


def listing(
    session: Session, finished: bool, limit: int | None, after: str | None = None
) -> list[DeliveryReport]:
    query = select(DeliveryRow).options(joinedload(DeliveryRow.version))
    if after:
        query = query.where(DeliveryRow.version_id < drafts.find(session, after).id)
    if not finished:
        query = query.where(_UNFINISHED)
    rows = session.scalars(query.order_by(DeliveryRow.version_id.desc()).limit(limit)).all()
    faults = holds.account_faults(session)
    return [report(row, faults.get(row.version.sender)) for row in rows]


def of_group(session: Session, group: Group, limit: int | None, after: str | None) -> list[DeliveryReport]:
    """The last tried come first. One that was never tried counts from when its review was closed."""
    faults = holds.account_faults(session)
    closed_at = select(ReviewRow.closed_at).filter_by(version_id=DeliveryRow.version_id)
    time = func.coalesce(DeliveryRow.claimed_at, closed_at.scalar_subquery())
    id = cast(DeliveryRow.version_id, Text)
    query = cursors.ordered(select(DeliveryRow, time).where(_within(group, list(faults))), time, id, after)
    return [
        report(row, faults.get(row.version.sender)).model_copy(
            update={"cursor": cursors.at(at, str(row.version_id))}
        )
        for row, at in session.execute(query.limit(limit)).all()
    ]


def _within(group: Group, held_senders: list[str]) -> ColumnElement[bool]:
    match group:
        case "held":
            waiting = (DeliveryRow.state.in_(UNSENT), ~NEEDS_PERSON, DeliveryRow.transport == "smtp")
            first = select(func.min(VersionRow.id)).join(VersionRow.delivery).group_by(VersionRow.sender)
            return DeliveryRow.version_id.in_(first.where(*waiting, VersionRow.sender.in_(held_senders)))
        case "stuck":
            return NEEDS_PERSON
        case "moving":
            return _UNFINISHED & ~NEEDS_PERSON
        case "ended":
            return ~_UNFINISHED
    raise InvalidInput(f"The group must be one of: {', '.join(get_args(Group))}.")


def report(delivery: DeliveryRow, fault: AccountFault | None = None) -> DeliveryReport:
    version, waits = delivery.version, deliveries.will_be_tried(delivery)
    return DeliveryReport(
        **deliveries.record(delivery).model_dump(),
        ref=version.ref,
        sender=version.sender,
        to=version.recipient,
        subject=version.subject,
        transport=delivery.transport,
        attempts=delivery.attempts,
        needs_person=delivery.state in ("uncertain", "failed") and not waits,
        account_fault=fault if waits and delivery.transport == "smtp" else None,
        action=version.does,
    )
