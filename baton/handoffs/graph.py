"""Graph control: one call makes a typed plan, and a LangGraph `StateGraph` then runs declared edges.

An agent is a node that returns a typed result. Code reads that result and picks the edge.
"""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any, TypedDict

from agents import Agent, FunctionTool, Tool
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langsmith import tracing_context
from pydantic import BaseModel

from baton.agents import lookups, prompts, sdk, several, triage
from baton.agents.tools import always, tool_for
from baton.handoffs import plans, routes
from baton.handoffs.plans import ANSWER, FAN_OUT, PLAN, Next, Plan, Result
from baton.handoffs.routes import Transfer
from baton.handoffs.team import Team
from baton.turn import several as rows
from baton.turn.context import TurnContext
from baton.turn.metering import count_handoff
from baton.turn.outcome import Asked, Outcome, Replied

# The plan, the fan-out and the answer are nodes that no handoff leads to.
_OTHER_NODES = 4
# The writer reports what it lacks, and an edge takes that to the researcher.
_RESULT_NAMES = {"ask_researcher": "missing_fact"}
_WORK_FOLLOWS = "Only answer their question. Other agents then do the work that they ask for."
_NO_WORK_FOLLOWS = "You can start no work now. If they want some, tell them what to ask for next."
ANSWER_TOOLS: list[Tool] = [*lookups.TOOLS, triage.show, triage.reply]


class State(TypedDict):
    team: Team
    turn: TurnContext
    result: Result | str


Graph = CompiledStateGraph[State, Any, State, State]
Node = Callable[[Team, TurnContext, Next], Awaitable[Result | str]]


async def run(team: Team, turn: TurnContext) -> Outcome | str:
    first = await team.start(turn)
    start = Next(PLAN if first == "triage" else first)
    # LangGraph would upload the state to LangSmith if the environment happened to ask for it.
    with tracing_context(enabled=False):
        end = await build(team).ainvoke(
            State(team=team, turn=turn, result=start),
            {"recursion_limit": turn.settings.limits.handoffs + _OTHER_NODES},
        )
    result: Outcome | str = end["result"]
    return result


def build(team: Team) -> Graph:
    workers = {
        name: tuple(_node_after(name, to) for to in team.onward(name) if (name, to) != ("writer", "triage"))
        for name in team.roles
        if name != "triage"
    }
    return _compiled(
        **{
            PLAN: (*workers, FAN_OUT, ANSWER),
            FAN_OUT: (ANSWER,),
            ANSWER: (*(name for name in team.onward("triage") if name != "researcher"), FAN_OUT),
        },
        **workers,
    )


def results_of(team: Team, agent: str) -> list[FunctionTool]:
    """The typed results that lead on from an agent. No message can be one for triage, as the plan took it."""
    onward = (route for route in team.transfers(agent) if route.accept is not routes.start_over)
    return [_result(team, route) for route in onward]


@cache
def _compiled(**edges: tuple[str, ...]) -> Graph:
    builder = StateGraph(State)
    own: dict[str, Node] = {PLAN: _plan, FAN_OUT: _fan_out, ANSWER: _answer}
    builder.add_conditional_edges(
        START, _next_node, [name for name in edges if name not in (FAN_OUT, ANSWER)]
    )
    for name, targets in edges.items():
        builder.add_node(name, partial(_run_node, own.get(name, _work)))
        builder.add_conditional_edges(name, _next_node, [*targets, END])
    return builder.compile()


def _node_after(source: str, target: str) -> str:
    """The researcher's findings answer a question. A specialist's report may call for a new plan."""
    if target != "triage":
        return target
    return ANSWER if source == "researcher" else PLAN


def _next_node(state: State) -> str:
    return state["result"].node if isinstance(state["result"], Next) else END


async def _run_node(node: Node, state: State) -> State:
    team, turn, asked = state["team"], state["turn"], state["result"]
    assert isinstance(asked, Next)
    return State(team=team, turn=turn, result=await node(team, turn, asked))


async def _plan(team: Team, turn: TurnContext, _: Next) -> Result | str:
    agent, brief = await team.take_over(turn, "triage", handoffs=[])
    steps = plans.steps(team, turn)

    async def start(turn: TurnContext, plan: Plan) -> Result:
        return await steps[plan.step].start(team, turn, plan)

    agent.tools = [tool_for("plan", "What the operator wants.", plans.schema_for(steps), start, always)]
    return await _run(
        agent.clone(instructions=prompts.built_in("plan", turn.is_small("triage"))), brief, turn
    )


async def _fan_out(team: Team, turn: TurnContext, asked: Next) -> Result:
    assert asked.rows
    done = await rows.run(turn, asked.rows)
    if not asked.then:
        return done
    turn.used.look_ups += 1
    turn.work.reports.append(f"{done.text}\n{several.CITE_EACH}")
    return Next(asked.then)


async def _answer(team: Team, turn: TurnContext, asked: Next) -> Result | str:
    """Triage with its look-ups and no routes. If work follows, its words go above that work's reply."""
    agent, brief = await team.take_over(turn, "triage", handoffs=[])
    agent = agent.clone(tools=ANSWER_TOOLS, instructions=prompts.for_answering(turn))
    said = await _run(agent, brief + (_WORK_FOLLOWS if asked.then else _NO_WORK_FOLLOWS), turn)
    if not (asked.then and isinstance(said, Replied | Asked | str)):
        return said
    turn.work.remarks.append(said if isinstance(said, str) else said.text)
    return replace(asked, node=asked.then, then=None)


async def _work(team: Team, turn: TurnContext, asked: Next) -> Result | str:
    agent, brief = await team.take_over(turn, asked.node, handoffs=[])
    agent.tools += results_of(team, asked.node)
    return await _run(agent, brief, turn)


async def _run(agent: Agent[TurnContext], brief: str, turn: TurnContext) -> Result | str:
    result: Result | str = await sdk.run(agent, brief, turn)
    return result


def _result(team: Team, route: Transfer) -> FunctionTool:
    async def follow(turn: TurnContext, given: BaseModel) -> Next:
        count_handoff(turn)
        return Next(_node_after(route.source, await team.transfer(route, turn, given)))

    name = _RESULT_NAMES.get(route.tool, route.tool)
    return tool_for(name, route.description, route.input_type, follow, route.when)
