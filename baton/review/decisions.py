"""The only code that writes a decision, and so the only code that releases a message."""

from sqlalchemy.orm import Session

from baton.delivery import courier
from baton.errors import InvalidInput
from baton.persistence import drafts
from baton.persistence.tables import DecisionRow, VersionRow
from baton.records import DraftStatus, User, Verdict
from baton.review import reviews
from baton.settings import Settings
from baton.text import plain

MAX_NOTE_CHARS = 4_000
OUTCOMES: dict[Verdict, DraftStatus] = {
    "approve": "approved",
    "reject": "rejected",
    "revise": "changes_requested",
}


def decide(
    session: Session, settings: Settings, user: User, ref: str, verdict: Verdict, note: str | None
) -> VersionRow:
    """Record a verdict on exactly this version. Repeating the outcome changes nothing."""
    note = _checked_note(verdict, note)
    version = drafts.find(session, ref, lock=True)
    if "@" not in ref:
        raise InvalidInput(f"A decision is on one version. Read {version.ref}, then name it in full.")
    reviews.require_newest(version)
    if version.review.status == OUTCOMES[verdict]:
        return version
    if version.review.status != "pending":
        raise reviews.refusal(version)
    version.decisions.append(
        DecisionRow(reviewer_id=user.id, auth=user.auth, verdict=verdict, note=note, hash=version.hash)
    )
    reviews.close(version, user, OUTCOMES[verdict])
    reviews.log(session, version, user, verdict)
    if verdict == "approve" and version.recipient:
        courier.queue(session, settings, version)
    return version


def withdraw(session: Session, user: User, ref: str) -> VersionRow:
    version = drafts.find(session, ref, lock=True)
    reviews.require_changeable(version)
    if version.review.status == "rejected":
        raise reviews.refusal(version)
    if version.review.status != "withdrawn":
        reviews.close(version, user, "withdrawn")
        reviews.log(session, version, user, "withdraw")
        courier.cancel(session, version, f"Withdrawn by {user.name} before it was sent.")
    return version


def _checked_note(verdict: Verdict, note: str | None) -> str | None:
    if len(note or "") > MAX_NOTE_CHARS:
        raise InvalidInput(f"The note is longer than {MAX_NOTE_CHARS:,} characters.")
    note = plain(note or "") or None
    if verdict == "revise" and note is None:
        raise InvalidInput("Say what the writer should change, in a note.")
    return note
