"""Each control as a Mermaid flowchart, read from the objects that it runs."""

from collections.abc import Iterator
from typing import Any, NamedTuple, cast

from agents import Agent, Handoff

from baton.agents import gate
from baton.agents.approver import APPROVER
from baton.agents.job import Job, Opening
from baton.handoffs import by_model, by_one_agent
from baton.handoffs.team import Team
from baton.records import Assignment, Control, Request
from baton.settings import Settings

START, REPLY, REVIEW = "request", "reply", "review"


class Edge(NamedTuple):
    source: str
    target: str
    label: str = ""


def mermaid(control: Control, settings: Settings) -> str:
    """A box is an agent and its tools. A dotted arrow is an agent called as a tool, or its answer."""
    team, job = Team(settings), _idle_job(settings)
    agents = (
        [by_one_agent.agent(team, job)] if control == "single" else [*by_model.agents_of(team, job).values()]
    )
    approver, submit = APPROVER.agent(job, stop=lambda: True), gate.TOOL
    (writer,) = (agent.name for agent in agents if submit in _tools(agent))
    edges = _graph_edges(team) if control == "graph" else _sdk_edges(team, agents)
    lines = [
        f"{START}([request])",
        *(
            f'{agent.name}["<b>{agent.name}</b><br>{"<br>".join(_tools(agent))}"]'
            for agent in [*agents, approver]
        ),
        f"{REPLY}([reply or question])",
        f"{REVIEW}([review by a person])",
        *(_arrow(edge) for edge in edges if edge.source != edge.target),
        f"{writer} -.->|{submit}| {approver.name}",
        f"{approver.name} -.->|send_back| {writer}",
        _arrow(Edge(approver.name, REVIEW, "forward")),
    ]
    return "\n    ".join(["flowchart LR", *lines])


def _sdk_edges(team: Team, agents: list[Agent[None]]) -> Iterator[Edge]:
    """A run may start at any agent, and any may end it."""
    yield from (Edge(START, agent.name) for agent in agents)
    for agent in agents:
        tools = {one.agent_name: one.tool_name for one in cast(list[Handoff[None, Any]], agent.handoffs)}
        yield from (Edge(agent.name, target, tools.get(target, "")) for target in team.onward(agent.name))
        yield Edge(agent.name, REPLY)


def _graph_edges(team: Team) -> Iterator[Edge]:
    from baton.handoffs import by_graph

    drawn = by_graph.graph(team).get_graph()
    names = {"__start__": START, "__end__": REPLY}
    for edge in sorted(drawn.edges, key=lambda edge: list(drawn.nodes).index(edge.source)):
        yield Edge(names.get(edge.source, edge.source), names.get(edge.target, edge.target))


def _tools(agent: Agent[None]) -> list[str]:
    return [tool.name for tool in agent.tools]


def _arrow(edge: Edge) -> str:
    return f"{edge.source} -->{edge.label and f'|{edge.label}|'} {edge.target}"


def _idle_job(settings: Settings) -> Job:
    """Agents are built for a job. This one is never run, so it needs no store, model or user."""
    opening, absent = Opening.model_construct(request=Request(text="")), cast(Any, None)  # type: ignore[call-arg]
    return Job(
        opening,
        settings,
        store=absent,
        run=1,
        run_step=absent,
        model_named=absent,
        on_text=absent,
        network=absent,
        mcp=absent,
        assignment=Assignment(),
    )
