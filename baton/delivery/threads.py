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
from baton.records import Received, Record, User, now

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
    """`messages` went out or came in, oldest first. `unsent` has the drafts that may yet go.

    `unanswered` is the id of the reply that needs an answer, and `next_kind` the draft that would come next.
    """

    contact: ContactSummary
    messages: list[ThreadMessage]
    unsent: list[ThreadMessage]
    unanswered: int | None = None
    next_kind: Literal["follow_up", "reply"] | None = None


def of(session: Session, author: int | None, address: str) -> Thread:
    """Of someone else's contact this gives only the status and the date."""
    contact = contacts.find(session, author, address)
    theirs = select(_THREAD).join(VersionRow, contacts.is_current(author))
    versions = _versions(session, session.scalars(theirs.where(VersionRow.recipient == address)).all())
    unsent = [one for one in versions if _may_yet_go(one) and author in (None, one.draft.author_id)]
    messages = _messages(session, versions)
    needing = select(ReceivedRow.id).filter_by(contact=address, undone_at=None).where(_is_unanswered())
    is_open = bool(messages) and contact.status not in ("bounced", "opted_out")
    unanswered = session.scalar(needing.where(ReceivedRow.version_id.in_([one.id for one in versions])))
    next_kind: Literal["follow_up", "reply"] | None = None
    if is_open and not any(one.draft.follows for one in unsent):
        spoken = [one for one in messages if one.direction == "out" or one.kind in received.FROM_A_PERSON]
        if spoken and spoken[-1].kind != "opt_out":
            next_kind = "reply" if spoken[-1].received else "follow_up"
    return Thread(
        contact=contact,
        messages=messages,
        unsent=list(map(_outgoing, unsent)),
        unanswered=unanswered if is_open else None,
        next_kind=next_kind,
    )


def around(session: Session, thread: str) -> list[ThreadMessage]:
    """What went out and came in under one first note, oldest first. The caller has checked access."""
    return _messages(session, _versions(session, [thread]))


def needing_attention(
    session: Session, author: int | None, limit: int, after: int | None = None
) -> list[Received]:
    """Mail that holds ours until it is read, and replies that nobody has dealt with. Newest first."""
    found: list[Received] = []
    # An answer's review shows the reply, and its approval marks that as read.
    is_unread = ReceivedRow.holds_mail & ~_has_answer()
    query = _in_view(author).where(is_unread | _is_unanswered()).order_by(ReceivedRow.id.desc())
    if after:
        query = query.where(ReceivedRow.id < after)
    with session.scalars(query, execution_options={"yield_per": limit}) as rows:
        for some in rows.partitions():
            listed = suppression.among(session, [row.contact for row in some if row.contact])
            found += [received.record(row) for row in some if row.holds_mail or row.contact not in listed]
            if len(found) >= limit:
                break
    return found[:limit]


def dismiss(session: Session, user: User, row: ReceivedRow) -> None:
    """A person has read this reply, and it needs no answer from Baton."""
    received.mark_read(session, user, row)
    if row.dismissed_at is None:
        row.dismissed_at = now()
        received.log(session, row, "dismiss", user)


def _in_view(author: int | None) -> Select[ReceivedRow]:
    query = select(ReceivedRow).filter_by(undone_at=None)
    query = query.where(ReceivedRow.contact.is_not(None)).join(ReceivedRow.version).join(VersionRow.draft)
    if author is not None:
        own = aliased(DraftRow)
        in_thread = or_(own.id == _THREAD, own.thread_id == _THREAD)
        query = query.where(exists().where(in_thread, own.author_id + 0 == author))
    return query.options(contains_eager(ReceivedRow.version))


def _is_unanswered() -> ColumnElement[bool]:
    """Whether it is a contact's latest reply, is not dismissed, and has no open or sent answer."""
    later = aliased(ReceivedRow)
    wrote_again = exists().where(
        later.contact == ReceivedRow.contact,
        later.id > ReceivedRow.id,
        later.kind == "reply",
        later.undone_at.is_(None),
    )
    is_open = (ReceivedRow.kind == "reply") & ReceivedRow.dismissed_at.is_(None)
    return is_open & ~wrote_again & ~_has_answer()


def _has_answer() -> ColumnElement[bool]:
    answer, version = aliased(DraftRow), aliased(VersionRow)
    status = select(ReviewRow.status).where(ReviewRow.version_id == version.id).scalar_subquery()
    return exists().where(
        answer.answers_id == ReceivedRow.id,
        contacts.is_current(None, version, answer),
        status.in_(("pending", "approved")),
    )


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
