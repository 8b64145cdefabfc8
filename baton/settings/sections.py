"""The tables of `baton.toml`."""

from contextlib import suppress
from datetime import time
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SecretStr,
)
from pydantic_settings import (
    NoDecode,
)

from baton.records import Line
from baton.settings import schedule
from baton.settings.schedule import DAYS, Day
from baton.text import plain

SMTP_PORTS = {"smtp": 25, "smtp+starttls": 587, "smtps": 465}

Prose = Annotated[str, AfterValidator(plain)]


def split_commas(value: object) -> object:
    return value.replace(",", " ").lower().split() if isinstance(value, str) else value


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


SmtpUrl = Annotated[SecretStr, AfterValidator(_smtp_url)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True, defer_build=True)


class Mailbox(Section):
    """How a sender's mail leaves, and how fast. `[mail]` sets it for those that do not."""

    transport: str | None = None
    password_env: Annotated[str, Field(pattern=r"^[A-Z_][A-Z0-9_]*$")] | None = None
    token_command: list[str] = Field(default=[], repr=False)
    daily_cap: NonNegativeInt | None = None
    gap_seconds: Annotated[NonNegativeFloat, Field(le=86_400)] = 0
    hours: Annotated[tuple[time, time], BeforeValidator(schedule.hours)] | None = None
    days: Annotated[tuple[Day, ...], Field(min_length=1), BeforeValidator(schedule.days)] = DAYS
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
    """What one turn may spend, and how fast all turns together may call a model server."""

    model_calls: PositiveInt = 16
    handoffs: PositiveInt = 6
    tokens: PositiveInt = 100_000
    seconds: PositiveFloat = 900
    call_seconds: PositiveFloat = 240
    retries: NonNegativeInt = 2
    rate_limit_seconds: Annotated[NonNegativeFloat, Field(le=86_400)] = 600
    requests_per_minute: PositiveInt | None = None


class Workers(Section):
    """How much one process takes on, and how the others learn that it has gone."""

    turns: PositiveInt = 32
    batch_turns: PositiveInt = 16
    dead_after_seconds: Annotated[float, Field(ge=1, le=3_600)] = 15
    drain_seconds: Annotated[NonNegativeInt, Field(le=3_600)] = 25


class Pages(Section):
    """How much of a site is read, and for how long it is believed."""

    max_bytes: PositiveInt = 5_000_000
    seconds: PositiveFloat = 20
    redirects: NonNegativeInt = 5
    links: NonNegativeInt = 3
    budget_tokens: PositiveInt = 900
    reuse_hours: NonNegativeFloat = 168
    fetches_per_minute: PositiveInt | None = None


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
        BeforeValidator(split_commas),
    ] = []
    signing_secrets: dict[str, Annotated[SecretStr, Field(min_length=32)]] = {}


class Price(Section):
    """US dollars for a million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cached_input: NonNegativeFloat | None = None

    def cost(self, input_tokens: int, output_tokens: int, cached_tokens: int) -> float:
        cached = self.input if self.cached_input is None else self.cached_input
        read = self.input * (input_tokens - cached_tokens) + cached * cached_tokens
        return (read + self.output * output_tokens) / 1e6
