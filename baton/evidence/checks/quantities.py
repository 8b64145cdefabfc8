"""Parse dates, numbers and money, so that different spellings of one value compare equal."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from math import isclose
from typing import NamedTuple

from baton.evidence.checks.words import LETTER, LEXICON, content, either, listed, memoized
from baton.text import fold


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


def _table(name: str) -> dict[str, str]:
    return {word.replace("_", " "): key for key, entries in LEXICON[name].items() for word in listed(entries)}


_UNITS, _NUMBERS, _SCALES = _table("units"), _table("numbers") | {"one": "1"}, _table("scales")
CURRENCIES = {unit for unit in _UNITS.values() if unit.isupper()}
MINUTES = {"minute": 1, "hour": 60, "day": 1440, "week": 10_080, "month": 43_800, "year": 525_600}
_HAN_DIGITS = {digit: value for value, digit in enumerate("一二三四五六七八九", 1)} | {"两": 2}
_HAN_SCALES = {"十": 10, "百": 100, "千": 1000}
_FRACTIONS = {"half": 50, "a third": 33, "a quarter": 25, "a fifth": 20, "a tenth": 10}
_CROWDS = {"dozens": 24, "hundreds": 200, "thousands": 2000, "millions": 2_000_000}
_ROUGH = (0.88, 1.12)

_SPELLED = either(_NUMBERS)
_LARGE = either(["dozen", "hundred", "thousand", "million", "billion"])
_SIGN = either([word for word, unit in _UNITS.items() if unit in CURRENCIES and len(word) < 4])
_AMOUNT = re.compile(
    rf"""(?:(?P<currency>{_SIGN})[ ]?)?
    (?:(?<![\d])(?P<digits>\d{{1,3}}(?:[,.' ]\d{{3}}(?!\d)){{1,5}}(?:[.,]\d{{1,2}})?
        |\d{{1,18}}(?:[.,]\d{{1,6}})?)
      |(?<!{LETTER})(?P<spelled>(?:{_SPELLED}|an?(?=[ ]{_LARGE}))
          (?:[ -]{_LARGE}(?:[ ](?:and[ ])?{_SPELLED})?|(?<=ty)[ -]{_SPELLED}){{0,5}})
      |(?P<han>[一二三四五六七八九两十][一二三四五六七八九十百千]{{0,8}})(?=[万亿億家个名位年天辆台店社人%]))
    (?:[ ]?(?P<scale>{either(_SCALES)}))?
    (?:(?<=mio|mrd)\.)?(?:st|nd|rd|th)?\+?(?:[ -]?(?:de[ ]|d')?(?P<unit>{either(_UNITS)}))?""",
    re.VERBOSE,
)
# German joins a number's words, units first: "zweihundertvierundzwanzig".
_GERMAN_PART = re.compile(rf"ein|hundert|tausend|{'|'.join(sorted(_NUMBERS, key=len, reverse=True))}")
_GERMAN = re.compile(rf"\b(?=[a-z]{{0,40}}(?:und|tausend))(?:(?:{_GERMAN_PART.pattern})(?:und)?){{2,8}}\b")
_RANGE = re.compile(r" ?(?:-|–|to|bis|a) ?")
_VAGUE = re.compile(
    rf"\b(?P<crowd>{either(_CROWDS)}) of\b"
    rf"|\b(?:(?:by|in|up to) (?:about |nearly |almost )?|(?<!first )(?<!second )(?=(?:a )?\w+ of\b))"
    rf"(?P<part>{either(_FRACTIONS)})(?! an? )"
)
_PERIOD = re.compile(rf"(?:/\w{{1,9}})? ?(?:/|per |an? |pro |par |al )(?:\w{{1,9}} per )?({either(_UNITS)})")
_AFTER_NOUN = re.compile(r"[,.;:()\d]| (?:and|in|to|of|for|across|with|by|from|at|on) ")
_AT_LEAST = re.compile(r"(?:over|more than|uber|mehr als|plus de|mas de|超过) ?$")
_ROUGHLY = re.compile(
    r"(?:about|around|nearly|almost|roughly|some|close to|rund|etwa|fast|pres de|environ|casi|unos|约|近"
    r"|約|~) ?$"
)


@dataclass(frozen=True)
class Amount:
    """A number with its unit. `values` holds each reading (1.200 is 1200 or 1.2), `noun` what it counts."""

    text: str
    values: tuple[float, ...]
    unit: str = ""
    per: str = ""
    noun: tuple[str, ...] = ()
    slack: tuple[float, float] = (1, 1)

    @property
    def mark(self) -> str:
        return f"{self.values[0]:g}"

    @property
    def is_year(self) -> bool:
        return bool(re.fullmatch(r"(?:19|20)\d\d(?: ?年)?", self.text))

    def fits(self, known: "Amount") -> bool:
        """Whether this restates the known amount, or rounds it and says so."""
        if self.per and known.per and self.per != known.per:
            return False
        factor = self._factor(known)
        low, high = self.slack
        return factor is not None and any(
            isclose(mine, theirs * factor) or mine * low <= theirs * factor <= mine * high
            for mine in self.values
            for theirs in known.values
        )

    def _factor(self, known: "Amount") -> float | None:
        if self.unit == known.unit or (self.is_year and known.is_year):
            return 1
        if self.unit in MINUTES and known.unit in MINUTES:
            return MINUTES[known.unit] / MINUTES[self.unit]
        # "14 business days" is read as a count of days.
        bare, other = sorted((self, known), key=lambda amount: amount.unit)
        counts_it = other.unit in MINUTES and other.unit[:3] in {word[:3] for word in bare.noun}
        return 1 if counts_it and not bare.unit else None


class Figures(NamedTuple):
    dates: tuple[Date, ...]
    amounts: tuple[Amount, ...]


@memoized
def read(text: str) -> Figures:
    dates, rest = take_dates(_GERMAN.sub(_in_digits, fold(text)))
    return Figures(tuple(dates), (*_exact(rest), *_vague(rest)))


def _exact(text: str) -> Iterator[Amount]:
    for found in _AMOUNT.finditer(text):
        before, after = text[max(0, found.start() - 12) : found.start()], text[found.end() : found.end() + 40]
        unit = _UNITS.get(found["currency"] or found["unit"] or _unit_of_range(after), "")
        if not unit and not found["scale"] and (found["spelled"] == "one" or found["han"] == "一"):
            continue
        scale = int(_SCALES.get(found["scale"], 1))
        period = _PERIOD.match(after)
        yield Amount(
            text=found[0],
            values=tuple(value * scale for value in _values(found)),
            unit=unit,
            per=_UNITS[period[1]] if period else "",
            noun=content(_AFTER_NOUN.split(after, maxsplit=1)[0])[:3],
            slack=_slack(before),
        )


def _slack(before: str) -> tuple[float, float]:
    """The least and the most that the true amount may be, as multiples of one that follows these words."""
    if _AT_LEAST.search(before):
        return 1, 1.5
    return _ROUGH if _ROUGHLY.search(before) else (1, 1)


def _unit_of_range(after: str) -> str:
    """The unit that a range gives its first number: in "10-15%", 10 is a percentage too."""
    joint = _RANGE.match(after)
    upper = joint and _AMOUNT.match(after, joint.end())
    return (upper and upper["unit"]) or ""


def _vague(text: str) -> Iterator[Amount]:
    if not any(word in text for word in (*_CROWDS, *_FRACTIONS)):
        return
    for found in _VAGUE.finditer(text):
        if found["crowd"]:
            yield Amount(found["crowd"], (_CROWDS[found["crowd"]],), slack=(1, 10))
        else:
            yield Amount(found["part"], (_FRACTIONS[found["part"]],), "%", slack=_ROUGH)


def _values(found: re.Match[str]) -> list[float]:
    if found["spelled"]:
        return [_spelled(found["spelled"])]
    if found["han"]:
        return [_han(found["han"])]
    digits = found["digits"]
    whole, decimals = re.split(r"[.,](?=\d+$)|$", digits, maxsplit=1)
    as_decimal = float(f"{re.sub(r'[^0-9]', '', whole) or 0}.{decimals or 0}")
    if len(decimals) != 3:
        return [as_decimal]
    return [float(re.sub(r"\D", "", digits)), *([as_decimal] if found["scale"] or found["unit"] else [])]


def _in_digits(german: re.Match[str]) -> str:
    return str(_spelled(" ".join(_GERMAN_PART.findall(german[0])).replace("ein", "one")))


def _spelled(text: str) -> int:
    total = group = 0
    for word in re.split("[ -]", text):
        scale = int(_SCALES.get(word, 0))
        if scale >= 1000:
            total, group = total + (group or 1) * scale, 0
        else:
            group = (group or 1) * scale if scale else group + int(_NUMBERS.get(word, 0))
    return total + group


def _han(text: str) -> int:
    total = digit = 0
    for character in text:
        if character in _HAN_SCALES:
            total, digit = total + (digit or 1) * _HAN_SCALES[character], 0
        else:
            digit = _HAN_DIGITS[character]
    return total + digit
