"""Work on several companies, drafts or pasted rows, each of which must be in the operator's words.

A function here checks the request and stores its rows. Triage's tool of the same name then runs them.
"""

import re
from collections.abc import Awaitable, Callable, Sequence
from datetime import timedelta
from functools import partial, wraps
from typing import Annotated

from agents import FunctionTool
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from baton import replies
from baton.agents.prompts import section
from baton.agents.tools import Condition, has_threads, talks, tool
from baton.batches import pasted, progress
from baton.batches.leads import Job, Lead
from baton.delivery import follow_ups
from baton.errors import InvalidInput, NotPermitted, Refused
from baton.evidence.sources import host_of
from baton.persistence import drafts
from baton.persistence.tables import DeliveryRow, DraftRow, LeadRow, VersionRow
from baton.records import Line, Request, draft_id, now
from baton.requests import draft_text, thread_text
from baton.review import links, senders
from baton.text import addresses_in, sites_in
from baton.turn import intake, kinds, mentions, references, several, subjects
from baton.turn.arguments import IN_CHAT
from baton.turn.context import TurnContext
from baton.turn.intake import KindOfText, Remark
from baton.turn.outcome import InvalidCall, Replied
from baton.turn.request import own_words
from baton.turn.several import Rows

_GO_AHEAD = re.compile(
    r"\b(?:yes|yep|yeah|y|ok(?:ay)?|sure|go|start|confirm\w*|proceed|continue|carry on|rest|remaining|others"
    r"|again|retry|first|next|rows?|do (?:it|them|all|those|\d+)|please do|(?:looks|that's) (?:good|right)"
    r"|ja|weiter|oui|sí|si|sim)\b",
    re.IGNORECASE,
)
_HOLD = re.compile(
    r"^\W*(?:(?:no|nope|nein|non)\b(?!.*\b(?:only|just)\b)|(?:wait|stop|cancel|wh\w+|how|is|are|does|did)\b)"
    r"|\bnot (?:yet|now)\b|\b(?:don['’]?t|do not) (?:start|go|do)\b",
    re.IGNORECASE,
)
_PLURAL = re.compile(r"\b(?:both|all|each|every\w*|them|these|those|others?|rest)\b", re.IGNORECASE)
# An answer of no more words than this only says to start.
PLAIN_ANSWER_WORDS = 5
MAX_FOLLOW_UPS = 500
CITE_EACH = "To cite sources, call look_up_company for each. Then answer."


class Company(BaseModel):
    site: Line
    to: Line | None = Field(default=None, description="Recipient's email")
    goal: Line | None = None


def _may_name_several(turn: TurnContext) -> bool:
    said = " ".join(map(own_words, mentions.request_so_far(turn)))
    return turn.in_chat and (talks(turn) or len(sites_in(said)) > 1 or len(addresses_in(said)) > 1)


def _pasted(turn: TurnContext) -> pasted.Pasted | None:
    """The rows in this message, or in the one before if this says whom they are from."""
    asked = [past.text for past in turn.opening.window[-1:] if past.asked == "sender"]
    return next(filter(None, map(pasted.find, [turn.request.text, *asked])), None)


def has_several_drafts(turn: TurnContext) -> bool:
    return turn.in_chat and len(turn.drafts_in_view) > 1


def has_pasted_rows(turn: TurnContext) -> bool:
    return turn.in_chat and _pasted(turn) is not None


def has_rows_left(turn: TurnContext) -> bool:
    return turn.in_chat and turn.opening.rows is not None


@tool(is_enabled=_may_name_several)
async def do_several(
    turn: TurnContext,
    companies: list[Company],
    sender: Line | None = None,
    write: Annotated[bool, Field(description="false: research only")] = True,
    kind: KindOfText = None,
    say: Remark = None,
) -> Replied | str:
    """Research and write to several companies or people, side by side. One entry for each note."""
    rows = await for_companies(turn, companies, sender, write, kind, say)
    if isinstance(rows, Replied):
        return rows
    done = await several.run(turn, rows)
    if write or not talks(turn):
        return done
    turn.used.look_ups += 1
    return section("evidence", done.text, then=CITE_EACH)


async def for_companies(
    turn: TurnContext,
    companies: list[Company],
    sender: str | None,
    write: bool,
    kind: str | None,
    say: str | None,
) -> Rows | Replied:
    if rows := _pasted(turn):
        return await _hold(turn, rows, sender, say)
    chosen = {
        (mentions.site(turn, one.site), mentions.recipient(turn, one.to)): one.goal for one in companies
    }
    if not chosen:
        raise InvalidCall("Name at least one company.")
    tables = [found.table for past in turn.opening.window if (found := pasted.find(past.text))]
    if turn.opening.rows and any(to in addresses_in(table) for _, to in chosen for table in tables):
        raise InvalidCall("These are pasted rows. Use start_rows.")
    leads = [
        Lead(line=line, email=to, source=source, website=source)
        for line, (source, to) in enumerate(chosen, 1)
    ]
    key = _sender(turn, sender)
    said = "\n".join(mentions.request_so_far(turn))
    jobs = _jobs(turn, leads, said, key, list(chosen.values()), write, kind)
    turn.work.notices += mentions.not_done(turn, list(chosen))
    return await _store(turn, "From a chat", jobs, key, say)


async def change_several(
    turn: TurnContext,
    refs: Annotated[list[Line] | None, Field(description="null: all that wait in this conversation")] = None,
    note: Annotated[
        Line | None,
        Field(description="What every writer needs to know beyond the message", json_schema_extra=IN_CHAT),
    ] = None,
    say: Remark = None,
) -> Rows | Replied:
    """Change the text of several drafts, side by side."""
    ids = list(dict.fromkeys(draft_id(ref).lower() for ref in refs or []))
    here = await turn.journal.read_step("find_drafts", list[str], partial(_here, turn, ids))
    for draft in ids:
        if draft not in here and not await intake.draft_elsewhere(turn, draft):
            raise InvalidCall(f"There is no draft {draft!r} here.")
    if not (ids := ids or here):
        raise InvalidCall("No draft of this conversation is waiting.")
    if not refs and len(ids) > 2 and re.search(r"\bboth\b", own_words(turn.request.text), re.IGNORECASE):
        mentions.ask("draft", *(replies.listed(one) for one in turn.opening.drafts if one.id in ids))
    jobs = await turn.journal.read_step("load_drafts", list[Job], partial(_revisions, turn, ids, note))
    return await _store(turn, "Changes from a chat", jobs, jobs[0].request.sender or "", say)


async def read_rows(turn: TurnContext, sender: Line | None = None, say: Remark = None) -> Replied:
    """Read the people pasted in the message as a lead list, and show it for the operator to confirm."""
    rows = _pasted(turn)
    assert rows
    return await _hold(turn, rows, sender, say)


async def start_rows(
    turn: TurnContext,
    first: Annotated[int | None, Field(description="Only this many", ge=1)] = None,
    skip: Annotated[
        list[int] | None, Field(description="Numbers of rows to leave out", json_schema_extra=IN_CHAT)
    ] = None,
    say: Remark = None,
) -> Rows | Replied:
    """Do the <rows> that are left, once the operator says so: "yes", "the first three", "do the rest"."""
    left, said = turn.opening.rows, own_words(turn.request.text)
    assert left
    turn.work.remarks += filter(None, [say])
    if _HOLD.search(said) or not _GO_AHEAD.search(said):
        return await several.confirm(turn, left.batch)
    if not (chosen := [number for number in left.numbers if number not in (skip or ())][:first]):
        raise InvalidCall("That leaves no row to do.")
    if len(said.split()) > PLAIN_ANSWER_WORDS:
        await turn.store.awrite(partial(_tell, left.batch, chosen, turn.request.text))
    return Rows(left.batch, sorted([*chosen, *left.skipped]))


async def follow_up_several(
    turn: TurnContext,
    contacts: Annotated[
        list[Line] | None, Field(description="Addresses that we wrote to. null: all who have not answered")
    ] = None,
    days: Annotated[
        int | None,
        Field(description="Only mail at least this many days old", ge=0, le=3_650, json_schema_extra=IN_CHAT),
    ] = None,
    say: Remark = None,
) -> Rows | Replied:
    """Write follow-ups to several people who have not answered, side by side."""
    jobs, left_out = await turn.journal.read_step(
        "find_threads", tuple[list[Job], list[str]], partial(_follow_ups, turn, contacts or [], days or 0)
    )
    turn.work.notices += left_out[: replies.LISTED_DRAFTS]
    if more := len(left_out[replies.LISTED_DRAFTS :]):
        turn.work.notices.append(f"{more} more were left out.")
    if not jobs:
        turn.work.remarks += filter(None, [say])
        return Replied(replies.NOBODY_TO_FOLLOW_UP, gist=replies.NOBODY_TO_FOLLOW_UP)
    return await _store(turn, "Follow-ups from a chat", jobs, jobs[0].request.sender or "", say)


def _as_tool(prepare: Callable[..., Awaitable[Rows | Replied]], is_enabled: Condition) -> FunctionTool:
    @wraps(prepare)
    async def prepare_and_run(turn: TurnContext, **arguments: object) -> Replied:
        rows = await prepare(turn, **arguments)
        return rows if isinstance(rows, Replied) else await several.run(turn, rows)

    return tool(is_enabled=is_enabled)(prepare_and_run)


TOOLS = (
    do_several,
    _as_tool(change_several, has_several_drafts),
    _as_tool(follow_up_several, has_threads),
    _as_tool(read_rows, has_pasted_rows),
    _as_tool(start_rows, has_rows_left),
)


def rows_left(turn: TurnContext) -> str:
    """The part of triage's brief that `start_rows` refers to."""
    left = turn.opening.rows
    return section("rows", f"{len(left.numbers)} left to do:", *left.shown) if left else ""


async def _hold(turn: TurnContext, rows: pasted.Pasted, sender: str | None, say: str | None) -> Replied:
    leads, key = rows.leads(), _sender(turn, sender)
    jobs = _jobs(turn, list(leads), rows.prose, key)
    turn.work.notices += filter(None, [leads.warning])
    turn.work.remarks += filter(None, [say])
    return await several.confirm(turn, await several.store(turn, pasted.NAME, jobs, key))


async def _store(
    turn: TurnContext, name: str, jobs: list[Job], sender: str, say: str | None
) -> Rows | Replied:
    batch = await several.store(turn, name, jobs, sender)
    turn.work.remarks += filter(None, [say])
    if len(jobs) > several.MAX_UNASKED_ROWS:
        return await several.confirm(turn, batch)
    return Rows(batch, list(range(1, len(jobs) + 1)))


def _sender(turn: TurnContext, chosen: str | None) -> str:
    senders.require_usable(turn.settings, key := mentions.sender(turn, chosen), turn.opening.user)
    return key


def _jobs(
    turn: TurnContext,
    leads: list[Lead],
    message: str,
    sender: str,
    goals: Sequence[str | None] = (),
    write: bool = True,
    kind: str | None = None,
) -> list[Job]:
    """A goal is a model's wording, so it stays out of the text, which counts as the operator's."""
    jobs, kind = [], kinds.checked(turn, kind) or "email"
    for at, (lead, words) in enumerate(
        zip(leads, subjects.split(message, list(map(_names, leads))), strict=True)
    ):
        source = lead.source or ""
        request = Request(
            text=draft_text(source, lead.email, "", kind) if write else f"Research {source}",
            kind=kind,
            sender=sender,
            goal=goals[at] if goals else None,
            language=turn.request.language,
            write=write,
            condition=turn.work.condition,
            told=[*mentions.said_earlier(turn, source), *filter(None, [words.told])],
            advice=words.unclear,
        )
        jobs.append(Job(**dict(lead), request=request, is_listed=kind == "email" and not goals))
    return jobs


def _names(lead: Lead) -> set[str]:
    source = (lead.source or "").casefold().rstrip("/")
    whole = {source, source.partition("://")[2], host_of(source), lead.email or ""} - {""}
    return whole | references.names_of(lead.email, lead.name or "", lead.company or "", source)


def _here(turn: TurnContext, ids: list[str], session: Session) -> list[str]:
    """Those of the ids that are this conversation's. With none, its waiting drafts, oldest first."""
    query = drafts.listing(None if ids else "pending").where(
        drafts.of_conversation(turn.opening.conversation)
    )
    found = session.scalars(query.where(DraftRow.id.in_(ids)) if ids else query).all()
    return [version.draft_id for version in reversed(found)]


def _revisions(turn: TurnContext, ids: list[str], note: str | None, session: Session) -> list[Job]:
    versions = [drafts.find(session, draft) for draft in ids]
    message = "\n".join(mentions.request_so_far(turn))
    said = own_words(message)
    unnamed = [version.ref for version in versions if not references.names(version, said)]
    if 0 < len(unnamed) < len(versions) and not _PLURAL.search(said):
        raise InvalidCall(f"The operator did not name {', '.join(unnamed)}.")
    leads = [_lead(line, one) for line, one in enumerate(versions, 1)]
    names = [_names(lead) | {one.ref, one.draft_id} for lead, one in zip(leads, versions, strict=True)]
    return [
        Job(
            **dict(lead),
            request=Request(
                text=words.told or "Change it as advised.",
                revise=version.ref,
                sender=version.sender,
                language=turn.request.language,
                advice=" ".join(filter(None, [words.unclear, note])),
            ),
        )
        for lead, version, words in zip(leads, versions, subjects.split(message, names), strict=True)
    ]


def _follow_ups(
    turn: TurnContext, contacts: list[str], days: int, session: Session
) -> tuple[list[Job], list[str]]:
    """A job for each of the operator's own threads that may have a follow-up, and why others may not."""
    user, mails, left_out = turn.opening.user, [], []
    named = addresses_in(" ".join(contacts))
    if contacts and not named:
        raise InvalidCall("Give their addresses, or null for all who have not answered.")
    waiting = links.begun_by(follow_ups.unanswered(), user.id)
    waiting = waiting.where(DeliveryRow.claimed_at <= now() - timedelta(days=days)).limit(MAX_FOLLOW_UPS)
    for to in named or [str(mail.recipient) for mail in session.scalars(waiting)]:
        try:
            mail = links.last_mail(session, user, user.id, to)
            senders.require_usable(turn.settings, mail.sender, user)
            links.require_wanted(session, links.after(session, mail, "follow_up"), mail.recipient)
        except (InvalidInput, NotPermitted, Refused) as refusal:
            left_out.append(f"Left out {to}: {refusal}")
            continue
        if not named and (until := follow_ups.away_until(session, [to]).get(to)) and until > now():
            left_out.append(f"Left out {to}: they may be away until {until:%Y-%m-%d}.")
        elif mail not in mails:
            mails.append(mail)
    leads = list(map(_lead, range(1, len(mails) + 1), mails))
    said = subjects.split("\n".join(mentions.request_so_far(turn)), list(map(_names, leads)))
    requests = (
        Request(
            text=thread_text("follow_up", str(mail.recipient)),
            to=mail.recipient,
            sender=mail.sender,
            link=links.after(session, mail, "follow_up"),
            language=turn.request.language,
            told=list(filter(None, [words.told])),
            advice=words.unclear,
        )
        for mail, words in zip(mails, said, strict=True)
    )
    return [Job(**dict(lead), request=one) for lead, one in zip(leads, requests, strict=True)], left_out


def _lead(line: int, version: VersionRow) -> Lead:
    found = version.draft.research
    return Lead(line=line, email=version.recipient, company=found.company, source=found.source)


def _tell(batch: str, numbers: list[int], message: str, session: Session) -> None:
    """Pass on what the operator said along with their yes."""
    lines = progress.page(session, batch)
    leads = [
        Lead(line=0, email=one.email, name=one.name, company=one.company, source=one.website) for one in lines
    ]
    for line, words in zip(lines, subjects.split(message, list(map(_names, leads))), strict=True):
        row = session.get_one(LeadRow, (batch, line.number))
        if line.number in numbers and words.told and (request := row.content.get("request")):
            told = list(dict.fromkeys([*request.get("told", []), words.told]))
            row.content = row.content | {"request": request | {"told": told}}
