"""Finding the header of a sheet, and the rows of data between it and any footer."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import islice

from baton.delimited import Row
from baton.leads.cells import at
from baton.leads.sheets import Sheet
from baton.leads.words import meaning, says
from baton.text import addresses_in

MAX_TITLE_ROWS = 100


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
