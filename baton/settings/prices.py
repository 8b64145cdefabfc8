"""What a model costs: the `[prices]` table, or else the list prices that ship with genai-prices.

That library's updater is never started.
"""

import re
from functools import cache
from typing import TYPE_CHECKING

from pydantic import (
    NonNegativeFloat,
)

from baton.settings.sections import Section

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider

    Listing = tuple[Provider, ModelInfo]

# Only their makers run these, so a server that offers one is a gateway to its maker.
_CLOSED_WEIGHTS = re.compile(r"(?:[\w-]+/)?((?:gpt-(?!oss)|o\d|claude-|gemini-|grok-).*)")
_SNAPSHOT = re.compile(r"-(\d{4}-?\d\d-?\d\d|latest)$")


def list_price(
    model: str, url: str, input_tokens: int, output_tokens: int, cached_tokens: int
) -> float | None:
    """In US dollars, for the model as the server at `url` offers it. None where that is unknown."""
    if (listing := _listing(model.lower(), url)) is None:
        return None
    from genai_prices import Usage

    provider, listed = listing
    usage = Usage(input_tokens=input_tokens, output_tokens=output_tokens, cache_read_tokens=cached_tokens)
    return float(listed.calc_price(usage, provider).total_price)


@cache
def _listing(model: str, url: str) -> "Listing | None":
    # No vendor serves plain HTTP, which spares a server of one's own the loading of the data.
    if url.startswith("https:") and (listing := _find(model, url)):
        return listing
    if (closed := _CLOSED_WEIGHTS.fullmatch(model)) and (listing := _find(closed[1], None)):
        # The data also matches by prefix, which would take "claude-2-distilled" for Claude 2.
        return listing if _SNAPSHOT.sub("", closed[1]) == _SNAPSHOT.sub("", listing[1].id) else None
    return None


def _find(model: str, url: str | None) -> "Listing | None":
    # Imported late: the data takes most of a second to load.
    from genai_prices.data_snapshot import get_snapshot

    try:
        return get_snapshot().find_provider_model(model, None, None, url)
    except LookupError:
        return None


class Price(Section):
    """US dollars for a million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cached_input: NonNegativeFloat | None = None

    def cost(self, input_tokens: int, output_tokens: int, cached_tokens: int) -> float:
        cached = self.input if self.cached_input is None else self.cached_input
        read = self.input * (input_tokens - cached_tokens) + cached * cached_tokens
        return (read + self.output * output_tokens) / 1e6
