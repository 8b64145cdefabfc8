"""Sending days and hours, as people write them."""

import re
from datetime import time
from typing import Literal, get_args

Day = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
DAYS: tuple[Day, ...] = get_args(Day)

_NAMES = ("mondays", "tuesdays", "wednesdays", "thursdays", "fridays", "saturdays", "sundays")
_GROUPS = {"weekday": "mon-fri", "workday": "mon-fri", "weekend": "sat-sun", "daily": "mon-sun"}
_TO = re.compile(r"\s*(?:[-\u2010-\u2015\u2212]+|\b(?:to|through|thru|until|till)\b)\s*")
_CLOCK = re.compile(r"(\d\d?)(?:[:.h]?(\d\d))?(?::(\d\d))?\s*(?:h|([ap])\.?m?\.?)?")
_HOURS = 'write it like "09:00-17:00" or "9am to 5pm", and put any zone in time_zone'


def days(value: object) -> object:
    """Names, short or whole, and ranges of them, in a list or in one string."""
    if not isinstance(value, str | list | tuple):
        return value
    text = (value if isinstance(value, str) else ",".join(map(str, value))).lower()
    chosen = set()
    for word in re.findall(r"[^\s,;/&]+", _TO.sub("-", re.sub(r"every ?day", "daily", text))):
        if word != "and":
            first, _, last = _GROUPS.get(word.removesuffix("s"), word).partition("-")
            start, end = _day(first), _day(last if "-" in word or last else first)
            chosen |= {(start + step) % 7 for step in range((end - start) % 7 + 1)}
    return tuple(DAYS[number] for number in sorted(chosen))


def hours(value: object) -> object:
    """Two times of day, on the 24-hour clock or with am and pm."""
    if isinstance(value, list | tuple) and all(isinstance(edge, str) for edge in value):
        value = "-".join(value)
    if not isinstance(value, str):
        return value
    edges = _TO.split(value.lower().replace("noon", "12pm").replace("midnight", "12am").strip())
    if len(edges) != 2:
        raise ValueError(_HOURS)
    first, last = _clock(edges[0].removeprefix("from ")), _clock(edges[1])
    start, end = _time(first, first[4]), _time(last, last[4])
    if last[4] == "p" and not first[4] and 0 < start.hour < 12 and _time(first, "p") < end:
        start = _time(first, "p")
    if edges[1].isdecimal() and 0 < end.hour < start.hour <= 12:
        raise ValueError(f"it may end in the afternoon or the next morning, so {_HOURS}")
    return start, end


def _day(word: str) -> int:
    found = [number for number, name in enumerate(_NAMES) if name.startswith(word.rstrip("."))]
    if len(found) != 1:
        raise ValueError(f'{word[:20]!r} names no one day. Write it like ["Mon", "Tuesday"] or "Mon-Fri"')
    return found[0]


def _clock(text: str) -> re.Match[str]:
    if not (found := _CLOCK.fullmatch(text)):
        raise ValueError(_HOURS)
    return found


def _time(clock: re.Match[str], half: str | None) -> time:
    hour, minute, second = (int(part or 0) for part in clock.group(1, 2, 3))
    if half and not 1 <= hour <= 12:
        raise ValueError(_HOURS)
    if half:
        hour = hour % 12 + 12 * (half == "p")
    return time() if (hour, minute, second) == (24, 0, 0) else time(hour, minute, second)
