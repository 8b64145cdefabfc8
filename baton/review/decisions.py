"""The only code that writes a decision, and so the only code that releases a message."""

from collections.abc import Collection

from sqlalchemy.orm import Session

from baton import next_steps
from baton.accounts import access
from baton.delivery import calls, follow_ups, review_states, sending
from baton.delivery.inbound import received
from baton.errors import AlreadyDecided, InvalidInput, NewWarning, NotPermitted, Refused
from baton.persistence import drafts
from baton.persistence.store import Store
from baton.persistence.tables import DecisionRow, VersionRow
from baton.records import DraftStatus, Flag, User, Verdict
from baton.review import policy, reviews, warnings
from baton.settings import Settings
from baton.text import plain

MAX_NOTE_CHARS = 4_000
OUTCOMES: dict[Verdict, DraftStatus] = {
    "approve": "approved",
    "reject": "rejected",
    "revise": "changes_requested",
}


def decide(
    session: Session,
    settings: Settings,
    user: User,
    ref: str,
    verdict: Verdict,
    note: str | None,
    seen: Collection[str] | None = None,
) -> VersionRow:
    """Record a verdict on exactly this version. Repeating the outcome changes nothing.

    The exception is a review that waited for another approval only because of a warning that has gone.
    Nothing leaves just because a warning goes, so there an approval that is repeated closes the review.
    """
    note = _checked_note(verdict, note)
    access.require(session, user, "reviewer")
    version = drafts.find(session, ref, lock=True)
    if "@" not in ref:
        raise InvalidInput(f"A decision is on one version. Read {version.ref}, then name it in full.")
    reviews.require_newest(version)
    is_repeat = _is_repeat(version, user, verdict)
    if version.review.status != "pending":
        return version
    if verdict == "approve":
        warnings.lock_recipient(session, version)
    standing = warnings.of(session, version)
    policy.tighten(version, settings, standing)
    if is_repeat and not policy.has_enough_approvals(session, version):
        return version
    _require_allowed(session, settings, version, user, verdict)
    if verdict == "approve" and seen is not None:
        _require_seen(version, standing, seen)
    if not is_repeat:
        version.decisions.append(
            DecisionRow(reviewer_id=user.id, auth=user.auth, verdict=verdict, note=note, hash=version.hash)
        )
    policy.keep_warnings(version, standing)
    is_approved = verdict == "approve" and policy.has_enough_approvals(session, version)
    if is_approved:
        received.mark_answered(session, user, version)
    if is_approved or verdict != "approve":
        review_states.close(version, user, OUTCOMES[verdict])
    review_states.log(session, version, user, verdict, warnings=standing)
    if is_approved:
        sending.queue(session, settings, version)
    elif verdict == "reject":
        calls.report_back(session, version)
    return version


def expire_overdue(store: Store, settings: Settings) -> None:
    """Close the reviews that are out of time. Whoever next looks does this, so expiry needs no worker."""
    with store.read() as session:
        overdue = policy.overdue(session, settings)
    for ref in overdue:
        with store.write() as session:
            expire(session, settings, ref)


def expire(session: Session, settings: Settings, ref: str) -> None:
    version = drafts.find(session, ref, lock=True)
    if version.review.status == "pending":
        policy.tighten(version, settings, warnings.of(session, version))
    if policy.is_overdue(version):
        review_states.close(version, None, "expired")
        review_states.log(session, version, None, "expire")


def withdraw(session: Session, user: User, ref: str) -> VersionRow:
    version = access.version(session, user, ref, lock=True)
    reviews.require_changeable(version)
    if version.review.status == "rejected":
        raise reviews.refusal(version)
    if version.review.status != "withdrawn":
        review_states.close(version, user, "withdrawn")
        review_states.log(session, version, user, "withdraw")
        sending.cancel(session, version, f"Withdrawn by {user.name} before it was sent.")
    return version


def require_wanted(session: Session, settings: Settings, version: VersionRow) -> None:
    """Raise if all that is left is to reject it: a follow-up that was stopped, or a changed tool's call."""
    if stopped := follow_ups.stopped(session, version):
        raise Refused(f"{stopped} Reject {version.ref}.")
    if version.does == "tool":
        calls.require_unchanged(settings, version.action)


def _require_allowed(
    session: Session, settings: Settings, version: VersionRow, user: User, verdict: Verdict
) -> None:
    if policy.is_overdue(version):
        raise reviews.refusal(version)
    policy.require_credential(version, user)
    if verdict != "reject":
        require_wanted(session, settings, version)
    if verdict == "approve" and user.id in policy.barred(session, version):
        raise NotPermitted(
            f"{user.name} asked for {version.ref} or {policy.what_bars(version)}: someone else must approve."
        )


def _require_seen(version: VersionRow, standing: list[Flag], seen: Collection[str]) -> None:
    if unseen := " ".join(flag.text for flag in standing if flag.text not in seen):
        raise NewWarning(
            f"{version.ref} was not approved, as this is new since it was shown: {unseen} "
            "To go ahead all the same, approve it again.",
        )


def _is_repeat(version: VersionRow, user: User, verdict: Verdict) -> bool:
    """Raises if the review's outcome, or this reviewer's own decision, was another."""
    if version.review.status != "pending":
        if version.review.status != OUTCOMES[verdict]:
            raise reviews.refusal(version)
        return True
    has_approved = any(decision.reviewer_id == user.id for decision in version.decisions)
    if has_approved and verdict != "approve":
        raise AlreadyDecided(
            f"{user.name} already approved {version.ref}. {next_steps.WITHDRAW(ref=version.ref)}"
        )
    return has_approved


def _checked_note(verdict: Verdict, note: str | None) -> str | None:
    if len(note or "") > MAX_NOTE_CHARS:
        raise InvalidInput(f"The note is longer than {MAX_NOTE_CHARS:,} characters.")
    note = plain(note or "") or None
    if verdict == "revise" and note is None:
        raise InvalidInput("Say what the writer should change, in a note.")
    return note
