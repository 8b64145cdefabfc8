"""Tying a follow-up or an answer to its thread: whether it may be written, and what it keeps from there."""

import re

from sqlalchemy import Select, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session, aliased

from baton import next_steps
from baton.accounts import access
from baton.delivery import follow_ups, suppression, threads
from baton.delivery.inbound import received
from baton.delivery.threads import ThreadMessage
from baton.errors import NotFound, Refused
from baton.persistence import deliveries, drafts
from baton.persistence.tables import IS_MAIL, DeliveryRow, DraftRow, ReceivedRow, VersionRow
from baton.records import Assignment, LinkKind, Record, ThreadLink, User

# The first mail of a longer thread is always named, as mail programs group by it.
MAX_REFERENCES = 20
_MESSAGE_ID = re.compile(r"<[!-;=?-~]{1,400}>")


class Correspondence(Record):
    """A thread as a draft in it is written from. `told` has the operator's words that backed our mail."""

    messages: list[ThreadMessage] = []
    told: list[str] = []

    @property
    def subject(self) -> str | None:
        return next((one.subject for one in self.messages if one.direction == "out"), None)

    @property
    def replies(self) -> list[ThreadMessage]:
        return [one for one in self.messages if one.kind in received.FROM_A_PERSON and one.received]


def sent(author: int | None) -> Select[VersionRow]:
    """Mail that has been sent, newest first, in the threads that this author began, or else in all."""
    query = select(VersionRow).join(VersionRow.draft).join(VersionRow.delivery)
    query = query.where(DeliveryRow.state == "sent", IS_MAIL, VersionRow.recipient.is_not(None))
    return begun_by(query, author).order_by(DeliveryRow.claimed_at.desc())


def has_sent(session: Session, author: int) -> bool:
    theirs = select(DraftRow.id).filter_by(author_id=author).join(VersionRow).join(VersionRow.delivery)
    return session.scalar(theirs.where(IS_MAIL, DeliveryRow.state + "" == "sent").limit(1)) is not None


def begun_by(mail: Select[VersionRow], author: int | None) -> Select[VersionRow]:
    if author is None:
        return mail
    own = select((first := aliased(DraftRow)).id).where(first.author_id == author)
    return mail.where(DraftRow.thread_id.in_(own) | (DraftRow.thread_id.is_(None) & DraftRow.id.in_(own)))


def last_mail(session: Session, user: User, author: int | None, address: str) -> VersionRow:
    """Our last mail to this address, or in the thread in which it replied for a colleague."""
    access.require(session, user, "operator", "reviewer")
    replied_for = select(ReceivedRow.contact).filter_by(from_address=address, kind="reply", undone_at=None)
    for to_them in (VersionRow.recipient == address, VersionRow.recipient.in_(replied_for)):
        if mail := session.scalar(sent(author).where(to_them).limit(1)):
            return mail
    whose = "" if author is None else f" of {user.name}'s"
    raise NotFound(f"No mail{whose} has been sent to {address}. {next_steps.CONTACTS()}")


def latest_reply(session: Session, mail: VersionRow) -> ReceivedRow | None:
    """The last that a person wrote in this mail's thread. Mail made by a machine is never answered."""
    thread = follow_ups.thread_of(mail.draft)
    query = select(ReceivedRow).filter_by(undone_at=None).where(ReceivedRow.kind.in_(received.FROM_A_PERSON))
    query = query.join(ReceivedRow.version).join(VersionRow.draft).where(ReceivedRow.contact.is_not(None))
    in_thread = (DraftRow.id == thread) | (DraftRow.thread_id == thread)
    return session.scalar(query.where(in_thread).order_by(ReceivedRow.id.desc()).limit(1))


def unanswered_reply(session: Session, mail: VersionRow) -> ReceivedRow | None:
    reply = latest_reply(session, mail)
    return None if reply is None or answer_to(session, reply.id) else reply


def after(session: Session, mail: VersionRow, kind: LinkKind, *, pasted: bool = False) -> ThreadLink:
    """The link of a new draft after this mail. A reply that is `pasted` in the request need not be stored."""
    reply = None
    if kind == "reply":
        reply = unanswered_reply(session, mail) if pasted else latest_reply(session, mail)
        if reply is None and not pasted:
            raise NotFound(
                f"No reply from {mail.recipient} has come in. {next_steps.TAKE_REPLY(to=mail.recipient)}"
            )
    thread = follow_ups.thread_of(mail.draft)
    return ThreadLink(kind=kind, thread=thread, follows=mail.ref, answers=reply.id if reply else None)


def require_wanted(session: Session, link: ThreadLink, to: str | None, draft: str | None = None) -> None:
    """Raise unless a draft with this link may be written now. `draft` is its id, if it has one yet."""
    if link.kind == "follow_up":
        if stopped := follow_ups.why_stopped(session, link.follows, to):
            raise Refused(stopped)
        others = [one for one in follow_ups.newest_after(session, link.follows) if one.draft_id != draft]
        if other := next((one for one in others if follow_ups.is_open(one)), None):
            raise _already(f"{link.follows} has a follow-up", other)
    elif draft is None and link.answers and (other := answer_to(session, link.answers)):
        raise _already("Their reply has an answer", other)
    if to:
        suppression.require_allowed(session, to)


def assignment(session: Session, link: ThreadLink, to: str | None) -> Assignment:
    """The sender, research and language of the mail before, so that nothing is read again."""
    mail = drafts.find(session, link.follows)
    if mail.recipient is None:
        raise Refused(f"{mail.ref} was blanked by a request to forget, so nothing can follow it.")
    before, is_same = Assignment.model_validate(mail.draft.assignment), to in (None, mail.recipient)
    return Assignment(
        source=before.source,
        to=to or mail.recipient,
        sender=mail.sender,
        # An answer deals with what they wrote, whatever the first note was for.
        goal=before.goal if link.kind == "follow_up" else "",
        research=mail.draft.research_id,
        contact=before.contact if is_same else None,
        link=link,
    )


def correspondence(session: Session, link: ThreadLink | None) -> Correspondence:
    if link is None:
        return Correspondence()
    messages = [
        one for one in threads.around(session, link.thread) if not (one.received and one.received.undone_by)
    ]
    ours = (drafts.record(drafts.find(session, one.ref)) for one in messages if one.direction == "out")
    sources = (source for mail in ours for claim in mail.sender_claims for source in claim.sources)
    told = dict.fromkeys(source.quote for source in sources if source.url == "operator:request")
    return Correspondence(messages=messages, told=list(told))


def require_same_sender(session: Session, link: ThreadLink, sender: str) -> None:
    if sender != (own := drafts.find(session, link.follows).sender):
        raise Refused(f"Mail in a thread keeps its sender, {own}. To write as another, start a new draft.")


def lock_open(session: Session, link: ThreadLink | None, draft: str | None) -> None:
    """Lock the drafts that `hold_open` may change, in the order in which storing mail locks them."""
    if link and link.kind == "follow_up":
        holders = session.scalars(select(DraftRow.id).filter_by(open_after=link.follows))
        for one in sorted({*holders, *filter(None, [draft])}):
            drafts.find(session, one, lock=True)


def hold_open(session: Session, draft: DraftRow) -> None:
    """Make this the one open follow-up of its mail. The unique index decides between two that race."""
    if draft.kind != "follow_up" or draft.open_after:
        return
    refusal = Refused(f"{draft.follows} has just been given another follow-up. {next_steps.INBOX()}")
    if holder := session.scalar(select(DraftRow.id).filter_by(open_after=draft.follows)):
        session.expire(session.get_one(DraftRow, holder))
        if follow_ups.is_open(closed := drafts.find(session, holder, lock=True)):
            raise refusal
        closed.draft.open_after = None
    try:
        with session.begin_nested():
            draft.open_after = draft.follows
            session.add(draft)
    except IntegrityError as error:
        raise refusal from error


def headers(session: Session, link: ThreadLink) -> tuple[str, str]:
    """`In-Reply-To` and `References`. A received id that is not plain ASCII is left out."""
    mail = drafts.find(session, link.follows)
    reply = session.get(ReceivedRow, link.answers) if link.answers else None
    theirs = [reply.message_id] if reply and _MESSAGE_ID.fullmatch(reply.message_id or "") else []
    first, *rest = dict.fromkeys([*(mail.references or "").split(), deliveries.message_id(mail), *theirs])
    ids = [str(first), *map(str, rest[1 - MAX_REFERENCES :])]
    return ids[-1], " ".join(ids)


def moved_on(session: Session, answer: VersionRow) -> str | None:
    """What has happened in an answer's thread since the mail that it answers."""
    draft = answer.draft
    mail = drafts.find(session, str(draft.follows))
    reply = latest_reply(session, mail)
    if reply and (reply.id > draft.answers_id if draft.answers_id else reply.received_at > draft.created_at):
        return f"They wrote again on {reply.received_at:%Y-%m-%d at %H:%M} UTC. Read the thread first."
    others = follow_ups.newest_after(session, mail.ref)
    gone = (one for one in others if one.draft_id != draft.id and one.delivery and follow_ups.is_open(one))
    return next((f"Another mail in this thread has since been approved ({one.ref})." for one in gone), None)


def answer_to(session: Session, reply: int) -> VersionRow | None:
    """The answer to this received mail that has gone, or may yet go."""
    ids = session.scalars(select(DraftRow.id).filter_by(answers_id=reply)).all()
    return next(filter(follow_ups.is_open, (drafts.find(session, draft) for draft in ids)), None)


def _already(what: str, other: VersionRow) -> Refused:
    if other.delivery and other.delivery.state == "sent":
        return Refused(f"{what} already, which was sent ({other.ref}). To write again, ask for a follow-up.")
    return Refused(f"{what} already ({other.ref}). Change that one, or withdraw it first.")
