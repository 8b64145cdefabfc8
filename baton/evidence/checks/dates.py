"""Dates, in figures or with the name of a month."""

import re
from dataclasses import dataclass

from baton.evidence.checks.words import LEXICON, either, listed


def _numbered(name: str) -> dict[str, int]:
    return {
        word: number
        for number, entries in enumerate(LEXICON["calendar"][name], 1)
        for word in listed(entries)
    }


MONTHS, WEEKDAYS = _numbered("months"), _numbered("weekdays")

_MONTH = either(MONTHS)
# Alone, "may", "march" and the short forms are mostly other words.
_PLAIN_MONTH = either(name for name in MONTHS if len(name) > 3 and name != "march")
_DAY = r"(?P<day>[0-3]?\d)(?!\d)(?:st|nd|rd|th|er)?"
# Most sentences hold no date, so a spelling is compiled and tried only where its sign shows.
_SPELLINGS = {
    r"[-./]\d|月": (
        r"(?<=\d{4})-(?P<month>[01]\d)-(?P<day>[0-3]\d)",
        r"(?<![\d.])(?P<day>[0-3]?\d)\.(?P<month>[01]?\d)\.(?=\d{4})",
        r"(?<![\d/])(?P<month>[01]?\d)/(?P<day>[0-3]?\d)/(?=\d{4})",
        r"(?<![\d/])(?P<day>[0-3]?\d)/(?P<month>[01]?\d)/(?=\d{4})",
        r"(?<!\d)(?P<month>[01]?\d) ?月(?: ?(?P<day>[0-3]?\d) ?[日号])?",
    ),
    _MONTH: (
        rf"(?<![\d,.]){_DAY}\.? (?:of |de )?(?P<month>{_MONTH})",
        rf"\b(?P<month>{_MONTH})\.? {_DAY}(?![,.]\d|%)",
        rf"\b(?P<month>{_PLAIN_MONTH}|{_MONTH}(?=\.? \d{{4}}))",
        rf"(?:\b(?:in|im|en|since|last|this|by|until|of)) (?P<month>{_MONTH})(?! (?:be|not|have|help)\b)",
    ),
}


@dataclass(frozen=True)
class Date:
    text: str
    month: int
    day: int | None


def take_dates(folded: str) -> tuple[list[Date], str]:
    """The dates of a folded text, and the text without them."""
    dates: list[Date] = []

    def take(found: re.Match[str]) -> str:
        month, day = MONTHS.get(found["month"]) or int(found["month"]), found.groupdict().get("day")
        if month > 12:
            return found[0]
        dates.append(Date(found[0].strip("-/"), month, int(day) if day else None))
        return " ; "

    for sign, spellings in _SPELLINGS.items():
        if re.search(sign, folded):
            for spelling in spellings:
                folded = re.sub(spelling, take, folded)
    return dates, folded
