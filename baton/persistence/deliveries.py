"""Reading a delivery as a record: when it was tried, when it is tried next, and its Message-ID."""

from datetime import datetime

from sqlalchemy.orm import object_session

from baton.persistence import state
from baton.persistence.tables import DeliveryRow, VersionRow
from baton.records import Delivery
from baton.text import on_the_wire

ACCOUNT_FAULTS = "account_faults"


def message_id(version: VersionRow) -> str:
    domain = on_the_wire(version.sender_address).rpartition("@")[2]
    return f"<{version.draft_id}.{version.number}.{version.hash[:16]}@{domain}>"


def will_be_tried(delivery: DeliveryRow) -> bool:
    """Whether Baton makes an attempt by itself, once nothing holds the delivery."""
    return delivery.state == "queued" or (delivery.state == "failed" and delivery.due_at is not None)


def record(delivery: DeliveryRow) -> Delivery:
    version = delivery.version
    return Delivery(
        state=delivery.state,
        receipt=delivery.receipt,
        tried_at=delivery.claimed_at,
        retry_at=_retry_at(delivery),
        message_id=message_id(version) if delivery.attempts and version.does == "email" else None,
    )


def _retry_at(delivery: DeliveryRow) -> datetime | None:
    """A fault of the sender's account sets the time for all of its mail."""
    if not will_be_tried(delivery):
        return None
    session = object_session(delivery) if delivery.transport == "smtp" else None
    fault = session and state.get(session, ACCOUNT_FAULTS).get(delivery.version.sender)
    return datetime.fromisoformat(fault["retry_at"]) if fault else delivery.due_at
