"""The gate behind `submit_draft`: code checks the text, and then calls the approver as a tool.

An agent called as a tool may answer in prose or fail, so nothing rests on its own tools being called.
The text is recorded first, and a turn that fails afterwards still opens a review on it.
"""

from functools import partial

from agents import AgentsException
from sqlalchemy.orm import Session

from baton import next_steps
from baton.agents import approver, prompts, sdk
from baton.agents.approver import Screening
from baton.errors import BatonError, InvalidInput, StoreError
from baton.evidence.checks.sentences import read_markers
from baton.persistence import drafts
from baton.records import OUTREACH, Assignment, Draft, Flag
from baton.review import earlier, lengths, versions, wording
from baton.review.wording import Wording
from baton.turn.context import TurnContext
from baton.turn.metering import MeteredModel
from baton.turn.outcome import Drafted, InvalidCall

MAX_SEND_BACKS = 2
MAX_APPROVER_CALLS = 3


async def submit(turn: TurnContext, subject: str, body: str) -> Drafted | str:
    """The text, ready for a person, or else what the writer must mend."""
    words = turn.work.submitted = await _check(turn, subject, body)
    is_screened = wording.MEANING in turn.kind.checks
    screening = await _screen(turn, words) if is_screened else Screening(passed=True, note="", flags=[])
    if isinstance(screening, str):
        return Drafted(words.flagged("unchecked", f"The approval agent did not check this text. {screening}"))
    reasons = [flag.text for flag in _to_mend(turn, words)] + ([] if screening.passed else [screening.note])
    if reasons and turn.work.send_backs < MAX_SEND_BACKS:
        return _send_back(turn, reasons)
    doubted = {flag.sentence for flag in words.flags if flag.kind == wording.MEANING}
    words = words.adding(flag for flag in screening.flags if flag.sentence not in doubted)
    if not screening.passed:
        return Drafted(words.flagged("objection", f"The approval agent still objects: {screening.note}"))
    return Drafted(words.model_copy(update={"risk": screening.note or None}))


async def restore(turn: TurnContext, number: int) -> Drafted:
    """An earlier version as it was. The approver is not asked again, so it cannot clear its own flags."""
    work, known = turn.work, await versions_so_far(turn)
    assert work.parent
    assert work.research
    if not 0 < number < len(known):
        raise InvalidCall(
            f"There is no earlier version {number}. The previous draft is version {len(known)}."
        )
    ref = f"{work.parent.id}@{number}"
    written_to = await turn.store.aread(lambda session: drafts.find(session, ref).recipient)
    old = known[number - 1]
    words = earlier.restored(old, work.assignment, work.research, turn.sender, work.thread, turn.kind)
    words = words.adding(earlier.standing_flags(words, known))
    if work.assignment.to and written_to not in (None, work.assignment.to):
        words = wording.readdressed(words, words.text, f"{work.assignment.to} {work.research.company}")
    turn.journal.log("tool_call", data={"tool": "restore_version", "ref": ref})
    work.notices.append(f"The subject and text are those of {ref}.")
    return Drafted(words)


async def versions_so_far(turn: TurnContext) -> list[Wording]:
    """Those of the draft that is being revised, if any."""
    parent = turn.work.parent
    return await turn.store.aread(lambda session: earlier.up_to(session, parent)) if parent else []


def _to_mend(turn: TurnContext, words: Wording) -> list[Flag]:
    """The flags that send a text back even if the approver would let it through.

    A capable approver judges the doubtful ones. A small one cannot, so with it every flag counts.
    """
    work = turn.work
    assert work.research
    words = words.model_copy(update={"flags": wording.without_blanks(words.flags, work.assignment)})
    if turn.is_small("approver"):
        return words.flags
    return wording.sure_flags(words, work.assignment, work.research, turn.sender, work.thread)


async def _check(turn: TurnContext, subject: str, body: str) -> Wording:
    work, subject = turn.work, read_markers(subject[:1000])[0]
    assert work.research
    if not (turn.kind.has_subject or (work.parent and work.parent.subject)):
        subject = ""
    if work.parent or turn.opening.drafts:
        work.assignment = await turn.store.aread(partial(_with_earlier_flags, turn))
    try:
        words = wording.mend_and_check(
            subject, body, work.assignment, work.research, turn.sender, work.thread, turn.kind
        )
    except InvalidInput as error:
        raise InvalidCall(str(error)) from error
    words = words.adding(earlier.standing_flags(words, await versions_so_far(turn)))
    if {flag.kind for flag in words.flags} & {flag.kind for flag in work.assignment.flagged}:
        work.notices.append(_how_to_back(work.parent))
    # An operator may ask for a longer note, but one that was too long stays so until it is cut.
    must_be_short = work.parent is None or any(flag.kind == "length" for flag in work.parent.flags)
    if must_be_short or work.assignment.draft_kind not in OUTREACH:
        words = words.adding(lengths.flags(words.text, turn.kind, work.assignment))
    turn.journal.log(
        "tool_call",
        data={"tool": "submit_draft", "flags": [flag.kind for flag in words.flags]},
        detail={"subject": words.subject, "body": words.text},
    )
    writer = turn.agent_for("writer")
    author = {
        "model": turn.failover.latest[writer],
        "prompt_hash": prompts.digest(prompts.for_turn(turn, writer)),
    }
    return words.model_copy(update=author)


async def _screen(turn: TurnContext, words: Wording) -> Screening | str:
    """The approver's answer, or why there is none."""
    # If the approver answers in prose it is not asked again: the review opens, marked unchecked.
    agent = approver.build().clone(model=MeteredModel(turn, "approver", nudge=False))
    try:
        with turn.journal.nested("approver", "Checking the text against its sources"):
            answer = await sdk.run_as_tool(
                agent, approver.brief(turn, words), turn, max_turns=MAX_APPROVER_CALLS
            )
    except (AgentsException, BatonError) as error:
        cause = sdk.cause_of(error)
        if isinstance(cause, StoreError) or not isinstance(cause, AgentsException | BatonError):
            raise
        return str(cause) if isinstance(cause, BatonError) else "It made no valid call."
    if not isinstance(answer, approver.Forward | approver.SendBack):
        return "It answered without calling a tool."
    return Screening.of(answer, f"{words.subject}\n\n{words.text}")


def _send_back(turn: TurnContext, reasons: list[str]) -> str:
    writer = turn.agent_for("writer")
    turn.work.send_backs += 1
    turn.journal.log("branch", status="blocked", data={"to": writer, "reasons": reasons})
    turn.journal.begin(writer, "Mending the note", revising=turn.work.assignment.parent)
    return "\n- ".join(["Sent back. Mend or remove the following, then submit again:", *reasons])


def _with_earlier_flags(turn: TurnContext, session: Session) -> Assignment:
    """A further draft about a company keeps the flags of the conversation's other drafts about it."""
    assignment, parent = turn.work.assignment, turn.work.parent
    if parent:
        return wording.remembering(assignment, parent.flags, assignment.told[:-1])
    # A follow-up or an answer does not take over the words that those flags were raised under.
    for draft in [] if assignment.link else turn.opening.texts:
        other = versions.assignment_of(drafts.find(session, draft.ref))
        if other.source and other.source == assignment.source:
            assignment = wording.remembering(assignment, other.flagged, other.told_before_flags)
    return assignment


def _how_to_back(parent: Draft | None) -> str:
    command = f" {next_steps.ADD_FACT(ref=parent.id)}" if parent else ""
    return (
        "A note cannot back what was flagged. If it is true, add it as a fact "
        f'(/add TEXT in a chat; write "we" for an offer), then ask again.{command}'
    )
