"""MCP servers' tools, as an agent is offered them.

An SDK agent's own `mcp_servers` would be called outside any step, and their answers shown unmarked.
"""

import re
import time
from functools import partial
from typing import Any

from agents import FunctionTool
from pydantic import RootModel

from baton.agents import reading
from baton.agents.tools import tool_for
from baton.errors import BatonError
from baton.evidence.mcp.servers import RemoteTool
from baton.records import EXTRACTIVE
from baton.turn.context import TurnContext

PREFIX = "mcp_"
MAX_NAME_CHARS = 64

Arguments = RootModel[dict[str, Any]]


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
        _tool(server, tool)
        for server in servers_of(turn, turn.position.role)
        for tool in turn.evidence.mcp_tools.get(server, [])
    )
    return list({tool.name: tool for tool in found}.values())


def _tool(server: str, tool: RemoteTool) -> FunctionTool:
    name = re.sub(r"[^\w-]", "_", f"{PREFIX}{server}_{tool.name}", flags=re.ASCII)[:MAX_NAME_CHARS]

    async def run(turn: TurnContext, arguments: Arguments) -> str:
        ask = partial(turn.services.mcp.call, server, tool.name, arguments.root)
        return await reading.from_tool(turn, name, f"mcp:{server}/{tool.name}", ask)

    return tool_for(name, tool.description, Arguments, run, reading.may_look_up, tool.parameters)
