"""All routing, in one table that every control follows: where a turn starts, and who may pass it to whom."""

from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

from agents import Agent, Handoff
from pydantic import BaseModel

from baton.agents import approved, findings, researcher, specialist, triage, writer
from baton.agents.findings import Findings, Verdict
from baton.agents.specialist import Advice, Report
from baton.agents.tools import Condition, Handler, always, has_threads, in_chat, talks
from baton.settings import Settings
from baton.turn import continuing, forks, intake, kinds
from baton.turn.context import TurnContext
from baton.turn.continuing import ThreadBrief
from baton.turn.intake import Inquiry, ResearchBrief, WritingBrief
from baton.turn.metering import HANDOFF_PREFIX
from baton.turn.request import Command, Continuation, Revision

GO_PREFIX = "go_to_"


class Role(Protocol):
    """An agent that can hold the work: one of the modules in `baton.agents`, or a team's specialist."""

    def build(self, handoffs: list[Handoff[TurnContext]]) -> Agent[TurnContext]:
        """The SDK agent."""

    def doing(self, turn: TurnContext) -> str:
        """What a person is shown while it works."""

    async def brief(self, turn: TurnContext) -> str:
        """All that it is shown as it takes over, besides its prompt."""


@dataclass(frozen=True)
class Start:
    """A turn starts at the first of these whose `when` holds, or else at triage.

    One with a `reason` stands in for a choice of triage's: it is logged, and detours and skips apply.
    """

    target: str
    when: Condition
    accept: Callable[[TurnContext], Awaitable[None]]
    reason: str | None = None


@dataclass(frozen=True)
class Transfer:
    """A handoff that `source` is offered `when` it holds. `accept` checks its typed input and records it.

    `tool` is its name for the single agent, which has nobody to hand off to. `suffix` tells a second
    handoff between the same two agents from the first.
    """

    source: str
    target: str
    tool: str
    description: str
    input_type: type[BaseModel]
    accept: Handler
    when: Condition = always
    suffix: str = ""

    @property
    def name(self) -> str:
        return f"{HANDOFF_PREFIX}{self.target}{self.suffix}"


@dataclass(frozen=True)
class Detour:
    """Work on its way to `target` goes to `via` first, `when` it holds."""

    target: str
    via: str
    when: Condition


@dataclass(frozen=True)
class Skip:
    """Work on its way to `target` goes straight on `to` another agent, if `reuse` finds its result stored."""

    target: str
    to: str
    reuse: Callable[[TurnContext], Awaitable[bool]]


Route = Start | Transfer | Detour | Skip


class Nothing(BaseModel):
    pass


class AdviceAndDraft(Advice, WritingBrief):
    pass


def forks_from_research(turn: TurnContext) -> bool:
    return bool(turn.request.fork and turn.request.fork.research)


def is_revision(turn: TurnContext) -> bool:
    return isinstance(turn.request, Revision) and not turn.opening.call


def has_called(agent: str) -> Condition:
    """Whether the turn is about a tool's call, and this agent is the one to go on from it."""
    return lambda turn: approved.holder(turn) == agent


def needs_no_research(turn: TurnContext) -> bool:
    return isinstance(turn.request, Command) and not turn.request.source


def is_continuation(turn: TurnContext) -> bool:
    return isinstance(turn.request, Continuation)


def is_command_under_graph(turn: TurnContext) -> bool:
    return isinstance(turn.request, Command) and turn.opening.control == "graph"


def answers(agent: str) -> Condition:
    """Whether the message follows a question of this agent's. A graph's plan decides if it is the answer."""

    def follows(turn: TurnContext) -> bool:
        asked = turn.opening.question
        return turn.in_chat and turn.opening.control != "graph" and bool(asked and asked.agent == agent)

    return follows


def has_material(turn: TurnContext) -> bool:
    """Whether there is something to write from or to change, or a kind of text that needs neither."""
    return turn.in_chat and bool(turn.work.assignment.research or turn.drafts_in_view or kinds.are_open(turn))


def wants_draft(turn: TurnContext) -> bool:
    return turn.work.assignment.write and not turn.work.condition


def has_condition(turn: TurnContext) -> bool:
    return bool(turn.work.condition)


def has_only_resumed(turn: TurnContext) -> bool:
    """Whether this agent has just been given the message as its answer, which it may not be."""
    work = turn.work
    has_moved_on = work.assignment.research != turn.opening.assignment.research or work.submitted
    return answers(turn.position.role)(turn) and not has_moved_on


def has_only_resumed_research(turn: TurnContext) -> bool:
    """With a question from triage, the researcher's way back is its answer."""
    return has_only_resumed(turn) and not researcher.answers_triage(turn)


def may_ask_researcher(turn: TurnContext) -> bool:
    """Once in a turn, before any text is submitted, and for a first note. Only a command reads files."""
    work, source = turn.work, turn.work.assignment.source or ""
    can_read = source.startswith("http") or (bool(source) and isinstance(turn.request, Command))
    capable = not (turn.is_small("writer") or turn.is_small("researcher"))
    return capable and can_read and not (work.writer_asked or work.submitted or work.assignment.link)


async def start_over(turn: TurnContext, _: Nothing) -> None:
    intake.undo_resume(turn)


ROLES: dict[str, Role] = {"triage": triage, "researcher": researcher, "writer": writer}

RESEARCH = "read_site", "Research a company's site.", ResearchBrief, intake.start_research
WRITE = "open_draft", "Write or change a draft.", WritingBrief, intake.start_writing
CONTINUE = (
    "open_thread",
    "Write a follow-up to mail that was sent, or an answer to a reply, stored or pasted. Needs no research.",
    ThreadBrief,
    continuing.start_in_chat,
)
REPORT = "report_facts", "Pass on the facts.", Findings, findings.pass_on
JUDGE = "report_facts", "Give the answer and the facts.", Verdict, findings.pass_on_if_met
ANSWER = "report_facts", "Give the answer and the facts.", Findings, findings.hand_back
ASK = "ask_researcher", "Once, for a fact you need that their site may hold.", Inquiry, intake.ask_researcher
GO_BACK = "start_over", "The operator wants something else.", Nothing, start_over

ROUTES: tuple[Route, ...] = (
    Start("writer", forks_from_research, forks.start_from_research),
    Start("writer", is_revision, intake.start_revision),
    Start("writer", is_continuation, continuing.start_command, "The request names its thread."),
    Start("writer", needs_no_research, intake.start_command, "The request needs no research."),
    Start("researcher", has_called("researcher"), partial(intake.resume_call, needs_job=True)),
    Start("triage", has_called("triage"), approved.end_unheld),
    Start("writer", answers("writer"), intake.resume),
    Start("researcher", answers("researcher"), intake.resume),
    Start("researcher", is_command_under_graph, intake.start_command, "The request names its source."),
    Transfer("triage", "researcher", *RESEARCH),
    Transfer("triage", "writer", *WRITE, when=has_material),
    Transfer("triage", "writer", *CONTINUE, when=has_threads, suffix="_in_thread"),
    Transfer("researcher", "writer", *REPORT, when=wants_draft),
    Transfer("researcher", "writer", *JUDGE, when=has_condition),
    Transfer("researcher", "triage", *ANSWER, when=researcher.answers_triage),
    Transfer("researcher", "triage", *GO_BACK, when=has_only_resumed_research),
    Transfer("writer", "researcher", *ASK, when=may_ask_researcher),
    Transfer("writer", "triage", *GO_BACK, when=has_only_resumed),
    Skip("researcher", "writer", findings.reuse),
)


def of_specialist(settings: Settings, name: str) -> Iterator[Route]:
    """The rows that a team's specialist adds to the table."""
    declared, pass_on = settings.specialists[name], partial(specialist.pass_on, name)

    def is_due(turn: TurnContext) -> bool:
        """It sees each new job or recipient once, and no mere revision or question of the writer's."""
        parent, assignment = turn.work.parent, turn.work.assignment
        if turn.work.writer_asked:
            return False
        return not (parent and parent.to == assignment.to) and not turn.position.has_passed(name, assignment)

    def can_write(turn: TurnContext) -> bool:
        return turn.position.bound_for == "writer" or has_material(turn)

    async def to_writer(turn: TurnContext, given: AdviceAndDraft) -> None:
        if turn.position.bound_for != "writer":
            await intake.start_writing(turn, given)
        await pass_on(turn, given)

    async def ignore_note(turn: TurnContext, _: Advice) -> None:
        """The specialist reads the operator's own words, and not triage's."""

    def can_hand_back(turn: TurnContext) -> bool:
        was_asked_by_triage = talks(turn) and not declared.before
        return was_asked_by_triage or has_only_resumed(turn) or (turn.in_chat and "triage" in declared.routes)

    yield Start(name, has_called(name), partial(intake.resume_call, needs_job=bool(declared.before)))
    yield Start(name, answers(name), intake.resume)
    if declared.before:
        yield Detour(declared.before, name, is_due)
    else:
        yield Transfer(
            "triage", name, f"{GO_PREFIX}{name}", declared.description, Advice, ignore_note, in_chat
        )
    for target in dict.fromkeys(filter(None, (declared.before, *declared.routes, "triage"))):
        if target == "triage":
            about = "The operator wants something else, or something more than your part."
            yield Transfer(
                name, target, "start_over", about, Report, partial(specialist.hand_back, name), can_hand_back
            )
        elif target == "researcher" != declared.before:
            yield Transfer(name, target, *RESEARCH)
        elif target == "writer" != declared.before:
            write = Transfer(name, target, *WRITE, when=can_write)
            yield replace(write, tool=f"{GO_PREFIX}draft", input_type=AdviceAndDraft, accept=to_writer)
        else:
            other = settings.specialists.get(target)
            about = other.description if other else "Let the job go on."
            yield Transfer(name, target, f"{GO_PREFIX}{target}", about, Advice, pass_on)
