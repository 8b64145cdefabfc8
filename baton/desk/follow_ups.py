"""Asking for a follow-up or an answer by command, and queueing the follow-ups that have fallen due."""

import threading
from datetime import timedelta

from sqlalchemy.orm import Session

from baton.accounts import access, users
from baton.delivery import follow_ups
from baton.desk import background, submit
from baton.persistence import drafts, turns
from baton.persistence.store import Store
from baton.persistence.tables import DeliveryRow, DraftRow, VersionRow
from baton.records import LinkKind, Request, User, now
from baton.requests import checked_message, private_key, require_reachable, thread_text
from baton.review import links, senders
from baton.settings import Settings
from baton.text import address, addresses_in

# A worker queues no more at one look, so that a chat does not wait behind hundreds.
MOST_AT_ONCE = 20
# So that turning `follow_up_days` on does not follow up all the mail that was ever sent.
LATEST = timedelta(days=30)


def request(
    session: Session, settings: Settings, user: User, kind: LinkKind, named: str, note: str | None
) -> Request:
    """For the user's own thread or, from a reviewer, anyone's. A note on their waiting answer revises it."""
    to, note = address(named), checked_message(note) if note and note.strip() else None
    require_reachable(session, to, *addresses_in(note or ""))
    mail = links.last_mail(session, user, access.author_filter(user), to)
    senders.require_usable(settings, mail.sender, user)
    link, text = links.after(session, mail, kind), thread_text(kind, to)
    waiting = links.answer_to(session, link.answers) if note and link.answers else None
    if note and waiting and waiting.review.status == "pending" and waiting.draft.author_id == user.id:
        return Request(text=note, revise=waiting.ref, to=to)
    links.require_wanted(session, link, to)
    told = [text, note] if note else []
    return Request(text=" ".join(told) or text, to=to, link=link, told=told)


def start_queueing(store: Store, settings: Settings, stop: threading.Event) -> threading.Thread:
    """Queue what is due, as often as mailboxes are read, until `stop` is set."""
    return background.start(lambda: queue_due(store, settings), stop, settings.mail.poll_seconds)


def queue_due(store: Store, settings: Settings, asker: User | None = None) -> list[str]:
    """Queue a turn for each follow-up that is due, as its first note's author, and return their ids.

    An operator asks for their own, and a reviewer for everyone's. A worker, for whom nobody asks, first
    waits for the sender's mailbox to be read. A turn's key lets one process queue it, and once a day.
    """
    with store.read() as session:
        if asker:
            access.require(session, asker, "operator", "reviewer")
        waits = max(max(days, default=0) for days in follow_ups.days_by_sender(settings).values())
        recent = DeliveryRow.claimed_at > now() - timedelta(days=waits) - 2 * LATEST
        due = [
            (mail.ref, author)
            for mail, at in follow_ups.schedule(session, settings, recent).items()
            if now() - LATEST < at <= now()
            and (author := _author(session, settings, mail))
            and (
                access.author_filter(asker) in (None, author.id)
                if asker
                else not follow_ups.is_unread(session, settings, mail.sender)
            )
            and not turns.keyed(session, author, _key(author, mail.ref))
        ]
    return [
        turn
        for ref, author in due[: None if asker else MOST_AT_ONCE]
        if (turn := _queue(store, settings, author, ref))
    ]


def _author(session: Session, settings: Settings, mail: VersionRow) -> User | None:
    """None if they may no longer write as that sender."""
    row = session.get_one(DraftRow, follow_ups.thread_of(mail.draft)).author
    author = users.record(row, "schedule")
    may_write = not row.disabled_at and senders.is_open_to(senders.choose(settings, mail.sender), author)
    return author if may_write else None


def _queue(store: Store, settings: Settings, author: User, ref: str) -> str | None:
    with store.write() as session:
        mail, key = drafts.find(session, ref, lock=True), _key(author, ref)
        if not mail.recipient or turns.keyed(session, author, key):
            return None
        link = links.after(session, mail, "follow_up")
        asked = Request(text=thread_text("follow_up", mail.recipient), to=mail.recipient, link=link, key=key)
        return submit.add_turn(session, settings, author, None, asked, None, None).id


def _key(author: User, ref: str) -> str:
    return private_key(author, f"follow-up {ref} {now():%Y-%m-%d}") or ""
