"""Check a JSON Lines file of claims, each with its own evidence."""

from pathlib import Path

from pydantic import Field, StrictInt, ValidationError

from baton.errors import InvalidInput
from baton.evidence import checks
from baton.records import Flag, Record
from baton.text import explain, plain

MAX_BYTES = 10_000_000
MAX_EVIDENCE = 50_000
MAX_CLAIM = 2_000


class CheckedClaim(Record):
    id: str | int
    supported: bool
    flags: list[Flag]


class _Row(Record):
    id: str | StrictInt
    evidence: str = Field(max_length=MAX_EVIDENCE)
    claim: str = Field(max_length=MAX_CLAIM, pattern=r"\S")


def check_file(path: Path) -> list[CheckedClaim]:
    """One result for each line, in order. A bad line refuses the file before any is checked."""
    lines = enumerate(_read(path).split("\n"), 1)
    rows = [_parse(line, f"{path}, line {number}") for number, line in lines if line.strip()]
    if not rows:
        raise InvalidInput(
            f"{path} holds no claims. Write one JSON object a line, with id, evidence and claim."
        )
    return [_check(row) for row in rows]


def _read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise InvalidInput(f"{path} is larger than {MAX_BYTES // 1_000_000} MB. Split it.")
        return data.decode("utf-8-sig")
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InvalidInput(f"{path}, line {line} is not UTF-8. Save the file as UTF-8.") from error


def _parse(line: str, place: str) -> _Row:
    try:
        return _Row.model_validate_json(line)
    except ValidationError as error:
        raise InvalidInput(
            f"{place}: {explain(error)}. Each line must be one JSON object with id, evidence and claim."
        ) from error


def _check(row: _Row) -> CheckedClaim:
    flags = checks.check_claim(plain(row.claim), plain(row.evidence))
    return CheckedClaim(id=row.id, supported=not flags, flags=flags)
