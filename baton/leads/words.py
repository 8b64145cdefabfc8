"""The words of headers and cells that the reader knows, from words.toml."""

import re
import tomllib
import unicodedata
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

FIELDS = ("email", "name", "first_name", "last_name", "company", "website", "title", "notes", "opted_out")
MAX_CELL_CHARS = 4000

_WORD = re.compile(r"[^\W_]+")
_ACCENT = re.compile("[\u0300-\u036f]")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
# "Contact: Email" in a Salesforce report, "Person - Email" from Pipedrive.
_OBJECT = re.compile(r"^(?:contact|lead|person|kontakt) ?(?::| -) ", re.IGNORECASE)


class Meaning(NamedTuple):
    """The field that a header names, and how good a name it is: 0 is best."""

    field: str
    rank: int


def spoken(text: str) -> str:
    """Lower-case words with no accents, and one space between them."""
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text[:MAX_CELL_CHARS]))
    return " ".join(_WORD.findall(_HUMP.sub(" ", bare).casefold()))


@lru_cache(maxsize=1024)
def says(name: str, text: str) -> bool:
    return pattern(name).search(spoken(text)) is not None


@lru_cache(maxsize=1024)
def meaning(header: str) -> Meaning | None:
    letters = spoken(_OBJECT.sub("", header)).replace(" ", "")
    for field, ranked in _words()["fields"].items():
        for rank, names in enumerate(ranked):
            if _compiled(names).fullmatch(letters):
                return Meaning(field, rank)
    return None


def pattern(name: str) -> re.Pattern[str]:
    return _compiled(_words()["patterns"][name])


@cache
def _compiled(lines: str) -> re.Pattern[str]:
    return re.compile("|".join(lines.strip().splitlines()))


@cache
def _words() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("words.toml").read_text("utf-8"))
