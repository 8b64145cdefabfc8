"""The tools that need approval, by the name that reviewers see. A mark holds for every agent that has it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from baton.settings.extensions import Specialist
from baton.settings.mcp import McpServer, offered_name
from baton.settings.sections import Review


@dataclass(frozen=True)
class ApprovedTool:
    """A team's `function`, or else the tool `remote` of an MCP `server`. `agents` are those that have it."""

    name: str
    agents: list[str]
    review: Review
    function: Callable[..., Any] | None = None
    server: str = ""
    remote: str = ""


def approved_tools(
    specialists: Mapping[str, Specialist], servers: Mapping[str, McpServer]
) -> dict[str, ApprovedTool]:
    found: dict[str, ApprovedTool] = {}
    for tool in _marked(specialists, servers):
        other = found.get(tool.name, tool)
        found[tool.name] = replace(tool, review=tool.review.stricter(other.review))
    return found


def check_approved_names(servers: Mapping[str, McpServer]) -> None:
    """Two tools can come to one name, and an approval must be for exactly one."""
    names = [offered_name(name, tool) for name, server in servers.items() for tool in set(server.tools)]
    for tool in _marked({}, servers):
        if names.count(tool.name) > 1:
            raise ValueError(f"mcp.{tool.server}: {tool.remote} and another tool are both called {tool.name}")


def _marked(
    specialists: Mapping[str, Specialist], servers: Mapping[str, McpServer]
) -> Iterator[ApprovedTool]:
    for specialist in specialists.values():
        for name, review in specialist.needs_approval.items():
            agents = [agent for agent, one in specialists.items() if name in one.functions]
            yield ApprovedTool(name, agents, review, specialist.functions[name])
    for name, server in servers.items():
        for tool, review in server.needs_approval.items():
            yield ApprovedTool(offered_name(name, tool), server.agents, review, server=name, remote=tool)
