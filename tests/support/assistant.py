"""The official MCP client, connected to Baton over either transport, for tests with no event loop."""

import os
import sys
from contextlib import asynccontextmanager, contextmanager
from functools import partial

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from baton.desk import assistant


class Assistant:
    """`progress` collects the (number, message) of every progress notification."""

    def __init__(self, portal, client):
        self.portal, self.client, self.progress = portal, client, []

    def tools(self):
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}

    def result(self, tool, **arguments):
        return self.portal.call(partial(self.client.call_tool, tool, arguments, progress_callback=self._note))

    def call(self, tool, **arguments):
        result = self.result(tool, **arguments)
        assert not result.is_error, result.content
        return result.structured_content

    def refusal(self, tool, **arguments):
        result = self.result(tool, **arguments)
        assert result.is_error, result.content
        return result.content[0].text

    async def _note(self, progress, total, message):
        self.progress.append((progress, message))


def token(desk, name):
    return assistant.issue_token(desk, desk.identify(), name).token


@contextmanager
def _connected(client):
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client) as opened:
        yield Assistant(portal, opened)


def over_http(url, token, mode="auto"):
    @asynccontextmanager
    async def client():
        headers = {"Authorization": f"Bearer {token}"}
        async with (
            httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False, verify=False) as http,
            Client(streamable_http_client(f"{url}/mcp", http_client=http), mode=mode) as opened,
        ):
            yield opened

    return _connected(client())


def over_stdio(mode="auto", **variables):
    env = os.environ | {"BATON_ALLOW_HOSTS": "127.0.0.1"} | variables
    command = StdioServerParameters(command=sys.executable, args=["-m", "baton", "mcp"], env=env)
    return _connected(Client(command, mode=mode))
