"""MCP servers' tools, as an agent is offered them.

An SDK agent's own `mcp_servers` would be called outside any step, and their answers shown unmarked.
"""

import time
from functools import partial

from agents import FunctionTool

from baton.agents import approved, reading
from baton.agents.approved import Arguments
from baton.agents.tools import tool_for
from baton.errors import BatonError
from baton.evidence.mcp.servers import RemoteTool
from baton.records import EXTRACTIVE
from baton.settings.mcp import PREFIX, offered_name
from baton.turn.context import TurnContext


def servers_of(turn: TurnContext, role: str) -> list[str]:
    return [name for name, server in turn.settings.mcp.items() if role in server.agents]


async def connect(turn: TurnContext, role: str) -> None:
    """Ask for the tools as an agent takes over, so that a turn which needs none starts no server."""
    for server in servers_of(turn, role):
        if turn.model_for(role) == EXTRACTIVE:
            turn.work.notices.append(f"The MCP server {server} was not asked: that takes a language model.")
        elif server not in turn.evidence.mcp_tools:
            turn.evidence.mcp_tools[server] = await _listed(turn, server)


async def _listed(turn: TurnContext, server: str) -> list[RemoteTool]:
    name, started = f"{PREFIX}{server}", time.monotonic()
    try:
        tools = await turn.journal.step(name, list[RemoteTool], partial(turn.services.mcp.tools, server))
    except BatonError as error:
        turn.journal.log_tool(
            name, started, "failed", url=f"mcp:{server}", error=reading.go_without(turn, error)
        )
        return []
    if missing := sorted(set(turn.settings.mcp[server].tools) - {tool.name for tool in tools}):
        turn.evidence.gaps.append(f"The MCP server {server} has no tool {', '.join(missing)}.")
    return tools


def tools(turn: TurnContext) -> list[FunctionTool]:
    """The tools of the role whose work is being done."""
    found = (
        _tool(turn, server, tool)
        for server in servers_of(turn, turn.position.role)
        for tool in turn.evidence.mcp_tools.get(server, [])
    )
    return list({tool.name: tool for tool in found}.values())


def _tool(turn: TurnContext, server: str, tool: RemoteTool) -> FunctionTool:
    name = offered_name(server, tool.name)
    if marked := turn.settings.approved_tools.get(name):
        return approved.tool(marked, tool.description, tool.parameters)

    async def run(turn: TurnContext, arguments: Arguments) -> str:
        ask = partial(turn.services.mcp.call, server, tool.name, arguments.root)
        return await reading.from_tool(turn, name, f"mcp:{server}/{tool.name}", ask)

    return tool_for(name, tool.description, Arguments, run, reading.may_look_up, tool.parameters)
