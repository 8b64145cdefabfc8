"""The `[budgets]` table of `baton.toml`."""

from dataclasses import dataclass
from typing import Annotated, Literal, get_args

from pydantic import Field, NonNegativeInt, model_validator

from baton.settings.sections import Section

Period = Literal["turn", "batch", "day"]
Unit = Literal["tokens", "usd"]
Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]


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


def written(amount: float, unit: Unit) -> str:
    """Dollars are written to the cent, or as much finer as they need."""
    if unit == "tokens":
        return f"{amount:,.0f} tokens"
    finest = f"${amount:,.6f}"
    return finest[:-4] + finest[-4:].rstrip("0")
