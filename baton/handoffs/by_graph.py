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
from baton.agents.roles import RUN_CONFIG, Action, Role
from baton.handoffs import routes
from baton.handoffs.routes import ROLES, SHORTCUTS


class State(TypedDict):
    job: Job
    next: str
    prose: str


async def run(job: Job) -> str:
    """Returns whatever prose the last agent ended on."""
    start = State(job=job, next=await _entry(job), prose="")
    # LangGraph would upload the state to LangSmith if the environment happened to ask for it.
    with tracing_context(enabled=False):
        end = await graph().ainvoke(start, {"recursion_limit": job.settings.limits.handoffs + 2})
    return str(end["prose"])


@cache
def graph() -> CompiledStateGraph[State, Any, State, State]:
    builder = StateGraph(State)
    builder.add_conditional_edges(START, _chosen, list(ROLES))
    for name, role in ROLES.items():
        targets = [route.target for route in routes.routes_from(name)]
        beyond = [SHORTCUTS[target][1] for target in targets if target in SHORTCUTS]
        builder.add_node(name, partial(_node, role))
        builder.add_conditional_edges(name, _chosen, [*dict.fromkeys(targets + beyond), END])
    return builder.compile()


async def _entry(job: Job) -> str:
    """A command already says where it goes, so no model is asked."""
    if job.request.source is None or (job.request.fork and job.request.fork.research):
        return await routes.first_agent(job)
    await researcher.accept(job, ResearchBrief(site=job.request.source))
    await job.log("branch", data={"to": "researcher", "reasons": ["The request names its source."]})
    return await routes.next_agent(job, "researcher")


def _chosen(state: State) -> str:
    return state["next"]


async def _node(role: Role, state: State) -> State:
    job, chosen = state["job"], END

    async def leave(exit: Action, job: Job, brief: BaseModel) -> None:
        nonlocal chosen
        chosen = str(await exit.run(job, brief))

    exits = [route.action() for route in routes.routes_from(role.name)]
    tools = [replace(exit, run=partial(leave, exit)) for exit in exits]
    agent = role.agent(job, stop=lambda: job.done or chosen != END, extra=tools)
    result = await Runner.run(agent, await role.take_over(job), run_config=RUN_CONFIG, max_turns=None)
    return State(job=job, next=chosen, prose=str(result.final_output))
