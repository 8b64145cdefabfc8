"""Graph control: a LangGraph `StateGraph` runs the same agents, one to a node, along declared edges."""

from dataclasses import dataclass
from functools import cache, partial
from typing import Any, TypedDict

from agents import FunctionTool
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langsmith import tracing_context
from pydantic import BaseModel

from baton.agents import sdk
from baton.agents.tools import tool_for
from baton.handoffs.routes import Transfer
from baton.handoffs.team import Team
from baton.turn.context import TurnContext
from baton.turn.outcome import Outcome


@dataclass(frozen=True)
class Next:
    """Ends a node, and names the one that follows."""

    agent: str


class State(TypedDict):
    team: Team
    turn: TurnContext
    result: Next | Outcome | str


Graph = CompiledStateGraph[State, Any, State, State]


async def run(team: Team, turn: TurnContext) -> Outcome | str:
    start = State(team=team, turn=turn, result=Next(await team.start(turn)))
    # LangGraph would upload the state to LangSmith if the environment happened to ask for it.
    with tracing_context(enabled=False):
        end = await build(team).ainvoke(start, {"recursion_limit": turn.settings.limits.handoffs + 2})
    result: Outcome | str = end["result"]
    return result


def build(team: Team) -> Graph:
    return _compiled(**{name: team.onward(name) for name in team.roles})


@cache
def _compiled(**edges: tuple[str, ...]) -> Graph:
    builder = StateGraph(State)
    builder.add_conditional_edges(START, _next_node, list(edges))
    for name, targets in edges.items():
        builder.add_node(name, partial(_node, name))
        builder.add_conditional_edges(name, _next_node, [*targets, END])
    return builder.compile()


def _next_node(state: State) -> str:
    return state["result"].agent if isinstance(state["result"], Next) else END


async def _node(name: str, state: State) -> State:
    team, turn = state["team"], state["turn"]
    agent, brief = await team.take_over(turn, name, handoffs=[])
    agent.tools += [_exit(team, route) for route in team.transfers(name)]
    return State(team=team, turn=turn, result=await sdk.run(agent, brief, turn))


def _exit(team: Team, route: Transfer) -> FunctionTool:
    async def leave(turn: TurnContext, given: BaseModel) -> Next:
        return Next(await team.transfer(route, turn, given))

    return tool_for(route.name, route.description, route.input_type, leave, route.when)
