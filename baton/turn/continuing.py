"""Taking in a follow-up or an answer. A model may pick a thread, but only among the operator's own."""

from functools import partial
from typing import NoReturn

from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from baton import replies
from baton.delivery import follow_ups
from baton.delivery.inbound import parsing
from baton.errors import NotFound, Refused
from baton.evidence.checks.origins import Provenance, attribute
from baton.persistence.tables import VersionRow
from baton.records import Assignment, Line, LinkKind, draft_id
from baton.review import links, senders
from baton.text import addresses_in
from baton.turn import intake, mentions, references
from baton.turn.arguments import IN_CHAT
from baton.turn.context import TurnContext
from baton.turn.intake import Remark
from baton.turn.outcome import Asked, EarlyOutcome, InvalidCall, Replied
from baton.turn.request import Continuation, own_words

# A thread that is not named by its address is looked for among this many of the latest mails.
SEARCHED_MAILS = 500
# Fewer of someone else's words than this, as in "she replied", only say that there is a reply.
PASTED_WORDS = 5


class ThreadBrief(BaseModel):
    kind: LinkKind = Field(description="follow_up: they have not answered. reply: answer what they wrote")
    contact: Line | None = Field(default=None, description="The address that we wrote to, if you know it")
    to: Line | None = Field(
        default=None, description="Only if the operator names another recipient", json_schema_extra=IN_CHAT
    )
    note: Line | None = Field(
        default=None,
        description="What the writer needs to know beyond the operator's message",
        json_schema_extra=IN_CHAT,
    )
    say: Remark = None


async def start_command(turn: TurnContext) -> None:
    """The link was checked when the turn was stored, but a reply may have come while it was queued."""
    asked = turn.request
    assert isinstance(asked, Continuation)

    def load(session: Session) -> Assignment:
        if not asked.fork:
            links.require_wanted(session, asked.link, asked.to)
        return links.assignment(session, asked.link, asked.to)

    _begin(turn, await turn.journal.read_step("load_thread", Assignment, load), [asked.text])
    if asked.told:
        turn.work.assign(told=asked.told, feedback=asked.told[-1] if asked.told[1:] else "")
    intake.advise(turn, "operator", asked.advice)


async def start_in_chat(turn: TurnContext, brief: ThreadBrief) -> None:
    to = mentions.recipient(turn, brief.to)
    found = await turn.journal.read_step(
        "load_thread", Assignment | list[str] | str, partial(_find, turn, brief, to)
    )
    if isinstance(found, str):
        refuse(turn, found)
    if isinstance(found, list):
        raise EarlyOutcome(Asked("\n".join([replies.WHICH_THREAD, *found]), gist=replies.WHICH_THREAD))
    _begin(turn, found, mentions.request_so_far(turn))
    intake.advise(turn, "triage", brief.note)
    turn.work.remarks += filter(None, [brief.say])


def refuse(turn: TurnContext, why: str) -> NoReturn:
    """A capable model is told why, and may find another way. A small one would only try again."""
    raise EarlyOutcome(Replied(why, gist=why)) if turn.is_small("triage") else InvalidCall(why)


def _begin(turn: TurnContext, assignment: Assignment, told: list[str]) -> None:
    senders.require_usable(turn.settings, assignment.sender, turn.opening.user)
    work = turn.work
    work.assignment, work.research, work.parent = assignment, None, None
    work.assign(told=told, language=turn.request.language)


def _find(
    turn: TurnContext, brief: ThreadBrief, to: str | None, session: Session
) -> Assignment | list[str] | str:
    """The assignment, or the threads to choose among, or why there is nothing to write."""
    pasted = _pasted(turn) if brief.kind == "reply" else ""
    try:
        if len(mails := _meant(turn, brief, bool(pasted), session)) != 1:
            return [f"- {one.recipient}: {one.subject}" for one in mails[: replies.LISTED_DRAFTS]]
        mail = mails[0]
        said = parsing.parse_pasted(pasted, parsing.footers(turn.settings)) if pasted else None
        if said and said.kind == "opt_out" and said.sure:
            return (
                f"That asks for no more mail, so it gets no answer. To stop all: /suppress {mail.recipient}"
            )
        link = links.after(session, mail, brief.kind, pasted=bool(pasted))
        own = " ".join(map(own_words, mentions.request_so_far(turn)))
        # An address counts as picked only if the operator typed it.
        to = next((one for one in (to, _address(brief)) if one in addresses_in(own)), None)
        if not turn.request.fork:
            links.require_wanted(session, link, to or mail.recipient)
        return links.assignment(session, link, to)
    except (NotFound, Refused) as refusal:
        return str(refusal)


def _meant(turn: TurnContext, brief: ThreadBrief, pasted: bool, session: Session) -> list[VersionRow]:
    """The last mail of each thread that the message may mean: those it names, or else those at hand."""
    user = turn.opening.user
    if contact := _address(brief):
        return [links.last_mail(session, user, user.id, contact)]
    latest: dict[str | None, VersionRow] = {}
    for mail in session.scalars(links.sent(user.id).limit(SEARCHED_MAILS)):
        latest.setdefault(mail.recipient, mail)
    mails = list(latest.values())
    said = " ".join(map(own_words, mentions.request_so_far(turn)))
    named = [one for one in mails if one.recipient in addresses_in(said)]
    if named := named or [one for one in mails if references.names(one, said)]:
        return named
    if brief.kind == "reply" and not pasted:
        mails = [one for one in mails if links.unanswered_reply(session, one)]
    if not mails:
        raise NotFound("No reply waits for an answer. To take one in: /reply ADDRESS TEXT")
    in_hand = draft_id(turn.opening.assignment.parent or "")
    threads = {draft.id: draft.to for draft in turn.opening.drafts}
    here = [one for one in mails if one.recipient in threads.values()]
    if brief.kind == "follow_up":
        here = [one for one in here if not follow_ups.why_stopped(session, one.ref, None)] or here
    return [one for one in here if one.recipient == threads.get(in_hand)] or here or mails


def _address(brief: ThreadBrief) -> str | None:
    return next(iter(addresses_in(brief.contact or "")), None)


def _pasted(turn: TurnContext) -> str:
    """What the request quotes or reports of someone else's words, if that is more than a mention."""
    parts = (part for said in mentions.request_so_far(turn) for part in attribute(said))
    theirs = "\n".join(words for origin, words in parts if origin is Provenance.HEARSAY)
    is_quoted = any(own_words(said).split() != said.split() for said in mentions.request_so_far(turn))
    return theirs if is_quoted or len(theirs.split()) >= PASTED_WORDS else ""
