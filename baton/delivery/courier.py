"""Sending a queued delivery, at most once.

A delivery is a row and never a workflow step, since a step may run twice. The claim is committed
before anything is sent, so a crash can lose track of a message but cannot repeat it.
"""

from sqlalchemy.orm import Session

from baton.delivery import message, outbox
from baton.persistence import drafts, events
from baton.persistence.events import Entry
from baton.persistence.ids import random_id
from baton.persistence.store import Store
from baton.persistence.tables import DeliveryRow, VersionRow
from baton.records import DeliveryState, now
from baton.settings import Settings


def queue(session: Session, settings: Settings, version: VersionRow) -> None:
    version.delivery = DeliveryRow(draft_id=version.draft_id, transport="outbox")
    move(session, version, "queued")


def cancel(session: Session, version: VersionRow, reason: str) -> None:
    if version.delivery and version.delivery.state in ("queued", "failed"):
        move(session, version, "cancelled", reason)


def deliver(store: Store, settings: Settings, ref: str) -> None:
    with store.write() as session:
        version = drafts.find(session, ref, lock=True)
        if version.delivery is None or version.delivery.state not in ("queued", "failed"):
            return
        mail = message.compose(version)
        version.delivery.attempts += 1
        version.delivery.claimed_at = now()
        move(session, version, "sending")
    state: DeliveryState
    try:
        state, receipt = "sent", outbox.write(settings.outbox, ref.replace("@", "-"), mail)
    except OSError as error:
        state, receipt = "failed", f"The outbox cannot be written: {error}. Approve again to retry."
    with store.write() as session:
        move(session, drafts.find(session, ref, lock=True), state, receipt)


def move(session: Session, version: VersionRow, state: DeliveryState, receipt: str | None = None) -> None:
    assert version.delivery
    version.delivery.state, version.delivery.receipt = state, receipt
    entry = Entry(
        step_id=random_id(),
        type="delivery",
        status="failed" if state in ("failed", "uncertain") else "ok",
        data={"ref": version.ref, "state": state, "receipt": receipt},
    )
    events.append(session, version.draft.conversation_id, entry)
