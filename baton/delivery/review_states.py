"""Closing a review and logging its changes. It is here, as mail that comes in closes reviews too."""

from collections.abc import Sequence

from sqlalchemy.orm import Session, object_session

from baton.delivery import notifications
from baton.persistence import events
from baton.persistence.events import Entry
from baton.persistence.ids import random_id
from baton.persistence.tables import VersionRow
from baton.records import DraftStatus, Flag, User, now


def close(version: VersionRow, user: User | None, status: DraftStatus) -> None:
    version.review.status, version.review.closed_at = status, now()
    version.review.closed_by_id = user.id if user else None
    session = object_session(version)
    assert session
    by_verdict = status in ("approved", "rejected", "changes_requested")
    notifications.enqueue(
        session, version, "review.decided" if by_verdict else "review.closed", user.name if user else None
    )


def log(
    session: Session,
    version: VersionRow,
    user: User | None,
    action: str,
    turn: str | None = None,
    *,
    warnings: Sequence[Flag] = (),
) -> None:
    status = version.review.status
    entry = Entry(
        step_id=random_id(),
        turn_id=turn,
        type="human_approval",
        status="blocked" if status == "pending" else "ok",
        data={
            "ref": version.ref,
            "action": action,
            "status": status,
            "user": user.name if user else None,
            "hash": version.hash,
        }
        | ({"warnings": [flag.kind for flag in warnings]} if warnings else {}),
    )
    events.append(session, version.draft.conversation_id, entry)
    if action == "opened":
        notifications.enqueue(session, version, "review.opened", user.name if user else None)
