"""Warnings: the flags that depend on the rest of the store, worked out whenever a draft is read or decided.

A warning may name another draft by its ref, but never its address or text. So it shows an operator
nothing of other people's work, and forgetting one person leaves the drafts to others alone.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta

from sqlalchemy import ColumnElement, Select, Text, case, cast, exists, func, or_, select
from sqlalchemy.orm import Session, aliased

from baton.accounts import access
from baton.delivery import follow_ups, history, mailboxes, suppression
from baton.delivery.inbound import received
from baton.persistence import drafts, state, turns
from baton.persistence.store_session import StoreSession
from baton.persistence.tables import (
    DeliveryRow,
    DraftRow,
    EventRow,
    LeadRow,
    ReceivedRow,
    ResearchRow,
    ReviewRow,
    TurnRow,
    VersionRow,
)
from baton.records import OUTREACH, Claim, Draft, Fact, Flag, Turn, User, draft_id, now
from baton.review import links, policy
from baton.settings import Settings
from baton.text import is_free_mail

MAX_STRUCK = 5
SENTENCE_CHARS = 80
# The first of an advisory lock's two keys: "rcpt".
_RECIPIENT_LOCKS = 0x72637074

Found = Iterator[tuple[VersionRow, Flag]]


def records(session: Session, versions: Sequence[VersionRow]) -> list[Draft]:
    """The versions as a person is shown them. An open review has the warnings and the policy of today."""
    settings = StoreSession.of(session).settings
    found = _of_all(session, [version for version in versions if version.review.status == "pending"])
    for ref in sent_back(session, versions):
        found[ref].append(_being_revised())
    stopped = [one for one in versions if one.draft.kind == "follow_up" and one.review.status == "withdrawn"]
    for version, flag in _thread(session, stopped):
        found[version.ref].append(flag)
    return [_with(session, version, found[version.ref], settings) for version in versions]


def record(session: Session, version: VersionRow) -> Draft:
    return records(session, [version])[0]


def on_turn(session: Session, user: User, turn: Turn) -> Turn:
    """The turn with its drafts as they are today, less any that the user may no longer see."""
    named = (drafts.find(session, draft.ref) for draft in turn.drafts)
    versions = [version for version in named if access.may_see(user, version)]
    return turn.model_copy(update={"drafts": records(session, versions)})


def of(session: Session, version: VersionRow) -> list[Flag]:
    """The warnings on an open review, as of now."""
    return _of_all(session, [version])[version.ref]


def may_be_flagged(session: Session) -> ColumnElement[bool]:
    """A condition on `drafts.listing` that every version with a flag or a warning meets, and few others.

    It only narrows a search, and `records` has the last word. Each cause in `_of_all` needs a line here.
    """
    other, its_review, first = aliased(VersionRow), aliased(ReviewRow), aliased(VersionRow)
    recipient, is_open = VersionRow.recipient, ReviewRow.status == "pending"
    waiting = select(recipient).join(ReviewRow).where(is_open, recipient.is_not(None))
    status = select(its_review.status).where(its_review.version_id == other.id).scalar_subquery()
    holding = select(ReceivedRow.contact).where(ReceivedRow.holds_mail)
    causes = [
        recipient.in_(set(suppression.only_listed(session, _texts(session, waiting)))),
        recipient.in_(select(LeadRow.email).filter_by(skip="opted out")),
        recipient.in_(holding.union(holding.with_only_columns(ReceivedRow.from_address))),
        exists().where(other.recipient == recipient, other.id != VersionRow.id, status == "pending"),
        _may_be_recent(session),
        DraftRow.assignment["research"].as_integer() < DraftRow.research_id,
        DraftRow.conversation_id.in_(_open_chats().with_only_columns(TurnRow.conversation_id)),
    ]
    if last := state.get(session, "restored").get("last_version_id"):
        causes.append(exists().where(first.draft_id == VersionRow.draft_id, first.id <= last))
    return or_(
        cast(VersionRow.flags, Text) != "[]",
        ReviewRow.policy[("warnings", 0, "kind")].as_string().is_not(None),
        ReviewRow.status == "changes_requested",
        DraftRow.follows.is_not(None),
        is_open & or_(*causes),
    )


def _texts(session: Session, query: Select[str | None]) -> Iterator[str]:
    """Read only once it is iterated."""
    yield from filter(None, session.connection().scalars(query))


def _may_be_recent(session: Session) -> ColumnElement[bool]:
    since = now() - timedelta(days=StoreSession.of(session).settings.mail.recent_days)
    mail = aliased(VersionRow)
    is_recent = (DeliveryRow.claimed_at > since) | DeliveryRow.state.in_(("queued", "failed"))
    recent = (
        select(mail.recipient_domain).join(DeliveryRow, DeliveryRow.version_id == mail.id).where(is_recent)
    )
    free = set(filter(is_free_mail, _texts(session, recent.distinct())))
    to_company = VersionRow.recipient_domain.in_(recent.where(mail.recipient_domain.not_in(free)))
    return to_company | VersionRow.recipient.in_(recent.with_only_columns(mail.recipient))


def lock_recipient(session: Session, version: VersionRow) -> None:
    """Make approvals of mail to one domain take turns, so that each sees the one before.

    Take it after the draft's lock and before any conversation's. On SQLite all writers take turns.
    """
    if version.recipient_domain and session.get_bind().dialect.name == "postgresql":
        domain = func.hashtext(version.recipient_domain)
        session.execute(select(func.pg_advisory_xact_lock(_RECIPIENT_LOCKS, domain)))


def _with(session: Session, version: VersionRow, warnings: list[Flag], settings: Settings) -> Draft:
    draft = drafts.record(version)
    flags = [*draft.flags, *(flag for flag in warnings if flag not in draft.flags)]
    if draft.status != "pending":
        return draft.model_copy(update={"flags": flags})
    rules = policy.strictest(version, settings)
    barred = policy.makers(session, version) if rules.four_eyes and draft.decisions else set()
    today = {
        "flags": flags,
        "approvals_needed": policy.approvals_needed(rules, flagged=bool(flags)),
        "expires_at": policy.expiry(version, rules),
        "decisions": [
            made.model_copy(update={"counts": row.reviewer_id not in barred})
            for made, row in zip(draft.decisions, version.decisions, strict=True)
        ],
    }
    return draft.model_copy(update=today)


def _of_all(session: Session, versions: Sequence[VersionRow]) -> dict[str, list[Flag]]:
    """The number of queries does not grow with a page of first notes."""
    found = defaultdict(list)
    # Waiting drafts are read before mail, so that one approved meanwhile is found as one or the other.
    causes = (
        _restored,
        _suppressed,
        _opted_out,
        _unread_mail,
        _other_drafts,
        _recent_contact,
        _struck_facts,
        _revising,
        _retried,
    )
    for cause in (*causes, _thread) if versions else ():
        for version, flag in cause(session, versions):
            found[version.ref].append(flag)
    return found


def _recipients(versions: Sequence[VersionRow]) -> set[str]:
    return {version.recipient for version in versions if version.recipient}


def _restored(session: Session, versions: Sequence[VersionRow]) -> Found:
    if not (last := state.get(session, "restored").get("last_version_id")):
        return
    backed_up: set[str] = set()
    for some in history.chunks({version.draft_id for version in versions}):
        firsts = select(VersionRow.draft_id, VersionRow.id).where(VersionRow.draft_id.in_(some))
        backed_up |= {draft for draft, first in session.execute(firsts.filter_by(number=1)) if first <= last}
    mail = "This draft was restored from a backup, and may have been sent since. Look in the sent mail."
    call = "This call was restored from a backup, and may have run since. Find out before you approve."
    for one in versions:
        if one.draft_id in backed_up:
            yield one, Flag(kind="restored", text=call if one.does == "tool" else mail)


def _suppressed(session: Session, versions: Sequence[VersionRow]) -> Found:
    listed: set[str] = set()
    for some in history.chunks(_recipients(versions)):
        listed |= suppression.among(session, some)
    text = "This recipient is on the suppression list, so the message would not be sent."
    yield from ((one, Flag(kind="suppressed", text=text)) for one in versions if one.recipient in listed)


def _opted_out(session: Session, versions: Sequence[VersionRow]) -> Found:
    """Any list that came after the draft counts, and the last one before it."""
    listings = history.listings(session, _recipients(versions))
    for version in versions:
        theirs, began = listings.get(version.recipient, []), version.draft.created_at
        since = max((listing.at for listing in theirs if listing.at <= began), default=began)
        if any(listing.opted_out and listing.at >= since for listing in theirs):
            yield version, Flag(kind="opted_out", text="A lead list says that this recipient has opted out.")


def _unread_mail(session: Session, versions: Sequence[VersionRow]) -> Found:
    unread = received.unread(session, _recipients(versions))
    for version in versions:
        theirs = unread.get(version.recipient or "", [])
        if row := next((row for row in theirs if not received.is_shown_with(row, version)), None):
            yield version, Flag(kind="unread_mail", text=received.explain(row))


def _other_drafts(session: Session, versions: Sequence[VersionRow]) -> Found:
    waiting = history.waiting_drafts(session, _recipients(versions))
    for version in versions:
        if other := next((ref for ref in waiting.get(version.recipient, []) if ref != version.ref), None):
            text = f"Another draft to this recipient is waiting for review ({other})."
            yield version, Flag(kind="other_draft", text=text)


def _recent_contact(session: Session, versions: Sequence[VersionRow]) -> Found:
    """For outreach only: a customer who asks twice is answered twice."""
    if not (days := StoreSession.of(session).settings.mail.recent_days):
        return
    versions = [version for version in versions if version.draft.kind in OUTREACH]
    since, addresses = now() - timedelta(days=days), _recipients(versions)
    domains = {address.rpartition("@")[2] for address in addresses}
    companies = {domain for domain in domains if not is_free_mail(domain)}
    to_them = history.recent_mail(session, VersionRow.recipient, addresses, since)
    to_company = history.recent_mail(session, VersionRow.recipient_domain, companies, since)
    for version in versions:
        theirs = _latest_elsewhere(version, to_them.get(version.recipient, []))
        if mail := theirs or _latest_elsewhere(version, to_company.get(version.recipient_domain, [])):
            who = "This recipient" if theirs else "Someone else at this company"
            what = (
                f"was written to on {mail.at:%Y-%m-%d}"
                if mail.at
                else "has an approved message waiting to go"
            )
            yield version, Flag(kind="recent_contact", text=f"{who} {what} ({mail.ref}).")


def _latest_elsewhere(version: VersionRow, mail: list[history.Mail]) -> history.Mail | None:
    return next((one for one in reversed(mail) if one.thread != version.draft.thread_id), None)


def _thread(session: Session, versions: Sequence[VersionRow]) -> Found:
    settings = StoreSession.of(session).settings
    for version in (one for one in versions if one.draft.follows):
        is_follow_up = version.draft.kind == "follow_up"
        if text := (follow_ups.stopped if is_follow_up else links.moved_on)(session, version):
            yield version, Flag(kind="thread_moved_on", text=text)
        elif is_follow_up and version.review.status == "pending":
            if not mailboxes.imap_url(settings, version.sender):
                text = "Baton reads no mailbox of this sender's, so it may not know of a reply. Look first."
                yield version, Flag(kind="no_mailbox", text=text)
            until = follow_ups.away_until(session, [str(version.recipient)]).get(version.recipient)
            if until and until > now():
                text = f"They sent an auto-reply, and may be away until {until:%Y-%m-%d}."
                yield version, Flag(kind="away", text=f"{text} If it is approved, it goes all the same.")


def _struck_facts(session: Session, versions: Sequence[VersionRow]) -> Found:
    """An amendment moves a draft on to newer research. Its assignment names what it was written from."""
    amended = {
        version: (written_from, version.draft.research_id)
        for version in versions
        if (written_from := version.draft.assignment.get("research"))
        and written_from < version.draft.research_id
    }
    if not amended:
        return
    query = select(ResearchRow.id, ResearchRow.facts)
    rows = session.execute(
        query.where(ResearchRow.id.in_({one for pair in amended.values() for one in pair}))
    )
    facts = {research: [*map(Fact.model_validate, stored)] for research, stored in rows}
    for version, (old, new) in amended.items():
        kept = {fact.text for fact in facts[new]}
        struck = [set(fact.sources) for fact in facts[old] if fact.text not in kept]
        claims = map(Claim.model_validate, (*version.claims, *version.sender_claims))
        stale = [claim.text for claim in claims if any(sources <= set(claim.sources) for sources in struck)]
        for sentence in [*dict.fromkeys(stale)][:MAX_STRUCK]:
            start = sentence if len(sentence) <= SENTENCE_CHARS else f"{sentence[:SENTENCE_CHARS].rstrip()}…"
            text = f"“{start}” rests on a fact that has since been struck or corrected."
            yield version, Flag(kind="struck_fact", text=text, sentence=sentence)


def _revising(session: Session, versions: Sequence[VersionRow]) -> Found:
    """A message in a chat may be about any of its drafts, until the log shows what the agents took up."""
    chats = _open_chats()
    open_turns = defaultdict(list)
    for some in history.chunks({version.draft.conversation_id for version in versions}):
        for conversation, turn in session.execute(chats.where(TurnRow.conversation_id.in_(some))):
            open_turns[conversation].append(turn)
    revising = _being_revised_by(session, [turn for some in open_turns.values() for turn in some])
    for version in versions:
        later = [turn for turn in open_turns[version.draft.conversation_id] if turn != version.turn_id]
        if any(draft_id(revising.get(turn, "")) == version.draft_id for turn in later):
            yield version, _being_revised()
        elif any(turn not in revising for turn in later):
            text = "A message in this draft's conversation is being answered, and may lead to a new version."
            yield version, Flag(kind="revising", text=text)


def _open_chats() -> Select[str, str]:
    return select(TurnRow.conversation_id, TurnRow.id).where(
        # As a plain condition, it would have SQLite read a whole batch's queue by its status.
        case((turns.under_way(), True), else_=False),
        *(TurnRow.request[key].as_string().is_(None) for key in ("source", "revise", "link")),
    )


def _being_revised_by(session: Session, open_turns: list[str]) -> dict[str | None, str]:
    """For each turn whose researcher or writer has begun, the ref that it revises, or an empty string."""
    steps = select(EventRow.turn_id, EventRow.agent, EventRow.type, EventRow.detail).order_by(EventRow.seq)
    return {
        step.turn_id: step.detail.get("revising", "")
        for some in history.chunks(open_turns)
        for step in session.execute(steps.where(EventRow.turn_id.in_(some)))
        if step.type == "step_start" and step.agent in ("researcher", "writer")
    }


def sent_back(session: Session, versions: Sequence[VersionRow]) -> set[str]:
    """The refs of those that a reviewer has sent back, and that the writer has yet to finish."""
    refs = [version.ref for version in versions if version.review.status == "changes_requested"]
    return _with_open_revision(session, refs)


def _retried(session: Session, versions: Sequence[VersionRow]) -> Found:
    """A version that was put back stays in the inbox while the revision of the one before is tried again."""
    back = {f"{one.draft_id}@{one.number - 1}": one for one in versions if drafts.is_put_back(one)}
    yield from ((back[ref], _being_revised()) for ref in _with_open_revision(session, list(back)))


def _with_open_revision(session: Session, refs: list[str]) -> set[str]:
    asked = select(TurnRow.request["revise"].as_string())
    return {
        ref for some in history.chunks(refs) for ref in session.scalars(asked.where(turns.revising(some)))
    }


def _being_revised() -> Flag:
    return Flag(kind="revising", text="The writer is revising this draft, so a new version is on its way.")
