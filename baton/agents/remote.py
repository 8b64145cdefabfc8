"""MCP servers' tools, as an agent is offered them."""

import re
import time
from functools import partial
from typing import Any

from pydantic import RootModel

from baton.agents import lookups, reading
from baton.agents.job import Job
from baton.agents.roles import Action
from baton.errors import BatonError
from baton.evidence.mcp.servers import RemoteTool
from baton.records import EXTRACTIVE

PREFIX = "mcp_"
MAX_NAME_CHARS = 64

Arguments = RootModel[dict[str, Any]]


def servers_of(job: Job, role: str | None) -> list[str]:
    return [name for name, server in job.settings.mcp.items() if role in server.agents]


async def connect(job: Job, role: str) -> None:
    """Ask for the tools as an agent takes over, so that a turn which needs none starts no server."""
    for server in servers_of(job, role):
        if job.model_for(role) == EXTRACTIVE:
            job.notices.append(f"The MCP server {server} was not asked: that takes a language model.")
        elif server not in job.remote_tools:
            job.remote_tools[server] = await _tools(job, server)


async def _tools(job: Job, server: str) -> list[RemoteTool]:
    name, started = f"{PREFIX}{server}", time.monotonic()
    try:
        tools = await job.step(name, list[RemoteTool], partial(job.mcp.tools, server))
    except BatonError as error:
        await job.log_tool(name, started, "failed", url=f"mcp:{server}", error=lookups.go_without(job, error))
        return []
    if missing := sorted(set(job.settings.mcp[server].tools) - {tool.name for tool in tools}):
        job.gaps.append(f"The MCP server {server} has no tool {', '.join(missing)}.")
    return tools


def actions(job: Job) -> list[Action]:
    """Those of the role whose work is being done."""
    found = (
        _action(server, tool)
        for server in servers_of(job, job.role)
        for tool in job.remote_tools.get(server, [])
    )
    return list({action.name: action for action in found}.values())


def _action(server: str, tool: RemoteTool) -> Action:
    name = re.sub(r"[^\w-]", "_", f"{PREFIX}{server}_{tool.name}", flags=re.ASCII)[:MAX_NAME_CHARS]

    async def run(job: Job, arguments: Arguments) -> str:
        ask = partial(job.mcp.call, server, tool.name, arguments.root)
        return await reading.from_tool(job, name, f"mcp:{server}/{tool.name}", ask)

    return Action(name, tool.description, Arguments, run, lookups.may_look_up, tool.parameters)
