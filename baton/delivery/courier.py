"""Sending a queued delivery, at most once.

A delivery is a row and never a workflow step, since a step may run twice. The claim is committed
before anything is sent, so a crash can lose track of a message but cannot repeat it.
"""

from contextlib import suppress
from functools import cache, partial

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from baton.delivery import claims, clearance, holds, ledger, mailboxes, outbox
from baton.delivery.claims import Claim
from baton.delivery.records import Outcome
from baton.errors import Refused, StoreError
from baton.persistence import drafts
from baton.persistence.store import Store
from baton.persistence.tables import DeliveryRow, VersionRow
from baton.records import now
from baton.settings import Settings


def queue(session: Session, settings: Settings, version: VersionRow) -> None:
    transport = mailboxes.transport(settings, version.sender)
    version.delivery = DeliveryRow(draft_id=version.draft_id, transport=transport)
    ledger.move(session, version, "queued")


def cancel(session: Session, version: VersionRow, reason: str) -> None:
    if version.delivery and version.delivery.state in ledger.UNSENT:
        ledger.move(session, version, "cancelled", reason)


def deliver(store: Store, settings: Settings, ref: str) -> None:
    """Try it now, if it is due."""
    _attempt(store, settings, ref, may_probe=False)


def deliver_due(store: Store, settings: Settings) -> list[str]:
    """One pass, which returns the refs that it tried. With nothing to change, it only reads."""
    claims.mark_abandoned(store)
    tried: list[str] = []
    tried_senders: set[str] = set()

    @cache
    def hold(sender: str, transport: str) -> str | None:
        with store.read() as session:
            return holds.reason(session, settings, sender, transport, may_probe=sender not in tried_senders)

    columns = (VersionRow.draft_id, VersionRow.number, VersionRow.sender)
    query = select(*columns, DeliveryRow.transport, DeliveryRow.receipt).join(VersionRow.delivery)
    with store.read() as session:
        # The least tried go first, so that one message which is always refused cannot keep a sender held.
        due = session.execute(query.where(_due()).order_by(DeliveryRow.attempts, VersionRow.id)).all()
    for draft_id, number, sender, transport, receipt in due:
        if not mailboxes.has_transport(settings, sender, transport):
            continue
        if receipt and receipt == hold(sender, transport):
            continue
        if _attempt(store, settings, ref := f"{draft_id}@{number}", may_probe=sender not in tried_senders):
            tried.append(ref)
            tried_senders.add(sender)
            hold.cache_clear()
    return tried


def _due() -> ColumnElement[bool]:
    return (DeliveryRow.state == "queued") | ((DeliveryRow.state == "failed") & (DeliveryRow.due_at <= now()))


def _attempt(store: Store, settings: Settings, ref: str, *, may_probe: bool) -> bool:
    with store.write() as session:
        version = drafts.find(session, ref, lock=True)
        delivery = session.scalar(select(DeliveryRow).filter_by(version_id=version.id).where(_due()))
        claim = _claim(session, settings, version, delivery, may_probe) if delivery else None
    if claim is None:
        return False
    if claim.transport in settings.transports:
        _hand_over(store, settings, claim)
    else:
        with claims.kept_alive(store, settings.mail, claim):
            outcome = _send(store, settings, claim)
        _settle(store, settings, claim, outcome)
    return True


def _claim(
    session: Session, settings: Settings, version: VersionRow, delivery: DeliveryRow, may_probe: bool
) -> Claim | None:
    holds.lock(session)
    try:
        message = clearance.cleared(session, version, delivery.transport)
    except Refused as refusal:
        ledger.move(session, version, "cancelled", str(refusal))
        return None
    if mailboxes.has_transport(settings, version.sender, delivery.transport):
        hold = holds.reason(session, settings, version.sender, delivery.transport, may_probe=may_probe)
    else:
        lacking = "mail server" if delivery.transport == "smtp" else f"transport {delivery.transport}"
        hold = f"Held: it waits for a process that has the {lacking} of {version.sender}."
    if hold is None:
        return claims.take(session, settings.mail, version, message)
    if hold != delivery.receipt:
        ledger.move(session, version, "queued", hold)
    return None


def _send(store: Store, settings: Settings, claim: Claim) -> Outcome:
    if claim.transport == "outbox":
        return outbox.send(settings.outbox, claim.message)
    # Imported late, with smtplib and ssl, so that deciding starts quickly.
    from baton.delivery import smtp

    return smtp.send(settings, claim.message, partial(claims.renew, store, settings.mail, claim))


def _hand_over(store: Store, settings: Settings, claim: Claim) -> None:
    """To a team's own transport. If that overruns and then knows what happened, its word still counts."""
    from baton.delivery import transports

    def settle_late(outcome: Outcome) -> None:
        if outcome.state != "uncertain":
            with suppress(StoreError):
                _settle(store, settings, claim, outcome)

    seconds = settings.mail.timeout_seconds
    sending = transports.start(settings.transports[claim.transport], claim.message, seconds)
    try:
        with claims.kept_alive(store, settings.mail, claim):
            outcome = sending.result(seconds)
    except TimeoutError:
        _settle(store, settings, claim, transports.overdue(seconds))
        sending.add_done_callback(lambda late: settle_late(late.result()))
    else:
        _settle(store, settings, claim, outcome)


def _settle(store: Store, settings: Settings, claim: Claim, outcome: Outcome) -> None:
    with store.write() as session:
        claims.settle(session, settings.mail, claim, outcome)
