"""Typed settings. Arguments override the environment, which overrides `baton.toml`."""

import os
import tomllib
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Self

from platformdirs import user_data_path
from pydantic import (
    AfterValidator,
    AliasChoices,
    BeforeValidator,
    Field,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from baton.errors import InvalidInput
from baton.records import EXTRACTIVE, Control
from baton.settings.approvals import ApprovedTool, approved_tools, check_approved_names
from baton.settings.extensions import (
    BUILT_IN,
    Declared,
    Hook,
    Name,
    check_routes,
    checked_prompt,
    read_prompts,
    require_among,
)
from baton.settings.kinds import BUILT_IN as KINDS
from baton.settings.kinds import Kind, check_kinds
from baton.settings.mail import ImapUrl, Mail, Sender, SmtpUrl, check_transports
from baton.settings.mcp import McpServer
from baton.settings.prices import Price, list_price
from baton.settings.providers import BUILT_IN as PROVIDERS
from baton.settings.providers import (
    OPENAI_URL,
    Api,
    Body,
    Endpoint,
    Provider,
    body_fields_in,
    check_providers,
    endpoint_at,
    is_openai,
    require_usable,
)
from baton.settings.sections import (
    Budgets,
    Limits,
    Pages,
    Review,
    Server,
    Slack,
    Telemetry,
    Workers,
    split_commas,
)
from baton.settings.webhooks import Webhook
from baton.text import explain


def _without_slash(url: str) -> str:
    return url.rstrip("/")


def _default_home() -> Path:
    return user_data_path("baton", appauthor=False)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="BATON_",
        env_nested_delimiter="__",
        env_ignore_empty=True,
        populate_by_name=True,
        hide_input_in_errors=True,
    )

    home: Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())] = Field(
        default_factory=_default_home
    )
    database_url: str | None = Field(default=None, repr=False)
    token: SecretStr | None = None
    public_url: Annotated[str, Field(pattern=r"^https?://[!-~]+$"), AfterValidator(_without_slash)] | None = (
        None
    )
    allow_hosts: Annotated[list[str], NoDecode, BeforeValidator(split_commas)] = []

    control: Control = "handoff"
    model: str | None = None
    models: dict[str, str] = {}
    fallback_model: str | None = None
    small_models: Annotated[list[str], NoDecode, BeforeValidator(split_commas)] = ["local:*"]
    openai_model: str | None = Field(default=None, validation_alias=AliasChoices("OPENAI_MODEL"))
    openai_base_url: str | None = Field(default=None, validation_alias=AliasChoices("OPENAI_BASE_URL"))
    openai_api_key: SecretStr | None = Field(default=None, validation_alias=AliasChoices("OPENAI_API_KEY"))
    openai_api: Api | None = None
    openai_body: Body = {}
    providers: dict[Name, Provider] = {}
    bodies: dict[str, Body] = {}
    local_prompt_cache: bool = True
    prices: dict[str, Price] = {}

    senders: dict[str, Sender] = {}
    smtp_url: SmtpUrl | None = None
    imap_url: ImapUrl | None = None
    mail: Mail = Mail()
    review: Review = Review()
    limits: Limits = Limits()
    budgets: Budgets = Budgets()
    workers: Workers = Workers()
    pages: Pages = Pages()
    server: Server = Server()
    slack: Slack | None = None

    prompts: dict[str, str] = {}
    kinds: dict[Name, Kind] = {}
    specialists: dict[Name, Declared] = {}
    sources: dict[Name, Hook] = {}
    mcp: dict[Name, McpServer] = {}
    transports: dict[Name, Hook] = {}
    webhooks: dict[Name, Webhook] = {}
    telemetry: Telemetry = Telemetry()

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise InvalidInput(f"Wrong setting in baton.toml or the environment: {explain(error)}") from error
        except SettingsError as error:
            raise InvalidInput(f"Wrong setting in the environment: {error}") from error

    @model_validator(mode="after")
    def _names_lead_somewhere(self) -> Self:
        check_routes(self.specialists)
        check_providers(self.providers)
        check_transports(self.transports, self.mail, self.senders)
        check_kinds(self.kinds, self.transports, self.mail_transports)
        check_approved_names(self.mcp)
        require_among(self.agents, self.models, "models")
        if self.fallback_model == EXTRACTIVE:
            raise ValueError("fallback_model must be a language model: rules cannot take over its work")
        require_among(self.agents, self.prompts, "prompts")
        for name, server in self.mcp.items():
            require_among(["researcher", *self.specialists], server.agents, f"mcp.{name}.agents")
        return self

    @model_validator(mode="after")
    def _add_prompt_files(self) -> Self:
        given = {agent: checked_prompt(text, f"prompts.{agent}") for agent, text in self.prompts.items()}
        self.prompts = read_prompts(self.prompts_folder, self.agents) | given
        return self

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        home = init_settings().get("home") or env_settings().get("home") or _default_home()
        from_file = read_toml(Path(home).expanduser() / "baton.toml")
        typed = InitSettingsSource(settings_cls, body_fields_in(os.environ))
        return init_settings, typed, env_settings, InitSettingsSource(settings_cls, from_file)

    @property
    def file(self) -> Path:
        return self.home / "baton.toml"

    @property
    def outbox(self) -> Path:
        return self.home / "outbox"

    @property
    def prompts_folder(self) -> Path:
        return self.home / "prompts"

    @property
    def agents(self) -> list[str]:
        return [*BUILT_IN, *self.specialists]

    @property
    def mail_transports(self) -> list[str]:
        """Those of the team's transports that carry mail."""
        return [one.transport for one in (self.mail, *self.senders.values()) if one.transport]

    @property
    def kind_names(self) -> list[str]:
        """The kinds that a new draft may be asked to have. A follow-up or a reply comes from its thread."""
        return ["email", "text", *self.kinds]

    def kind(self, name: str) -> Kind:
        if found := KINDS.get(name) or self.kinds.get(name):
            return found
        raise InvalidInput(f"There is no kind {name[:40]!r}. The kinds are: {', '.join(self.kind_names)}.")

    @property
    def approved_tools(self) -> dict[str, ApprovedTool]:
        return approved_tools(self.specialists, self.mcp)

    @property
    def model_names(self) -> list[str]:
        """Every model that a turn may call."""
        names = [*map(self.model_for, self.agents), self.fallback_model]
        return list(dict.fromkeys(filter(None, names)))

    def model_for(self, agent: str = "") -> str:
        return self.models.get(agent) or self.model or self.openai_model or EXTRACTIVE

    def is_small(self, model: str) -> bool:
        """Whether the model gets the short prompts and the plain tools."""
        return model == EXTRACTIVE or any(fnmatchcase(model, pattern) for pattern in self.small_models)

    def endpoint(self, name: str) -> Endpoint:
        """How to call the model on its server. Raises `InvalidInput` if its URL or key is missing."""
        endpoint = self.locate(name)
        require_usable(endpoint, name)
        own = self.bodies.get(name) or self.bodies.get(endpoint.model, {})
        return replace(endpoint, body={**endpoint.body, **own}, model_setting=self._setting_of(name))

    def _setting_of(self, name: str) -> str:
        """The setting that names this model, for messages."""
        named = {self.fallback_model: "fallback_model"}
        named |= {model: f"models.{agent}" for agent, model in self.models.items()}
        return named[name] if name in named and name != self.model_for() else "BATON_MODEL"

    def locate(self, name: str) -> Endpoint:
        """Where the model is served, whether or not it can be called from here."""
        prefix, colon, model = name.partition(":")
        provider = prefix.lower() if colon else ""
        # The server at OPENAI_BASE_URL may have a model of any name, such as Ollama's `mistral:7b`.
        if provider not in self.providers and (provider not in PROVIDERS or self.openai_base_url):
            return self._at_default_server(name)
        declared = self.providers.get(provider, Provider())
        if provider != "openai" or declared.key_env is not None:
            return endpoint_at(provider, declared, model)
        if declared.url and self.openai_base_url:
            # OPENAI_API_KEY then belongs to the server at OPENAI_BASE_URL.
            keyless = endpoint_at(provider, declared.model_copy(update={"key_env": ""}), model)
            return replace(keyless, needs_key=is_openai(declared.url))
        default = self._at_default_server(model)
        if declared.url:
            return replace(endpoint_at(provider, declared, model), key=default.key)
        body = {**default.body, **declared.body}
        api, pinned = declared.api or default.api, bool(declared.api) or default.api_pinned
        return replace(default, provider=provider, api=api, api_pinned=pinned, body=body)

    def _at_default_server(self, model: str) -> Endpoint:
        url = self.openai_base_url or OPENAI_URL
        return Endpoint(
            model=model,
            url=url,
            key=self.openai_api_key.get_secret_value().strip() if self.openai_api_key else "",
            api=self.openai_api or ("responses" if is_openai(url) else "chat"),
            api_pinned=bool(self.openai_api),
            body=self.openai_body,
            needs_key=is_openai(url),
        )

    def cost(self, model: str, input_tokens: int, output_tokens: int, cached_tokens: int = 0) -> float | None:
        """In US dollars, or None where the price is unknown. `cached_tokens` are among `input_tokens`."""
        tokens = input_tokens, output_tokens, min(cached_tokens, input_tokens)
        if price := self.prices.get(model):
            return price.cost(*tokens)
        if model == EXTRACTIVE or model.startswith("local:"):
            return 0.0
        endpoint = self.locate(model)
        if price := self.prices.get(endpoint.model):
            return price.cost(*tokens)
        return list_price(endpoint.model, endpoint.url, *tokens)


def read_toml(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text("utf-8-sig"))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, RecursionError) as error:
        raise InvalidInput(f"{file} cannot be read as UTF-8 TOML: {error}") from error
