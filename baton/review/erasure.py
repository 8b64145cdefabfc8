"""Blanking one person's data. Hashes, decisions and the order of events stay.

A name cannot be told from other words, so whole texts go: every version to or about the person,
and all that was said in the conversations around them. Elsewhere only the address is taken out.
"""

import re
from collections.abc import Sequence
from typing import Any, TypeVar

from sqlalchemy import Text, cast, func, or_, select, update
from sqlalchemy.orm import InstrumentedAttribute, Session

from baton.delivery import review_states, sending, suppression
from baton.errors import Refused
from baton.persistence import drafts, events, schema, search, turn_history, turns
from baton.persistence.tables import (
    ConversationRow,
    DecisionRow,
    DeliveryRow,
    DraftRow,
    EventRow,
    LeadRow,
    PageRow,
    PreferenceRow,
    ReceivedRow,
    ResearchRow,
    Row,
    SearchRow,
    TurnRow,
    UserRow,
    VersionRow,
)
from baton.persistence.turns import Ending
from baton.records import TOOL, Record, User, now
from baton.review import policy
from baton.text import addresses_in

R = TypeVar("R", bound=Row)
BLANK = "[forgotten]"
# What an event may keep: none of these ever holds a person's words or address.
_IMPERSONAL = {
    "model",
    "attempts",
    "cost_usd",
    "tool",
    "ref",
    "refs",
    "action",
    "status",
    "state",
    "user",
    "hash",
    "received",
    "warnings",
}
_WHO_ASKED = ("auth", "relayed")
_QUOTING = (
    (LeadRow, (LeadRow.content,)),
    (PageRow, (PageRow.content,)),
    (ResearchRow, (ResearchRow.facts, ResearchRow.notes)),
    (DraftRow, (DraftRow.assignment,)),
    (ReceivedRow, (ReceivedRow.addresses, ReceivedRow.subject, ReceivedRow.text)),
    (SearchRow, (SearchRow.company, SearchRow.person, SearchRow.words)),
    (DecisionRow, (DecisionRow.note,)),
    (PreferenceRow, (PreferenceRow.text,)),
    (VersionRow, (VersionRow.claims, VersionRow.sender_claims, VersionRow.flags, VersionRow.risk)),
)


class Forgotten(Record):
    refs: list[str]
    conversations: list[str]


def forget(session: Session, admin: User, address: str) -> Forgotten:
    # Rows of a lead list are stored and queued under this lock.
    schema.lock(session.connection())
    suppression.forget(session, address)
    versions = list(dict.fromkeys([*_their_versions(session, address), *_forks_for(session, address)]))
    conversations = {version.draft.conversation_id for version in versions}
    conversations |= {version.turn.conversation_id for version in versions if version.turn}
    conversations |= {
        row.conversation_id for row in _mentioning(session, EventRow, address, EventRow.data, EventRow.detail)
    }
    conversations |= {
        row.id for row in _mentioning(session, ConversationRow, address, ConversationRow.assignment)
    }
    came_in = _their_mail(session, address, versions)
    conversations |= _shown_in(session, came_in)
    events.lock_conversations(session, *conversations)
    for mail in came_in:
        _blank_received(mail, address)
    _drop_quotes(session, came_in)
    for version in versions:
        _blank_version(session, admin, version)
    for conversation in conversations:
        _blank_conversation(session, conversation)
    _blank_leads(session, address)
    for found in _mentioning(session, ResearchRow, address, ResearchRow.notes):
        others = [one for one in found.notes.get("addresses", ()) if one["address"] != address]
        found.notes = _naming_nobody(found.notes) | {"addresses": others}
    for page in _mentioning(session, PageRow, address, PageRow.content):
        others = [one for one in page.content.get("addresses", ()) if one["address"] != address]
        page.content = page.content | {"addresses": others}
    for table, columns in _QUOTING:
        for row in _mentioning(session, table, address, *columns):
            for column in columns:
                setattr(row, column.key, _without(address, getattr(row, column.key)))
    session.execute(update(UserRow).filter_by(email=address).values(email=None))
    return Forgotten(refs=[version.ref for version in versions], conversations=sorted(conversations))


def _their_mail(session: Session, address: str, versions: list[VersionRow]) -> Sequence[ReceivedRow]:
    """What they wrote, and what came in about mail to them."""
    about = ReceivedRow.version_id.in_([version.id for version in versions])
    return session.scalars(select(ReceivedRow).where(about | (ReceivedRow.from_address == address))).all()


def _shown_in(session: Session, came_in: Sequence[ReceivedRow]) -> set[str]:
    """The conversations of the later drafts in these threads, whose writers were shown that mail."""
    threads = {mail.version.draft.thread_id or mail.version.draft_id for mail in came_in}
    return set(session.scalars(select(DraftRow.conversation_id).where(DraftRow.thread_id.in_(threads))))


def _drop_quotes(session: Session, came_in: Sequence[ReceivedRow]) -> None:
    """An answer that went to a colleague stays, without the claims whose sources quote this mail."""
    threads = {mail.version.draft.thread_id or mail.version.draft_id for mail in came_in}
    urls = {f"mail:{mail.version.ref}" for mail in came_in}
    for version in session.scalars(select(VersionRow).join(DraftRow).where(DraftRow.thread_id.in_(threads))):
        kept = (claim for claim in version.claims if urls.isdisjoint(one["url"] for one in claim["sources"]))
        version.claims = list(kept)


def _blank_received(mail: ReceivedRow, address: str) -> None:
    """Its key stays, so that it is not taken in again. A colleague's thread keeps its contact."""
    mail.from_address = mail.message_id = mail.away_until = None
    mail.subject, mail.text, mail.addresses = BLANK, BLANK, []
    mail.suppressed = [other for other in mail.suppressed if other != address]
    if mail.contact == address:
        mail.contact, mail.holds_mail = None, False


def _blank_leads(session: Session, address: str) -> None:
    for lead in session.scalars(select(LeadRow).filter_by(email=address)).all():
        if lead.turn:
            # The key is a plain hash, against which an address could be tried.
            events.lock_conversation(session, lead.turn.conversation_id).key = None
        lead.email, lead.content, lead.skip, lead.turn = None, {}, "forgotten", None


def _their_versions(session: Session, address: str) -> list[VersionRow]:
    """Every version of a draft that concerns them, but for those since addressed to someone else."""
    columns = (VersionRow.recipient, VersionRow.subject, VersionRow.body)
    direct = {version.id: version.draft_id for version in _mentioning(session, VersionRow, address, *columns)}
    results = _mentioning(session, DeliveryRow, address, DeliveryRow.receipt)
    direct |= {one.version_id: one.draft_id for one in results if one.version.does == "tool"}
    session.expire_all()
    found: list[VersionRow] = []
    for draft in sorted(set(direct.values())):
        drafts.find(session, draft, lock=True)
        every = session.scalars(select(VersionRow).filter_by(draft_id=draft).order_by(VersionRow.number))
        found += [
            version for version in every if version.id in direct or version.recipient in (None, address)
        ]
    return found


def _forks_for(session: Session, address: str) -> list[VersionRow]:
    """The versions of forks that were written with this person in mind, though they have no recipient."""
    query = select(VersionRow).join(VersionRow.turn).where(TurnRow.forked_from_id.is_not(None))
    theirs = [
        version.draft_id
        for version in session.scalars(query)
        if version.turn
        and (worked := turn_history.circumstances(session, version.turn).worked)
        and address in (worked.to, *addresses_in(" ".join(worked.told)))
    ]
    for draft in sorted(theirs):
        drafts.find(session, draft, lock=True)
    unaddressed = select(VersionRow).filter_by(recipient=None).where(VersionRow.draft_id.in_(theirs))
    return list(session.scalars(unaddressed.order_by(VersionRow.id)))


def _blank_version(session: Session, admin: User, version: VersionRow) -> None:
    delivery = version.delivery
    if delivery and delivery.state == "sending":
        raise Refused(f"{version.ref} is being sent right now. Run `baton resume`, then try again.")
    if version.review.status == "pending":
        review_states.close(version, admin, "withdrawn")
        review_states.log(session, version, admin, "withdraw")
    sending.cancel(session, version, BLANK)
    if delivery:
        delivery.receipt = BLANK
    version.recipient = version.recipient_domain = version.risk = None
    version.in_reply_to = version.references = None
    version.subject, version.body, version.footer = BLANK, BLANK, ""
    version.claims, version.sender_claims, version.flags = [], [], []
    policy.keep_warnings(version, [])
    for decision in version.decisions:
        decision.note = BLANK if decision.note else None
    draft = version.draft
    draft.assignment = {"sender": version.sender}
    if version.number == draft.newest:
        draft.forgotten_at = now()
        _drop_operators_facts(draft.research)
    for one in session.scalars(select(VersionRow).filter_by(draft_id=draft.id)).all():
        search.index(session, one)


def _blank_conversation(session: Session, conversation: str) -> None:
    row = session.get_one(ConversationRow, conversation)
    row.assignment, row.question = {}, None
    for call in session.scalars(select(DraftRow).filter_by(conversation_id=conversation, kind=TOOL)):
        if "call" in call.assignment:
            call.assignment = call.assignment | {"call": call.assignment["call"] | {"asked": BLANK}}
    for amended in session.scalars(select(ResearchRow).filter_by(amended_in=conversation)):
        _drop_operators_facts(amended)
    for turn in session.scalars(select(TurnRow).filter_by(conversation_id=conversation)).all():
        if turn.status in turns.OPEN:
            turns.end(session, turn, Ending(reply=BLANK), "cancelled")
        elif turn.status == "failed":
            turns.abandon(session, turn)
        # Another call that was made here may still be decided, and its agent goes on as this user.
        turn.request = {"text": BLANK} | {key: turn.request[key] for key in _WHO_ASKED if key in turn.request}
        turn.reply, turn.gist, turn.suggestions = BLANK, None, []
        turn.words = ""
        turn.error = turn.error and turn.error | {"message": BLANK}
    for event in session.scalars(select(EventRow).filter_by(conversation_id=conversation)):
        event.data = {key: value if key in _IMPERSONAL else BLANK for key, value in event.data.items()}
        event.detail = {}


def _drop_operators_facts(research: ResearchRow) -> None:
    research.facts = [fact for fact in research.facts if fact.get("origin") != "operator"]
    research.amended_by_id, research.notes = None, _naming_nobody(research.notes)


def _naming_nobody(notes: dict[str, Any]) -> dict[str, Any]:
    """Research's notes without its people, and without the researcher's own words, which may name them."""
    kept = {key: value for key, value in notes.items() if key not in ("people", "angle")}
    return kept | ({"fit": kept["fit"] | {"reason": BLANK}} if "fit" in kept else {})


def _mentioning(
    session: Session, table: type[R], address: str, *columns: InstrumentedAttribute[Any]
) -> Sequence[R]:
    """The database narrows it down by the longest ASCII run, which JSON stores as it is in any case."""
    run = max(re.findall(r"[!#-\[\]-~]+", address), key=len)
    likely = or_(*(func.lower(cast(column, Text)).contains(run, autoescape=True) for column in columns))
    rows = session.scalars(select(table).where(likely)).all()
    return [row for row in rows if any(_without(address, value) != value for value in _values(row, columns))]


def _values(row: Row, columns: Sequence[InstrumentedAttribute[Any]]) -> list[Any]:
    return [getattr(row, column.key) for column in columns]


def _without(address: str, value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without(address, inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_without(address, inner) for inner in value]
    # In a call's arguments or result, which are JSON, an escape such as `\n` may stand before it.
    whole = rf"(?:(?<![\w.+%-])|(?<=\\[bfnrt])|(?<=\\u[0-9a-f]{{4}})){re.escape(address)}(?![\w-]|\.\w)"
    return re.sub(whole, BLANK, value, flags=re.IGNORECASE) if isinstance(value, str) else value
