"""Records as rows whose cells a spreadsheet shows as text, and never runs."""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import chain

from baton.batches.progress import BatchLine
from baton.review.audit import AuditEntry

_VERSION = (
    *("ref", "parent", "status", "conversation", "request", "author", "made_by", "created_at"),
    *("from_header", "to", "subject", "body", "hash", "closed_by", "closed_at", "last_tried_at"),
)
_DECISION = ("verdict", "reviewer", "auth", "note", "at")
_LEAD = (
    *("email", "name", "title", "company", "website", "outcome", "reason"),
    *("ref", "status", "delivery", "subject", "body"),
)


def audit_rows(entries: Iterable[AuditEntry]) -> Iterator[list[str]]:
    """A row for each decision, or one for a version that has none."""
    # A refusal comes with the first entry, and must not follow a header.
    first = next(rest := iter(entries), None)
    yield [*_VERSION, "evidence", "flags", *_DECISION, "delivery", "receipt", "received"]
    for entry in chain([first] if first else [], rest):
        values = entry.model_dump(mode="json")
        about = [
            *map(values.get, _VERSION),
            " ".join(entry.evidence),
            " ".join(flag.text for flag in entry.flags),
        ]
        delivery = [entry.delivery.state, entry.delivery.receipt] if entry.delivery else [None, None]
        came_in = "; ".join(f"{one['kind']} {one['received_at']}" for one in values["received"])
        for decision in values["decisions"] or [{}]:
            yield [cell(value) for value in (*about, *map(decision.get, _DECISION), *delivery, came_in)]


def batch_csv(lines: Iterable[BatchLine]) -> Iterator[str]:
    """A CSV file, a row at a time. Without its byte order mark Excel would misread accents."""
    yield "\ufeff" + _csv_row(["row", *_LEAD, "flags", "detail", "line", "why"])
    for line in lines:
        values = [*(getattr(line, field) for field in _LEAD), " ".join(flag.text for flag in line.flags)]
        yield _csv_row(
            [str(line.number), *map(cell, values), cell(line.detail), str(line.line or ""), cell(line.why)]
        )


def _csv_row(cells: list[str]) -> str:
    # Quoted throughout, so that a spreadsheet that splits at semicolons finds no formula after one.
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerow(cells)
    return text.getvalue()


def cell(value: str | None) -> str:
    text = value or ""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
