"""Triage's read-only look-ups. Each sees what the turn's user may see, and answers with marked evidence."""

import json
import time
from collections.abc import Callable, Iterable
from datetime import date
from itertools import chain
from typing import Annotated

from pydantic import Field
from sqlalchemy.orm import Session

from baton.accounts import access
from baton.agents import prompts
from baton.agents.tools import talks, tool
from baton.delivery import contacts, follow_ups, holds, mailboxes, outcomes, suppression, threads
from baton.delivery.contacts import ContactStatus, ContactSummary
from baton.delivery.threads import ThreadMessage
from baton.errors import InvalidInput
from baton.evidence.ranking import select
from baton.persistence import drafts, research, turns, usage
from baton.persistence.drafts import Standing
from baton.persistence.tables import DraftRow, VersionRow
from baton.records import Draft, Flag, Line, Record, Research, Source, draft_id
from baton.review import preferences, senders, warnings
from baton.text import address, addresses_in, one_line
from baton.turn.context import TurnContext
from baton.turn.opening import said_in
from baton.turn.outcome import InvalidCall

LISTED_DRAFTS = 20
COUNTED_CONTACTS = 1_000
LISTED_MESSAGES = 10
EXCERPT_CHARS = 300
LISTED_VERSIONS = 10
LISTED_EXCHANGES = 6
LISTED_PREFERENCES = 30
LISTED_COMPANIES = 3
PASSAGE_TOKENS = 700
TEXT_CHARS = 4_000

Day = Annotated[date | None, Field(description="YYYY-MM-DD, inclusive")]


class Found(Record):
    """A look-up's answer, the passages that it numbers, and the ids of the drafts that it tells of."""

    lines: list[str]
    passages: list[Source] = []
    drafts: list[str] = []


@tool(is_enabled=talks)
async def look_up_drafts(
    turn: TurnContext,
    search: Annotated[
        Line | None, Field(description="A company, person, address or words of the text")
    ] = None,
    standing: Standing | None = None,
    since: Day = None,
    until: Day = None,
    skip: Annotated[int | None, Field(description="How many to pass over, for the next page")] = None,
) -> str:
    """Count and list drafts, also from other chats, newest first: what waits, what was sent and when."""

    def find(session: Session) -> Found:
        author = access.author_filter(turn.opening.user)
        query = drafts.matching(session, author, search or "", standing, since, until)
        versions = session.scalars(query.offset(min(max(skip or 0, 0), 10**9)).limit(LISTED_DRAFTS)).all()
        whose = (
            "everyone's drafts" if author is None else "this user's own drafts, which are all they may see"
        )
        count = f"{drafts.count(session, query)} found among {whose}; {len(versions)} listed."
        lines = [count, *map(line_for, versions, warnings.records(session, versions))]
        return Found(lines=lines, drafts=[version.draft_id for version in versions])

    return await _look_up(turn, "look_up_drafts", find)


@tool(is_enabled=talks)
async def look_up_draft(
    turn: TurnContext, ref: Annotated[Line, Field(description="Such as 7k2m@1, or 7k2m for the newest")]
) -> str:
    """One version in full: text, sources, flags, the approver's note, decisions, and the other versions."""

    def find(session: Session) -> Found:
        version = access.version(session, turn.opening.user, ref)
        draft, found = warnings.record(session, version), research.record(version.draft.research)
        cited = [source for claim in (*draft.claims, *draft.sender_claims) for source in claim.sources]
        numbering = _Numbering(turn, cited)
        lines = [
            line_for(version, draft),
            f"From: {draft.from_header}",
            f"Text:\n{draft.text[:TEXT_CHARS]}",
            *_review_of(draft),
            *(
                f"Rests on {numbering.marks(one.sources)}: {one.text}"
                for one in (*draft.claims, *draft.sender_claims)
            ),
            *numbering.lines(),
            *prompts.assessment(found),
            *_history(session, version),
        ]
        return Found(lines=lines, passages=numbering.new, drafts=[draft.id])

    return await _look_up(turn, "look_up_draft", find)


@tool(is_enabled=talks)
async def look_up_contacts(
    turn: TurnContext,
    status: Annotated[ContactStatus | None, Field(description="sent: written to, with no reply yet")] = None,
    search: Annotated[Line | None, Field(description="A company, person or address")] = None,
    skip: Annotated[int | None, Field(description="How many to pass over, for the next page")] = None,
) -> str:
    """Who has answered, and how their reply began; who has not, is away, bounced or opted out."""

    def find(session: Session) -> Found:
        author, start = access.contacts_filter(session, turn.opening.user), min(max(skip or 0, 0), 10**9)
        found = contacts.page(session, author, status, search or "", start + COUNTED_CONTACTS)
        listed = [threads.of(session, author, one.address) for one in found[start : start + LISTED_DRAFTS]]
        count = f"{len(found)}{' or more' * (len(found) == start + COUNTED_CONTACTS)}"
        whose = "everyone's contacts" if author is None else "this user's own contacts"
        lines = [f"{count} found among {whose}; {len(listed)} listed.", *_unread_mailboxes(session, turn)]
        for thread in listed:
            lines.append(_contact_line(thread.contact))
            if thread.messages and (last := thread.messages[-1]):
                lines.append(f"  Latest: {_message_line(last, EXCERPT_CHARS if last.received else 0)}")
            lines += [f"  {_message_line(draft, 0)}" for draft in thread.unsent]
        latest = ([*thread.messages, *thread.unsent][-1:] for thread in listed)
        return Found(lines=lines, drafts=_visible_drafts(session, turn, chain.from_iterable(latest)))

    return await _look_up(turn, "look_up_contacts", find)


@tool(is_enabled=talks)
async def look_up_thread(turn: TurnContext, email: Line) -> str:
    """All that we sent to one address and all that came back, in full, oldest first."""

    def find(session: Session) -> Found:
        thread = threads.of(session, access.contacts_filter(session, turn.opening.user), address(email))
        shown, older = thread.messages[-LISTED_MESSAGES:], len(thread.messages[:-LISTED_MESSAGES])
        lines = [
            _contact_line(thread.contact),
            *_unread_mailboxes(session, turn),
            *([f"{older} older messages are left out."] if older else []),
            *(_message_line(message, TEXT_CHARS) for message in shown),
            *(_message_line(draft, 0) for draft in thread.unsent),
        ]
        return Found(lines=lines, drafts=_visible_drafts(session, turn, [*shown, *thread.unsent]))

    return await _look_up(turn, "look_up_thread", find)


@tool(is_enabled=talks)
async def look_up_company(
    turn: TurnContext,
    company: Annotated[Line | None, Field(description="Its name or domain; null for the one in hand")] = None,
    about: Annotated[Line, Field(description="Words to search its stored pages for, in their language")] = "",
) -> str:
    """What research found on a company, and the passages of its stored pages that bear on a question."""

    def find(session: Session) -> Found:
        user, in_hand = turn.opening.user, turn.work.assignment.research
        known = research.known_to(session, user.id, access.author_filter(user), in_hand, company or "")
        if not known:
            return Found(lines=["There is no research on it. The researcher needs its site."])
        pages = research.pages_behind(session, known[0])
        best = select(pages, about, PASSAGE_TOKENS) if about else []
        more = [Source(url=page.url, quote=passage.text, origin=page.origin) for page, passage in best]
        stored = len({passage.text for page in pages for passage in page.passages})
        urls = ", ".join(page.url for page in pages)
        read = f"Pages read: {urls}. The best {len(best)} of their {stored} passages are here."
        found = describe(turn, known[0], more)
        others = [f"Also matching: {one.company} ({one.source})" for one in known[1:LISTED_COMPANIES]]
        return found.model_copy(update={"lines": [*found.lines, read, *others]})

    return await _look_up(turn, "look_up_company", find)


@tool(is_enabled=talks)
async def look_up_senders(turn: TurnContext) -> str:
    """Who we are: each sender's profile and offer, the standing preferences, and the review policy."""

    def find(session: Session) -> Found:
        settings, user = turn.settings, turn.opening.user
        usable = {key: one for key, one in settings.senders.items() if senders.is_open_to(one, user)}
        lines = [] if settings.senders else [senders.how_to_set(settings)]
        for key, sender in usable.items():
            lines += [f"Sender {key}, {sender.address}", *senders.profile(sender)]
        kept = preferences.listing(session, settings, user, None, None, LISTED_PREFERENCES, 0)
        lines += [f"Preference {one.id} for {one.scope}: {one.text}" for one in kept] or ["No preferences."]
        lines.append(f"Review policy: {settings.review}")
        if (pause := holds.pause(session)).paused:
            lines.append(f"All mail is paused. {pause.reason}")
        return Found(lines=lines)

    return await _look_up(turn, "look_up_senders", find)


@tool(is_enabled=talks)
async def look_up_suppression(turn: TurnContext, entries: list[Line]) -> str:
    """Whether these addresses or domains are on the do-not-contact list."""

    def find(session: Session) -> Found:
        asked = {
            entry: next(iter(addresses_in(entry)), f"anyone@{entry}") for entry in entries[:LISTED_DRAFTS]
        }
        listed = suppression.among(session, asked.values())
        return Found(lines=[f"{entry}: {'' if asked[entry] in listed else 'not '}listed" for entry in asked])

    return await _look_up(turn, "look_up_suppression", find)


@tool(is_enabled=talks)
async def look_up_usage(turn: TurnContext, since: Day = None, until: Day = None) -> str:
    """Model calls, tokens and cost; and replies, bounces and opt-outs by batch, sender, prompt and model."""

    def find(session: Session) -> Found:
        owner = access.usage_filter(turn.opening.user)
        calls = usage.Calls(since=since, until=until, user=owner)
        sums = [("Total", usage.total(session, calls))]
        sums += [(share.name, share) for share in usage.shares(session, calls, "model")]
        lines = [
            f"{name}: {one.calls} calls, {one.input_tokens} tokens in, {one.output_tokens} out, {_cost(one)}"
            for name, one in sums
        ]
        mail = outcomes.report(session, calls)
        lines.append(f"Notes and follow-ups: {mail.total}")
        lines += [f"By {by}: {one}" for by, some in mail.by.items() for one in some[:LISTED_DRAFTS]]
        return Found(lines=["Everyone's usage." if owner is None else "This user's own usage.", *lines])

    return await _look_up(turn, "look_up_usage", find)


@tool(is_enabled=lambda turn: talks(turn) and turn.opening.has_older)
async def look_up_conversation(
    turn: TurnContext, search: Annotated[Line | None, Field(description="null for how it began")] = None
) -> str:
    """Search the part of this conversation that is older than what you were shown."""

    def find(session: Session) -> Found:
        found = turns.containing(session, turn.opening.conversation, search or "", LISTED_EXCHANGES)
        lines = [prompts.exchange(said_in(one), one.gist or "", prompts.RECENT_CHARS) for one in found]
        return Found(lines=lines or ["Nothing found."])

    return await _look_up(turn, "look_up_conversation", find)


TOOLS = (
    look_up_drafts,
    look_up_draft,
    look_up_contacts,
    look_up_thread,
    look_up_company,
    look_up_senders,
    look_up_suppression,
    look_up_usage,
    look_up_conversation,
)


def line_for(version: VersionRow, draft: Draft) -> str:
    """Whom a version is for, and where it stands. `draft` is its record, of now or of an earlier time."""
    person = version.draft.assignment.get("contact", {}).get("name", "")
    parts = [
        f"{prompts.in_short(draft)} {person}".strip(),
        version.draft.research.company,
        f"“{draft.title}”",
        f"for {draft.author}, {draft.created_at:%Y-%m-%d}",
        f"flags: {', '.join(flag.kind for flag in _flags(draft)) or 'none'}",
    ]
    if draft.delivery and version.delivery:
        state, receipt, at = draft.delivery.state, draft.delivery.receipt or "", version.delivery.claimed_at
        in_folder = "to the outbox folder, as no mail server is set" if receipt.endswith(".eml") else ""
        when = f"{at:%a %Y-%m-%d %H:%M} UTC" if at else ""
        parts.append(f"delivery {state} {when} {in_folder if state == 'sent' else receipt}")
    return one_line(" · ".join(filter(None, parts)))


def describe(turn: TurnContext, found: Research, more: list[Source]) -> Found:
    """A company's facts with their passages, and `more` passages."""
    numbering = _Numbering(turn, [*(source for fact in found.facts for source in fact.sources), *more])
    facts = (
        f"Fact {n}: {fact.text} {numbering.marks(fact.sources)}" for n, fact in enumerate(found.facts, 1)
    )
    heading = f"Research on {found.company} ({found.source}), {found.created_at:%Y-%m-%d}"
    return Found(
        lines=[heading, *facts, *prompts.assessment(found, addresses=True), *numbering.lines()],
        passages=numbering.new,
    )


def shown(turn: TurnContext, found: Found) -> str:
    """Note what triage is about to see, so that its reply can be checked against it, and mark it."""
    turn.evidence.cited += found.passages
    turn.evidence.drafts += found.drafts
    return prompts.section("evidence", *found.lines)


async def _look_up(turn: TurnContext, name: str, find: Callable[[Session], Found]) -> str:
    started = time.monotonic()
    try:
        found = await turn.journal.read_step(name, Found, find)
    except InvalidInput as error:
        raise InvalidCall(str(error)) from error
    turn.used.look_ups += 1
    # The result is logged so that `forget` finds every conversation that was told of a person.
    turn.journal.log_tool(name, started, detail={"output": "\n".join(found.lines)})
    return shown(turn, found)


class _Numbering:
    """Numbers for passages, which go on from those that triage has seen in this turn."""

    def __init__(self, turn: TurnContext, sources: list[Source]) -> None:
        self._sources = list(dict.fromkeys(sources))
        self.new = [source for source in self._sources if source not in turn.evidence.cited]
        self._numbers = {source: n for n, source in enumerate([*turn.evidence.cited, *self.new], 1)}

    def marks(self, sources: list[Source]) -> str:
        return "".join(f"[{self._numbers[source]}]" for source in sources)

    def lines(self) -> list[str]:
        return [f"{self.marks([source])} {source.quote} ({source.url})" for source in self._sources]


def _contact_line(contact: ContactSummary) -> str:
    parts = [
        contact.address,
        contact.name,
        contact.company,
        "sent, with no reply yet" if contact.status == "sent" else contact.status,
        f"last written to {contact.last_sent_at:%a %Y-%m-%d}" if contact.last_sent_at else None,
        f"follow-up due {contact.follow_up_due_at:%Y-%m-%d}" if contact.follow_up_due_at else None,
        "someone else's contact, of which this user may see no more" if contact.restricted else None,
    ]
    return one_line(" · ".join(filter(None, parts)))


def _message_line(message: ThreadMessage, chars: int) -> str:
    """One line, with the text as a JSON string, so that received words cannot pass for a line of ours."""
    if mail := message.received:
        held = ", which holds our mail until a person reads it" if mail.holds_mail else ""
        what = f"{mail.kind} received from {mail.from_address} about {message.ref}{held}"
    else:
        kind = "answer" if message.kind == "reply" else message.kind
        what = f"our {kind} {message.ref} to {message.to}, {message.state}"
    text = message.text[:chars] + "…" * (len(message.text) > chars)
    quoted = f": {json.dumps(text, ensure_ascii=False)}" if chars else ""
    return f"{one_line(what)}, {message.at:%a %Y-%m-%d}{quoted}"


def _unread_mailboxes(session: Session, turn: TurnContext) -> list[str]:
    """Why "no reply" may not be the whole truth."""
    settings, lines = turn.settings, []
    for sender in settings.senders:
        if mailboxes.inbox_key(settings, sender) is None:
            lines.append(f"Sender {sender} has no mailbox set, so Baton knows only of replies passed to it.")
        elif follow_ups.is_unread(session, settings, sender):
            lines.append(f"The mailbox of sender {sender} has not been read lately, so it may hold more.")
    return lines


def _visible_drafts(session: Session, turn: TurnContext, messages: Iterable[ThreadMessage]) -> list[str]:
    author = access.author_filter(turn.opening.user)
    ids = dict.fromkeys(draft_id(message.ref) for message in messages)
    return [one for one in ids if author in (None, session.get_one(DraftRow, one).author_id)]


def _cost(spent: usage.Sum) -> str:
    if spent.cost_usd is not None:
        return f"${spent.cost_usd:.4f}"
    priced = f", the rest cost ${spent.known_cost_usd:.4f}" if spent.known_cost_usd else ""
    return f"{spent.unpriced_calls} calls have no price (set one under [prices] in baton.toml){priced}"


def _flags(draft: Draft) -> list[Flag]:
    """Less the warning that a message is being answered, which this very turn causes."""
    return [flag for flag in draft.flags if flag.kind != "revising"]


def _review_of(draft: Draft) -> list[str]:
    return [
        *(f"Flag ({flag.kind}): {flag.text}" for flag in _flags(draft)),
        f"The approval agent's note: {draft.risk or 'none'}",
        f"Approvals needed: {draft.approvals_needed}",
        *(
            f"{made.reviewer}: {made.verdict}, {made.at:%Y-%m-%d}. {made.note or ''}"
            for made in draft.decisions
        ),
    ]


def _history(session: Session, version: VersionRow) -> list[str]:
    newest, lines = version.draft.newest, []
    for number in sorted({1, *range(max(newest - LISTED_VERSIONS, 0) + 1, newest + 1)}):
        one = drafts.find(session, f"{version.draft_id}@{number}")
        asked = one_line(one.turn.request["text"])[: prompts.EARLIER_CHARS] if one.turn else None
        how = f"written when asked: {asked}" if asked else f"edited by {one.user.name}"
        lines.append(f"Version {one.ref} {one.review.status}, “{one.subject}”, {how}")
    return lines
