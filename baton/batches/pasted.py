"""Rows that were pasted into a message: a table with a header, or one person to a line."""

import csv
import io
import re
from typing import NamedTuple

from baton.batches.leads import LeadList, read_leads
from baton.batches.table import meaning
from baton.text import addresses_in, sites_in

NAME = "Pasted rows"

_DELIMITER = re.compile(r"[\t,;|]")
_BULLET = re.compile(r"^\s*(?:[-*•]|\d{1,3}[.)])\s+")
_BETWEEN_CELLS = re.compile(r"[\t,;|<>()]| [-–—] ")
_RULE = re.compile(r"[\s|:-]*$|```")
# An order, or a line of a pasted mail.
_NO_ROW = re.compile(
    r">|(?:from|to|cc|von|an|de):|(?:please|also|and|then|write|draft|look|read|send|research)\b",
    re.IGNORECASE,
)
_PERSON = re.compile(r"(?:[^\W\d_a-z][\w.'’-]* ?){1,4}")


class Pasted(NamedTuple):
    """`table` is the rows under a header, and `prose` the rest of the message."""

    table: str
    prose: str

    def leads(self) -> LeadList:
        return read_leads(self.table.encode(), NAME)


def find(message: str) -> Pasted | None:
    lines = [line for line in message.splitlines() if not _RULE.match(line)]
    if (top := next((at for at, line in enumerate(lines) if _is_header(line)), None)) is not None:
        mark = max("\t;|,", key=lines[top].count)
        width = lines[top].count(mark)
        rows = [at for at, line in enumerate(lines) if at > top and _fits(line, mark, width)]
        if rows:
            end = rows[-1] + 1
            return Pasted("\n".join(lines[top:end]), "\n".join(lines[:top] + lines[end:]))
    people = [line for line in lines if _is_person(line)]
    if len(people) < 2:
        return None
    table = io.StringIO()
    csv.writer(table).writerows([("Email", "Website", "Name", "Notes"), *map(_cells, people)])
    return Pasted(table.getvalue(), "\n".join(line for line in lines if line not in people))


def _is_header(line: str) -> bool:
    fields = {found.field for cell in _DELIMITER.split(line) if (found := meaning(cell.strip(' "')))}
    return "email" in fields and "@" not in line and not _NO_ROW.match(line)


def _is_person(line: str) -> bool:
    """It has one address, which is not part of a sentence."""
    text = _BULLET.sub("", line).strip()
    cell = next((cell for cell in _BETWEEN_CELLS.split(text) if "@" in cell), "")
    prose = set(re.findall(r"(?<!\S)[a-z]+\b(?![\w.+-]*[@:.]\S)", cell)) - {"at", "of"}
    return len(addresses_in(text)) == 1 and not prose and not _NO_ROW.match(text)


def _fits(line: str, mark: str, width: int) -> bool:
    return not _NO_ROW.match(line) and ("@" in line or 0 < width <= line.count(mark))


def _cells(line: str) -> tuple[str, str, str, str]:
    """What is neither address, site nor name is a note, where the reader also looks for an opt-out."""
    email, site = addresses_in(line)[0], next(iter(sites_in(line)), "")
    rest = _BULLET.sub("", line)
    for known in filter(None, (email, site)):
        rest = re.sub(rf"(?: (?:at|of) )?{re.escape(known)}", ",", rest, flags=re.IGNORECASE)
    cells = [text for cell in _BETWEEN_CELLS.split(rest) if (text := cell.strip(' ":'))]
    # Only the address can tell a person's name from a company's, or from "Unsubscribed".
    local = email.partition("@")[0]
    names = (cell for cell in cells if _PERSON.fullmatch(cell))
    name = next((cell for cell in names if any(word in local for word in cell.casefold().split())), "")
    return email, site, name, ", ".join(cell for cell in cells if cell != name)
