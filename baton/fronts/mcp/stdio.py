"""MCP on standard input and output, for the user that the process acts as."""

import asyncio
import sys
from contextlib import redirect_stdout

from mcp.server.mcpserver import Context
from mcp.server.stdio import stdio_server

from baton.desk import Desk, assistant
from baton.fronts.mcp import tools
from baton.fronts.mcp.results import Linker
from baton.records import User


async def serve(desk: Desk) -> None:
    """Serve until standard input ends."""
    base = desk.settings.public_url

    async def identify(_: Context) -> tuple[User, Linker]:
        # For each call, as a token can end while the client stays open.
        user = await asyncio.to_thread(assistant.identify, desk.blocking)
        return user, (lambda path: f"{base}{path}") if base else None

    server = tools.server(desk, identify)
    # The transport takes over the real stream, and all else that is printed goes to stderr.
    with redirect_stdout(sys.__stdout__):
        async with stdio_server() as (incoming, outgoing):
            with redirect_stdout(sys.stderr):
                await server.run(incoming, outgoing, server.create_initialization_options())
