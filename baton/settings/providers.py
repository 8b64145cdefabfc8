"""Where a model is served: the providers that Baton knows, and the `[providers.NAME]` tables."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, JsonValue

from baton import next_steps
from baton.errors import InvalidInput
from baton.settings.sections import Section

OPENAI_URL = "https://api.openai.com/v1"
OLLAMA_PORT = 11434

Api = Literal["responses", "chat"]

# What Baton sends in these is the call itself, under either API.
_CALL_FIELDS = {"model", "messages", "input", "instructions", "tools", "stream"}
# `local:NAME` runs in this process, and `ft:...` is how OpenAI names a fine-tuned model.
_RESERVED = ("local", "ft")
_BODY_FIELD = re.compile(r"baton_((?:openai_body|providers__.+?__body|bodies__.+?)__.+)")


def _host(url: str) -> str | None:
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.port != 0 and url.isprintable():
            return parts.hostname
    return None


def is_openai(url: str) -> bool:
    return f".{_host(url)}".endswith(".api.openai.com")


def _url(url: str) -> str:
    if not _host(url):
        raise ValueError("it should look like http://localhost:8080/v1")
    return url


def _body(body: dict[str, JsonValue]) -> dict[str, JsonValue]:
    if taken := sorted(_CALL_FIELDS & set(map(str.lower, body))):
        raise ValueError(f"Baton sets {taken[0]} itself, so leave it out")
    return body


Body = Annotated[dict[str, JsonValue], AfterValidator(_body)]


def body_fields_in(environment: Mapping[str, str]) -> dict[str, Any]:
    """The body fields set by a variable each, read as JSON where they can be: `false` is not "false"."""
    found: dict[str, Any] = {}
    for variable, text in environment.items():
        if match := _BODY_FIELD.fullmatch(variable.lower()):
            *tables, name = match[1].split("__")
            with suppress(ValueError, TypeError, AttributeError, RecursionError):
                value, table = json.loads(text), found
                for key in tables:
                    table = table.setdefault(key, {})
                table[name] = value
    return found


class Provider(Section):
    """A server of one's own, or changes to a built-in provider. `key_env` names its key's variable."""

    url: Annotated[str, AfterValidator(_url)] | None = Field(default=None, repr=False)
    key_env: Annotated[str, Field(pattern=r"^([A-Z_][A-Z0-9_]*)?$")] | None = None
    api: Api | None = None
    body: Body = {}


@dataclass(frozen=True)
class Endpoint:
    """All that is needed to call one model on a server.

    `model` is the name as it is sent, and `provider` is empty for a name without a prefix. `key` is empty
    for a server that needs none. The fields ending in `_variable` and `_setting` are for messages.
    """

    model: str
    url: str = field(repr=False)
    key: str = field(default="", repr=False)
    key_variable: str = "OPENAI_API_KEY"
    api: Api = "chat"
    api_pinned: bool = False
    body: Mapping[str, JsonValue] = field(default_factory=dict)
    provider: str = ""
    model_setting: str = "BATON_MODEL"
    url_setting: str = "OPENAI_BASE_URL"
    api_setting: str = "BATON_OPENAI_API"
    body_setting: str = "BATON_OPENAI_BODY"
    needs_key: bool = False

    @property
    def server(self) -> str:
        """The host and any port, without a password that the URL may hold."""
        return urlsplit(self.url).netloc.rpartition("@")[2] if _host(self.url) else ""


@dataclass(frozen=True)
class _BuiltIn:
    url: str
    key_variables: tuple[str, ...]
    api: Api = "chat"
    url_variable: str = ""


BUILT_IN = {
    "openai": _BuiltIn(OPENAI_URL, ("OPENAI_API_KEY",), "responses"),
    "azure": _BuiltIn("", ("AZURE_OPENAI_API_KEY", "AZURE_API_KEY"), "responses", "AZURE_OPENAI_ENDPOINT"),
    "anthropic": _BuiltIn("https://api.anthropic.com/v1", ("ANTHROPIC_API_KEY",)),
    "gemini": _BuiltIn(
        "https://generativelanguage.googleapis.com/v1beta/openai", ("GEMINI_API_KEY", "GOOGLE_API_KEY")
    ),
    "mistral": _BuiltIn("https://api.mistral.ai/v1", ("MISTRAL_API_KEY",)),
    "groq": _BuiltIn("https://api.groq.com/openai/v1", ("GROQ_API_KEY",)),
    "deepseek": _BuiltIn("https://api.deepseek.com/v1", ("DEEPSEEK_API_KEY",)),
    "openrouter": _BuiltIn("https://openrouter.ai/api/v1", ("OPENROUTER_API_KEY",)),
    "ollama": _BuiltIn(f"http://127.0.0.1:{OLLAMA_PORT}/v1", (), url_variable="OLLAMA_HOST"),
}


def check_providers(providers: Mapping[str, Provider]) -> None:
    for name, provider in providers.items():
        if name in _RESERVED:
            raise ValueError(f"providers.{name}: that name is reserved. Choose another")
        if name not in BUILT_IN and not provider.url:
            raise ValueError(f"providers.{name} needs a url, as it is none of: {', '.join(BUILT_IN)}")


def endpoint_at(name: str, declared: Provider, model: str) -> Endpoint:
    """The model at the provider `name`, with what the environment says of its key and URL."""
    known = BUILT_IN.get(name, _BuiltIn("", ()))
    keys = known.key_variables if declared.key_env is None else tuple(filter(None, [declared.key_env]))
    variable = next((one for one in keys if os.environ.get(one, "").strip()), keys[0] if keys else "")
    url, url_setting = declared.url or known.url, f"providers.{name}.url"
    if known.url_variable and not declared.url:
        url_setting = known.url_variable
        if given := os.environ.get(known.url_variable, "").strip():
            url = _ollama_url(given) if name == "ollama" else _azure_url(given)
    return Endpoint(
        model=model,
        url=url,
        key=os.environ.get(variable, "").strip(),
        key_variable=variable or f"providers.{name}.key_env",
        api=declared.api or known.api,
        api_pinned=bool(declared.api),
        body=declared.body,
        provider=name,
        url_setting=url_setting,
        api_setting=f"providers.{name}.api",
        body_setting=f"providers.{name}.body",
        needs_key=bool(keys),
    )


def _azure_url(endpoint: str) -> str:
    """The portal shows the endpoint bare, or with the path of one deployment."""
    root = endpoint.partition("?")[0].rstrip("/")
    root = root if "://" in root else f"https://{root}"
    return f"{root}/".partition("/openai/")[0].rstrip("/") + "/openai/v1"


def _ollama_url(host: str) -> str:
    """As Ollama reads it: with no scheme, the port is Ollama's own unless one is given."""
    with suppress(ValueError):
        parts = urlsplit(host if "://" in host else f"http://{host}")
        port = parts.port or (None if "://" in host else OLLAMA_PORT)
        # The variable also tells the server where to listen, and that may be everywhere.
        name = "127.0.0.1" if parts.hostname in (None, "0.0.0.0", "::") else parts.hostname or ""
        place = (f"[{name}]" if ":" in name else name) + (f":{port}" if port else "")
        return f"{parts.scheme}://{place}{parts.path.rstrip('/').removesuffix('/v1')}/v1"
    return ""


def require_usable(endpoint: Endpoint, name: str) -> None:
    """Raise unless the model, which the settings call `name`, has all that a call needs."""
    if not endpoint.model:
        raise InvalidInput(f"{name} names a provider but no model. Write it as {endpoint.provider}:MODEL.")
    if not _host(endpoint.url):
        like = (
            "https://NAME.openai.azure.com" if endpoint.provider == "azure" else "http://localhost:11434/v1"
        )
        wrong = "a web address" if endpoint.url or endpoint.provider != "azure" else "set"
        raise InvalidInput(next_steps.MEND_URL(setting=endpoint.url_setting, words=wrong, url=like))
    if endpoint.needs_key and not endpoint.key:
        step = next_steps.SET_KEY if endpoint.provider else next_steps.SET_KEY_OR_SERVER
        advice = step(setting=endpoint.key_variable, words=", ".join(BUILT_IN))
        raise InvalidInput(f"The model {name} needs a key. {advice}", code="model_key")
    if not (endpoint.key.isascii() and endpoint.key.isprintable()):
        raise InvalidInput(next_steps.COPY_KEY(setting=endpoint.key_variable), code="model_key")
