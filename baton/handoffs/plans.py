"""The typed plan that graph control makes of a chat message, and the code that starts each of its steps.

A step has the same checks as the handoff or tool that does the same work under the other controls.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, Literal

from pydantic import BaseModel, Field, create_model

from baton.agents import answers, several
from baton.agents.several import Company
from baton.agents.tools import Condition, always, has_threads, talks
from baton.handoffs.routes import GO_PREFIX, has_material
from baton.handoffs.team import Team
from baton.records import Line, LinkKind
from baton.turn import intake
from baton.turn.arguments import IN_CHAT
from baton.turn.context import TurnContext
from baton.turn.intake import KindOfText
from baton.turn.metering import count_handoff
from baton.turn.outcome import InvalidCall, Outcome, Replied
from baton.turn.several import Rows

# With capitals, which no specialist's name has.
PLAN, FAN_OUT, ANSWER = "Plan", "FanOut", "Answer"


class Plan(BaseModel):
    step: str
    companies: list[Company] = Field(default=[], description="One entry for each note or company")
    drafts: list[Line] = Field(default=[], description="Refs of the drafts to change, or to show")
    contacts: list[Line] = Field(default=[], description="Addresses that we wrote to")
    to: Line | None = Field(default=None, description="A new recipient for a draft or a thread")
    sender: Line | None = None
    first: int | None = Field(default=None, description="Only this many rows", ge=1)
    say: str | None = Field(default=None, description="Your words to the operator, if any are needed")
    condition: Line | None = Field(
        default=None, description="A question whose answer must be yes to write", json_schema_extra=IN_CHAT
    )
    question: Line | None = Field(default=None, description="What they ask", json_schema_extra=IN_CHAT)
    note: Line | None = Field(
        default=None, description="What the writer needs beyond the message", json_schema_extra=IN_CHAT
    )
    kind: KindOfText = None
    skip: list[int] = Field(default=[], description="Rows to leave out", json_schema_extra=IN_CHAT)
    days: int | None = Field(
        default=None, description="Only mail at least this old", ge=0, le=3_650, json_schema_extra=IN_CHAT
    )
    suggestions: list[Line] = Field(default=[], description="Slash commands", json_schema_extra=IN_CHAT)


@dataclass(frozen=True)
class Next:
    """Names the node that runs next. `rows` are for the fan-out, and `then` is the node after that one."""

    node: str
    rows: Rows | None = None
    then: str | None = None


Result = Next | Outcome


@dataclass(frozen=True)
class Step:
    name: str
    description: str
    start: Callable[[Team, TurnContext, Plan], Awaitable[Result]]
    when: Condition = always


def steps(team: Team, turn: TurnContext) -> dict[str, Step]:
    """Those that apply to this turn."""
    specialists = (
        Step(route.tool, route.description, partial(_consult, route.tool), route.when)
        for route in team.transfers("triage")
        if route.tool.startswith(GO_PREFIX)
    )
    return {step.name: step for step in (*STEPS, *specialists) if step.when(turn)}


def schema_for(offered: dict[str, Step]) -> type[Plan]:
    return _plan_of(tuple((step.name, step.description) for step in offered.values()))


@cache
def _plan_of(offered: tuple[tuple[str, str], ...]) -> type[Plan]:
    names: Any = Literal[tuple(dict(offered))]
    meanings = "\n".join(f"{name}: {description}" for name, description in offered)
    return create_model("Plan", __base__=Plan, step=(names, Field(description=meanings)))


async def _go(team: Team, turn: TurnContext, tool: str, **given: object) -> Next:
    """Follow one of triage's routes, with an input that code makes of the plan."""
    (route,) = (one for one in team.transfers("triage") if one.tool == tool)
    count_handoff(turn)
    return Next(await team.transfer(route, turn, route.input_type.model_validate(given)))


def _fan_out(rows: Rows | Replied, then: str | None = None) -> Result:
    return rows if isinstance(rows, Replied) else Next(FAN_OUT, rows, then)


def _answer_first(turn: TurnContext, plan: Plan, result: Result) -> Result:
    """A question that comes with other work is answered before that work is done."""
    if not (plan.question and talks(turn) and isinstance(result, Next)):
        return result
    return replace(result, node=ANSWER, then=result.node)


async def _research(write: bool, team: Team, turn: TurnContext, plan: Plan) -> Result:
    if not plan.companies:
        raise InvalidCall("Name at least one company. If the operator gave no site, reply and ask for it.")
    turn.work.condition = (plan.condition or "")[: intake.MAX_NOTE_CHARS] if write else ""
    try:
        if plan.companies[1:]:
            rows = await several.for_companies(turn, plan.companies, plan.sender, write, plan.kind, plan.say)
            return _fan_out(rows, ANSWER if talks(turn) and not write else None)
        question = turn.work.condition or plan.question
        given = plan.model_dump(include={"sender", "kind", "say"}) | dict(plan.companies[0])
        return await _go(team, turn, "read_site", **given, write=write, question=question)
    except InvalidCall:
        turn.work.condition = ""
        raise


async def _write(team: Team, turn: TurnContext, plan: Plan) -> Result:
    if plan.drafts[1:]:
        return await _change_all(team, turn, plan)
    given = plan.model_dump(include={"to", "note", "kind", "say"})
    going = await _go(team, turn, "open_draft", draft=next(iter(plan.drafts), None), **given)
    return _answer_first(turn, plan, going)


async def _change_all(team: Team, turn: TurnContext, plan: Plan) -> Result:
    rows = await several.change_several(turn, plan.drafts, plan.note, plan.say)
    return _answer_first(turn, plan, _fan_out(rows))


async def _continue(kind: LinkKind, team: Team, turn: TurnContext, plan: Plan) -> Result:
    if plan.contacts[1:] and kind == "follow_up":
        return await _follow_up_all(team, turn, plan)
    given = plan.model_dump(include={"to", "note", "say"})
    going = await _go(team, turn, "open_thread", kind=kind, contact=next(iter(plan.contacts), None), **given)
    return _answer_first(turn, plan, going)


async def _follow_up_all(team: Team, turn: TurnContext, plan: Plan) -> Result:
    rows = await several.follow_up_several(turn, plan.contacts, plan.days, plan.say)
    return _answer_first(turn, plan, _fan_out(rows))


async def _read_rows(team: Team, turn: TurnContext, plan: Plan) -> Result:
    return await several.read_rows(turn, plan.sender, plan.say)


async def _start_rows(team: Team, turn: TurnContext, plan: Plan) -> Result:
    return _fan_out(await several.start_rows(turn, plan.first, plan.skip, plan.say))


async def _consult(tool: str, team: Team, turn: TurnContext, plan: Plan) -> Result:
    return await _go(team, turn, tool)


def _awaits_answer(turn: TurnContext) -> bool:
    asked = turn.opening.question
    return asked is not None and asked.agent in ("researcher", "writer", *turn.settings.specialists)


async def _resume(team: Team, turn: TurnContext, plan: Plan) -> Result:
    assert turn.opening.question
    await intake.resume(turn)
    return Next(turn.opening.question.agent)


async def _look_up(team: Team, turn: TurnContext, plan: Plan) -> Result:
    return Next(ANSWER)


async def _list(what: str, team: Team, turn: TurnContext, plan: Plan) -> Result:
    return await answers.listing(turn, what)


async def _reply(team: Team, turn: TurnContext, plan: Plan) -> Result:
    if not plan.say:
        raise InvalidCall("Give your words in `say`.")
    return await answers.reply(turn, plan.say, plan.suggestions, plan.drafts)


STEPS = (
    Step("resume", "the message answers the desk's last question", _resume, _awaits_answer),
    Step("draft", "research `companies`, and write to each", partial(_research, True)),
    Step("research", "read the sites of `companies`, and write nothing", partial(_research, False)),
    Step("write", "change `drafts`, or write with no new research", _write, has_material),
    Step("change_all", "change all drafts that wait here", _change_all, several.has_several_drafts),
    Step("follow_up", "write again to `contacts`", partial(_continue, "follow_up"), has_threads),
    Step("follow_up_all", "write again to all who have not answered", _follow_up_all, has_threads),
    Step("answer_mail", "answer a reply, stored or pasted", partial(_continue, "reply"), has_threads),
    Step("read_rows", "the message holds a list of people", _read_rows, several.has_pasted_rows),
    Step("start_rows", 'they say to do the <rows>: "yes", "the rest"', _start_rows, several.has_rows_left),
    Step("list_facts", "only list the facts found", partial(_list, "facts")),
    Step("list_waiting", "only list the drafts that wait", partial(_list, "waiting")),
    Step("list_sent", "only list the mail sent", partial(_list, "sent")),
    Step("look_up", "answer from what is stored: drafts, research, mail, senders, costs", _look_up, talks),
    Step("reply", "only `say` something, or ask for what is missing", _reply),
)
