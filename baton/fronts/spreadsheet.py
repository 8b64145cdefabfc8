"""Records as rows whose cells a spreadsheet shows as text, and never runs."""

from collections.abc import Iterable, Iterator
from itertools import chain

from baton.review.audit import AuditEntry

_VERSION = (
    *("ref", "parent", "status", "conversation", "request", "author", "made_by", "created_at"),
    *("from_header", "to", "subject", "body", "hash", "closed_by", "closed_at", "last_tried_at"),
)
_DECISION = ("verdict", "reviewer", "auth", "note", "at")


def audit_rows(entries: Iterable[AuditEntry]) -> Iterator[list[str]]:
    """A row for each decision, or one for a version that has none."""
    # A refusal comes with the first entry, and must not follow a header.
    first = next(rest := iter(entries), None)
    yield [*_VERSION, "evidence", "flags", *_DECISION, "delivery", "receipt"]
    for entry in chain([first] if first else [], rest):
        values = entry.model_dump(mode="json")
        about = [
            *map(values.get, _VERSION),
            " ".join(entry.evidence),
            " ".join(flag.text for flag in entry.flags),
        ]
        delivery = [entry.delivery.state, entry.delivery.receipt] if entry.delivery else [None, None]
        for decision in values["decisions"] or [{}]:
            yield [cell(value) for value in (*about, *map(decision.get, _DECISION), *delivery)]


def cell(value: str | None) -> str:
    text = value or ""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
