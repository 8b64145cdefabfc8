"""Received mail in the store: what it holds, whom it counts against, and what a person does about it.

Storing takes `holds.lock`, as the last check before sending does. So what these queries find under that
lock is all that has been stored, and nothing more can be until the transaction ends.
"""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from baton import next_steps
from baton.delivery import history, holds, mailboxes, suppression
from baton.errors import NotFound, Refused
from baton.persistence import events
from baton.persistence.events import Entry
from baton.persistence.ids import random_id
from baton.persistence.tables import GONE, DeliveryRow, DraftRow, ReceivedRow, SuppressionRow, VersionRow
from baton.records import Received, ReceivedKind, User, now
from baton.settings import Settings

FROM_A_PERSON: tuple[ReceivedKind, ...] = ("reply", "opt_out")
# After any of these, a thread needs no follow-up.
ENDS_WAITING: tuple[ReceivedKind, ...] = (*FROM_A_PERSON, "dead_address", "bounce", "complaint")
REPORTS: tuple[ReceivedKind, ...] = ("dead_address", "bounce", "delay", "complaint")
# The kinds that suppress an address, each with the reason that the list gives.
REASONS: dict[ReceivedKind, str] = {
    "opt_out": "They opted out in a reply.",
    "dead_address": "Mail to it bounced, as there is no such address.",
    "complaint": "They reported our mail as spam.",
}

RATE_DAYS = 7
# Fewer than these hold no sender, however little it has sent.
MIN_BOUNCES = 3
MIN_COMPLAINTS = 2
MAX_ID = 2**31 - 1


def find(session: Session, wanted: int, author: int | None) -> ReceivedRow:
    """With `author`, only among what is about their drafts."""
    row = session.get(ReceivedRow, wanted) if 0 < wanted <= MAX_ID else None
    if row is None or author not in (None, row.version.draft.author_id):
        raise NotFound(f"There is no received mail {wanted}. {next_steps.RECEIVED()}")
    return row


def listing(
    session: Session, author: int | None, everything: bool, limit: int | None, after: int | None = None
) -> list[Received]:
    """What holds mail, or everything, newest first. With `author`, only what is about their drafts."""
    query = select(ReceivedRow).order_by(ReceivedRow.id.desc()).limit(limit)
    if after:
        query = query.where(ReceivedRow.id < after)
    if author is not None:
        query = query.join(ReceivedRow.version).join(VersionRow.draft).where(DraftRow.author_id == author)
    return [
        record(row) for row in session.scalars(query if everything else query.where(ReceivedRow.holds_mail))
    ]


def received_since(
    session: Session, contact: str, since: datetime | None, kinds: Collection[ReceivedKind] = ENDS_WAITING
) -> Sequence[ReceivedRow]:
    """What was stored about our mail to this address, oldest first, less what an admin has undone."""
    query = select(ReceivedRow).filter_by(contact=contact, undone_at=None).where(ReceivedRow.kind.in_(kinds))
    if since:
        query = query.where(ReceivedRow.received_at >= since)
    return session.scalars(query.order_by(ReceivedRow.id)).all()


def about(session: Session, version_ids: Collection[int]) -> dict[int, list[Received]]:
    """By version, all that came in about it, oldest first."""
    found: dict[int, list[Received]] = {}
    for row in session.scalars(
        select(ReceivedRow).where(ReceivedRow.version_id.in_(version_ids)).order_by(ReceivedRow.id)
    ):
        found.setdefault(row.version_id, []).append(record(row))
    return found


def unread(session: Session, addresses: Collection[str]) -> dict[str, list[ReceivedRow]]:
    """By address, the received mail that holds ours to it, oldest first."""
    found: dict[str, list[ReceivedRow]] = {}
    for some in history.chunks(addresses):
        theirs = ReceivedRow.contact.in_(some) | ReceivedRow.from_address.in_(some)
        for row in session.scalars(
            select(ReceivedRow).where(theirs, ReceivedRow.holds_mail).order_by(ReceivedRow.id)
        ):
            for address in {row.contact, row.from_address}.intersection(some):
                found.setdefault(address or "", []).append(row)
    return found


def explain(row: ReceivedRow) -> str:
    """Why this holds mail. It names no address and no text, so that anyone may be shown it."""
    what = {
        "reply": "A reply came in",
        "opt_out": "What may be an opt-out came in",
        "complaint": "A complaint that may be forged came in",
        "other": "A message came in",
    }.get(row.kind, "A bounce that may be forged came in")
    how = next_steps.READ_RECEIVED(id=row.id)
    return f"{what}, and mail to this recipient waits until someone has read it. {how}"


def hold(session: Session, recipient: str | None) -> str | None:
    """Why mail to this address must wait now, or None."""
    rows = unread(session, [recipient]).get(recipient) if recipient else None
    return f"Held: {explain(rows[0])}" if rows else None


def is_proven(row: ReceivedRow) -> bool:
    """Whether it is a report that carries our Message-ID, about the address that this mail went to."""
    return row.kind in REPORTS and row.matched_by == "message_id" and row.contact in row.addresses


def mark_read(session: Session, user: User, row: ReceivedRow) -> None:
    """A person has read it, and found no reason to stop writing. So a doubtful opt-out is a reply."""
    holds.lock(session)
    session.refresh(row)
    if not row.holds_mail:
        return
    if row.kind == "opt_out" and not row.suppressed:
        row.kind = "reply"
    row.holds_mail, row.read_by_id, row.read_at = False, user.id, now()
    log(session, row, "read", user)


def mark_answered(session: Session, user: User, answer: VersionRow) -> None:
    """Whoever approves an answer has its thread before them, so the plain replies in it count as read."""
    if answer.draft.answers_id and answer.recipient:
        for row in unread(session, [answer.recipient]).get(answer.recipient, []):
            if is_shown_with(row, answer):
                mark_read(session, user, row)


def is_shown_with(row: ReceivedRow, version: VersionRow) -> bool:
    """Whether it is a plain reply in the thread that this version answers."""
    thread = row.version.draft.thread_id or row.version.draft_id
    return row.kind == "reply" and bool(version.draft.answers_id) and thread == version.draft.thread_id


def undo(session: Session, settings: Settings, user: User, row: ReceivedRow) -> None:
    """Take back what was inferred from it. An opt-out becomes a reply, and anything else counts for nothing.

    Mail that it stopped stays cancelled.
    """
    holds.lock(session)
    session.refresh(row)
    if row.contact is None:
        raise Refused(
            f"Received mail {row.id} is about someone who was forgotten, and that cannot be undone."
        )
    if row.undone_by_id and not row.suppressed:
        return
    freed, row.suppressed, row.holds_mail, row.undone_by_id = row.suppressed, [], False, user.id
    if row.kind == "opt_out":
        row.kind = "reply"
    else:
        row.undone_at = now()
    for address in freed:
        entry = session.get(SuppressionRow, suppression.keys(session, [address])[0])
        if entry and entry.reason in REASONS.values() and not suppressing(session, address):
            session.delete(entry)
    if holds.rate_hold(session, row.version.sender).reason and is_proven(row):
        check_rates(session, settings, row.version.sender, may_lift=True)
    log(session, row, "undo", user)


def suppressing(session: Session, address: str) -> list[ReceivedRow]:
    """The received mail for which this address is on the suppression list."""
    theirs = (ReceivedRow.contact == address) | (ReceivedRow.from_address == address)
    return [row for row in session.scalars(select(ReceivedRow).where(theirs)) if address in row.suppressed]


def check_rates(session: Session, settings: Settings, sender: str, *, may_lift: bool = False) -> None:
    """Hold the sender if too much of its recent mail bounced or was reported. Call it under `holds.lock`."""
    standing, limits = holds.rate_hold(session, sender), mailboxes.of(settings, sender)
    if standing.reason and not may_lift:
        return
    since = max(filter(None, (now() - timedelta(days=RATE_DAYS), standing.lifted_at)))
    recent = (VersionRow.sender == sender, DeliveryRow.state.in_(GONE), DeliveryRow.claimed_at > since)
    sent = session.scalars(
        select(func.count()).select_from(DeliveryRow).join(VersionRow).where(*recent)
    ).one()
    about = select(ReceivedRow).join(ReceivedRow.version).join(VersionRow.delivery).where(*recent)
    reports = session.scalars(
        about.where(ReceivedRow.kind.in_(REPORTS), ReceivedRow.undone_at.is_(None))
    ).all()
    reason = None
    for kinds, what, fewest, setting in (
        (("dead_address", "bounce"), "bounced", MIN_BOUNCES, "max_bounce_rate"),
        (("complaint",), "were reported as spam", MIN_COMPLAINTS, "max_complaint_rate"),
    ):
        count = len({row.version_id for row in reports if row.kind in kinds and is_proven(row)})
        if count >= fewest and count > (rate := getattr(limits, setting)) * sent:
            reason = f"{count} of its last {sent} messages {what}, which is over {setting} ({rate:g})."
    if reason != standing.reason:
        holds.set_rate_hold(session, sender, standing.model_copy(update={"reason": reason}))


def log(session: Session, row: ReceivedRow, action: str, user: User | None) -> None:
    """Add an event to the conversation of the mail that it answers. It holds no address and no text."""
    data = {"ref": row.version.ref, "received": row.id, "kind": row.kind, "action": action}
    who = {"user": user.name, "auth": user.auth} if user else {}
    entry = Entry(step_id=random_id(), type="received", data=data | who)
    events.append(session, row.version.draft.conversation_id, entry)


def record(row: ReceivedRow) -> Received:
    return Received(
        kind=row.kind,
        addresses=row.addresses,
        text=row.text,
        ref=row.version.ref,
        id=row.id,
        contact=row.contact,
        from_address=row.from_address,
        subject=row.subject,
        matched_by=row.matched_by,
        received_at=row.received_at,
        pasted_by=row.pasted_by.name if row.pasted_by else None,
        suppressed=row.suppressed,
        holds_mail=row.holds_mail,
        read_by=row.read_by.name if row.read_by else None,
        undone_by=row.undone_by.name if row.undone_by else None,
        note=row.note,
    )
