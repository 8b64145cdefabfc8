"""Graph control: a LangGraph `StateGraph` runs the same agents, one to a node, along declared edges."""

from dataclasses import replace
from functools import cache, partial
from typing import Any, TypedDict

from agents import Runner
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langsmith import tracing_context
from pydantic import BaseModel

from baton.agents import researcher
from baton.agents.job import Job
from baton.agents.researcher import ResearchBrief
from baton.agents.roles import RUN_CONFIG, Action
from baton.handoffs import routes
from baton.handoffs.team import Team


class State(TypedDict):
    team: Team
    job: Job
    next: str
    prose: str


Graph = CompiledStateGraph[State, Any, State, State]


async def run(job: Job) -> str:
    """Returns whatever prose the last agent ended on."""
    team = Team(job.settings)
    start = State(team=team, job=job, next=await _entry(job), prose="")
    # LangGraph would upload the state to LangSmith if the environment happened to ask for it.
    with tracing_context(enabled=False):
        end = await graph(team).ainvoke(start, {"recursion_limit": job.settings.limits.handoffs + 2})
    return str(end["prose"])


def graph(team: Team) -> Graph:
    return _compiled(**{name: team.onward(name) for name in team.roles})


@cache
def _compiled(**edges: tuple[str, ...]) -> Graph:
    builder = StateGraph(State)
    builder.add_conditional_edges(START, _chosen, list(edges))
    for name, targets in edges.items():
        builder.add_node(name, partial(_node, name))
        builder.add_conditional_edges(name, _chosen, [*targets, END])
    return builder.compile()


async def _entry(job: Job) -> str:
    """A command already says where it goes, so no model is asked."""
    if job.request.source is None or (job.request.fork and job.request.fork.research):
        return await routes.first_agent(job)
    await researcher.accept(job, ResearchBrief(site=job.request.source))
    target = routes.first_in_the_way(job, "researcher")
    await job.log("branch", data={"to": target, "reasons": ["The request names its source."]})
    return await routes.next_agent(job, target)


def _chosen(state: State) -> str:
    return state["next"]


async def _node(name: str, state: State) -> State:
    team, job, chosen = state["team"], state["job"], END
    role = team.roles[name]

    async def leave(exit: Action, job: Job, brief: BaseModel) -> None:
        nonlocal chosen
        chosen = str(await exit.run(job, brief))

    exits = [route.action() for route in team.routes_from(name)]
    tools = [replace(exit, run=partial(leave, exit)) for exit in exits]
    agent = role.agent(job, stop=lambda: job.done or chosen != END, extra=tools)
    result = await Runner.run(agent, await role.take_over(job), run_config=RUN_CONFIG, max_turns=None)
    return State(team=team, job=job, next=chosen, prose=str(result.final_output))
