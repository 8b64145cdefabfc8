"""When a follow-up falls due, and what stops it or makes it wait. All is worked out from rows."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Select, Text, and_, case, exists, func, select
from sqlalchemy.orm import Session, aliased, contains_eager

from baton import next_steps
from baton.delivery import mailboxes, suppression
from baton.delivery.history import CHUNK_KEYS
from baton.delivery.inbound import received
from baton.persistence import drafts
from baton.persistence.tables import GONE, DeliveryRow, DraftRow, ReceivedRow, VersionRow
from baton.records import OUTREACH, now
from baton.settings import Settings

# How long an auto-reply postpones a follow-up: past the date that it gives, or else from when it came.
AFTER_RETURN = timedelta(days=1)
AWAY = timedelta(days=7)
# A mailbox counts as read lately for this many polls, and never for less than the time below.
MISSED_POLLS = 3
LATELY = timedelta(minutes=15)

_CAME = {
    "reply": "They replied",
    "opt_out": "They opted out",
    "dead_address": "Mail to them bounced",
    "bounce": "Mail to them bounced",
    "complaint": "They complained",
}
_THREAD = func.coalesce(DraftRow.thread_id, DraftRow.id)


def thread_of(draft: DraftRow) -> str:
    return draft.thread_id or draft.id


def unanswered() -> Select[VersionRow]:
    """The last mail to each address, where nothing has come back and its thread has had no answer of ours."""
    later, its_delivery, answer = aliased(VersionRow), aliased(DeliveryRow), aliased(DraftRow)
    wrote_again = exists().where(
        later.recipient == VersionRow.recipient,
        its_delivery.version_id == later.id,
        # As a plain condition, it would have SQLite read all sent mail by its state.
        case((its_delivery.state.in_(GONE) & (its_delivery.claimed_at > DeliveryRow.claimed_at), True)),
    )
    came_back = exists().where(_ends_waiting(VersionRow.id, [VersionRow.recipient], DeliveryRow.claimed_at))
    answered = exists().where(answer.thread_id == _THREAD, answer.kind == "reply")
    return (
        select(VersionRow)
        .join(VersionRow.draft)
        .join(VersionRow.delivery)
        .where(case((DeliveryRow.state == "sent", True)), VersionRow.recipient.is_not(None))
        .where(DraftRow.kind.in_(OUTREACH), ~wrote_again, ~came_back, ~answered)
        .options(contains_eager(VersionRow.draft), contains_eager(VersionRow.delivery))
        .order_by(DeliveryRow.claimed_at)
    )


def due_dates(session: Session, settings: Settings, addresses: Collection[str]) -> dict[str, datetime]:
    """When each address's next follow-up falls due. Left out if none will, or one is drafted."""
    found = schedule(session, settings, VersionRow.recipient.in_(addresses))
    return {str(mail.recipient): at for mail, at in found.items()}


def days_by_sender(settings: Settings) -> dict[str, list[float]]:
    return {key: mailboxes.of(settings, key).follow_up_days for key in settings.senders or ["default"]}


def schedule(session: Session, settings: Settings, *among: ColumnElement[bool]) -> dict[VersionRow, datetime]:
    """Sent mail that `follow_up_days` will follow up, and when. Each number counts from the mail before."""
    days = days_by_sender(settings)
    if not any(days.values()):
        return {}
    other, its_version, its_delivery = aliased(DraftRow), aliased(VersionRow), aliased(DeliveryRow)
    followed = select(func.count()).where(
        other.thread_id == _THREAD,
        its_version.draft_id == other.id,
        its_delivery.version_id == its_version.id,
        case((its_delivery.state.in_(GONE), True)),
    )
    count = followed.scalar_subquery()
    drafted = exists().where(other.follows == VersionRow.draft_id + "@" + VersionRow.number.cast(Text))
    allowed = case({key: len(steps) for key, steps in days.items()}, value=VersionRow.sender, else_=0)
    rows = session.execute(unanswered().add_columns(count).where(*among, ~drafted, count < allowed)).all()
    dates = {}
    for some in (rows[start : start + CHUNK_KEYS] for start in range(0, len(rows), CHUNK_KEYS)):
        addresses = [mail.recipient for mail, _ in some]
        listed, away = suppression.among(session, addresses), away_until(session, addresses)
        for mail, step in some:
            if mail.recipient not in listed:
                due = mail.delivery.claimed_at + timedelta(days=days[mail.sender][step])
                dates[mail] = max(due, away.get(mail.recipient, due))
    return dates


def away_until(
    session: Session, addresses: Collection[str], since: datetime | None = None
) -> dict[str | None, datetime]:
    """By address, until when its latest auto-reply postpones a follow-up."""
    query = select(ReceivedRow.contact, ReceivedRow.away_until, ReceivedRow.received_at)
    query = query.filter_by(kind="auto_reply", undone_at=None).where(ReceivedRow.contact.in_(addresses))
    if since:
        query = query.where(ReceivedRow.received_at >= since)
    rows = session.execute(query.order_by(ReceivedRow.id))
    return {address: back + AFTER_RETURN if back else came + AWAY for address, back, came in rows}


def why_stopped(session: Session, follows: str, to: str | None) -> str | None:
    """Why the mail with this ref must get no follow-up. Under `holds.lock`, no reply can come in between."""
    mail = drafts.find(session, follows)
    assert mail.delivery
    ended = _ends_waiting(mail.id, [mail.recipient, to], mail.delivery.claimed_at)
    if came := session.scalar(select(ReceivedRow).where(ended).order_by(ReceivedRow.id).limit(1)):
        return f"{_CAME[came.kind]} on {came.received_at:%Y-%m-%d}, so no follow-up goes."
    for later in newest_after(session, follows):
        if later.draft.kind == "reply" and is_open(later):
            return f"Their reply is answered in {later.ref}, so no follow-up goes."
    return None


def stopped(session: Session, version: VersionRow) -> str | None:
    """Why this version must never go, if it is a follow-up."""
    draft = version.draft
    return why_stopped(session, str(draft.follows), version.recipient) if draft.kind == "follow_up" else None


def hold(session: Session, settings: Settings, version: VersionRow) -> str | None:
    """Why this version must wait, if it is an approved follow-up.

    An auto-reply that came before the approval does not hold it, as the reviewer was warned of that.
    """
    if version.draft.kind != "follow_up":
        return None
    if is_unread(session, settings, version.sender):
        return (
            f"Held: the mailbox of {version.sender} has not been read lately, so they may have replied. "
            f"{next_steps.READ_MAILBOX()}"
        )
    away = away_until(session, [str(version.recipient)], version.review.closed_at)
    if (until := away.get(version.recipient)) and until > now():
        return f"Held: they sent an auto-reply, so this follow-up waits until {until:%Y-%m-%d}."
    return None


def is_unread(session: Session, settings: Settings, sender: str) -> bool:
    """Whether the sender has a mailbox, and it has not been read lately."""
    if mailboxes.inbox_key(settings, sender) is None:
        return False
    lately = max(LATELY, timedelta(seconds=MISSED_POLLS * settings.mail.poll_seconds))
    read_at = mailboxes.last_read(session, settings, sender)
    return read_at is None or read_at < now() - lately


def newest_after(session: Session, follows: str) -> list[VersionRow]:
    """The newest version of each follow-up or answer that comes next after the mail with this ref."""
    ids = session.scalars(select(DraftRow.id).filter_by(follows=follows).order_by(DraftRow.created_at))
    return [drafts.find(session, draft) for draft in ids.all()]


def is_open(version: VersionRow) -> bool:
    """Whether it has gone, or may yet go."""
    if version.delivery:
        return version.delivery.state != "cancelled"
    return version.review.status in ("pending", "changes_requested")


def _ends_waiting(mail_id: Any, addresses: list[Any], sent_at: Any) -> ColumnElement[bool]:
    """Whatever answers this very mail counts too, so that machines' clocks need not agree."""
    # Someone who was written to in a colleague's place may reply to the mail that the colleague got.
    theirs = ReceivedRow.contact.in_(addresses) | ReceivedRow.from_address.in_(addresses)
    since = theirs & (ReceivedRow.received_at >= sent_at)
    counts = ReceivedRow.kind.in_(received.ENDS_WAITING) & ReceivedRow.undone_at.is_(None)
    return and_(counts, since | (ReceivedRow.version_id == mail_id))
