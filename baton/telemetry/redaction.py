"""Keeping secrets out of logs and spans: those of the settings by value, and others by their shape."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from pydantic import BaseModel, SecretStr

from baton.settings import Settings

MARK = "[secret]"
# A secret below this length could be part of any word, so it counts only where it stands alone.
SHORT_CHARS = 8
# A server's `env` has values such as "1", which hide nothing and stand in every ref.
MIN_CHARS = 4

_HEADER_VARIABLES = ("OTEL_EXPORTER_OTLP_HEADERS", "OTEL_EXPORTER_OTLP_TRACES_HEADERS")
_SECRET_PARAMETER = r"[?&](?:code|sig|ticket|[\w-]{0,30}(?:token|key|secret|password|signature))="
# In each, the group is what stays.
_SHAPES = [
    re.compile(shape, re.ASCII | re.IGNORECASE)
    for shape in (
        r"(://[^\s:/]*:)[^\s/]+(?=@)",
        rf"({_SECRET_PARAMETER})[^\s&\"']+",
        r"(unsubscribe(?:/|%2F))[\w%]+",
        r"(\bbearer +(?!token\b)|\bauthorization\W{1,6}basic +)[\w.~+/=-]+",
        r"()baton_[\w-]{43,}",  # A user's token.
        r"()\d{1,9}\.[\w-]{43}(?![\w-])",  # A sign-in code, or the console's cookie.
        r"()(?<![\w-])eyJ[\w-]+\.[\w-]+\.[\w-]*",  # A JSON Web Token.
    )
]


class Redactor:
    def __init__(self) -> None:
        self._values: frozenset[str] = frozenset()
        self._variables = frozenset({"PGPASSWORD"})

    def learn(self, settings: Settings) -> None:
        for name, value in _leaves(settings):
            if isinstance(value, SecretStr):
                self._values |= {value.get_secret_value()}
            elif isinstance(value, str) and name.endswith("_env"):
                self._variables |= {value}
            elif isinstance(value, str) and name.endswith("url"):
                self._values |= set(_passwords(value))
        headers = ",".join(os.environ.get(name, "") for name in _HEADER_VARIABLES).split(",")
        self._values |= {unquote(header.partition("=")[2]) for header in headers}

    def text(self, text: str) -> str:
        # Variables are read each time, as whoever uses them does.
        known = self._values | {os.environ.get(name, "") for name in self._variables}
        text = _any_of(known).sub(MARK, text)
        for shape in _SHAPES:
            text = shape.sub(rf"\1{MARK}", text)
        return text

    def within(self, value: Any) -> Any:
        """Redact every string in a value, before it is written as JSON, which then stays valid."""
        if isinstance(value, dict):
            return {key: self.within(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [self.within(inner) for inner in value]
        return self.text(value) if isinstance(value, str) else value


def _leaves(value: object, field: str = "") -> Iterator[tuple[str, object]]:
    """Every value in the settings, with the name of the nearest field that holds it."""
    if isinstance(value, BaseModel):
        for name, inner in value:
            yield from _leaves(inner, name)
    elif isinstance(value, Mapping | list | tuple | set | frozenset):
        for inner in value.values() if isinstance(value, Mapping) else value:
            yield from _leaves(inner, field)
    else:
        yield field, value


def _passwords(url: str) -> Iterator[str]:
    """The passwords in a URL. `urlsplit` would miss a database's password that holds a slash."""
    log_in, _, _ = url.partition("://")[2].rpartition("@")
    in_query = re.findall(rf"{_SECRET_PARAMETER}([^&]+)", url, re.IGNORECASE)
    for password in (log_in.partition(":")[2], *in_query):
        yield from (password, unquote(password))


def _parts(secret: str) -> list[str]:
    """The whole, and what may turn up alone: one of two keys, or a URL's password or path."""
    path = secret.partition("://")[2].partition("/")[2]
    # Without its slash, a path such as /notifications is a word that any line may hold.
    path = f"/{path}" if path.isalpha() else path
    pieces = [piece for piece in (*secret.split(), path) if len(piece) >= SHORT_CHARS]
    return [part for part in (secret.strip(), *pieces, *_passwords(secret)) if len(part) >= MIN_CHARS]


def _spellings(secret: str) -> Iterator[str]:
    """Each part as it is, and as a URL, JSON or `repr` would have it."""
    for part in _parts(secret):
        encoded = part.encode(errors="backslashreplace")
        yield from (part, quote(encoded, safe=""), quote_plus(encoded))
        yield from (json.dumps(part)[1:-1], repr(part)[1:-1], repr(encoded)[2:-1])


@lru_cache(maxsize=8)
def _any_of(secrets: frozenset[str]) -> re.Pattern[str]:
    spellings = {spelling for secret in secrets for spelling in _spellings(secret)}
    choices = [
        re.escape(spelling) if len(spelling) >= SHORT_CHARS else rf"(?<!\w){re.escape(spelling)}(?!\w)"
        for spelling in sorted(spellings, key=len, reverse=True)
    ]
    return re.compile("|".join(choices) or "(?!)")
