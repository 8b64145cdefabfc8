"""What a review's state allows, and reminding of those about to expire."""

from datetime import timedelta

from sqlalchemy import ColumnElement, exists, select
from sqlalchemy.orm import Session

from baton import next_steps
from baton.delivery import notifications
from baton.errors import AlreadyDecided, AlreadySent, Expired, Refused, StaleVersion
from baton.persistence import drafts
from baton.persistence.store import Store
from baton.persistence.tables import GONE, NotificationRow, ReviewRow, VersionRow
from baton.records import now
from baton.review import policy, warnings
from baton.settings import Settings


def require_newest(version: VersionRow) -> None:
    if version.number != version.draft.newest:
        newest = f"{version.draft_id}@{version.draft.newest}"
        raise StaleVersion(f"{version.ref} was replaced by {newest}. {next_steps.SHOW(ref=newest)}")


def require_changeable(version: VersionRow) -> None:
    require_newest(version)
    if version.draft.forgotten_at:
        raise Refused(f"{version.ref} was blanked by a request to forget, and cannot be changed.")
    if version.delivery and version.delivery.state in GONE:
        state = "was already sent" if version.delivery.state == "sent" else "may already have been sent"
        said = f"{version.ref} {state}, approved by {_closer(version)}."
        if version.does == "tool":
            raise AlreadySent(said.replace(" sent,", " run,", 1))
        raise AlreadySent(f"{said} Ask for a new draft to write again.")


def refusal(version: VersionRow) -> Refused:
    """Why a closed review takes no other decision."""
    review = version.review
    if review.status in ("expired", "pending"):
        return Expired(f"{version.ref} expired undecided. {next_steps.REOPEN(ref=version.ref)}")
    outcome = "sent back for changes" if review.status == "changes_requested" else review.status
    return AlreadyDecided(
        f"{version.ref} was already {outcome} by {_closer(version)} "
        f"at {review.closed_at:%Y-%m-%d %H:%M} UTC. {next_steps.SHOW(ref=version.ref)}",
    )


def _closer(version: VersionRow) -> str:
    return version.review.closed_by.name if version.review.closed_by else "nobody"


def remind(store: Store, settings: Settings) -> None:
    """Tell each webhook, once, of each review that is about to expire."""
    for name, webhook in settings.webhooks.items():
        if "review.expiring" not in webhook.types:
            continue
        soon = now() + timedelta(hours=webhook.expiring_hours)
        with store.read() as session:
            refs = policy.expiring(session, settings.review, soon, _not_reminded(name))
        for ref in refs:
            with store.write() as session:
                _remind(session, settings, name, ref)


def _remind(session: Session, settings: Settings, webhook: str, ref: str) -> None:
    version = drafts.find(session, ref, lock=True)
    if session.scalar(
        select(ReviewRow).filter_by(version_id=version.id, status="pending").where(_not_reminded(webhook))
    ):
        policy.tighten(version, settings, warnings.of(session, version))
        if not policy.is_overdue(version):
            notifications.enqueue(session, version, "review.expiring", only=webhook)


def _not_reminded(webhook: str) -> ColumnElement[bool]:
    return ~exists().where(
        NotificationRow.version_id == ReviewRow.version_id,
        NotificationRow.webhook == webhook,
        NotificationRow.type == "review.expiring",
    )
