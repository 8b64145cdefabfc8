"""Check a JSON Lines file of claims, each with its own evidence."""

from pathlib import Path

from pydantic import Field, StrictInt, ValidationError

from baton.errors import InvalidInput
from baton.evidence import checks
from baton.records import Flag, Record
from baton.text import explain, plain, read_utf8

MAX_BYTES = 10_000_000
MAX_EVIDENCE = 50_000
MAX_CLAIM = 2_000


class CheckedClaim(Record):
    id: str | int
    supported: bool
    flags: list[Flag]


class Row(Record):
    id: str | StrictInt
    evidence: str = Field(max_length=MAX_EVIDENCE)
    claim: str = Field(max_length=MAX_CLAIM, pattern=r"\S")


def check_file(path: Path) -> list[CheckedClaim]:
    """One result for each line, in order."""
    return [check_row(row) for row in read_rows(path)]


def read_rows(path: Path) -> list[Row]:
    """A bad line refuses the file before any is checked."""
    lines = enumerate(read_utf8(path, MAX_BYTES).split("\n"), 1)
    rows = [_parse(line, f"{path}, line {number}") for number, line in lines if line.strip()]
    if not rows:
        raise InvalidInput(
            f"{path} holds no claims. Write one JSON object a line, with id, evidence and claim."
        )
    return rows


def _parse(line: str, place: str) -> Row:
    try:
        return Row.model_validate_json(line)
    except ValidationError as error:
        raise InvalidInput(
            f"{place}: {explain(error)}. Each line must be one JSON object with id, evidence and claim."
        ) from error


def check_row(row: Row) -> CheckedClaim:
    flags = checks.check_claim(plain(row.claim), plain(row.evidence))
    return CheckedClaim(id=row.id, supported=not flags, flags=flags)
