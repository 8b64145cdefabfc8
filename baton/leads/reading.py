"""A file's rows as leads."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from baton.errors import InvalidInput
from baton.leads import opt_outs
from baton.leads.cells import at, first_text, site_in, site_of
from baton.leads.columns import Columns, ambiguous, best, choose, label
from baton.leads.opt_outs import OptOuts
from baton.leads.records import Lead, Skip
from baton.leads.sheets import sheets_in
from baton.leads.table import Table, table_in
from baton.leads.words import FIELDS, says
from baton.text import listed_addresses, one_line

MAX_FIELD_CHARS = 200
MAX_NOTES_CHARS = 1000

_APOLLO_PLACEHOLDER = "email_not_unlocked@"
_SALUTATION = re.compile(r"^(?:(?:Mrs?|Ms|Mx|Miss|Dr|Prof|Herrn?|Frau|Mme|Mlle|Sra?|Srta)\.? )+")


@dataclass(frozen=True)
class LeadList:
    """Leads in the file's order, made anew each time that they are asked for."""

    columns: dict[str, str]
    _table: Table
    _fields: Columns
    _opt_outs: OptOuts
    _refusing: frozenset[str]

    @property
    def warning(self) -> str | None:
        """What the operator should check before anything is written."""
        if (encoding := self._table.sheet.encoding).startswith(("utf", "ascii")):
            return None
        return (
            f"The file is not Unicode, and was read as {encoding}. "
            'If accented letters look wrong, save it as "CSV UTF-8".'
        )

    def __iter__(self) -> Iterator[Lead]:
        seen: set[str] = set()
        for line, cells in self._table.rows():
            if self._is_filler(cells):
                continue
            email = next(_addresses(cells, self._fields["email"]), None)
            yield self._lead(line, cells, email, self._skip(cells, email, seen))
            seen.add(email or "")

    def _is_filler(self, cells: list[str]) -> bool:
        """Such as a row that holds only its number, or a formula that was filled down."""
        return not any(at(cells, column) for columns in self._fields.values() for column in columns)

    def _skip(self, cells: list[str], email: str | None, seen: set[str]) -> Skip | None:
        if email is None:
            return "opted out" if self._opt_outs.apply_to(cells) else "no email"
        if email in self._refusing:
            return "opted out"
        return "duplicate" if email in seen else None

    def _lead(self, line: int, cells: list[str], email: str | None, skip: Skip | None) -> Lead:
        sites = filter(None, (site_in(at(cells, column)) for column in self._fields["website"]))
        site = next(sites, None) or (site_of(email) if email else None)
        return Lead(
            line=line,
            email=email,
            name=self._name(cells),
            company=self._text(cells, "company"),
            website=site.host if site else None,
            source=site.source if site else None,
            title=self._text(cells, "title"),
            notes=first_text(cells, self._fields["notes"], MAX_NOTES_CHARS),
            skip=skip,
        )

    def _name(self, cells: list[str]) -> str | None:
        first, last, whole = (self._text(cells, field) for field in ("first_name", "last_name", "name"))
        if first and last:
            whole = last if last.startswith(f"{first} ") else f"{first} {last}"
        return _SALUTATION.sub("", whole or first or last or "")[:MAX_FIELD_CHARS] or None

    def _text(self, cells: list[str], field: str) -> str | None:
        return first_text(cells, self._fields[field], MAX_FIELD_CHARS)


def read_leads(data: bytes, name: str, columns: Mapping[str, str] | None = None) -> LeadList:
    """Checks the whole file, so that going through the leads raises nothing.

    `name` is for messages. `columns` gives a field its header or number, or "" for no column.
    """
    given = _given(columns or {})
    try:
        return _read(data, given)
    except InvalidInput as error:
        raise InvalidInput(f"{one_line(name)[:200]}: {error}", code=error.code) from error


def _given(columns: Mapping[str, str]) -> dict[str, str]:
    given = {re.sub("[ -]", "_", one_line(field).lower()): one_line(name) for field, name in columns.items()}
    if unknown := sorted(given.keys() - {*FIELDS, "sheet"}):
        raise InvalidInput(
            f"{unknown[0][:60]!r} is not a field. --column takes {', '.join(FIELDS)} or sheet."
        )
    return given


def _read(data: bytes, given: dict[str, str]) -> LeadList:
    sheet_name = given.pop("sheet", "")
    tables = [table_in(sheet, [*filter(None, given.values())]) for sheet in sheets_in(data)]
    table = _main([table for table in tables if table.headers], sheet_name)
    fields = choose(table, given)
    if not any(table):
        raise InvalidInput("It has a header, but no rows below it.")
    marks, refusing = OptOuts(), set[str]()
    if given.get("opted_out") != "":
        marks = opt_outs.find(table.headers, next(iter(fields["opted_out"]), None), fields["notes"], table)
        refusing.update(_refusing(table, fields["email"], marks))
        refusing.update(*(_refusing_elsewhere(other) for other in tables if other is not table))
    fields["opted_out"] = marks.columns
    used = {
        field: ", ".join(label(table.headers, column) for column in found)
        for field, found in fields.items()
        if found
    }
    return LeadList(used, table, fields, marks, frozenset(refusing))


def _main(tables: list[Table], name: str) -> Table:
    """The one sheet of leads, among covers, summaries and lists of those who opted out."""
    if not tables:
        raise InvalidInput("It is empty. Give a header and a row for each lead.")
    if name:
        if found := [table for table in tables if table.sheet.name.casefold() == name.casefold()]:
            return found[0]
        names = ", ".join(one_line(table.sheet.name) for table in tables) or "none, as it is CSV"
        raise InvalidInput(f"It has no sheet {name[:60]!r}. Its sheets are: {names}.")
    usable = [table for table in tables if not _lists_refusals(table)]
    if not usable:
        raise ambiguous(
            "Its sheet is named as a list of opt-outs.", "sheet", [one_line(tables[0].sheet.name)]
        )
    shown = [table for table in usable if table.sheet.visible] or usable
    addressed = [table for table in shown if table.address_columns()]
    leads = [table for table in addressed if best(table.headers, "email")] or addressed
    if len(leads) > 1:
        raise ambiguous(
            "Several sheets hold leads.", "sheet", (one_line(table.sheet.name) for table in leads)
        )
    return leads[0] if leads else max(shown, key=lambda table: len(table.headers))


def _lists_refusals(table: Table) -> bool:
    return opt_outs.refuses(table.sheet.name)


def _refusing(table: Table, emails: list[int], marks: OptOuts) -> Iterator[str]:
    """Every address of those who opted out, as any of them may be the one on another row."""
    columns = emails + [
        column for column, header in enumerate(table.headers) if says("other_address", header)
    ]
    return (email for cells in table if marks.apply_to(cells) for email in _addresses(cells, columns))


def _refusing_elsewhere(table: Table) -> Iterator[str]:
    emails = best(table.headers, "email") or table.address_columns()
    if _lists_refusals(table):
        return (email for _, cells in table.sheet for email in _addresses(cells, emails))
    return _refusing(table, emails, opt_outs.find(table.headers, None, [], table))


def _addresses(cells: list[str], columns: list[int]) -> Iterator[str]:
    found = (email for column in columns for email in listed_addresses(at(cells, column)))
    return (email for email in found if not email.startswith(_APOLLO_PLACEHOLDER))
