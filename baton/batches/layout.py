"""A file's sheets and columns, with a few values of each, for a person to choose among."""

from collections.abc import Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

from baton.batches.columns import choice, label
from baton.batches.leads import given_columns, main_table, naming
from baton.batches.sheets import Upload, sheets_in
from baton.batches.table import FIELDS, MAX_TITLE_ROWS, Table, at, table_in
from baton.errors import InvalidInput
from baton.records import Record
from baton.text import one_line

SAMPLE_VALUES = 3
MAX_VALUE_CHARS = 60


class Column(Record):
    """`choice` is what names it in `columns`: its header or, if that would not do, its number."""

    choice: str
    header: str
    values: list[str]


class Layout(Record):
    """`sheets` is empty for CSV, and `columns` while it is not clear which sheet is meant."""

    sheets: list[str]
    columns: list[Column]


def read_layout(file: Path | Upload, columns: Mapping[str, str] | None, encoding: str | None) -> Layout:
    file, given = Upload.of(file), given_columns(columns or {}, FIELDS)
    sheet, found = given.pop("sheet", ""), []
    with naming(file.name):
        tables = [table_in(one, [*filter(None, given.values())]) for one in sheets_in(file.data, encoding)]
        tables = [table for table in tables if table.headers]
        with suppress(InvalidInput):
            found = _columns(main_table(tables, sheet))
    return Layout(sheets=[one_line(table.sheet.name) for table in tables if table.sheet.name], columns=found)


def _columns(table: Table) -> list[Column]:
    sample, found = list(islice(table, MAX_TITLE_ROWS)), []
    for column, header in enumerate(table.headers):
        values = [*dict.fromkeys(filter(None, (at(cells, column)[:MAX_VALUE_CHARS] for cells in sample)))]
        if header or values:
            named, shown = choice(table.headers, column), label(table.headers, column)
            found.append(Column(choice=named, header=shown, values=values[:SAMPLE_VALUES]))
    return found
