"""A sheet as a table: its header, its rows of data, and what the words in its cells mean (words.toml)."""

import re
import tomllib
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from baton.batches.delimited import Row
from baton.batches.sheets import Sheet
from baton.text import addresses_in, listed_addresses, one_line

FIELDS = ("email", "name", "first_name", "last_name", "company", "website", "title", "notes", "opted_out")
MAX_CELL_CHARS = 4000
_WORD = re.compile(r"[^\W_]+")
_ACCENT = re.compile("[\u0300-\u036f]")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
# "Contact: Email" in a Salesforce report, "Person - Email" from Pipedrive.
_OBJECT = re.compile(r"^(?:contact|lead|person|kontakt) ?(?::| -) ", re.IGNORECASE)
# A space or a comma in place of a dot leaves a valid address, but it is someone else's.
_BROKEN_ADDRESS = re.compile(
    r"(?:[a-z]+[ ,]|[^\W\d_]+(?:\. | \.))[\w.-]+@[\w.-]+|[\w.+-]+@[\w.-]+(?:,| \.|\. )[a-z]{2,3}"
)
_PLACEHOLDERS = frozenset({"", "-", "--", "–", "—", "n/a", "#n/a", "#nv", "null", "(no value)", "#ref!"})
MAX_TITLE_ROWS = 100


class Meaning(NamedTuple):
    """The field that a header names, and how good a name it is: 0 is best."""

    field: str
    rank: int


def normalized(text: str) -> str:
    """Lower-case words with no accents, and one space between them."""
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text[:MAX_CELL_CHARS]))
    return " ".join(_WORD.findall(_HUMP.sub(" ", bare).casefold()))


@lru_cache(maxsize=1024)
def says(name: str, text: str) -> bool:
    return pattern(name).search(normalized(text)) is not None


@lru_cache(maxsize=1024)
def meaning(header: str) -> Meaning | None:
    letters = normalized(_OBJECT.sub("", header)).replace(" ", "")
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


def at(cells: list[str], column: int) -> str:
    """One line of bounded length. A short row's last cells are empty."""
    return one_line(cells[column][:MAX_CELL_CHARS]) if column < len(cells) and cells[column] else ""


def first_text(cells: list[str], columns: Iterable[int], limit: int) -> str | None:
    texts = (at(cells, column) for column in columns)
    return next((text[:limit].rstrip() for text in texts if text.lower() not in _PLACEHOLDERS), None)


def whole_addresses(cell: str) -> Iterator[str]:
    return iter(()) if _BROKEN_ADDRESS.fullmatch(cell) else listed_addresses(cell)


def _has_address(cell: str) -> bool:
    return "@" in cell and bool(addresses_in(at([cell], 0)))


@dataclass(frozen=True)
class Table:
    """With no header, `headers` are empty and `line` is 0. `is_address` knows a cell that only data has."""

    sheet: Sheet
    line: int
    headers: list[str]
    is_address: Callable[[str], bool]

    def __iter__(self) -> Iterator[list[str]]:
        return (row.cells for row in self.rows())

    def rows(self) -> Iterator[Row]:
        apart = False
        for row in self.sheet:
            if row.line <= self.line:
                continue
            filled = list(islice(filter(str.strip, row.cells), 3))
            apart = not filled or self._is_footer(row.cells, filled, apart)
            if not (apart or self._is_header(row.cells)):
                yield row

    def address_columns(self) -> list[int]:
        """The columns that hold an address in the first rows."""
        sample = islice(self, MAX_TITLE_ROWS)
        return sorted(
            {column for cells in sample for column, cell in enumerate(cells) if self.is_address(cell)}
        )

    def _is_footer(self, cells: list[str], filled: list[str], apart: bool) -> bool:
        alone, addressed = len(filled) == 1, any("@" in cell for cell in cells)
        if (alone or not addressed) and says("footer", filled[0]):
            return True
        return (
            alone
            and apart
            and not (addressed or self.is_address(filled[0]))
            and sum(map(bool, self.headers)) > 1
        )

    def _is_header(self, cells: list[str]) -> bool:
        """Exports that were joined together repeat it."""
        return all(at(cells, column) == header for column, header in enumerate(self.headers))


def table_in(sheet: Sheet, named: Collection[str], is_address: Callable[[str], bool] = _has_address) -> Table:
    """The header is the row that names most fields. `named` are headers that the operator gave."""
    top = list(islice((row for row in sheet if any(map(str.strip, row.cells))), MAX_TITLE_ROWS))
    above = top[: _first_lead(top, is_address)]
    wanted = {header.casefold() for header in named}
    if not above:
        return Table(sheet, 0, [""] * max((len(row.cells) for row in top), default=0), is_address)
    line, cells = max(above, key=lambda row: _likeness(_texts(row.cells), wanted))
    return Table(sheet, line, _texts(cells), is_address)


def _first_lead(top: list[Row], is_address: Callable[[str], bool]) -> int:
    """An address in a title, such as that of whoever ran the report, has a header below it."""
    addressed = [any(map(is_address, row.cells)) for row in top]
    for index, row in enumerate(top):
        if not addressed[index] and "email" in _fields(_texts(row.cells)):
            return next((later for later in range(index, len(top)) if addressed[later]), len(top))
    return addressed.index(True) if any(addressed) else len(top)


def _likeness(headers: list[str], wanted: set[str]) -> tuple[int, int]:
    named = wanted.intersection(header.casefold() for header in headers)
    return len(named) + len(_fields(headers)), sum(map(bool, headers))


def _fields(headers: list[str]) -> set[str]:
    return {found.field for header in headers if header and (found := meaning(header))}


def _texts(cells: list[str]) -> list[str]:
    return [at(cells, column) for column in range(len(cells))]
