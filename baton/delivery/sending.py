"""Sending a queued delivery, at most once.

A delivery is a row and never a workflow step, since a step may run twice. The lease is committed
before anything is sent, so a crash can lose track of a message but cannot repeat it.
"""

from concurrent.futures import Future
from contextlib import suppress
from functools import cache, partial

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from baton.delivery import (
    calls,
    follow_ups,
    holds,
    leases,
    mailboxes,
    message,
    outbox,
    review_states,
    states,
    suppression,
    transports,
)
from baton.delivery.inbound import received
from baton.delivery.leases import Lease
from baton.delivery.transports import Callee, Message, Outcome
from baton.errors import Refused, StoreError
from baton.persistence import drafts
from baton.persistence.store import Store
from baton.persistence.tables import DeliveryRow, VersionRow
from baton.records import now
from baton.settings import Settings


def queue(session: Session, settings: Settings, version: VersionRow) -> None:
    """Queue what an approval releases. A text to copy, or mail with no recipient, has no delivery."""
    if version.does == "copy" or (version.does == "email" and not version.recipient):
        return
    is_mail = version.does == "email"
    transport = mailboxes.transport(settings, version.sender) if is_mail else _transport_of(version.action)
    version.delivery = DeliveryRow(draft_id=version.draft_id, transport=transport)
    states.change(session, version, "queued")


def _transport_of(action: str) -> str:
    """A team's transport by its name, and a tool as `tool:NAME`, which no transport can be called."""
    return ":".join(action.removeprefix("transport:").split(":")[:2])


def cancel(session: Session, version: VersionRow, reason: str) -> None:
    if version.delivery and version.delivery.state in states.UNSENT:
        states.change(session, version, "cancelled", reason)


def stop_follow_up(session: Session, version: VersionRow) -> None:
    """Withdraw or cancel this version, if it is a follow-up that must not go. The caller holds its lock."""
    if not (reason := follow_ups.stopped(session, version)):
        return
    if version.review.status == "pending":
        review_states.close(version, None, "withdrawn")
        review_states.log(session, version, None, "withdraw")
    cancel(session, version, reason)


def deliver(store: Store, settings: Settings, ref: str) -> None:
    """Try to send one delivery now, if it is due."""
    _attempt(store, settings, ref, may_probe=False)


def deliver_due(store: Store, settings: Settings) -> list[str]:
    """Try every delivery that is due, and return the refs tried. With nothing to change, it only reads."""
    leases.mark_abandoned(store)
    tried: list[str] = []
    tried_senders: set[str] = set()

    @cache
    def hold(action: str, sender: str, transport: str) -> str | None:
        with store.read() as session:
            return _hold(session, settings, action, sender, transport, sender not in tried_senders)

    columns = (VersionRow.draft_id, VersionRow.number, VersionRow.action, VersionRow.sender)
    query = select(*columns, DeliveryRow.transport, DeliveryRow.receipt).join(VersionRow.delivery)
    with store.read() as session:
        # The least tried go first, so that one message which is always refused cannot keep a sender held.
        due = session.execute(query.where(_due()).order_by(DeliveryRow.attempts, VersionRow.id)).all()
    for draft_id, number, action, sender, transport, receipt in due:
        if _lacking(settings, action, sender, transport):
            continue
        if receipt and receipt == hold(action, sender, transport):
            continue
        ref = f"{draft_id}@{number}"
        if receipt and receipt == _own_hold(store, settings, ref):
            continue
        if _attempt(store, settings, ref, may_probe=sender not in tried_senders):
            tried.append(ref)
            tried_senders |= {sender} if action == "email" else set()
            hold.cache_clear()
    return tried


def _lacking(settings: Settings, action: str, sender: str, transport: str) -> str | None:
    """What this process would need for such a delivery, if it lacks it."""
    if action.startswith("tool:"):
        return None if calls.tool_of(settings, action) else f"the {transport.replace(':', ' ')}"
    if action != "email":
        return None if transport in settings.transports else f"the transport {transport}"
    if mailboxes.has_transport(settings, sender, transport):
        return None
    return f"the {'mail server' if transport == 'smtp' else f'transport {transport}'} of {sender}"


def _hold(
    session: Session, settings: Settings, action: str, sender: str, transport: str, may_probe: bool
) -> str | None:
    """Why every such delivery must wait."""
    if lacking := _lacking(settings, action, sender, transport):
        return f"Held: it waits for a process that has {lacking}."
    if action != "email":
        return holds.paused(session)
    return holds.reason(session, settings, sender, transport, may_probe=may_probe)


def _own_hold(store: Store, settings: Settings, ref: str) -> str | None:
    with store.read() as session:
        return _own_reason(session, settings, drafts.find(session, ref))


def _own_reason(session: Session, settings: Settings, version: VersionRow) -> str | None:
    """Why this one message must wait, though its sender's other mail may go."""
    return received.hold(session, version.recipient) or follow_ups.hold(session, settings, version)


def _due() -> ColumnElement[bool]:
    return (DeliveryRow.state == "queued") | ((DeliveryRow.state == "failed") & (DeliveryRow.due_at <= now()))


def _attempt(store: Store, settings: Settings, ref: str, *, may_probe: bool) -> bool:
    with store.write() as session:
        version = drafts.find(session, ref, lock=True)
        delivery = session.scalar(select(DeliveryRow).filter_by(version_id=version.id).where(_due()))
        lease = _lease(session, settings, version, delivery, may_probe) if delivery else None
    if lease is None:
        return False
    if lease.action.startswith("tool:"):
        _await_team(
            store, settings, lease, calls.TOOL, *calls.start(settings, lease.action, lease.message.body)
        )
    elif transport := settings.transports.get(lease.transport):
        seconds = settings.mail.timeout_seconds
        running = transports.start(partial(transport, lease.message), seconds, transports.TRANSPORT)
        _await_team(store, settings, lease, transports.TRANSPORT, running, seconds)
    else:
        with leases.kept_alive(store, settings.mail, lease):
            outcome = _send(store, settings, lease)
        _settle(store, settings, lease, outcome)
    return True


def _lease(
    session: Session, settings: Settings, version: VersionRow, delivery: DeliveryRow, may_probe: bool
) -> Lease | None:
    holds.lock(session)
    try:
        message = _final_check(session, settings, version, delivery.transport)
    except Refused as refusal:
        states.change(session, version, "cancelled", str(refusal))
        return None
    hold = _hold(session, settings, version.action, version.sender, delivery.transport, may_probe)
    hold = hold or _own_reason(session, settings, version)
    if hold is None:
        return leases.acquire(session, settings.mail, version, message)
    if hold != delivery.receipt:
        states.change(session, version, "queued", hold)
    return None


def _send(store: Store, settings: Settings, lease: Lease) -> Outcome:
    if lease.transport == "outbox":
        return outbox.send(settings.outbox, lease.message)
    # Imported late, with smtplib and ssl, so that deciding starts quickly.
    from baton.delivery import smtp

    return smtp.send(settings, lease.message, partial(leases.renew, store, settings.mail, lease))


def _await_team(
    store: Store, settings: Settings, lease: Lease, callee: Callee, running: Future[Outcome], seconds: float
) -> None:
    """Wait for a team's transport or tool. An outcome that comes after the time is up still counts."""

    def settle_late(outcome: Outcome) -> None:
        if outcome.state != "uncertain":
            with suppress(StoreError):
                _settle(store, settings, lease, outcome)

    try:
        with leases.kept_alive(store, settings.mail, lease):
            outcome = running.result(seconds)
    except TimeoutError:
        _settle(store, settings, lease, transports.overdue(seconds, callee))
        running.add_done_callback(lambda late: settle_late(late.result()))
    else:
        _settle(store, settings, lease, outcome)


def _settle(store: Store, settings: Settings, lease: Lease, outcome: Outcome) -> None:
    with store.write() as session:
        leases.settle(session, settings.mail, lease, outcome)


def _final_check(session: Session, settings: Settings, version: VersionRow, transport: str) -> Message:
    """Check approval, hash and suppression again, trusting no earlier check, and return the message.

    Raises `Refused` if it must never go.
    """
    is_mail = version.does == "email"
    if version.draft.forgotten_at or (is_mail and not version.recipient):
        raise Refused("It has no recipient any more.")
    _require_approved(version)
    if not is_mail:
        _require_own_way(settings, version, transport)
    if stopped := follow_ups.stopped(session, version):
        raise Refused(stopped)
    if is_mail and transport != "outbox" and version.sender_address.endswith(".invalid"):
        raise Refused("It was written with no sender set. Set one in baton.toml, then edit the draft.")
    try:
        if version.recipient:
            suppression.require_allowed(session, version.recipient)
        return message.of(session, version)
    except ValueError as error:
        raise Refused(f"An address in it cannot be used in mail: {error}") from error


def _require_own_way(settings: Settings, version: VersionRow, transport: str) -> None:
    """What is not mail goes only where its hash says, and never by a transport that carries mail."""
    if version.does == "copy" or transport != _transport_of(version.action):
        raise Refused("It is queued for another transport than was approved. The database was changed.")
    if transport in settings.mail_transports:
        raise Refused(f"It is not mail, and the transport {transport} now carries mail.")
    if version.does == "tool":
        calls.require_unchanged(settings, version.action)


def _require_approved(version: VersionRow) -> None:
    approvals = [decision for decision in version.decisions if decision.verdict == "approve"]
    if {version.hash, *(approval.hash for approval in approvals)} != {message.digest(version)}:
        raise Refused("It is not the message that was approved: its hash differs. The database was changed.")
    stands = version.review.status == "approved" and version.number == version.draft.newest
    if not stands or len(approvals) < max(version.review.approvals, len(version.decisions), 1):
        raise Refused("It does not have the approvals that its review needs.")
