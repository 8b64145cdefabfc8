"""Taking work in: a handoff's input or a request becomes the assignment, once code has checked it."""

from functools import partial
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from baton import replies
from baton.accounts import access
from baton.batches import pasted
from baton.evidence.sources import host_of, same_site
from baton.persistence import drafts
from baton.recipients import Wish
from baton.records import OUTREACH, Assignment, Draft, Line, Question, draft_id
from baton.review import lengths, links, preferences, reviews, senders, versions
from baton.text import address, addresses_in, company_domain, one_line, sites_in
from baton.turn import forks, kinds, mentions, references
from baton.turn.arguments import IN_CHAT
from baton.turn.context import TurnContext
from baton.turn.forks import Loaded
from baton.turn.outcome import EarlyOutcome, InvalidCall, Replied
from baton.turn.request import Command, Revision, own_words

REMEMBERED_REQUESTS = 6
MAX_NOTE_CHARS = 500
# A draft of another conversation must be named in one of this many latest messages.
NAMING_MESSAGES = 3

Remark = Annotated[
    str | None,
    Field(
        description="Only if they also asked a question, or for something impossible: your words on that",
        json_schema_extra=IN_CHAT,
    ),
]
KindOfText = Annotated[
    Line | None,
    Field(description="Only for a new draft that is no outreach email: its kind", json_schema_extra=IN_CHAT),
]


class ResearchBrief(BaseModel):
    site: Line
    to: Line | None = Field(default=None, description="Recipient's email")
    goal: Line | None = None
    sender: Line | None = None
    write: bool = Field(default=True, description="false: research only")
    question: Line | None = Field(
        default=None, description="What the operator wants to know of them", json_schema_extra=IN_CHAT
    )
    kind: KindOfText = None
    say: Remark = None


class Inquiry(BaseModel):
    question: Line


class WritingBrief(BaseModel):
    draft: Line | None = Field(default=None, description="Ref of the draft to change")
    to: Line | None = Field(default=None, description="Recipient's email, if newly given")
    note: Line | None = Field(
        default=None,
        description="What the writer needs to know beyond the operator's message",
        json_schema_extra=IN_CHAT,
    )
    kind: KindOfText = None
    say: Remark = None


async def start_research(turn: TurnContext, brief: ResearchBrief) -> None:
    """Start on a company. Whatever a command states outranks what the model made of it."""
    if isinstance(turn.request, Command):
        if _contradicts(brief, turn.request):
            turn.journal.log_repair("overruled")
        await start_command(turn)
    elif not turn.request.fork and pasted.find(turn.request.text):
        raise InvalidCall("The message holds a list, which the operator must confirm. Use read_rows.")
    elif _only_readdresses(turn, brief):
        await start_writing(turn, WritingBrief(to=brief.to, say=brief.say))
    else:
        _start_company(turn, brief)
        _pick_up_failed_job(turn)
        turn.work.remarks += filter(None, [brief.say])


async def ask_researcher(turn: TurnContext, inquiry: Inquiry) -> None:
    """The writer's question. The rest of the assignment stays as it is, for when the work comes back."""
    if not inquiry.question:
        raise InvalidCall("Say what you need to know.")
    turn.work.writer_asked = True
    turn.work.assign(question=inquiry.question[:MAX_NOTE_CHARS])


async def start_command(turn: TurnContext) -> None:
    command = turn.request
    assert isinstance(command, Command)
    sender = command.sender or senders.default_key(turn.settings)
    _start_anew(
        turn,
        source=command.source,
        to=command.to,
        sender=sender,
        goal=command.goal or "",
        contact=command.contact,
        write=command.write,
        kind=command.kind,
        research=command.research,
        question=command.condition,
    )
    turn.work.condition = command.condition
    turn.work.assign(told=[*turn.work.assignment.told, *command.told])
    advise(turn, "triage", command.advice)


async def start_writing(turn: TurnContext, brief: WritingBrief) -> None:
    """Change a draft, or begin one from research in hand.

    The feedback is the operator's message itself, so that no model can put words in their mouth.
    """
    work, change, wish = turn.work, mentions.change_asked(turn), mentions.wish(turn)
    to = _recipient_meant(turn, wish, mentions.recipient(turn, brief.to))
    if call := next((one for one in _among(turn, [draft_id(brief.draft or "")]) if one.call), None):
        raise InvalidCall(f"{call.ref} is a tool's call. Only its agent or a reviewer can change it.")
    if kind := kinds.of_new_draft(turn, brief.kind, brief.draft, to):
        await _start_other_kind(turn, kind, to)
    elif ref := await draft_elsewhere(turn, brief.draft) or _draft_meant(turn, wish, brief.draft, to):
        if wish.intent == "instead" and to is None:
            mentions.ask("address", *map(replies.listed, _among(turn, [ref])))
        await _load_draft(turn, ref)
        is_said = any(to in addresses_in(said) for said in mentions.request_so_far(turn))
        if to and to in wish.named and not is_said:
            # It was picked from a site's addresses, which holds only for a draft about that site.
            to = mentions.picked(turn)
        elif work.assignment.to and not is_said:
            # The model took it from an earlier message, perhaps from before the draft was readdressed.
            to = None
        work.assign(sender=mentions.new_sender(turn, own_words(change)) or work.assignment.sender)
        if link := work.assignment.link:
            await turn.store.aread(
                lambda session: links.require_same_sender(session, link, work.assignment.sender)
            )
    else:
        await _start_draft(turn, to)
    is_elsewhere = to and to != mentions.picked(turn) and not _works_there(to, work.assignment)
    if is_elsewhere and work.assignment.source and turn.kind.transport:
        work.notices.append(
            f"It is about {work.assignment.source}. If {to} is at another company, name its site."
        )
    _address_to(turn, to)
    work.assign(write=True, question="", language=turn.request.language or work.assignment.language)
    _add_feedback(turn, change)
    failed = turn.opening.assignment
    if mentions.follows_failure(turn) and failed.feedback and failed.parent == work.assignment.parent:
        work.assign(feedback=f"{failed.feedback}\n{change}")
    if turn.position.role == "triage":
        advise(turn, "triage", brief.note)
    work.remarks += filter(None, [brief.say])


async def start_revision(turn: TurnContext) -> None:
    revision = turn.request
    assert isinstance(revision, Revision)
    await _load_draft(turn, revision.ref)
    _address_to(turn, revision.to)
    _add_feedback(turn, revision.text)
    advise(turn, "triage", revision.advice)


async def resume(turn: TurnContext) -> None:
    """Go on with the work that an agent left to ask a question. The message is the answer."""
    work, question, before, answer = (
        turn.work,
        turn.opening.question,
        turn.opening.assignment,
        turn.request.text,
    )
    assert question
    if before.parent and (question.agent not in turn.settings.specialists or question.bound_for):
        await _load_draft(turn, draft_id(before.parent))
        work.assign(to=before.to, told=before.told)
    if len(named := addresses_in(own_words(answer))) == 1 and work.assignment.to is None:
        work.assign(to=address(named[0]))
    elif (wish := mentions.wish(turn)).intent == "instead" and len(wish.named) == 1:
        _address_to(turn, address(wish.named[0]))
    _go_on_from(turn, question)
    _add_feedback(turn, answer)
    work.assign(feedback=f"{before.feedback}\nYou asked: {question.text}\nAnswer: {answer}")


async def resume_call(turn: TurnContext, *, needs_job: bool) -> None:
    """Take up the job that a tool's call interrupted, unless the conversation has turned to another.

    An agent that `needs_job` would then work on that other one, so the turn ends here.
    """
    call, before = turn.opening.call, turn.work.assignment
    assert call

    def load(session: Session) -> Assignment:
        return versions.assignment_of(drafts.find(session, call.ref))

    then = await turn.journal.read_step("load_call", Assignment, load)
    if then.paused_at and then.source == before.source and not before.parent:
        _go_on_from(turn, then.paused_at)
    elif needs_job:
        said = f"The job that {call.ref} was made for is no longer in hand. To go on with it, ask again."
        raise EarlyOutcome(Replied(said, gist=said))


def _go_on_from(turn: TurnContext, paused: Question) -> None:
    turn.position.bound_for = paused.bound_for
    for specialist in paused.passed:
        turn.position.note_passed(specialist, turn.work.assignment)


def note_relayed(turn: TurnContext) -> None:
    """Record which of the words in hand a model wrote, over MCP, as those back no claim."""
    request, assignment = turn.opening.request, turn.work.assignment
    relayed = {*assignment.relayed, *(past.text for past in turn.opening.window if past.relayed)}
    relayed |= {request.text, *request.told, mentions.change_asked(turn)} if request.relayed else set()
    turn.work.assign(relayed=[words for words in assignment.told if words in relayed])


def undo_resume(turn: TurnContext) -> None:
    """Put the work back as the turn found it, as the message was no answer."""
    turn.work.assignment, turn.work.parent, turn.position.bound_for = turn.opening.assignment, None, None
    turn.work.research = None


def advise(turn: TurnContext, agent: str, note: str | None) -> None:
    """Put an agent's note for the writer in place of its earlier one. A note backs no claim."""
    others = [advice for advice in turn.work.assignment.advice if not advice.startswith(f"{agent}: ")]
    turn.work.assign(advice=[*others, f"{agent}: {note[:MAX_NOTE_CHARS]}"] if note else others)


def _pick_up_failed_job(turn: TurnContext) -> None:
    """After a failure, the same recipient or site, corrected or not, is the same job."""
    failed, now = turn.opening.assignment, turn.work.assignment
    is_same = now.to == failed.to if now.to else now.source == failed.source
    if not (now.to or failed.to or failed.research):
        is_same = mentions.corrects_site(turn, failed.source or "", now.source or "")
    if mentions.follows_failure(turn) and is_same and not (failed.parent or failed.link):
        told = list(dict.fromkeys([*failed.told[:REMEMBERED_REQUESTS], *now.told]))
        turn.work.assign(
            to=failed.to, goal=now.goal or failed.goal, language=now.language or failed.language, told=told
        )
        turn.work.assign(sender=mentions.sender(turn, None, failed.sender))


async def draft_elsewhere(turn: TurnContext, named: str | None) -> str | None:
    """The id of one of the operator's drafts that is not in this turn's opening, if their words name it."""
    draft, user = draft_id(named or "").lower(), turn.opening.user
    if not draft or turn.request.fork or draft in (known.id for known in turn.opening.drafts):
        return None
    said = " ".join(mentions.operator_said(turn)[:NAMING_MESSAGES])
    if draft not in turn.evidence.drafts and draft not in said.lower():
        return None

    def refusal(session: Session) -> str | None:
        version = access.version(session, user, draft)
        if version.draft.author_id != user.id:
            return (
                f"{version.ref} is {version.draft.author.name}'s. A reviewer can ask for a change: /revise."
            )
        if not references.names(version, said):
            return "The operator has not named that draft's company, person or ref. Ask them which they mean."
        return None

    if refused := await turn.journal.read_step("find_draft", str | None, refusal):
        raise InvalidCall(refused)
    return draft


def _start_company(turn: TurnContext, brief: ResearchBrief) -> None:
    """More research on the company in hand adds to what is known, and a mere question keeps its draft too."""
    work, before = turn.work, turn.work.assignment
    source, to = mentions.site(turn, brief.site), mentions.recipient(turn, brief.to)
    question, write = (brief.question or "")[:MAX_NOTE_CHARS], brief.write or not turn.in_chat
    adds = (
        _is_same_company(source, before.source) and not turn.request.fresh and not turn.is_small("researcher")
    )
    if adds and before.research and question and not write and to in (None, before.to):
        work.assign(source=source, question=question, write=False)
        return
    if to and mentions.is_picked(turn, to) and not _is_same_company(source, before.source):
        raise InvalidCall(f"{to} was published by another site. Use an address from their words, or null.")
    sender, known = mentions.sender(turn, brief.sender), before.research if adds else None
    _start_anew(
        turn,
        source=source,
        to=to,
        sender=sender,
        goal=brief.goal or "",
        write=write,
        question=question,
        research=known,
        kind=kinds.checked(turn, brief.kind) or "email",
    )


def _is_same_company(source: str, other: str | None) -> bool:
    """One page is at or below the other. A host alone does not tell, as a directory lists many companies."""
    if not other or not same_site(source, other):
        return False
    upper, lower = sorted((f"{urlsplit(url).path.rstrip('/')}/" for url in (source, other)), key=len)
    return lower.startswith(upper) and urlsplit(source).query == urlsplit(other).query


def _start_anew(turn: TurnContext, **given: object) -> None:
    work = turn.work
    told = list(
        dict.fromkeys([*mentions.said_earlier(turn, str(given["source"])), *mentions.request_so_far(turn)])
    )
    work.assignment = Assignment(language=turn.request.language, told=told, **given)
    work.research = work.parent = None
    for words in mentions.request_so_far(turn):
        _keep_length(turn, words)
    senders.require_usable(turn.settings, work.assignment.sender, turn.opening.user)


async def _start_other_kind(turn: TurnContext, kind: str, to: str | None) -> None:
    """A kind that has evidence of its own is about the request, and not about the company in hand."""
    work, declared, picked = turn.work, turn.settings.kind(kind), turn.opening.references.picked
    if len(picked) == 1 and (named := _among(turn, picked)):
        behind = partial(_behind, named[0].ref)
        work.assignment = await turn.journal.read_step("load_research", Assignment, behind)
    has_company = bool(work.assignment.source and work.assignment.research)
    if declared.research or (has_company and not declared.evidence):
        if work.assignment.parent and work.assignment.draft_kind not in OUTREACH:
            # What was asked of a post, such as its length or language, is not asked of the next text.
            work.assign(told=[], goal="", language=None)
        work.assign(kind=kind, link=None)
        await _start_draft(turn, to)
        work.assign(kind=kind, length=None, advice=[])
    else:
        _start_anew(turn, source="", kind=kind, sender=mentions.sender(turn, None, work.assignment.sender))


async def _start_draft(turn: TurnContext, to: str | None) -> None:
    work = turn.work
    if ref := _same_company(turn, to):
        work.assignment = await turn.journal.read_step("load_research", Assignment, partial(_behind, ref))
    elif not _can_write_from(turn):
        raise InvalidCall("There is no research to write from. Have a site researched, or ask for one.")
    if work.assignment.parent or to not in (None, work.assignment.to):
        # Only a follow-up or an answer that has yet to be written stays one.
        work.assign(link=None)
    work.assign(parent=None, sender=mentions.sender(turn, None, work.assignment.sender))
    senders.require_usable(turn.settings, work.assignment.sender, turn.opening.user)
    # A note that was kept as a preference backs the draft that it was about, and no other.
    kept = await turn.store.aread(lambda session: preferences.applying(session, work.assignment))
    work.assign(told=[said for said in work.assignment.told if one_line(said) not in kept])


def _can_write_from(turn: TurnContext) -> bool:
    """Whether what is in hand is enough for a new draft of its kind."""
    assignment = turn.work.assignment
    if assignment.source == "":
        return not turn.kind.research or (assignment.research is not None and assignment.parent is None)
    return assignment.research is not None


async def _load_draft(turn: TurnContext, ref: str) -> None:
    def load(session: Session) -> Loaded:
        version = drafts.in_place_of(session, drafts.find(session, ref))
        reviews.require_changeable(version)
        return drafts.record(version), versions.assignment_of(version)

    if turn.request.fork:
        await forks.load_draft(turn, ref)
    else:
        turn.work.parent, turn.work.assignment = await turn.journal.read_step("load_draft", Loaded, load)


def _address_to(turn: TurnContext, to: str | None) -> None:
    if to not in (None, turn.work.assignment.to):
        # What a lead list says of one person is not for a colleague's note.
        turn.work.assign(to=to, contact=None)


def _keep_length(turn: TurnContext, words: str) -> None:
    if (assignment := turn.work.assignment).draft_kind not in OUTREACH:
        turn.work.assign(length=lengths.asked_for(own_words(words), assignment.length))


def _add_feedback(turn: TurnContext, feedback: str) -> None:
    _keep_length(turn, feedback)
    told = turn.work.assignment.told
    if turn.work.parent is None and told[-1:] == [feedback]:
        told = told[:-1]
    turn.work.assign(feedback=feedback, told=[*told[:1], *told[1:][-REMEMBERED_REQUESTS:], feedback])


def _contradicts(brief: ResearchBrief, command: Command) -> bool:
    """Leaving out what the command states does not contradict it."""
    host, to = host_of(command.source), (brief.to or "").lower()
    other_site = bool(host and brief.site) and host_of(brief.site) != host
    other_recipient = "@" in to and to != (command.to or "").lower()
    return other_site or other_recipient or (command.write and not brief.write)


def _only_readdresses(turn: TurnContext, brief: ResearchBrief) -> bool:
    """Whether the operator wants the draft in hand to go to someone else, which takes no research."""
    assignment, wish = turn.work.assignment, mentions.wish(turn)
    source = (assignment.source or "").rstrip("/")
    if wish.intent != "instead" or assignment.parent is None:
        return False
    if not all(source.endswith(site.rstrip("/")) for site in sites_in(own_words(turn.request.text))):
        return False
    elsewhere = (company_domain(to) and not _works_there(to, assignment) for to in wish.named)
    return host_of(brief.site) == host_of(source) or not any(elsewhere)


def _recipient_meant(turn: TurnContext, wish: Wish, chosen: str | None) -> str | None:
    if wish.intent == "content":
        return None if chosen in wish.named else chosen
    if wish.intent == "unclear" or chosen in wish.named:
        return chosen or mentions.picked(turn)
    return mentions.recipient(turn, wish.named[0]) if len(wish.named) == 1 else None


def _draft_meant(turn: TurnContext, wish: Wish, named: str | None, to: str | None) -> str | None:
    """The id of the draft to change, or None for a new one. Where code cannot tell, the turn asks."""
    opening, assignment = turn.opening, turn.work.assignment
    found, known = opening.references, [draft.id for draft in opening.texts]
    chosen = draft_id(named).lower() if named else None
    if chosen and chosen not in known:
        if len(known) > 1 and not found.picked:
            raise InvalidCall(f"There is no draft {named!r} here. The drafts are: {', '.join(known)}.")
        chosen = None
    in_hand = draft_id(assignment.parent) if assignment.parent else None
    if not known:
        return in_hand
    if wish.intent == "also" and to:
        return in_hand if assignment.to is None else None
    if (
        chosen is None
        and wish.intent != "instead"
        and to
        and (not in_hand or assignment.to not in (None, to))
    ):
        return None
    if not (chosen or in_hand or found.picked):
        return None
    if turn.request.fork:
        return chosen or in_hand
    meant = references.candidates(found, mentions.change_asked(turn), opening.texts, chosen, in_hand)
    if len(meant) != 1:
        mentions.ask("draft", *map(replies.listed, _among(turn, meant or known)))
    return meant[0]


def _among(turn: TurnContext, ids: list[str]) -> list[Draft]:
    return [draft for draft in turn.opening.drafts if draft.id in ids]


def _same_company(turn: TurnContext, to: str | None) -> str | None:
    """An earlier draft whose research a new one takes: one that is named, or one to a colleague."""
    if to is None:
        return None
    named = [draft for draft in _among(turn, turn.opening.references.picked) if draft.to != to]
    if len(named) == 1:
        return named[0].ref
    if _works_there(to, turn.work.assignment):
        return None
    return next((draft.ref for draft in turn.opening.drafts if _domain(draft.to) == _domain(to) != ""), None)


def _behind(ref: str, session: Session) -> Assignment:
    return versions.assignment_of(drafts.find(session, ref)).model_copy(update={"parent": None, "link": None})


def _works_there(to: str, assignment: Assignment) -> bool:
    domains = _domain(assignment.to), host_of(assignment.source or "")
    return to == assignment.to or "" != _domain(to) in domains


def _domain(address: str | None) -> str:
    return host_of(company_domain(address) or "")
