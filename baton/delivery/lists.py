"""Reading addresses and domains as people type them, and as lists and spreadsheets hold them."""

import re
from contextlib import suppress

from baton import delimited
from baton.delimited import Row
from baton.errors import InvalidInput
from baton.text import address, listed_addresses, one_line

_DOMAIN = re.compile(r"(?:https?://|\*?@|\*?\.)?(?:www\.(?=[^.]+\.))?([^\s@/]+?)\.?/?", re.IGNORECASE)
_HEADING = re.compile(r"mail|address|recipient|courriel|correo|domain|entry", re.IGNORECASE)
MAX_DOMAIN_CHARS = 300
MAX_TITLE_ROWS = 20


def entry(text: str) -> str:
    """One address or domain, in the form that is stored."""
    if len(found := list(listed_addresses(text)) or _domains(text)) != 1:
        raise InvalidInput(f"{one_line(text)[:80]!r} is neither an email address nor a domain.")
    return found[0]


def read(text: str) -> tuple[list[str], list[int]]:
    """The entries of a list or a CSV file, and the numbers of the lines that hold none."""
    columns, rows = _under_heading(_rows(text))
    entries, skipped = [], []
    for line, row in rows:
        cells = _picked(row, columns) if columns else row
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
    rows = (Row(line, [one_line(cell) for cell in cells]) for line, cells in delimited.rows(text))
    return [row for row in rows if any(row.cells) and not _is_comment(row.cells)]


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("#") and not any(cells[1:])


def _under_heading(rows: list[Row]) -> tuple[set[int], list[Row]]:
    """The columns that a heading above the first entry names, if there is one, and the rows below it."""
    first = next((index for index, (_, cells) in enumerate(rows) if _entries(cells)), 0)
    for index in reversed(range(min(first, MAX_TITLE_ROWS))):
        names = rows[index].cells
        columns = {column for column, name in enumerate(names) if _HEADING.search(name) and "@" not in name}
        is_title = sum(map(bool, names)) == 1 and any(rows[first].cells[1:])
        if columns and not is_title:
            return columns, rows[index + 1 :]
    return set(), rows


def _picked(cells: list[str], columns: set[int]) -> list[str]:
    return [cell for column, cell in enumerate(cells) if column in columns]


def _entries(cells: list[str]) -> list[str]:
    """A domain beside an address, even a mistyped one, is only where that person works."""
    personal = any("@" in cell.lstrip("*@") for cell in cells)
    return [found for cell in cells for found in (listed_addresses if personal else _domains)(cell)]


def _domains(cell: str) -> list[str]:
    name = cell.partition(" #")[0].strip()
    if len(name) <= MAX_DOMAIN_CHARS and (match := _DOMAIN.fullmatch(name)):
        with suppress(InvalidInput):
            return [address(f"x@{match[1]}").partition("@")[2]]
    return []
