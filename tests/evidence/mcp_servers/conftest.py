import asyncio

import pytest

from baton import Settings
from baton.evidence.mcp.servers import McpServers


@pytest.fixture
def run():
    with asyncio.Runner() as runner:
        yield runner.run


@pytest.fixture
def connect(run):
    """Servers of which there is one, named `crm`."""
    made = []

    def connect(*tools, **server):
        made.append(McpServers(Settings(mcp={"crm": {"tools": tools, **server}})))
        return made[-1]

    yield connect
    for servers in made:
        run(servers.close())
