"""The `[mail]`, `[senders]` and `[transports]` tables of `baton.toml`."""

import inspect
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import time
from pathlib import Path
from typing import Annotated, Literal, get_args
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SecretStr,
)

from baton.records import Line
from baton.settings.sections import Prose, Section

Day = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
DAYS: tuple[Day, ...] = get_args(Day)

_DAY_NAMES = ("mondays", "tuesdays", "wednesdays", "thursdays", "fridays", "saturdays", "sundays")
_DAY_GROUPS = {"weekday": "mon-fri", "workday": "mon-fri", "weekend": "sat-sun", "daily": "mon-sun"}
_TO = re.compile(r"\s*(?:[-\u2010-\u2015\u2212]+|\b(?:to|through|thru|until|till)\b)\s*")
_CLOCK = re.compile(r"(\d\d?)(?:[:.h]?(\d\d))?(?::(\d\d))?\s*(?:h|([ap])\.?m?\.?)?")
_HOURS = 'write it like "09:00-17:00" or "9am to 5pm", and put any zone in time_zone'

SMTP_PORTS = {"smtp": 25, "smtp+starttls": 587, "smtps": 465}
IMAP_PORTS = {"imap": 143, "imap+starttls": 143, "imaps": 993}

_BUILT_IN_TRANSPORTS = ("smtp", "outbox")


def _parse_days(value: object) -> object:
    """Read days as people write them: short or whole names and ranges, in a list or one string."""
    if not isinstance(value, str | list | tuple):
        return value
    text = (value if isinstance(value, str) else ",".join(map(str, value))).lower()
    chosen = set()
    for word in re.findall(r"[^\s,;/&]+", _TO.sub("-", re.sub(r"every ?day", "daily", text))):
        if word != "and":
            first, _, last = _DAY_GROUPS.get(word.removesuffix("s"), word).partition("-")
            start, end = _day(first), _day(last if "-" in word or last else first)
            chosen |= {(start + step) % 7 for step in range((end - start) % 7 + 1)}
    return tuple(DAYS[number] for number in sorted(chosen))


def _parse_hours(value: object) -> object:
    """Read two times of day, on the 24-hour clock or with am and pm."""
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
    found = [number for number, name in enumerate(_DAY_NAMES) if name.startswith(word.rstrip("."))]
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


def _server_url(ports: Mapping[str, int], protocol: str) -> AfterValidator:
    def check(url: SecretStr) -> SecretStr:
        with suppress(ValueError):
            parts = urlsplit(url.get_secret_value())
            nothing_more = not (parts.path.strip("/") or parts.query or parts.fragment)
            if parts.scheme in ports and parts.hostname and parts.port != 0 and nothing_more:
                return url
        raise ValueError(
            f"it should look like {protocol}+starttls://USER:PASSWORD@HOST:PORT (or {protocol}s://, or "
            f"{protocol}://), with any / ? # in the password percent-encoded"
        )

    return AfterValidator(check)


SmtpUrl = Annotated[SecretStr, _server_url(SMTP_PORTS, "smtp")]
ImapUrl = Annotated[SecretStr, _server_url(IMAP_PORTS, "imap")]


class Mailbox(Section):
    """How a sender's mail leaves, and how fast. `[mail]` sets it for those that do not."""

    transport: str | None = None
    password_env: Annotated[str, Field(pattern=r"^[A-Z_][A-Z0-9_]*$")] | None = None
    token_command: list[str] = Field(default=[], repr=False)
    daily_cap: NonNegativeInt | None = None
    gap_seconds: Annotated[NonNegativeFloat, Field(le=86_400)] = 0
    hours: Annotated[tuple[time, time], BeforeValidator(_parse_hours)] | None = None
    days: Annotated[tuple[Day, ...], Field(min_length=1), BeforeValidator(_parse_days)] = DAYS
    time_zone: ZoneInfo | None = None
    max_bounce_rate: Annotated[NonNegativeFloat, Field(le=1)] = 0.05
    max_complaint_rate: Annotated[NonNegativeFloat, Field(le=1)] = 0.003
    follow_up_days: Annotated[list[Annotated[NonNegativeFloat, Field(le=365)]], Field(max_length=10)] = []


class Mail(Mailbox):
    """How patient sending is."""

    ca_file: Path | None = None
    timeout_seconds: Annotated[PositiveFloat, Field(le=3_600)] = 60
    claim_seconds: Annotated[PositiveFloat, Field(le=3_600)] = 60
    attempts: Annotated[PositiveInt, Field(le=1_000)] = 10
    retry_seconds: NonNegativeFloat = 30
    poll_seconds: Annotated[PositiveFloat, Field(le=86_400)] = 60
    recent_days: Annotated[NonNegativeInt, Field(le=36_500)] = 30


class Sender(Mailbox):
    """Whom a draft is from, and all that it may say about them."""

    name: Annotated[Line, Field(min_length=1)]
    address: Annotated[Line, Field(pattern=r"^[^@\s<>,;]+@[^@\s<>,;]+$")]
    company: Line
    offer: Prose
    postal_address: Line
    proof_points: list[Prose] = []
    serves: Prose = ""
    problems: list[Prose] = []
    objections: list[Prose] = []
    match_language: bool = False
    examples: list[Prose] = []
    tone: Line = ""
    signature: Prose = ""
    users: list[str] | None = None
    opt_out: Line = "If you would rather not hear from me, reply and I will not write again."
    opt_out_link: Line = "Or unsubscribe at"
    smtp_url: SmtpUrl | None = None
    imap_url: ImapUrl | None = None


def check_transports(
    transports: Mapping[str, Callable[..., object]], mail: Mail, senders: Mapping[str, Sender]
) -> None:
    for name, transport in transports.items():
        if name in _BUILT_IN_TRANSPORTS:
            raise ValueError(f"transports.{name}: that name is reserved. Choose another")
        if not _takes_one_argument(transport):
            raise ValueError(f"transports.{name} must take one argument, the message")
    for place, mailbox in {"mail": mail, **{f"senders.{key}": own for key, own in senders.items()}}.items():
        if mailbox.transport is not None and mailbox.transport not in transports:
            raise ValueError(
                f"{place}.transport: {mailbox.transport[:40]!r} is not in [transports] (it has: "
                f"{', '.join(transports) or 'none'}). For SMTP or the outbox, leave transport out"
            )
    for key, sender in senders.items():
        if sender.transport and sender.smtp_url:
            raise ValueError(f"senders.{key} has both transport and smtp_url. Keep one")


def _takes_one_argument(transport: Callable[..., object]) -> bool:
    """Check the signature now. Found at the first call, a wrong one would leave mail uncertain."""
    try:
        # A function that is not written in Python may have no signature to read.
        with suppress(ValueError):
            inspect.signature(transport).bind(None)
    except TypeError:
        return False
    return True
