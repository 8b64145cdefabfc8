"""Reading a file's rows as addresses and domains to suppress."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from baton import next_steps
from baton.batches import opt_outs
from baton.batches.columns import (
    MAX_NAMED_COLUMNS,
    ambiguous,
    best,
    choice,
    email_columns,
    label,
    named_column,
)
from baton.batches.delimited import Row
from baton.batches.leads import given_columns, naming, sheet_named
from baton.batches.sheets import Sheet, sheets_in
from baton.batches.table import Table, at, meaning, says, table_in, whole_addresses
from baton.delivery.addresses import domain_in
from baton.delivery.suppression import Suppressing
from baton.errors import InvalidInput
from baton.text import one_line

FIELDS = ("email", "domain", "opted_out")
_PERSONAL = re.compile(r"[^\s*@]\s*@")


class SuppressionList(NamedTuple):
    """`skipped` are the lines with no valid entry, and `unmarked` those that say they have not opted out."""

    entries: list[str]
    skipped: list[int]
    unmarked: list[int]
    warning: str | None


def read_suppressions(
    data: bytes, name: str, columns: Mapping[str, str] | None = None, encoding: str | None = None
) -> SuppressionList:
    """Takes what `read_leads` does. Unlike a lead list, it needs no header, and a row may be a domain."""
    given = given_columns(columns or {}, FIELDS)
    with naming(name):
        sheets = [replace(sheet, read=partial(_uncommented, sheet)) for sheet in sheets_in(data, encoding)]
        wanted, headers = given.pop("sheet", ""), [*filter(None, given.values())]
        found = SuppressionList([], [], [], sheets[0].warning if sheets else None)
        for table in _lists([table_in(sheet, headers, _is_entry) for sheet in sheets], wanted):
            _add_rows(table, given, found)
        if found.unmarked and not found.entries:
            raise InvalidInput(f"No row is marked as opted out. {next_steps.SUPPRESS_ALL()}")
        if not found.entries:
            raise InvalidInput("It holds no address or domain. Give one to a line, or a column named email.")
    # Only the entries are kept, so a guess at the encoding matters only if it shows in them.
    return found._replace(warning=None) if all(map(str.isascii, found.entries)) else found


def _uncommented(sheet: Sheet) -> Iterator[Row]:
    for row in sheet:
        is_comment = at(row.cells, 0).startswith("#") and not any(map(_is_data, row.cells[1:]))
        if not is_comment:
            yield row


def _is_data(cell: str) -> bool:
    """What follows "#" as the header of row numbers, or as an order's number, and not in a comment."""
    return _is_entry(cell) or meaning(cell) is not None


def _is_entry(cell: str) -> bool:
    """A mistyped address counts, so that it is reported. A header such as contact.email does not."""
    return bool(_PERSONAL.search(cell) or (domain_in(one_line(cell)) and not meaning(cell)))


def _lists(tables: list[Table], wanted: str) -> list[Table]:
    if wanted:
        return [sheet_named(tables, wanted)]
    filled = [table for table in tables if table.address_columns()]
    if named := [table for table in filled if opt_outs.refuses(table.sheet.name)]:
        return named
    shown = [table for table in filled if table.sheet.visible] or filled
    lists = [table for table in shown if best(table.headers, "email")] or shown
    if len(lists) > 1:
        raise ambiguous("Several sheets hold addresses.", "sheet", (one_line(t.sheet.name) for t in lists))
    return lists


def _add_rows(table: Table, given: dict[str, str], found: SuppressionList) -> None:
    columns, is_unmarked = _columns(table, given), _unmarked_test(table, given)
    for line, cells in table.sheet:
        if line >= table.line:
            break
        # Reported, in case this is no title but a first list with no header.
        if any(_is_entry(cell) and " " not in cell.strip() for cell in cells):
            found.skipped.append(line)
    for line, cells in table.rows():
        if is_unmarked(cells):
            found.unmarked.append(line)
        elif entries := _entries([one_line(cell) for at_, cell in enumerate(cells) if at_ in columns]):
            found.entries.extend(entries)
        else:
            found.skipped.append(line)


def _columns(table: Table, given: dict[str, str]) -> set[int] | range:
    """Those that hold the person's own addresses or a domain. With no header, all do."""
    headers = table.headers
    named = {
        field: named_column(table, field, given[field]) for field in ("email", "domain") if field in given
    }
    emails = named.get("email", email_columns(headers))
    domains = named.get("domain", [column for column, name in enumerate(headers) if says("domain", name)])
    if emails or "email" in named:
        return {*emails, *domains}
    if not named and sum(map(bool, headers)) < 2 and not says("colleague", " ".join(headers)):
        return range(max(len(cells) for cells in table))
    unknown = [
        column
        for column in table.address_columns()
        if column not in domains and not says("colleague", at(headers, column))
    ]
    personal = [column for column in unknown if any(_PERSONAL.search(at(cells, column)) for cells in table)]
    if len(candidates := personal or ([] if domains else unknown)) > 1:
        shown = candidates[:MAX_NAMED_COLUMNS]
        labels = ", ".join(label(headers, column) for column in shown)
        problem = f"Several columns could hold what is to be suppressed: {labels}."
        raise ambiguous(problem, "email", (choice(headers, column) for column in shown))
    return {*candidates, *domains}


def _unmarked_test(table: Table, given: dict[str, str]) -> Callable[[list[str]], bool]:
    """Being on the list is enough, unless a row itself says that the person has not opted out."""
    if given.get("opted_out") == "":
        return lambda _: False
    named = named_column(table, "opted_out", given.get("opted_out", ""))
    marks = opt_outs.find(table.headers, next(iter(named), None), [], table)
    # One who has not bounced may be on the list for another reason.
    flags = [column for column in marks.refusals if not says("bounces", at(table.headers, column))]
    # An empty box is a no, but an empty date or reason is not.
    boxes = [column for column in flags if any(opt_outs.is_ticked(at(cells, column)) for cells in table)]

    def is_unmarked(cells: list[str]) -> bool:
        says_so = (
            any(says("no", at(cells, column)) for column in flags)
            or any(opt_outs.is_blank(at(cells, column)) for column in boxes)
            or any(says("subscribed", at(cells, column)) for column in (*flags, *marks.statuses))
        )
        return says_so and not marks.reason(cells)

    return is_unmarked


def _entries(cells: list[str]) -> list[str]:
    """A domain beside an address, even a mistyped one, is only where that person works."""
    if any(map(_PERSONAL.search, cells)):
        return [found for cell in cells for found in whole_addresses(cell)]
    return [found for cell in cells if (found := domain_in(cell))]


class Imported(Suppressing):
    """What came of a suppression list. `unmarked` numbers the lines that say they have not opted out."""

    unmarked: list[int] = []
    warning: str | None = None
