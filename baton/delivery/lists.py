"""Reading addresses and domains as people type them, and as lists and spreadsheets hold them."""

import csv
import io
import re
from contextlib import suppress

from baton.errors import InvalidInput
from baton.text import address, one_line

_BETWEEN_ADDRESSES = re.compile(r"[\s,;:|<>()\[\]\"]+")
_DOMAIN = re.compile(r"(?:https?://|\*?@|\*?\.)?(?:www\.(?=[^.]+\.))?([^\s@/]+?)\.?/?", re.IGNORECASE)
_ADDRESS_HEADING = re.compile(r"mail|address|recipient|courriel|correo", re.IGNORECASE)
_DOMAIN_HEADING = re.compile(r"domain|entry", re.IGNORECASE)
MAX_DOMAIN_CHARS = 300

Row = tuple[int, list[str]]


def entry(text: str) -> str:
    """One address or domain, in the form that is stored."""
    if len(found := _addresses(text) or _domains(text)) != 1:
        raise InvalidInput(f"{one_line(text)[:80]!r} is neither an email address nor a domain.")
    return found[0]


def read(text: str) -> tuple[list[str], list[int]]:
    """The entries of a list or a CSV file, and the numbers of the lines that hold none."""
    rows = _rows(text)
    heading, rows = _split_heading(rows)
    for_addresses, for_domains = _columns(heading, _ADDRESS_HEADING), _columns(heading, _DOMAIN_HEADING)
    entries, skipped = [], []
    for line, cells in rows:
        if heading:
            cells = [cells[column] for column in (*for_addresses, *for_domains) if column < len(cells)]
        if found := _entries(cells):
            entries += found
        else:
            skipped.append(line)
    if not entries:
        raise InvalidInput(
            "The file holds no address or domain. Give one to a line, or a column named email."
        )
    return entries, skipped


def _rows(text: str) -> list[Row]:
    # Strict, as a stray quotation mark would otherwise swallow the lines after it.
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=max(",;\t|", key=text.count), strict=True)
    try:
        rows = [(reader.line_num, [one_line(cell) for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise InvalidInput(f"Line {reader.line_num} is not valid CSV: {error}. Check its quotes.") from error
    return [(line, cells) for line, cells in rows if any(cells) and not _is_comment(cells)]


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("#") and not any(cells[1:])


def _split_heading(rows: list[Row]) -> tuple[list[str], list[Row]]:
    """The heading is the row just above the first entry, if it names a column of addresses or domains."""
    first = next((index for index, (_, cells) in enumerate(rows) if _entries(cells)), 0)
    above = rows[first - 1][1] if first else []
    named = [*_columns(above, _ADDRESS_HEADING), *_columns(above, _DOMAIN_HEADING)]
    if named and len(above) >= len(rows[first][1]):
        return above, rows[first:]
    return [], rows


def _columns(heading: list[str], wanted: re.Pattern[str]) -> list[int]:
    return [column for column, name in enumerate(heading) if wanted.search(name) and "@" not in name]


def _entries(cells: list[str]) -> list[str]:
    """A domain beside an address, even a mistyped one, is only where that person works."""
    personal = any("@" in cell.lstrip("*@") for cell in cells)
    return [found for cell in cells for found in (_addresses if personal else _domains)(cell)]


def _addresses(cell: str) -> list[str]:
    found = []
    for word in _BETWEEN_ADDRESSES.split(cell):
        if "@" in word.lstrip("*@"):
            with suppress(InvalidInput):
                found.append(address(word.strip("'.‘’“”")))
    return found


def _domains(cell: str) -> list[str]:
    name = cell.partition(" #")[0].strip()
    if len(name) <= MAX_DOMAIN_CHARS and (match := _DOMAIN.fullmatch(name)):
        with suppress(InvalidInput):
            return [address(f"x@{match[1]}").partition("@")[2]]
    return []
