"""The gate behind `submit_draft`: code checks the text, and then calls the approver as a tool.

An agent called as a tool may answer in prose or fail, so nothing rests on its own tools being called.
The text is recorded first, and a turn that fails afterwards still opens a review on it.
"""

from functools import partial

from agents import AgentsException
from sqlalchemy.orm import Session

from baton.agents import approver, prompts, sdk
from baton.agents.approver import Screening
from baton.errors import BatonError, InvalidInput, StoreError
from baton.evidence.checks.sentences import read_markers
from baton.persistence import drafts
from baton.records import Assignment, Draft
from baton.review import versions, wording
from baton.review.wording import Wording
from baton.turn.context import TurnContext
from baton.turn.metering import MeteredModel
from baton.turn.outcome import Drafted, InvalidCall

MAX_SEND_BACKS = 2
MAX_APPROVER_CALLS = 3
MAX_WORDS = 120


async def submit(turn: TurnContext, subject: str, body: str) -> Drafted | str:
    """The text, ready for a person, or else what the writer must mend."""
    words = turn.work.submitted = await _check(turn, subject, body)
    screening = await _screen(turn, words)
    if isinstance(screening, str):
        return Drafted(words.flagged("unchecked", f"The approval agent did not check this text. {screening}"))
    # The code's flags send a text back even when the approver would let it through.
    reasons = [flag.text for flag in words.flags] + ([] if screening.passed else [screening.note])
    if reasons and turn.work.send_backs < MAX_SEND_BACKS:
        return _send_back(turn, reasons)
    if not screening.passed:
        return Drafted(words.flagged("objection", f"The approval agent still objects: {screening.note}"))
    return Drafted(words.model_copy(update={"risk": screening.note or None}))


async def _check(turn: TurnContext, subject: str, body: str) -> Wording:
    work, subject = turn.work, read_markers(subject[:1000])[0]
    assert work.research
    if work.parent or turn.opening.drafts:
        work.assignment = await turn.store.aread(partial(_with_earlier_flags, turn))
    try:
        words = wording.mend_and_check(subject, body, work.assignment, work.research, turn.sender)
    except InvalidInput as error:
        raise InvalidCall(str(error)) from error
    if {flag.kind for flag in words.flags} & {flag.kind for flag in work.assignment.flagged}:
        work.notices.append(_how_to_back(work.parent))
    # An operator may ask for a longer note, but one that was too long stays so until it is cut.
    must_be_short = work.parent is None or any(flag.kind == "length" for flag in work.parent.flags)
    if must_be_short and (count := len(words.text.split())) >= MAX_WORDS:
        words = words.flagged("length", f"It has {count} words; a first note should stay under {MAX_WORDS}.")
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
    return answer if isinstance(answer, Screening) else "It answered without calling a tool."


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
    for draft in turn.opening.drafts:
        other = versions.assignment_of(drafts.find(session, draft.ref))
        if other.source == assignment.source:
            assignment = wording.remembering(assignment, other.flagged, other.told_before_flags)
    return assignment


def _how_to_back(parent: Draft | None) -> str:
    command = f", or `baton facts {parent.id} --add TEXT`" if parent else ""
    return (
        "A note cannot back what was flagged. If it is true, add it as a fact "
        f'(/add TEXT in a chat{command}; write "we" for an offer), then ask again.'
    )
