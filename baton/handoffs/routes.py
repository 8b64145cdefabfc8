"""Who may pass work to whom. Every control follows this one table."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic import BaseModel

from baton.agents import forks, mentions, researcher, writer
from baton.agents.job import Job, TurnOver
from baton.agents.metering import HANDOFF_PREFIX
from baton.agents.researcher import RESEARCHER, Findings, ResearchBrief
from baton.agents.roles import Action, always
from baton.agents.triage import TRIAGE
from baton.agents.writer import WRITER, WritingBrief
from baton.records import draft_id
from baton.review.own_words import own_words
from baton.text import address, addresses_in


class Nothing(BaseModel):
    pass


@dataclass(frozen=True)
class Route:
    """`accept` validates the typed brief and records it in the job. The route is offered only `when`.

    `tool` is its name for the single agent, which has nobody to transfer to.
    """

    source: str
    target: str
    tool: str
    description: str
    brief: type[BaseModel]
    accept: Callable[[Job, Any], Awaitable[None]]
    when: Callable[[Job], bool] = always

    def action(self) -> Action:
        """The route as a tool, whose result is the name of the agent that goes next."""
        return Action(f"{HANDOFF_PREFIX}{self.target}", self.description, self.brief, self._cross, self.when)

    async def _cross(self, job: Job, brief: BaseModel) -> str:
        await self.accept(job, brief)
        target = first_in_the_way(job, self.target)
        await job.log("handoff", data={"from": self.source, "to": target})
        return await next_agent(job, target)


def has_material(job: Job) -> bool:
    return job.in_chat and bool(job.assignment.research or job.opening.drafts)


def _awaits_answer(job: Job) -> bool:
    """What follows a specialist's question may not be an answer at all."""
    question = job.opening.question
    started_anew = job.assignment.research != job.opening.assignment.research
    return question is not None and question.agent == job.role and not (started_anew or job.submission)


async def _let_go(job: Job, _: Nothing) -> None:
    job.assignment, job.parent, job.bound_for = job.opening.assignment, None, None


ROLES = {role.name: role for role in (TRIAGE, RESEARCHER, WRITER)}

ROUTES = (
    Route(
        "triage", "researcher", "read_site", "Research a company's site.", ResearchBrief, researcher.accept
    ),
    Route(
        "triage",
        "writer",
        "open_draft",
        "Write or change a draft.",
        WritingBrief,
        writer.accept,
        has_material,
    ),
    Route(
        "researcher",
        "writer",
        "report_facts",
        "Pass on the facts.",
        Findings,
        researcher.report,
        lambda job: job.assignment.write,
    ),
    Route(
        "researcher",
        "triage",
        "start_over",
        "The operator wants something else.",
        Nothing,
        _let_go,
        _awaits_answer,
    ),
    Route(
        "writer",
        "triage",
        "start_over",
        "The operator wants something else.",
        Nothing,
        _let_go,
        _awaits_answer,
    ),
)

# An agent is passed over, for the one named here, when the store already holds its result.
SHORTCUTS = {"researcher": (researcher.recall, "writer")}


def first_in_the_way(job: Job, target: str) -> str:
    """A specialist that stands before an agent gets each new job or recipient first."""
    if job.parent and job.parent.to == job.assignment.to:
        return target
    for name, specialist in job.settings.specialists.items():
        if specialist.before == target and not job.has_passed(name):
            job.bound_for = target
            return name
    return target


async def next_agent(job: Job, target: str) -> str:
    target = first_in_the_way(job, target)
    if target in SHORTCUTS and not job.request.fork:
        recall, beyond = SHORTCUTS[target]
        if await recall(job):
            reasons, target = [f"The {target}'s result is stored."], first_in_the_way(job, beyond)
            await job.log("branch", data={"to": job.agent_for(target), "reasons": reasons})
    if job.done:
        raise TurnOver
    return target


async def first_agent(job: Job) -> str:
    """A turn starts at triage, unless it brings an answer, a reviewer's note or a past turn's facts."""
    if job.request.fork and job.request.fork.research:
        await writer.take_up(job, partial(forks.writers_work, job))
        return WRITER.name
    if job.request.revise:
        await writer.continue_draft(job, job.request.revise)
        writer.address_to(job, job.request.to)
        writer.hear(job, job.request.text)
        return WRITER.name
    question = job.opening.question
    if question is None or question.agent not in (*ROLES, *job.settings.specialists) or not job.in_chat:
        return TRIAGE.name
    if job.assignment.parent and (question.agent in ROLES or question.bound_for):
        await writer.continue_draft(job, draft_id(job.assignment.parent))
        job.assign(to=job.opening.assignment.to, told=job.opening.assignment.told)
    if len(named := addresses_in(own_words(job.request.text))) == 1 and job.assignment.to is None:
        job.assign(to=address(named[0]))
    elif (wish := mentions.wish(job)).intent == "instead" and len(wish.named) == 1:
        writer.address_to(job, address(wish.named[0]))
    job.bound_for = question.bound_for
    for specialist in question.passed:
        job.note_passed(specialist)
    writer.hear(job, job.request.text)
    job.assign(
        feedback=f"{job.opening.assignment.feedback}\nYou asked: {question.text}\nAnswer: {job.request.text}"
    )
    return question.agent
