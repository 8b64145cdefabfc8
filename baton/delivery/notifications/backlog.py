"""The notifications in the store: claiming one, recording what came of it, and showing what is stuck.

`due_at` is when a notification may next be claimed. A claim moves it on, so that of a dead process lapses.
"""

import random
from collections.abc import Mapping, Sequence
from datetime import timedelta

from sqlalchemy import select, update
from sqlalchemy.orm import Session, joinedload

from baton.delivery.notifications.records import Attempt, Notification, Setback
from baton.errors import InvalidInput, NotFound
from baton.persistence.tables import NotificationRow, VersionRow
from baton.records import now
from baton.settings.webhooks import Webhook

CLAIM_MARGIN_SECONDS = 15
BACK_OFF_FACTOR = 4
JITTER = 0.1
LONGEST_WAIT_SECONDS = 86_400


def next_due(session: Session, webhook: str) -> str | None:
    due = select(NotificationRow.id).filter_by(webhook=webhook).where(NotificationRow.due_at <= now())
    return session.scalar(due.order_by(NotificationRow.due_at).limit(1))


def claim(session: Session, webhook: Webhook, id: str) -> Attempt | None:
    """None if another process was quicker."""
    lapse = now() + timedelta(seconds=webhook.timeout_seconds + CLAIM_MARGIN_SECONDS)
    due = update(NotificationRow).filter_by(id=id).where(NotificationRow.due_at <= now())
    claimed = due.values(state="sending", attempts=NotificationRow.attempts + 1, due_at=lapse)
    row = session.execute(claimed.returning(NotificationRow.attempts, NotificationRow.payload)).first()
    return Attempt(id=id, number=row.attempts, payload=row.payload) if row else None


def settle(session: Session, webhook: Webhook, attempt: Attempt, setback: Setback | None) -> None:
    """An arrival always counts. A setback counts only if nobody has taken the claim over."""
    row = update(NotificationRow).filter_by(id=attempt.id)
    if setback is None:
        session.execute(row.values(state="sent", problem=None, due_at=None))
        return
    ours = row.filter_by(state="sending", attempts=attempt.number).values(problem=setback.problem)
    if setback.final or (attempt.number >= webhook.attempts and not setback.cut_short):
        session.execute(ours.values(state="failed", due_at=None))
    else:
        session.execute(ours.values(state="queued", due_at=now() + _wait(webhook, attempt, setback)))


def retry(session: Session, ids: Sequence[str]) -> list[str]:
    """Make these due now, or with none named all that have not arrived. A claim is left to its holder."""
    for id in ids:
        if not id.isprintable() or session.get(NotificationRow, id) is None:
            raise NotFound(f"There is no notification {id[:40]!r}. See them with: baton notifications --all")
    chosen = NotificationRow.id.in_(ids) if ids else NotificationRow.state != "sent"
    rows = session.scalars(
        select(NotificationRow).where(chosen).order_by(NotificationRow.created_at).with_for_update()
    ).all()
    for row in rows:
        if row.state != "sending":
            row.state, row.due_at = "queued", row.created_at
    return [row.id for row in rows]


def listing(
    session: Session, webhooks: Mapping[str, Webhook], finished: bool, limit: int | None = None
) -> list[Notification]:
    query = select(NotificationRow).order_by(NotificationRow.created_at.desc()).limit(limit)
    if not finished:
        query = query.where(NotificationRow.state != "sent")
    refs = joinedload(NotificationRow.version).load_only(VersionRow.draft_id, VersionRow.number)
    return [_record(row, webhooks.get(row.webhook)) for row in session.scalars(query.options(refs))]


def _wait(webhook: Webhook, attempt: Attempt, setback: Setback) -> timedelta:
    tries = min(attempt.number, webhook.attempts)
    back_off = webhook.retry_seconds * BACK_OFF_FACTOR ** (tries - 1) * random.uniform(1, 1 + JITTER)
    return timedelta(seconds=min(max(back_off, setback.wait_seconds), LONGEST_WAIT_SECONDS))


def _record(row: NotificationRow, webhook: Webhook | None) -> Notification:
    return Notification(
        id=row.id,
        webhook=row.webhook,
        type=row.type,
        ref=row.version.ref,
        state=row.state,
        attempts=row.attempts,
        problem=(_hindrance(row.webhook, webhook) if row.state == "queued" else None) or row.problem,
        created_at=row.created_at,
        retry_at=row.due_at and max(row.due_at, now()),
    )


def _hindrance(name: str, webhook: Webhook | None) -> str | None:
    """Why this process cannot send to it. Another may be able to."""
    if webhook is None:
        return f"There is no [webhooks.{name}] in the settings here."
    try:
        webhook.signing_keys()
    except InvalidInput as error:
        return str(error)
    return None
