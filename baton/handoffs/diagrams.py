"""Each control as a Mermaid flowchart, read from the objects that it runs."""

from collections.abc import Iterator
from typing import NamedTuple

from agents import Agent

from baton.agents import approver, writer
from baton.handoffs.controls import handoffs_of
from baton.handoffs.plans import ANSWER, FAN_OUT, PLAN
from baton.handoffs.single import Single
from baton.handoffs.team import Team
from baton.records import Control
from baton.settings import Settings
from baton.turn.context import TurnContext

START, REPLY, REVIEW = "request", "reply", "review"


class Edge(NamedTuple):
    source: str
    target: str
    label: str = ""


def mermaid(control: Control, settings: Settings) -> str:
    """A box is an agent and its tools. A dotted arrow is an agent called as a tool, or its answer."""
    team, gate, submit = Team(settings), approver.build(), writer.submit_draft.name
    agents = {"handoff": _roles, "graph": _nodes, "single": _single}[control](team)
    (author,) = (agent.name for agent in agents if submit in _tools(agent))
    edges = _graph_edges(team) if control == "graph" else _sdk_edges(team, agents)
    lines = [
        f"{START}([request])",
        *map(_box, [*agents, gate]),
        f"{REPLY}([reply or question])",
        f"{REVIEW}([review by a person])",
        *(_arrow(edge) for edge in edges if edge.source != edge.target),
        f"{author} -.->|{submit}| {gate.name}",
        f"{gate.name} -.->|send_back| {author}",
        _arrow(Edge(gate.name, REVIEW, "forward")),
    ]
    return "\n    ".join(["flowchart LR", *lines])


def _roles(team: Team) -> list[Agent[TurnContext]]:
    return [role.build([]) for role in team.roles.values()]


def _nodes(team: Team) -> list[Agent[TurnContext]]:
    from baton.handoffs import graph

    _, *workers = _roles(team)
    return [
        *(Agent(name) for name in (PLAN, FAN_OUT)),
        Agent(ANSWER, tools=graph.ANSWER_TOOLS),
        *(agent.clone(tools=[*agent.tools, *graph.results_of(team, agent.name)]) for agent in workers),
    ]


def _single(team: Team) -> list[Agent[TurnContext]]:
    single = Single(team)
    return [single.agent.clone(tools=[tool for role in team.roles for tool in single.tools_of(role)])]


def _sdk_edges(team: Team, agents: list[Agent[TurnContext]]) -> Iterator[Edge]:
    """A run may start at any agent, and any may end it."""
    yield from (Edge(START, agent.name) for agent in agents)
    for agent in agents:
        handoffs = handoffs_of(team, agent.name)
        for target in team.onward(agent.name):
            tools = dict.fromkeys(one.tool_name for one in handoffs if one.agent_name == target)
            yield Edge(agent.name, target, "<br>".join(tools))
        yield Edge(agent.name, REPLY)


def _graph_edges(team: Team) -> Iterator[Edge]:
    from baton.handoffs import graph

    drawn = graph.build(team).get_graph()
    names = {"__start__": START, "__end__": REPLY}
    for edge in sorted(drawn.edges, key=lambda edge: list(drawn.nodes).index(edge.source)):
        yield Edge(names.get(edge.source, edge.source), names.get(edge.target, edge.target))


def _box(agent: Agent[TurnContext]) -> str:
    lines = "<br>".join([f"<b>{agent.name}</b>", *_tools(agent)])
    return f'{agent.name}["{lines}"]'


def _tools(agent: Agent[TurnContext]) -> list[str]:
    return list(dict.fromkeys(tool.name for tool in agent.tools))


def _arrow(edge: Edge) -> str:
    return f"{edge.source} -->{edge.label and f'|{edge.label}|'} {edge.target}"
