"""Reading a file's rows as leads.

Of several rows with one address, the first that has a website to research is used. A row's address is the
first valid one in the main column, or else in the person's other ones. A social profile is not a website.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from baton import next_steps
from baton.batches import opt_outs
from baton.batches.columns import Columns, ambiguous, best, choose, email_columns, further, label, quoted
from baton.batches.opt_outs import OptOuts
from baton.batches.sheets import Upload, sheets_in
from baton.batches.table import FIELDS, Table, at, first_text, table_in, whole_addresses
from baton.errors import InvalidInput
from baton.records import Record, Request
from baton.text import Site, addresses_in, company_site, is_free_mail, one_line

MAX_FIELD_CHARS = 200
MAX_NOTES_CHARS = 1000
MAX_NAME_CHARS = 120
_APOLLO_PLACEHOLDER = "email_not_unlocked@"
_SALUTATION = re.compile(
    r"^(?:(?:Mrs?|Ms|Mx|Miss|Dr|Prof|Herrn?|Frau|Mme|Mlle|Sra?|Srta)\.? )+", re.IGNORECASE
)


Skip = Literal["duplicate", "opted out", "no email"]


class Lead(Record):
    """`website` is a bare host, to show and compare. `source` is what to fetch.

    `called` is set where `name` alone would mislead a greeting. It is the first name as its own column gives
    it, a last name with its salutation, or "" for a bare last name. `detail` says what caused the `skip`.
    """

    line: int
    email: str | None = None
    name: str | None = None
    called: str | None = None
    company: str | None = None
    website: str | None = None
    source: str | None = None
    title: str | None = None
    notes: str | None = None
    skip: Skip | None = None
    detail: str | None = None


class Job(Lead):
    """A row from a chat, which says what its own turn is asked.

    One that `is_listed` is a lead like any other, and so is not written to twice for the same sender.
    """

    request: Request
    is_listed: bool = False


# Why an address is not to be written to, and the line of the sheet of leads that says so, if it is there.
Refusing = dict[str, tuple[str, int | None]]


@dataclass(frozen=True)
class LeadList:
    """Leads in the file's order, made anew each time that they are asked for.

    `warning` is what the operator should check before anything is written.
    """

    columns: dict[str, str]
    warning: str | None
    _table: Table
    _fields: Columns
    _opt_outs: OptOuts
    _refusing: Refusing

    def __iter__(self) -> Iterator[Lead]:
        seen: dict[str, int] = {}
        for line, cells in self._table.rows():
            if self._is_filler(cells):
                continue
            email = self._email(cells)
            site = self._site(cells) or (site_of(email) if email else None)
            skip, detail = self._skip(line, cells, email, site, seen)
            if email and not skip:
                seen[email] = line
            name, called = self._name(cells)
            yield Lead(
                line=line,
                email=email,
                name=name,
                called=called,
                company=self._text(cells, "company"),
                website=site.host if site else None,
                source=site.source if site else None,
                title=self._text(cells, "title"),
                notes=first_text(cells, self._fields["notes"], MAX_NOTES_CHARS),
                skip=skip,
                detail=detail,
            )

    def _is_filler(self, cells: list[str]) -> bool:
        """Such as a row that holds only its number, or a formula that was filled down."""
        return not any(at(cells, column) for columns in self._fields.values() for column in columns)

    def _skip(
        self, line: int, cells: list[str], email: str | None, site: Site | None, seen: dict[str, int]
    ) -> tuple[Skip | None, str | None]:
        if email is None:
            reason = self._opt_outs.reason(cells)
            return ("opted out", reason) if reason else ("no email", self._mistyped(cells))
        if email in self._refusing:
            reason, where = self._refusing[email]
            return "opted out", reason if where in (None, line) else f"{reason} on line {where}"
        if email in seen:
            return "duplicate", f"line {seen[email]} has the same address"
        if not site and (better := self._lines_with_site.get(email)):
            return "duplicate", f"line {better} has the same address, and a website"
        return None, None

    def _mistyped(self, cells: list[str]) -> str | None:
        for column in self._fields["email"]:
            if (text := first_text(cells, [column], MAX_FIELD_CHARS)) and _APOLLO_PLACEHOLDER not in text:
                return f"{quoted(self._table.headers, column, text)}, which is not a valid address"
        return None

    @cached_property
    def _lines_with_site(self) -> dict[str, int]:
        """For each free-mail address, the first line that names a website."""
        lines: dict[str, int] = {}
        for line, cells in self._table.rows():
            # Validating an address is slow, so a quick look comes first.
            written = addresses_in(" ".join(at(cells, column) for column in self._fields["email"]))
            if not all(map(site_of, written)) and self._site(cells) and (email := self._email(cells)):
                lines.setdefault(email, line)
        return lines

    def _email(self, cells: list[str]) -> str | None:
        return next(_addresses(cells, self._fields["email"]), None)

    def _site(self, cells: list[str]) -> Site | None:
        return next(
            filter(None, (company_site(at(cells, column)) for column in self._fields["website"])), None
        )

    def _name(self, cells: list[str]) -> tuple[str | None, str | None]:
        """A lead's `name` and `called`."""
        first, last, whole = (self._text(cells, field) for field in ("first_name", "last_name", "name"))
        if first and last:
            first = first.removesuffix(f" {last}")
            whole = last if last.startswith(f"{first} ") else f"{first} {last}"
        written = (whole or first or last or "")[:MAX_FIELD_CHARS]
        name, given = _SALUTATION.sub("", written), _SALUTATION.sub("", f"{first or ''} ").strip()
        # With no other name beside it, what follows a title may be the last name.
        if given and (last or whole or name == written):
            is_plain = " " not in given and not given.isupper() and name.startswith(f"{given} ")
            return name, None if is_plain else given
        is_last_name = (
            " " not in name or name[0].islower() or written.startswith("Sr") or not (whole or first)
        )
        if name != written and is_last_name:
            return name, written
        return name or None, "" if last and name == last else None

    def _text(self, cells: list[str], field: str) -> str | None:
        return first_text(cells, self._fields[field], MAX_FIELD_CHARS)


def read_file(
    file: Path | Upload, columns: Mapping[str, str] | None, encoding: str | None
) -> tuple[str, LeadList]:
    """The file's name, fit to show, and its leads."""
    file = Upload.of(file)
    name = one_line(file.name)[:MAX_NAME_CHARS]
    return name, read_leads(file.data, name, columns, encoding)


def read_leads(
    data: bytes, name: str, columns: Mapping[str, str] | None = None, encoding: str | None = None
) -> LeadList:
    """The leads in a file. All of it is checked here, so that going through the leads raises nothing.

    `name` is for messages. `columns` gives a field its header or number, or "" for no column. Without an
    `encoding`, that of a file that is not Unicode is guessed.
    """
    given = given_columns(columns or {}, FIELDS)
    with naming(name):
        return _read(data, given, encoding)


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Puts the file's name before what is wrong with it."""
    try:
        yield
    except InvalidInput as error:
        raise InvalidInput(f"{one_line(name)[:200]}: {error}", code=error.code) from error


def given_columns(columns: Mapping[str, str], fields: Collection[str]) -> dict[str, str]:
    given = {re.sub("[ -]", "_", one_line(field).lower()): one_line(name) for field, name in columns.items()}
    if unknown := sorted(given.keys() - {*fields, "sheet"}):
        raise InvalidInput(
            f"{unknown[0][:60]!r} is not a field. {next_steps.NAME_FIELD(words=', '.join(fields))}"
        )
    return given


def sheet_named(tables: list[Table], name: str) -> Table:
    if found := [table for table in tables if table.sheet.name.casefold() == name.casefold()]:
        return found[0]
    names = ", ".join(one_line(table.sheet.name) for table in tables) or "none, as it is CSV"
    raise InvalidInput(f"It has no sheet {name[:60]!r}. Its sheets are: {names}.")


def _read(data: bytes, given: dict[str, str], encoding: str | None) -> LeadList:
    sheet_name = given.pop("sheet", "")
    tables = [table_in(sheet, [*filter(None, given.values())]) for sheet in sheets_in(data, encoding)]
    table = main_table([table for table in tables if table.headers], sheet_name)
    fields, warnings = choose(table, given)
    if not any(table):
        raise InvalidInput("It has a header, but no rows below it.")
    marks, refusing = OptOuts(), Refusing()
    if given.get("opted_out") != "":
        marks = opt_outs.find(table.headers, next(iter(fields["opted_out"]), None), fields["notes"], table)
        for other in tables:
            if other is not table:
                refusing |= _refusing_elsewhere(other)
        refusing |= _refusing(table, fields["email"], marks)
    fields["opted_out"] = marks.columns
    used = {
        field: ", ".join(label(table.headers, column) for column in found)
        for field, found in fields.items()
        if found
    }
    warning = " ".join(filter(None, [table.sheet.warning, *warnings])) or None
    return LeadList(used, warning, table, fields, marks, refusing)


def main_table(tables: list[Table], name: str) -> Table:
    """The one sheet of leads, among covers, summaries and lists of those who opted out."""
    if not tables:
        raise InvalidInput("It is empty. Give a header and a row for each lead.")
    if name:
        return sheet_named(tables, name)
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


def _refusing(table: Table, emails: list[int], marks: OptOuts) -> Refusing:
    """Every address of those who opted out, as any of them may be the one on another row."""
    columns = emails + further(table.headers, "other_address", set(emails))
    return {
        email: (reason, line)
        for line, cells in table.rows()
        if (reason := marks.reason(cells))
        for email in _addresses(cells, columns)
    }


def _refusing_elsewhere(table: Table) -> Refusing:
    emails, sheet = email_columns(table.headers) or table.address_columns(), one_line(table.sheet.name)
    if _lists_refusals(table):
        listed = (email for _, cells in table.sheet for email in _addresses(cells, emails))
        return dict.fromkeys(listed, (f"listed on the sheet {sheet}", None))
    found = _refusing(table, emails, opt_outs.find(table.headers, None, [], table))
    return {email: (f"{reason} on the sheet {sheet}", None) for email, (reason, _) in found.items()}


def _addresses(cells: list[str], columns: list[int]) -> Iterator[str]:
    found = (email for column in columns for email in whole_addresses(at(cells, column)))
    return (email for email in found if not email.startswith(_APOLLO_PLACEHOLDER))


def site_of(address: str) -> Site | None:
    domain = address.rpartition("@")[2]
    return None if is_free_mail(domain) else Site(domain, domain)
