"""Which columns of a table hold which field."""

import shlex
from collections.abc import Callable, Iterable, Mapping

from baton import next_steps
from baton.batches.table import FIELDS, Meaning, Table, at, meaning, normalized, says
from baton.errors import InvalidInput
from baton.text import addresses_in, company_site

MAX_NAMED_COLUMNS = 12
MAX_QUOTED_CHARS = 120


Columns = dict[str, list[int]]


def choose(table: Table, given: Mapping[str, str]) -> tuple[Columns, list[str]]:
    """Each field's columns, of which a row uses the first filled, and warnings of where they disagree."""
    columns = {field: best(table.headers, field) for field in FIELDS}
    columns["website"] = _holding_sites(table)
    _pair_names(table.headers, columns)
    named = {field: named_column(table, field, header) for field, header in given.items()}
    taken = {column for field in named if field != "opted_out" for column in named[field]}
    columns = {field: [column for column in found if column not in taken] for field, found in columns.items()}
    if named.get("name"):
        columns |= {"first_name": [], "last_name": []}
    columns |= named
    warnings = [
        *_disagreement(table, "email", columns["email"], _address),
        *_disagreement(table, "website", columns["website"], _host),
    ]
    for field, words in (("email", "other_address"), ("website", "other_site")):
        if field not in named:
            columns[field] += further(table.headers, words, {*taken, *columns[field]})
    if not columns["email"] and "email" not in named:
        columns["email"] = _unheaded_addresses(table, columns)
    return columns, warnings


def email_columns(headers: list[str]) -> list[int]:
    """All that hold the person's own addresses, the main one first."""
    main = best(headers, "email")
    return main + further(headers, "other_address", set(main))


def best(headers: list[str], field: str) -> list[int]:
    ranks = {
        column: found.rank
        for column, header in enumerate(headers)
        if (found := meaning(header)) and found.field == field
    }
    return [column for column, rank in ranks.items() if rank == min(ranks.values())]


def label(headers: list[str], column: int) -> str:
    return at(headers, column)[:60] or f"column {column + 1}"


def quoted(headers: list[str], column: int, words: str) -> str:
    shown = words if len(words) <= MAX_QUOTED_CHARS else f"{words[:MAX_QUOTED_CHARS]}…"
    return f'{label(headers, column)} says "{shown}"' if words else f"{label(headers, column)} is empty"


def ambiguous(problem: str, field: str, choices: Iterable[str]) -> InvalidInput:
    options = " or --column ".join(shlex.quote(f"{field}={choice}") for choice in choices)
    return InvalidInput(f"{problem} {next_steps.PICK_COLUMN(rest=options)}", code="ambiguous_columns")


def further(headers: list[str], words: str, taken: set[int]) -> list[int]:
    return [column for column, header in enumerate(headers) if says(words, header) and column not in taken]


def _holding_sites(table: Table) -> list[int]:
    """LinkedIn's "URL" holds only profiles, and an empty "Website" must not hide a filled "URL"."""
    headers = list(table.headers)
    for column, header in enumerate(table.headers):
        if best([header], "website") and not any(company_site(at(cells, column)) for cells in table):
            headers[column] = ""
    return best(headers, "website")


def _pair_names(headers: list[str], columns: Columns) -> None:
    """Name is the last name beside Vorname, as is Nom beside Prénom; Nombre is the first beside Apellidos."""
    bare = [column for column in columns["name"] if meaning(headers[column]) == Meaning("name", 1)]
    if bare and bool(columns["first_name"]) != bool(columns["last_name"]):
        columns["last_name" if columns["first_name"] else "first_name"], columns["name"] = bare, []


def named_column(table: Table, field: str, header: str) -> list[int]:
    if not header:
        return []
    headers = table.headers
    for form in (str.casefold, normalized):
        found = [column for column, name in enumerate(headers) if name and form(name) == form(header)]
        if len(found) > 1:
            numbers = [str(column + 1) for column in found[:MAX_NAMED_COLUMNS]]
            raise ambiguous(f"{len(found)} columns are headed {header!r}.", field, numbers)
        if found:
            return found
    if header.isdecimal() and len(header) < 6 and 0 < int(header) <= len(headers):
        return [int(header) - 1]
    raise InvalidInput(
        f"It has no column {header[:60]!r}. "
        f"Give a number from 1 to {len(headers)}, or a header: {_listed(table)}."
    )


def _unheaded_addresses(table: Table, columns: Columns) -> list[int]:
    """A list with no addresses at all, as from Sales Navigator, is read; one with unknown headers is not."""
    if candidates := table.address_columns()[:MAX_NAMED_COLUMNS]:
        if table.headers == [""]:
            return candidates
        labels = ", ".join(label(table.headers, column) for column in candidates)
        problem = f"No header is known to mean the lead's email address. There are addresses in: {labels}."
        raise ambiguous(problem, "email", (choice(table.headers, column) for column in candidates))
    if not any(columns.values()):
        problem = (
            f"No header is known, and the first rows hold no address. The columns are: {_listed(table)}."
        )
        raise ambiguous(problem, "email", ["HEADER"])
    return []


def _disagreement(
    table: Table, field: str, columns: list[int], read: Callable[[str], str | None]
) -> list[str]:
    """A warning if columns for one field differ on a few rows. If they mostly do, they are two things."""
    if len(columns) < 2:
        return []
    agreeing, differing = 0, []
    for line, cells in table.rows():
        values = [value for column in columns if (value := read(at(cells, column)))]
        shortest = min(values, key=len, default="")
        # shop.acme.example is no other company than acme.example.
        related = (shortest,) if field == "email" else (shortest, *_below(shortest, values))
        if any(value not in related for value in values):
            differing.append(line)
        elif values:
            agreeing += 1
    if not differing:
        return []
    candidates = columns[:MAX_NAMED_COLUMNS]
    labels = " and ".join(repr(label(table.headers, column)) for column in candidates)
    more = f" and {len(differing) - 1:,} more" if differing[1:] else ""
    problem = f"{labels} could each be the {field}, and they differ on line {differing[0]}{more}."
    if len(differing) > agreeing:
        raise ambiguous(problem, field, (choice(table.headers, column) for column in candidates))
    return [f"{problem} The first is used."]


def _below(domain: str, hosts: Iterable[str]) -> list[str]:
    return [host for host in hosts if host.endswith(f".{domain}")]


def _address(cell: str) -> str | None:
    return next(iter(addresses_in(cell)), None)


def _host(cell: str) -> str | None:
    return site.host if (site := company_site(cell)) else None


def choice(headers: list[str], column: int) -> str:
    header = at(headers, column)
    unique = [name.casefold() for name in headers].count(header.casefold()) == 1
    return header if unique and 0 < len(header) <= 60 else str(column + 1)


def _listed(table: Table) -> str:
    labels = [label(table.headers, column) for column in range(len(table.headers))]
    return ", ".join(labels[:MAX_NAMED_COLUMNS]) + (", …" if labels[MAX_NAMED_COLUMNS:] else "")
