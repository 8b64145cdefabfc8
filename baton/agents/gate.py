"""The writer's `submit_draft` tool: the approver as a tool, inside code that it cannot skip.

An agent called as a tool may answer in prose or fail, so nothing rests on its own tools being called.
The text is recorded first, and the turn's end opens a review on whatever was submitted last.
"""

import json
from functools import partial

from agents import AgentsException, FunctionTool
from agents.tool_context import ToolContext
from pydantic import BaseModel
from sqlalchemy.orm import Session

from baton.agents.approver import APPROVER
from baton.agents.job import Job, Mistake, Screening, cause_of
from baton.agents.roles import RUN_CONFIG, Action
from baton.errors import BatonError, InvalidInput, StoreError
from baton.evidence.checks.sentences import read_markers
from baton.persistence import drafts
from baton.records import Assignment, Draft
from baton.review import senders, versions, wording
from baton.review.wording import Wording

TOOL = "submit_draft"
MAX_SEND_BACKS = 2
MAX_WORDS = 120


class Submission(BaseModel):
    subject: str
    body: str


def submit_draft(job: Job) -> FunctionTool:
    return submitting(job).tool(job)


def submitting(job: Job) -> Action:
    approver = APPROVER.agent(job, stop=lambda: job.screening is not None).as_tool(
        TOOL,
        "Submit the email for review.",
        run_config=RUN_CONFIG,
        max_turns=3,
        failure_error_function=None,
    )

    async def submit(job: Job, submission: Submission) -> str:
        job.submission = await _record(job, submission)
        return await _judge(job, job.submission, await _screen(job, approver))

    return Action(approver.name, approver.description, Submission, submit)


async def _record(job: Job, submission: Submission) -> Wording:
    assert job.research
    sender = senders.choose(job.settings, job.assignment.sender)
    if job.parent or job.opening.drafts:
        job.assignment = await job.read(partial(_with_earlier_flags, job))
    try:
        words = wording.mend_and_check(
            read_markers(submission.subject[:1000])[0], submission.body, job.assignment, job.research, sender
        )
    except InvalidInput as error:
        raise Mistake(str(error)) from error
    if {flag.kind for flag in words.flags} & {flag.kind for flag in job.assignment.flagged}:
        job.notices.append(_how_to_back(job.parent))
    # An operator may ask for a longer note, but one that was too long stays so until it is cut.
    must_be_short = job.parent is None or any(flag.kind == "length" for flag in job.parent.flags)
    if must_be_short and (count := len(words.text.split())) >= MAX_WORDS:
        words = words.flagged("length", f"It has {count} words; a first note should stay under {MAX_WORDS}.")
    await job.log(
        "tool_call",
        data={"tool": TOOL, "flags": [flag.kind for flag in words.flags]},
        detail={"subject": words.subject, "body": words.text},
    )
    return words


def _with_earlier_flags(job: Job, session: Session) -> Assignment:
    """A further draft about a company keeps the flags of the conversation's other drafts about it."""
    assignment = job.assignment
    if job.parent:
        return wording.remembering(assignment, job.parent.flags, assignment.told[:-1])
    for draft in job.opening.drafts:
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


async def _screen(job: Job, approver: FunctionTool) -> Screening | str:
    """The approver's answer, or why there is none."""
    writer = job.holder, job.holder_step
    job.screening = None
    brief = json.dumps({"input": await APPROVER.take_over(job, as_tool=True)})
    context = ToolContext(
        None, tool_name=approver.name, tool_call_id=str(job.holder_step), tool_arguments=brief
    )
    try:
        await approver.on_invoke_tool(context, brief)
    except (AgentsException, BatonError) as error:
        cause = cause_of(error)
        if isinstance(cause, StoreError) or not isinstance(cause, AgentsException | BatonError):
            raise
        return str(cause) if isinstance(cause, BatonError) else "It made no valid call."
    finally:
        job.holder, job.holder_step = writer
    return job.screening or "It answered without calling a tool."


async def _judge(job: Job, words: Wording, screening: Screening | str) -> str:
    if isinstance(screening, str):
        words = words.flagged("unchecked", f"The approval agent did not check this text. {screening}")
    elif (words.flags or not screening.passed) and job.send_backs < MAX_SEND_BACKS:
        # The code's flags send a text back even when the approver would let it through.
        job.send_backs += 1
        reasons = [flag.text for flag in words.flags] + ([] if screening.passed else [screening.note])
        writer = job.agent_for("writer")
        await job.log("branch", status="blocked", data={"to": writer, "reasons": reasons})
        await job.pass_to(writer, "Mending the note")
        return "\n- ".join(["Sent back. Mend or remove the following, then submit again:", *reasons])
    elif not screening.passed:
        words = words.flagged("objection", f"The approval agent still objects: {screening.note}")
    else:
        words = words.model_copy(update={"risk": screening.note or None})
    job.submission, job.gate_passed = words, True
    return "Forwarded to a person."
