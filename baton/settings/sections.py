"""The base of every table of `baton.toml`, and the tables that hold only plain values."""

from dataclasses import dataclass
from typing import Annotated, Literal, get_args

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
    model_validator,
)
from pydantic_settings import (
    NoDecode,
)

from baton.records import Line
from baton.text import plain

Prose = Annotated[str, AfterValidator(plain)]

Period = Literal["turn", "batch", "day"]
Unit = Literal["tokens", "usd"]
Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]


def split_commas(value: object) -> object:
    return value.replace(",", " ").lower().split() if isinstance(value, str) else value


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True, defer_build=True)


class Review(Section):
    """What it takes to release a message."""

    four_eyes: bool = False
    approvals: PositiveInt = 1
    flagged_approvals: PositiveInt = 1
    expiry_hours: Annotated[PositiveFloat, Field(le=100_000)] | None = None

    def stricter(self, other: "Review") -> "Review":
        """The stricter of the two on each point."""
        return Review(
            four_eyes=self.four_eyes or other.four_eyes,
            approvals=max(self.approvals, other.approvals),
            flagged_approvals=max(self.flagged_approvals, other.flagged_approvals),
            expiry_hours=min(filter(None, (self.expiry_hours, other.expiry_hours)), default=None),
        )


def _with_policies(value: object) -> object:
    if isinstance(value, list | tuple | set):
        return {getattr(tool, "__name__", tool): {} for tool in value}
    return value


# The tools that need approval: a list of names, or a table with a policy for each.
NeedsApproval = Annotated[dict[str, Review], BeforeValidator(_with_policies)]


class Limits(Section):
    """What one turn may spend, and how fast all turns together may call a model server."""

    model_calls: PositiveInt = 24
    handoffs: PositiveInt = 8
    tokens: PositiveInt = 200_000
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
    links: NonNegativeInt = 5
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


@dataclass(frozen=True)
class Budget:
    period: Period
    unit: Unit
    limit: float

    @property
    def setting(self) -> str:
        return f"budgets.{self.period}_{self.unit}"


class Budgets(Section):
    """What may be spent on models. A turn's tokens are `limits.tokens`."""

    turn_usd: Dollars | None = None
    batch_tokens: NonNegativeInt | None = None
    batch_usd: Dollars | None = None
    day_tokens: NonNegativeInt | None = None
    day_usd: Dollars | None = None

    @model_validator(mode="before")
    @classmethod
    def _point_to_limits(cls, given: object) -> object:
        if isinstance(given, dict) and "turn_tokens" in given:
            raise ValueError("a turn's budget in tokens is limits.tokens, not budgets.turn_tokens")
        return given

    def of(self, period: Period) -> list[Budget]:
        limits = {unit: vars(self).get(f"{period}_{unit}") for unit in get_args(Unit)}
        return [Budget(period, unit, limit) for unit, limit in limits.items() if limit is not None]


def format_amount(amount: float, unit: Unit) -> str:
    """Tokens, or dollars to the cent or as much finer as they need."""
    if unit == "tokens":
        return f"{amount:,.0f} tokens"
    finest = f"${amount:,.6f}"
    return finest[:-4] + finest[-4:].rstrip("0")


def _lower(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


class Telemetry(Section):
    """Traces and logs. `content` lets spans hold what people, pages and models wrote."""

    traces: bool = False
    content: bool = False
    flush_seconds: Annotated[float, Field(gt=0, le=60)] = 1
    json_logs: bool = False
    log_level: Annotated[Literal["debug", "info", "warning", "error"], BeforeValidator(_lower)] = "info"
