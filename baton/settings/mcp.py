"""The `[mcp.NAME]` tables of `baton.toml`."""

import re
from contextlib import suppress
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, PositiveFloat, SecretStr, model_validator

from baton.settings.extensions import require_among
from baton.settings.sections import NeedsApproval, Section

PREFIX = "mcp_"
MAX_NAME_CHARS = 64

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def offered_name(server: str, tool: str) -> str:
    """The name by which models, reviewers and the log know a server's tool."""
    return re.sub(r"[^\w-]", "_", f"{PREFIX}{server}_{tool}", flags=re.ASCII)[:MAX_NAME_CHARS]


def _tool_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_./-]{1,128}", name):
        raise ValueError("name each allowed tool in full, as there is no wildcard")
    return name


def _http_url(url: SecretStr) -> SecretStr:
    with suppress(ValueError):
        parts = urlsplit(url.get_secret_value())
        if re.fullmatch(r"https?://[!-~]+", url.get_secret_value()) and parts.hostname and parts.port != 0:
            return url
    raise ValueError("it should look like https://HOST/mcp")


def _not_batons(variable: str) -> str:
    if variable.upper().startswith(("BATON_", "OPENAI_")):
        raise ValueError(f"{variable} is Baton's own, and no server is given it. Use another variable")
    return variable


Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
SecretVariable = Annotated[Variable, AfterValidator(_not_batons)]


class McpServer(Section):
    """A server whose allowed `tools` are offered to `agents`.

    Baton starts `command`, with the values in `env` and those of its own variables that `secret_env`
    names. Or it connects to `url`, with the bearer token in the variable that `token_env` names.
    The tools that `needs_approval` names run only once a person has approved the call.
    """

    tools: Annotated[list[Annotated[str, AfterValidator(_tool_name)]], Field(min_length=1)]
    agents: list[str] = ["researcher"]
    command: list[str] = Field(default=[], repr=False)
    env: dict[Variable, SecretStr] = {}
    secret_env: list[SecretVariable] = []
    url: Annotated[SecretStr, AfterValidator(_http_url)] | None = None
    token_env: SecretVariable | None = None
    timeout_seconds: Annotated[PositiveFloat, Field(le=3_600)] = 30
    needs_approval: NeedsApproval = {}

    @model_validator(mode="after")
    def _approves_allowed_tools(self) -> Self:
        require_among(self.tools, self.needs_approval, "needs_approval")
        return self

    @model_validator(mode="after")
    def _is_reached_one_way(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either command or url")
        if self.command and self.token_env:
            raise ValueError("token_env goes with url. A command gets its secrets by secret_env")
        if self.url and (self.env or self.secret_env):
            raise ValueError("env and secret_env go with command. A url gets its token by token_env")
        if self.url and self.token_env:
            parts = urlsplit(self.url.get_secret_value())
            if parts.scheme == "http" and parts.hostname not in _LOOPBACK:
                raise ValueError("a token is never sent unencrypted. Use https:// in the url")
        return self
