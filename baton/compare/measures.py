"""What each measure is called, and how its values are written."""

from itertools import count
from typing import NamedTuple

from baton.compare.summary import RATES, Difference, Measure


class Words(NamedTuple):
    name: str
    unit: str
    places: int


WORDS: dict[Measure, Words] = {
    "right_job": Words("Right job", "points of right jobs", 0),
    "success": Words("Success", "points of success", 0),
    "success_unrepaired": Words("Before repairs", "points of success before repairs", 0),
    "wrong_routes": Words("Wrong routes", "wrong routes", 2),
    "calls": Words("Model calls", "model calls", 1),
    "tokens": Words("Tokens", "tokens", 0),
    "cost_usd": Words("Cost, $", "dollars", 4),
    "seconds": Words("Seconds", "seconds", 1),
    "flags": Words("Flags", "flags", 2),
}


def pair(difference: Difference) -> str:
    return f"{difference.first} − {difference.second}"


def number(measure: Measure, value: float | None, sign: str = "") -> str:
    if value is None:
        return "unknown"
    if not (shown := scaled(measure, value)):
        return "0"
    # Something small must not be shown as nothing.
    places = next(places for places in count(WORDS[measure].places) if round(shown, places))
    return f"{shown:{sign},.{places}f}"


def scaled(measure: Measure, value: float) -> float:
    """Rates become percentage points. Rounding drops what floating point leaves of a true zero."""
    return round(100 * value if measure in RATES else value, 9)
