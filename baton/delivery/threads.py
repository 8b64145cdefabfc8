"""Threads: all that went to an address and came back, and the received mail that waits for a person.

`author` is `access.author_filter`'s answer. With one, only threads that hold a draft of that user are read.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from sqlalchemy import ColumnElement, Select, exists, func, or_, select
from sqlalchemy.orm import Session, aliased, contains_eager, joinedload

from baton.delivery import contacts, suppression
from baton.delivery.contacts import ContactSummary
from baton.delivery.follow_ups import thread_of
from baton.delivery.inbound import received
from baton.persistence.tables import GONE, DraftRow, ReceivedRow, ReviewRow, VersionRow
from baton.records import Received, Record

_THREAD = func.coalesce(DraftRow.thread_id, DraftRow.id)


class ThreadMessage(Record):
    """One mail of a thread. `kind` is a draft's kind if it is ours, and else a `Received`'s.

    `ref` is our version, or the one that received mail answers. `state` is that of our delivery, or before
    there is one, of the review. `thread` is the id of the first note's draft.
    """

    direction: Literal["out", "in"]
    kind: str
    at: datetime
    ref: str
    thread: str
    from_address: str | None
    to: str | None
    subject: str
    text: str
    state: str | None = None
    received: Received | None = None


class Thread(Record):
    """`messages` went out or came in, oldest first. `unsent` has the drafts that may yet go."""

    contact: ContactSummary
    messages: list[ThreadMessage]
    unsent: list[ThreadMessage]


def of(session: Session, author: int | None, address: str) -> Thread:
    """Of someone else's contact this gives only the status and the date."""
    contact = contacts.find(session, author, address)
    theirs = select(_THREAD).join(VersionRow, contacts.is_current(author))
    versions = _versions(session, session.scalars(theirs.where(VersionRow.recipient == address)).all())
    unsent = [one for one in versions if _may_yet_go(one) and author in (None, one.draft.author_id)]
    return Thread(contact=contact, messages=_messages(session, versions), unsent=list(map(_outgoing, unsent)))


def around(session: Session, thread: str) -> list[ThreadMessage]:
    """What went out and came in under one first note, oldest first. The caller has checked access."""
    return _messages(session, _versions(session, [thread]))


def needing_attention(session: Session, author: int | None, limit: int) -> list[Received]:
    """Mail that holds ours until it is read, and replies that nobody has dealt with. Newest first."""
    found: list[Received] = []
    query = _unread(author).where(ReceivedRow.holds_mail | _is_unanswered()).order_by(ReceivedRow.id.desc())
    with session.scalars(query, execution_options={"yield_per": limit}) as rows:
        for some in rows.partitions():
            listed = suppression.among(session, [row.contact for row in some if row.contact])
            found += [received.record(row) for row in some if row.holds_mail or row.contact not in listed]
            if len(found) >= limit:
                break
    return found[:limit]


def _unread(author: int | None) -> Select[ReceivedRow]:
    query = select(ReceivedRow).filter_by(read_at=None, undone_at=None)
    query = query.where(ReceivedRow.contact.is_not(None)).join(ReceivedRow.version).join(VersionRow.draft)
    if author is not None:
        own = aliased(DraftRow)
        in_thread = or_(own.id == _THREAD, own.thread_id == _THREAD)
        query = query.where(exists().where(in_thread, own.author_id + 0 == author))
    return query.options(contains_eager(ReceivedRow.version))


def _is_unanswered() -> ColumnElement[bool]:
    """Whether it is a contact's latest reply, and no answer to it waits for review or has been approved."""
    later, answer, version = aliased(ReceivedRow), aliased(DraftRow), aliased(VersionRow)
    wrote_again = exists().where(
        later.contact == ReceivedRow.contact,
        later.id > ReceivedRow.id,
        later.kind == "reply",
        later.undone_at.is_(None),
    )
    status = select(ReviewRow.status).where(ReviewRow.version_id == version.id).scalar_subquery()
    answered = exists().where(
        answer.answers_id == ReceivedRow.id,
        contacts.is_current(None, version, answer),
        status.in_(("pending", "approved")),
    )
    return (ReceivedRow.kind == "reply") & ~wrote_again & ~answered


def _versions(session: Session, threads: Sequence[str]) -> Sequence[VersionRow]:
    query = (
        select(VersionRow)
        .join(DraftRow, contacts.is_current(None))
        .where(DraftRow.id.in_(threads) | DraftRow.thread_id.in_(threads), DraftRow.forgotten_at.is_(None))
        .options(contains_eager(VersionRow.draft), joinedload(VersionRow.delivery))
    )
    return session.scalars(query.order_by(VersionRow.id)).all()


def _messages(session: Session, versions: Sequence[VersionRow]) -> list[ThreadMessage]:
    sent = [one for one in versions if one.delivery and one.delivery.state in GONE]
    query = select(ReceivedRow).where(ReceivedRow.version_id.in_([one.id for one in versions]))
    came_in = session.scalars(query.order_by(ReceivedRow.id))
    return sorted([*map(_outgoing, sent), *map(_incoming, came_in)], key=lambda message: message.at)


def _may_yet_go(version: VersionRow) -> bool:
    if version.delivery:
        return version.delivery.state in ("queued", "failed")
    return version.review.status == "pending"


def _outgoing(version: VersionRow) -> ThreadMessage:
    delivery = version.delivery
    return ThreadMessage(
        direction="out",
        kind=version.draft.kind,
        at=(delivery and delivery.claimed_at) or version.created_at,
        ref=version.ref,
        thread=thread_of(version.draft),
        from_address=version.sender_address,
        to=version.recipient,
        subject=version.subject,
        text=version.body.removesuffix(version.footer).rstrip(),
        state=delivery.state if delivery else version.review.status,
    )


def _incoming(row: ReceivedRow) -> ThreadMessage:
    return ThreadMessage(
        direction="in",
        kind=row.kind,
        at=row.received_at,
        ref=row.version.ref,
        thread=thread_of(row.version.draft),
        from_address=row.from_address,
        to=row.version.sender_address,
        subject=row.subject,
        text=row.text,
        received=received.record(row),
    )
