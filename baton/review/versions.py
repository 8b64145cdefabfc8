"""Making versions. A version never changes: any change is a new one, with a new review."""

from collections.abc import Sequence

from sqlalchemy.orm import Session

from baton import replies
from baton.delivery import message, review_states, sending, suppression
from baton.errors import InvalidInput
from baton.persistence import drafts, research, search, turn_history
from baton.persistence.ids import short_id
from baton.persistence.tables import DraftRow, ReviewRow, VersionRow
from baton.records import OUTREACH, Assignment, Flag, User, now
from baton.review import lengths, links, policy, reviews, senders, warnings, wording
from baton.review.wording import Wording
from baton.settings import Settings
from baton.text import address, one_line, plain

_REPLACED = "Replaced by a new version before it was sent."


def start_draft(session: Session, author: User, conversation: str, assignment: Assignment) -> DraftRow:
    link = assignment.link
    return DraftRow(
        id=short_id(session, DraftRow, 4),
        conversation_id=conversation,
        author_id=author.id,
        research_id=assignment.research,
        assignment={},
        newest=0,
        kind=assignment.draft_kind,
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
    kind, sender = settings.kind(assignment.draft_kind), senders.choose(settings, assignment.sender)
    if not kind.transport:
        assignment = assignment.model_copy(update={"to": None})
    if sender is senders.UNSET and kind.is_mail:
        words = words.flagged("no_sender", senders.how_to_set(settings))
    in_reply_to = references = None
    if link := assignment.link:
        links.require_wanted(session, link, assignment.to, draft.id if assignment.parent else None)
        links.hold_open(session, draft)
        in_reply_to, references = links.headers(session, link)
    elif (assignment.research and assignment.kind == "email") and (
        poor := replies.poor_fit(research.get(session, assignment.research), assignment.sender)
    ):
        words = words.flagged("poor_fit", poor)
    parent = retire(session, user, assignment.parent) if assignment.parent else None
    if parent and assignment.to and parent.recipient not in (None, assignment.to):
        words = wording.readdressed(words, parent.body, f"{assignment.to} {draft.research.company}")
    footer = message.footer(session, settings, kind, sender, assignment.to)
    version = VersionRow(
        turn_id=turn,
        action=kind.action,
        sender_name=sender.name,
        sender_address=sender.address,
        recipient=assignment.to,
        recipient_domain=assignment.to and assignment.to.rpartition("@")[2],
        body=f"{words.text}\n\n{footer}" if footer else words.text,
        footer=footer,
        in_reply_to=in_reply_to,
        references=references,
        **words.model_dump(exclude={"text"}),
    )
    return open_review(session, settings, user, draft, assignment, version, parent)


def open_review(
    session: Session,
    settings: Settings,
    user: User,
    draft: DraftRow,
    assignment: Assignment,
    version: VersionRow,
    parent: VersionRow | None,
) -> VersionRow:
    """Number and hash the content of a version of any kind, and store it with its review."""
    draft.newest += 1
    draft.assignment = assignment.model_dump(exclude_defaults=True)
    version.draft, version.number, version.parent_id = draft, draft.newest, parent.id if parent else None
    version.user_id, version.sender, version.created_at = user.id, assignment.sender, now()
    # An edit must not be a way out of the policy that a draft's review opened under.
    version.review = ReviewRow(policy=policy.of(parent).model_dump(exclude_defaults=True) if parent else None)
    version.hash_scheme = message.HASH_SCHEME
    version.hash = message.digest(version)
    session.add(version)
    session.flush()
    search.index(session, version)
    policy.tighten(version, settings, warnings.of(session, version))
    review_states.log(session, version, user, "opened", version.turn_id)
    return version


def edit(
    session: Session,
    settings: Settings,
    user: User,
    parent: VersionRow,
    to: str | None,
    subject: str | None,
    body: str | None,
    flags: Sequence[Flag] = (),
) -> VersionRow:
    """A person's change to a text, with any `flags` besides its own. The caller holds the draft's lock."""
    assignment = assignment_of(parent)
    kind = settings.kind(assignment.draft_kind)
    if to is not None and not kind.transport:
        raise InvalidInput(
            f"{parent.ref} is a text to copy, and has no recipient. For mail, ask for an email."
        )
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
    words = wording.check(subject, text, assignment, found, sender, thread, kind)
    # What looks like a citation mark is, from a person, just what they want to send.
    words = words.model_copy(update={"text": text}).adding(flags)
    # A person may write longer mail than a model should. Any other limit may be that of a form or a site.
    is_outreach = assignment.draft_kind in OUTREACH
    words = words if is_outreach else words.adding(lengths.flags(text, kind, assignment))
    same_text = is_outreach and parent.body == f"{text}\n\n{parent.footer}"
    standing = ["formatting", wording.MEANING, *(["greeting"] if assignment.to == parent.recipient else [])]
    # No agent screens an edit, so an edit cannot clear what the approval agent left standing.
    for flag in parent.flags:
        if flag["kind"] in ("objection", "unchecked") or (flag["kind"] == "length" and same_text):
            words = words.flagged(flag["kind"], flag["text"])
        elif flag["kind"] in standing and flag["sentence"] in f"{words.subject}\n{text}":
            words = words.adding([Flag.model_validate(flag)])
    return require_changed(add(session, settings, user, parent.draft, assignment, words), parent)


def require_changed(version: VersionRow, parent: VersionRow) -> VersionRow:
    was_cancelled_before = parent.delivery and parent.delivery.receipt != _REPLACED
    if message.is_same(version, parent) and parent.review.status == "superseded" and not was_cancelled_before:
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


def retire(session: Session, user: User, ref: str) -> VersionRow:
    """Close the version that a new one replaces, and stop its delivery."""
    parent = drafts.find(session, ref, lock=True)
    reviews.require_changeable(parent)
    if parent.review.status in ("pending", "approved"):
        review_states.close(parent, user, "superseded")
        sending.cancel(session, parent, _REPLACED)
    return parent
