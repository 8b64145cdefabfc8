"""The `[mcp.NAME]` tables of `baton.toml`."""

from typing import Annotated

from pydantic import Field

from baton.settings.sections import Section


class McpServer(Section):
    """A server whose allowed `tools` are offered to `agents`."""

    tools: Annotated[list[str], Field(min_length=1)]
    agents: list[str] = ["researcher"]
