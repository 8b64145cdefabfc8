"""The last look at a message before it leaves. It trusts nothing that was checked earlier."""

from sqlalchemy.orm import Session

from baton.delivery import message, suppression
from baton.delivery.records import Message
from baton.errors import Refused
from baton.persistence.tables import VersionRow


def cleared(session: Session, version: VersionRow, transport: str) -> Message:
    """The message to send. Raises `Refused` if it must never go."""
    if version.draft.forgotten_at or not version.recipient:
        raise Refused("It has no recipient any more.")
    _require_approved(version)
    if transport != "outbox" and version.sender_address.endswith(".invalid"):
        raise Refused("It was written with no sender set. Set one in baton.toml, then edit the draft.")
    try:
        suppression.require_allowed(session, version.recipient)
        return message.of(session, version)
    except ValueError as error:
        raise Refused(f"An address in it cannot be used in mail: {error}") from error


def _require_approved(version: VersionRow) -> None:
    approvals = [decision for decision in version.decisions if decision.verdict == "approve"]
    if {version.hash, *(approval.hash for approval in approvals)} != {message.digest(version)}:
        raise Refused("It is not the message that was approved: its hash differs. The database was changed.")
    stands = version.review.status == "approved" and version.number == version.draft.newest
    if not stands or len(approvals) < max(version.review.approvals, len(version.decisions), 1):
        raise Refused("It does not have the approvals that its review needs.")
