"""A lease is one process's sole right to send a delivery.

While a delivery is `sending`, its `due_at` is when the lease expires, and the holder keeps renewing it. The
attempt's number is the fencing token: a holder whose number is no longer current cannot renew.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, select, update
from sqlalchemy.orm import Session

from baton.delivery import holds, states
from baton.delivery.holds import AccountFault
from baton.delivery.transports import Message, Outcome
from baton.errors import StoreError
from baton.persistence import drafts
from baton.persistence.store import Store
from baton.persistence.tables import GONE, DeliveryRow, VersionRow
from baton.records import now
from baton.settings.mail import Mail

LONGEST_BACK_OFF_SECONDS = 3_600
MOST_DOUBLINGS = 64


@dataclass(frozen=True)
class Lease:
    """The right to make one attempt. A probe is the one message that tests a held sender's account."""

    ref: str
    version_id: int
    attempt: int
    action: str
    transport: str
    message: Message
    is_probe: bool


def acquire(session: Session, mail: Mail, version: VersionRow, message: Message) -> Lease | None:
    """Mark an unsent delivery as `sending`. Returns None if it is no longer unsent."""
    unsent = update(DeliveryRow).filter_by(version_id=version.id).where(DeliveryRow.state.in_(states.UNSENT))
    claimed = unsent.values(
        state="sending",
        receipt=None,
        attempts=DeliveryRow.attempts + 1,
        claimed_at=now(),
        due_at=_expiry(mail),
    )
    if (
        row := session.execute(claimed.returning(DeliveryRow.attempts, DeliveryRow.transport)).first()
    ) is None:
        return None
    fault = holds.account_faults(session).get(version.sender) if row.transport == "smtp" else None
    if fault:
        holds.set_account_fault(session, version.sender, fault.model_copy(update={"retry_at": _expiry(mail)}))
    states.log(session, version, "sending", None)
    return Lease(version.ref, version.id, row.attempts, version.action, row.transport, message, bool(fault))


def renew(store: Store, mail: Mail, lease: Lease) -> bool:
    """Extend the lease. Returns False if it has been given up as abandoned."""
    held = update(DeliveryRow).filter_by(version_id=lease.version_id, attempts=lease.attempt, state="sending")
    with store.write() as session:
        drafts.find(session, lease.ref, lock=True)
        return bool(session.scalar(held.values(due_at=_expiry(mail)).returning(DeliveryRow.attempts)))


@contextmanager
def kept_alive(store: Store, mail: Mail, lease: Lease) -> Iterator[None]:
    """Renew the lease in a heartbeat thread while the block runs."""
    done = threading.Event()

    def beat() -> None:
        while not done.wait(mail.claim_seconds / 4):
            with suppress(StoreError):
                renew(store, mail, lease)

    thread = threading.Thread(target=beat, name="baton-claim", daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def settle(session: Session, mail: Mail, lease: Lease, outcome: Outcome) -> None:
    """Record what came of a lease, even one that was given up for lost."""
    version = drafts.find(session, lease.ref, lock=True)
    delivery = session.get_one(DeliveryRow, version.id)
    fault = _update_hold(session, mail, version.sender, lease, outcome)
    receipt: str | None = outcome.receipt
    if fault:
        receipt = f"{'Held: ' if outcome.state == 'queued' else ''}{holds.explain(version.sender, fault)}"
    if version.draft.forgotten_at:  # A server's reply may repeat their address.
        receipt = None
    still_ours = delivery.attempts == lease.attempt and delivery.state in ("sending", "uncertain")
    if still_ours or (outcome.state == "sent" and not _another_has_gone(session, version)):
        states.change(session, version, outcome.state, receipt, _retry_at(mail, lease, outcome))
    else:
        states.log(session, version, outcome.state, receipt, action="late")


def mark_abandoned(store: Store) -> None:
    """Mark deliveries whose lease has expired as `uncertain`, since they may have left."""
    with store.read() as session:
        refs = [row.version.ref for row in session.scalars(select(DeliveryRow).where(_expired()))]
    for ref in refs:
        with store.write() as session:
            version = drafts.find(session, ref, lock=True)
            if session.scalar(select(DeliveryRow).filter_by(version_id=version.id).where(_expired())):
                doing = "running" if version.does == "tool" else "sending"
                states.change(session, version, "uncertain", f"The process that was {doing} it stopped.")


def _update_hold(
    session: Session, mail: Mail, sender: str, lease: Lease, outcome: Outcome
) -> AccountFault | None:
    """A fault of the account holds the sender, and a probe that meets none lifts the hold."""
    if outcome.advice is None:
        if lease.is_probe:
            holds.set_account_fault(session, sender, None)
        return None
    holds.lock(session)
    known = holds.account_faults(session).get(sender)
    tries = known.tries + lease.is_probe if known else 1
    # Replies carry session ids. Keeping the first saves logging a new reason on every held message.
    refusal = known.refusal if known and known.advice == outcome.advice else outcome.receipt
    fault = AccountFault(refusal=refusal, advice=outcome.advice, tries=tries, retry_at=_back_off(mail, tries))
    holds.set_account_fault(session, sender, fault)
    return fault


def _retry_at(mail: Mail, lease: Lease, outcome: Outcome) -> datetime | None:
    if outcome.advice:
        return now()  # The sender's hold does the waiting, and never gives up.
    return _back_off(mail, lease.attempt) if outcome.passing and lease.attempt < mail.attempts else None


def _back_off(mail: Mail, tries: int) -> datetime:
    wait = min(mail.retry_seconds * 2 ** min(tries - 1, MOST_DOUBLINGS), LONGEST_BACK_OFF_SECONDS)
    return now() + timedelta(seconds=wait)


def _expiry(mail: Mail) -> datetime:
    return now() + timedelta(seconds=mail.claim_seconds)


def _expired() -> ColumnElement[bool]:
    return (DeliveryRow.state == "sending") & (DeliveryRow.due_at.is_(None) | (DeliveryRow.due_at < now()))


def _another_has_gone(session: Session, version: VersionRow) -> bool:
    gone = (
        select(DeliveryRow.version_id).filter_by(draft_id=version.draft_id).where(DeliveryRow.state.in_(GONE))
    )
    return session.scalar(gone) not in (None, version.id)
