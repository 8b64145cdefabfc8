"""Typed settings. Arguments override the environment, which overrides `baton.toml`."""

import tomllib
from contextlib import suppress
from datetime import time
from pathlib import Path
from typing import Annotated, Any, Literal, get_args
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from platformdirs import user_data_path
from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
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
from baton.text import explain, one_line, plain

EXTRACTIVE = "extractive"
SMTP_PORTS = {"smtp": 25, "smtp+starttls": 587, "smtps": 465}

Line = Annotated[str, AfterValidator(one_line)]
Prose = Annotated[str, AfterValidator(plain)]


def _split_commas(value: object) -> object:
    return value.replace(",", " ").lower().split() if isinstance(value, str) else value


def _without_slash(url: str) -> str:
    return url.rstrip("/")


def _default_home() -> Path:
    return user_data_path("baton", appauthor=False)


def _smtp_url(url: SecretStr) -> SecretStr:
    with suppress(ValueError):
        parts = urlsplit(url.get_secret_value())
        nothing_more = not (parts.path.strip("/") or parts.query or parts.fragment)
        if parts.scheme in SMTP_PORTS and parts.hostname and parts.port != 0 and nothing_more:
            return url
    raise ValueError(
        "it should look like smtp+starttls://USER:PASSWORD@HOST:PORT (or smtps://, or smtp://), "
        "with any / ? # in the password percent-encoded"
    )


def _split_hours(value: object) -> object:
    return [part.strip().zfill(5) for part in value.split("-")] if isinstance(value, str) else value


SmtpUrl = Annotated[SecretStr, AfterValidator(_smtp_url)]
Day = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
DAYS: tuple[Day, ...] = get_args(Day)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)


class Mailbox(Section):
    """How a sender logs in, and how fast it may send. `[mail]` sets it for those that do not."""

    password_env: Annotated[str, Field(pattern=r"^[A-Z_][A-Z0-9_]*$")] | None = None
    token_command: list[str] = Field(default=[], repr=False)
    daily_cap: NonNegativeInt | None = None
    gap_seconds: Annotated[NonNegativeFloat, Field(le=86_400)] = 0
    hours: Annotated[tuple[time, time], BeforeValidator(_split_hours)] | None = None
    days: Annotated[tuple[Day, ...], Field(min_length=1)] = DAYS
    time_zone: ZoneInfo | None = None


class Mail(Mailbox):
    """How patient sending is."""

    ca_file: Path | None = None
    timeout_seconds: Annotated[PositiveFloat, Field(le=3_600)] = 60
    claim_seconds: Annotated[PositiveFloat, Field(le=3_600)] = 60
    attempts: Annotated[PositiveInt, Field(le=1_000)] = 10
    retry_seconds: NonNegativeFloat = 30
    recent_days: Annotated[NonNegativeInt, Field(le=36_500)] = 30


class Sender(Mailbox):
    """Whom a draft is from, and all that it may say about them."""

    name: Annotated[Line, Field(min_length=1)]
    address: Annotated[Line, Field(pattern=r"^[^@\s<>,;]+@[^@\s<>,;]+$")]
    company: Line
    offer: Prose
    postal_address: Line
    proof_points: list[Prose] = []
    examples: list[Prose] = []
    tone: Line = ""
    signature: Prose = ""
    users: list[str] | None = None
    opt_out: Line = "If you would rather not hear from me, reply and I will not write again."
    opt_out_link: Line = "Or unsubscribe at"
    smtp_url: SmtpUrl | None = None


class Review(Section):
    """What it takes to release a message."""

    four_eyes: bool = False
    approvals: PositiveInt = 1
    flagged_approvals: PositiveInt = 1
    expiry_hours: Annotated[PositiveFloat, Field(le=100_000)] | None = None


class Limits(Section):
    """What one turn may spend."""

    model_calls: PositiveInt = 16
    handoffs: PositiveInt = 6
    tokens: PositiveInt = 100_000
    seconds: PositiveFloat = 900
    call_seconds: PositiveFloat = 240
    retries: NonNegativeInt = 2


class Pages(Section):
    """How much of a site is read, and for how long it is believed."""

    max_bytes: PositiveInt = 5_000_000
    seconds: PositiveFloat = 20
    redirects: NonNegativeInt = 5
    links: NonNegativeInt = 3
    budget_tokens: PositiveInt = 900
    reuse_hours: NonNegativeFloat = 168


class Slack(Section):
    """The Slack app. Its events come by HTTP with `signing_secret`, by Socket Mode with `app_token`."""

    bot_token: SecretStr | None = None
    signing_secret: SecretStr | None = None
    app_token: SecretStr | None = None
    review_channel: Line | None = None
    api_url: Annotated[str, Field(pattern=r"^https?://[!-~]+$")] = "https://slack.com/api/"
    poll_seconds: Annotated[PositiveFloat, Field(le=60)] = 1


class Server(Section):
    """What `baton serve` takes, and from whom."""

    max_body_bytes: PositiveInt = 1_000_000
    requests_per_minute: PositiveInt = 3_000
    failed_sign_ins_per_minute: PositiveInt = 60
    cors_origins: Annotated[
        list[Annotated[str, Field(pattern=r"^(\*|https?://[^/\s]+)$")]],
        NoDecode,
        BeforeValidator(_split_commas),
    ] = []
    signing_secrets: dict[str, Annotated[SecretStr, Field(min_length=32)]] = {}


class Price(Section):
    """US dollars for a million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat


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
    allow_hosts: Annotated[list[str], NoDecode, BeforeValidator(_split_commas)] = []

    model: str | None = None
    models: dict[Literal["triage", "researcher", "writer", "approver"], str] = {}
    openai_model: str | None = Field(default=None, validation_alias=AliasChoices("OPENAI_MODEL"))
    openai_base_url: str | None = Field(default=None, validation_alias=AliasChoices("OPENAI_BASE_URL"))
    openai_api_key: SecretStr | None = Field(default=None, validation_alias=AliasChoices("OPENAI_API_KEY"))
    openai_api: Literal["responses", "chat"] | None = None
    prices: dict[str, Price] = {}

    senders: dict[str, Sender] = {}
    smtp_url: SmtpUrl | None = None
    mail: Mail = Mail()
    review: Review = Review()
    limits: Limits = Limits()
    pages: Pages = Pages()
    server: Server = Server()
    slack: Slack | None = None

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise InvalidInput(f"Wrong setting in baton.toml or the environment: {explain(error)}") from error
        except SettingsError as error:
            raise InvalidInput(f"Wrong setting in the environment: {error}") from error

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
        from_file = _read_toml(Path(home).expanduser() / "baton.toml")
        return init_settings, env_settings, InitSettingsSource(settings_cls, from_file)

    @property
    def file(self) -> Path:
        return self.home / "baton.toml"

    @property
    def outbox(self) -> Path:
        return self.home / "outbox"

    def model_for(self, agent: str | None = None) -> str:
        own = next((model for name, model in self.models.items() if name == agent), None)
        return own or self.model or self.openai_model or EXTRACTIVE

    def cost(self, model: str, input_tokens: int, output_tokens: int) -> float | None:
        """None where the model's price is unknown."""
        if price := self.prices.get(model):
            return (price.input * input_tokens + price.output * output_tokens) / 1e6
        return 0.0 if model == EXTRACTIVE or model.startswith("local:") else None


def _read_toml(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text("utf-8-sig"))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, RecursionError) as error:
        raise InvalidInput(f"{file} cannot be read as UTF-8 TOML: {error}") from error
