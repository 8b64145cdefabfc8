"""Why a row has no draft, in a sentence, and what could be done about it."""

from collections.abc import Iterable
from typing import Literal

from sqlalchemy.orm import Session

from baton.delivery import suppression
from baton.persistence.tables import LeadRow

SUPPRESSED = "suppressed"
NO_WEBSITE = "no website"
NO_EMAIL = "no email"
OPTED_OUT = "opted out"
CONTACTED = "already contacted"

Remedy = Literal["retry", "read_again", "email", "website", "text", "anyway"]

_SENTENCES = {
    NO_EMAIL: "It has no address to write to",
    NO_WEBSITE: "It names no website to research, and its address is not a company's",
    "duplicate": "It is a duplicate",
    OPTED_OUT: "They have opted out",
    SUPPRESSED: "They are on the suppression list",
    CONTACTED: "It would be a second note",
    "forgotten": "This person was forgotten on request",
}
_FOR_SKIP: dict[str, list[Remedy]] = {
    NO_EMAIL: ["email", "website"],
    NO_WEBSITE: ["email", "website", "text"],
    CONTACTED: ["anyway"],
}


def why(reason: str | None, detail: str | None) -> str | None:
    """A `reason` that is no skip's name is a turn's own words, and so a sentence already."""
    if reason not in _SENTENCES:
        return reason
    return f"{_SENTENCES[reason]}: {detail.rstrip('.')}." if detail else f"{_SENTENCES[reason]}."


def suppressing(session: Session, emails: Iterable[str]) -> dict[str, str]:
    """For each address that is suppressed just now, the entry that does it, as a row's `detail`."""
    return {
        email: f"the entry is {row.entry}, added on {row.created_at:%Y-%m-%d}. {row.reason}".strip()
        if row.entry
        else "this person was forgotten on request"
        for email, row in suppression.entries_for(session, emails).items()
    }


def remedies(row: LeadRow, outcome: str) -> list[Remedy]:
    """What `mending.mend` may be asked to do for this row."""
    if outcome not in ("failed", "cancelled", "skipped"):
        return []
    if row.skip == CONTACTED:
        return _FOR_SKIP[CONTACTED]
    # A chat's row has a request of its own, which only the chat can change.
    is_fixed = "request" in row.content
    if row.skip:
        return [] if is_fixed else _FOR_SKIP.get(row.skip, [])
    if not is_about_the_site(row):
        return ["retry"]
    return ["read_again"] if is_fixed else ["read_again", "email", "website", "text"]


def is_about_the_site(row: LeadRow) -> bool:
    """Whether its turn ended for what the site did or did not say."""
    if row.turn is None or row.turn.error is None:
        return row.turn is not None
    code: str = row.turn.error["code"]
    return code.startswith("page_") or code == "not_enough_evidence"
