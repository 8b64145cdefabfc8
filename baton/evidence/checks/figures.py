"""Flag numbers, money and dates that the evidence does not give."""

import re
from collections.abc import Iterator

from baton.evidence.checks.amounts import CURRENCIES, Amount, read
from baton.evidence.checks.dates import Date
from baton.evidence.checks.statement import Statement
from baton.evidence.checks.support import Line, lines_of, prose
from baton.evidence.checks.words import content, fold
from baton.records import Flag

_NOT_FIGURES = re.compile(
    r"^\W{0,3}\d{1,2}[.)] |\bb2[bc]\b|\bco2\b|\b1:1\b|\bday one\b"
    r"|\b(?:two|both) (?:of us|teams|companies)\b"
)
_CLOCK = re.compile(
    r"\b\d{1,2}(?::\d\d(?: ?[ap]m)?| ?(?:[ap]\.?m\b|uhr|h\d{0,2}\b|o'clock|点|時))"
    r"|\b(?:at|um|a las) \d{1,2}\b(?![,.]?\d| ?%| of)"
)
_LONGEST = {"minute": 60, "hour": 1, "day": 3, "week": 2}
_ROUND_THE_CLOCK = re.compile(r"a?round[ -]the[ -]clock|24 hours a day|rund um die uhr")


def check_figures(statement: Statement) -> Iterator[Flag]:
    text = _NOT_FIGURES.sub(" ", fold(prose(statement.text)))
    lines = lines_of(statement.evidence)
    if statement.asks_for_call:
        text = _CLOCK.sub(" ", text)
    if "24/7" in text and any(_ROUND_THE_CLOCK.search(line.folded) for line in lines):
        text = text.replace("24/7", " ")
    dates, amounts = read(text)
    for date in dates:
        if not statement.asks_for_call and not _is_known(date, lines):
            yield statement.unbacked("date", date.text)
    for amount in dict.fromkeys(amounts):
        if not (statement.asks_for_call and _is_length_of_call(amount)):
            yield from _check_amount(amount, statement, lines)


def _is_known(date: Date, lines: list[Line]) -> bool:
    return any(
        date.month == known.month and date.day in (None, known.day)
        for line in lines
        for known in line.figures.dates
    )


def _is_length_of_call(amount: Amount) -> bool:
    """Whether it says how long the call would be, or how soon."""
    if amount.unit in _LONGEST:
        return not amount.per and amount.values[0] <= _LONGEST[amount.unit]
    return bool(re.fullmatch(r"\d{1,2}(?:st|nd|rd|th)", amount.text))


def _check_amount(amount: Amount, statement: Statement, lines: list[Line]) -> Iterator[Flag]:
    kind = "money" if amount.unit in CURRENCIES else "date" if amount.is_year else "number"
    matches = [(line, known) for line in lines for known in line.figures.amounts if amount.fits(known)]
    if not matches:
        yield statement.unbacked(kind, amount.text)
    elif not statement.translated and all(
        _counts_something_else(amount, *match, statement) for match in matches
    ):
        yield statement.flag(kind, amount.text, f"stands for something else in {statement.basis}")


def _counts_something_else(amount: Amount, line: Line, known: Amount, statement: Statement) -> bool:
    """Whether a true number was moved: "40 stores" from "40 vans and 12 stores"."""
    said = set(content(statement.sentence))
    if amount.unit == "%":
        return len(said) > 2 and said.isdisjoint(line.content)
    if (
        amount.unit
        or amount.is_year
        or not amount.noun
        or not known.noun
        or set(amount.noun) & set(known.noun)
    ):
        return False
    others = (
        other for line in lines_of(statement.evidence) for other in line.figures.amounts if not other.unit
    )
    return said.isdisjoint(line.content) or any(set(amount.noun) & set(other.noun) for other in others)
