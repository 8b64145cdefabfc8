"""Making versions. A version never changes: any change is a new one, with a new review."""

from sqlalchemy.orm import Session

from baton import replies
from baton.accounts import access
from baton.delivery import message, review_states, sending, suppression
from baton.errors import InvalidInput
from baton.persistence import drafts, research, turn_history
from baton.persistence.ids import short_id
from baton.persistence.tables import DraftRow, ReviewRow, VersionRow
from baton.records import Assignment, Flag, User, now
from baton.review import links, policy, reviews, senders, warnings, wording
from baton.review.wording import Wording
from baton.settings import Settings
from baton.text import address, one_line, plain


def start_draft(session: Session, author: User, conversation: str, assignment: Assignment) -> DraftRow:
    link = assignment.link
    return DraftRow(
        id=short_id(session, DraftRow, 4),
        conversation_id=conversation,
        author_id=author.id,
        research_id=assignment.research,
        assignment={},
        newest=0,
        kind=link.kind if link else "email",
        thread_id=link and link.thread,
        follows=link and link.follows,
        answers_id=link and link.answers,
    )


def assignment_of(version: VersionRow) -> Assignment:
    """The assignment that would carry this version further."""
    draft = version.draft
    latest = {"to": version.recipient, "research": draft.research_id, "parent": version.ref, "feedback": ""}
    assignment = Assignment.model_validate(draft.assignment | latest)
    return wording.remembering(assignment, map(Flag.model_validate, version.flags), assignment.told)


def add(
    session: Session,
    settings: Settings,
    user: User,
    draft: DraftRow,
    assignment: Assignment,
    words: Wording,
    turn: str | None = None,
) -> VersionRow:
    """Open a review on new words. Refused unless their parent is still the newest version."""
    sender = senders.choose(settings, assignment.sender)
    if sender is senders.UNSET:
        words = words.flagged("no_sender", senders.how_to_set(settings))
    in_reply_to = references = None
    if link := assignment.link:
        links.require_wanted(session, link, assignment.to, draft.id if assignment.parent else None)
        links.hold_open(session, draft)
        in_reply_to, references = links.headers(session, link)
    elif assignment.research and (
        poor := replies.poor_fit(research.get(session, assignment.research), assignment.sender)
    ):
        words = words.flagged("poor_fit", poor)
    parent = _retire(session, user, assignment.parent) if assignment.parent else None
    if parent and assignment.to and parent.recipient not in (None, assignment.to):
        words = wording.readdressed(words, parent.body, f"{assignment.to} {draft.research.company}")
    draft.newest += 1
    draft.assignment = assignment.model_dump(exclude_defaults=True)
    footer = message.footer(session, settings, sender, assignment.to)
    version = VersionRow(
        draft=draft,
        number=draft.newest,
        parent_id=parent and parent.id,
        turn_id=turn,
        user_id=user.id,
        action="email",
        sender=assignment.sender,
        sender_name=sender.name,
        sender_address=sender.address,
        recipient=assignment.to,
        recipient_domain=assignment.to and assignment.to.rpartition("@")[2],
        body=f"{words.text}\n\n{footer}",
        footer=footer,
        in_reply_to=in_reply_to,
        references=references,
        hash_scheme=message.HASH_SCHEME,
        created_at=now(),
        # An edit must not be a way out of the policy that a draft's review opened under.
        review=ReviewRow(policy=policy.of(parent).model_dump(exclude_defaults=True) if parent else None),
        **words.model_dump(exclude={"text"}),
    )
    version.hash = message.digest(version)
    session.add(version)
    session.flush()
    policy.tighten(version, settings.review, warnings.of(session, version))
    review_states.log(session, version, user, "opened", turn)
    return version


def edit(
    session: Session,
    settings: Settings,
    user: User,
    ref: str,
    to: str | None,
    subject: str | None,
    body: str | None,
) -> VersionRow:
    parent = access.version(session, user, ref, lock=True)
    reviews.require_changeable(parent)
    assignment = assignment_of(parent)
    if to is not None:
        assignment = assignment.model_copy(update={"to": (to := address(to))})
        suppression.require_allowed(session, to)
        if assignment.contact and _meant_for(session, parent) not in (None, to):
            # What a lead list says of one person is no source for a note to another.
            assignment = assignment.model_copy(update={"contact": None})
    # A body copied from `show` has the footer in it already.
    text = plain(parent.body if body is None else body).removesuffix(parent.footer).rstrip()
    if (link := suppression.unsubscribe_link_in(parent.body)) and link in text:
        raise InvalidInput(
            "The body holds a changed copy of the footer. Leave it out: Baton adds the footer."
        )
    sender = senders.choose(settings, assignment.sender)
    found = research.record(parent.draft.research)
    subject, thread = (
        parent.subject if subject is None else subject,
        links.correspondence(session, assignment.link),
    )
    if assignment.link and one_line(subject) != parent.subject:
        raise InvalidInput("Mail in a thread keeps its subject. Change only the text or the recipient.")
    words = wording.check(subject, text, assignment, found, sender, thread)
    # What looks like a citation mark is, from a person, just what they want to send.
    words = words.model_copy(update={"text": text})
    same_text = parent.body == f"{text}\n\n{parent.footer}"
    standing = ["formatting", wording.MEANING, *(["greeting"] if assignment.to == parent.recipient else [])]
    # No agent screens an edit, so an edit cannot clear what the approval agent left standing.
    for flag in parent.flags:
        if flag["kind"] in ("objection", "unchecked") or (flag["kind"] == "length" and same_text):
            words = words.flagged(flag["kind"], flag["text"])
        elif flag["kind"] in standing and flag["sentence"] in f"{words.subject}\n{text}":
            words = words.adding([Flag.model_validate(flag)])
    version = add(session, settings, user, parent.draft, assignment, words)
    if message.is_same(version, parent) and parent.review.status == "superseded":
        raise InvalidInput(f"That changes nothing, so {parent.ref} stays as it is.")
    return version


def _meant_for(session: Session, version: VersionRow) -> str | None:
    """Its recipient or, as a fork has none, its original's."""
    if version.recipient:
        return version.recipient
    worked = turn_history.circumstances(
        session, turn_history.root(session, turn_history.writer_of(session, version))
    ).worked
    return worked.to if worked else None


def _retire(session: Session, user: User, ref: str) -> VersionRow:
    parent = drafts.find(session, ref, lock=True)
    reviews.require_changeable(parent)
    if parent.review.status in ("pending", "approved"):
        review_states.close(parent, user, "superseded")
        sending.cancel(session, parent, "Replaced by a new version before it was sent.")
    return parent
