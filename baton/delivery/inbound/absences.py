"""The date on which the author of an auto-reply is back."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta

LONGEST = timedelta(days=180)
MAX_CHARS = 2_000

_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|\.)?"
_NAME = r"(?P<month>[^\W\d]+)\.?"
_YEAR = r"(?:,? (?:de )?(?P<year>\d{4}))?"
_FORMS = (
    r"(?P<year>\d{4})[-/年](?P<month>\d\d?)[-/月](?P<day>\d\d?)",
    r"(?<![年\d])(?P<month>\d\d?)月(?P<day>\d\d?)日",
    r"(?<![\d./])(?P<day>\d\d?)[./](?P<month>\d\d?)(?:[./](?P<year>\d{4}|\d\d))?",
    r"(?<![\d./])(?P<month>\d\d?)/(?P<day>\d\d?)(?:/(?P<year>\d{4}|\d\d))?",
    rf"\b{_DAY} (?:of |de )?{_NAME}{_YEAR}",
    rf"\b{_NAME} {_DAY}{_YEAR}",
)


def return_date(text: str, written: datetime) -> datetime | None:
    """The last date that it names in the coming half year, or None.

    A date that can be read both ways, such as 1/5, is the sooner one that is still to come.
    """
    today = datetime.combine(written.astimezone(UTC), time(), UTC)
    by_place: dict[int, datetime] = {}
    for place, date in _dates(" ".join(text[:MAX_CHARS].casefold().split()), today):
        if today <= date <= today + LONGEST:
            by_place[place] = min(date, by_place.get(place, date))
    return max(by_place.values(), default=None)


def _dates(text: str, today: datetime) -> Iterator[tuple[int, datetime]]:
    # Imported late, as it loads all the checks.
    from baton.evidence.checks.quantities import MONTHS

    for form in _FORMS:
        for found in re.finditer(rf"{form}(?!\d|[./]\d)", text):
            year = found.groupdict().get("year")
            for candidate in [2000 + int(year) % 100] if year else [today.year, today.year + 1]:
                with suppress(ValueError):
                    month = MONTHS.get(found["month"]) or int(found["month"])
                    yield found.start(), datetime(candidate, month, int(found["day"]), tzinfo=UTC)
