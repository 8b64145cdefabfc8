"""Webhook notifications, as a transactional outbox.

A notification is a row, committed with the change that it reports and then sent at least once. It holds
nothing of the recipient or the text, so `forget` has nothing to blank. `due_at` is when it may next be
leased. A lease moves that on, so a dead process's lease expires by itself.
"""

import logging
import math
import random
import threading
import time
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from sqlalchemy import select, update
from sqlalchemy.orm import Session, joinedload

from baton.errors import InvalidInput, NotFound
from baton.persistence.ids import random_id
from baton.persistence.store import Store
from baton.persistence.store_session import StoreSession
from baton.persistence.tables import NotificationRow, NotificationState, VersionRow
from baton.records import DeliveryState, DraftStatus, Record, now
from baton.settings import Settings
from baton.settings.webhooks import NotificationType, Webhook

LEASE_MARGIN_SECONDS = 15
BACK_OFF_FACTOR = 4
JITTER = 0.1
LONGEST_WAIT_SECONDS = 86_400

CLOSING_SECONDS = 2
# A request that is cut off may have arrived, and is sent again. So none starts with less time than this.
LEAST_SECONDS = 0.5

logger = logging.getLogger("baton")


class Notification(Record):
    """One notification to one webhook. `problem` says why it has not arrived."""

    id: str
    webhook: str
    type: str
    ref: str
    state: NotificationState
    attempts: int
    problem: str | None
    created_at: datetime
    retry_at: datetime | None


class Attempt(Record):
    """A lease: one process's sole right to send a notification, for a time."""

    id: str
    number: int
    payload: str


class AttemptFailure(Record):
    """Why an attempt failed. `busy`: the next notification would fail too. `final`: so would a retry.

    One that Baton `cut_short` itself is never the last.
    """

    problem: str
    busy: bool = False
    final: bool = False
    cut_short: bool = False
    wait_seconds: int = 0


class _Data(Record):
    ref: str
    hash: str
    status: DraftStatus
    delivery: DeliveryState | None
    conversation: str
    author: str
    sender: str
    by: str | None
    approved_by: list[str]
    approvals_needed: int
    expires_at: datetime | None
    url: str | None


class _Payload(Record):
    type: NotificationType
    timestamp: datetime
    data: _Data


def enqueue(
    session: Session,
    version: VersionRow,
    type: NotificationType,
    by: str | None = None,
    *,
    only: str | None = None,
) -> None:
    """Add a row for each webhook that wants this type, or for `only` that one."""
    settings = StoreSession.of(session).settings
    wanting = [
        name for name, webhook in settings.webhooks.items() if type in webhook.types and only in (None, name)
    ]
    if not wanting:
        return
    # A decision that was only just added has no reviewer to read yet.
    session.flush()
    at = now()
    payload = _Payload(type=type, timestamp=at, data=_data(settings, version, by)).model_dump_json()
    session.add_all(
        NotificationRow(
            id=f"msg_{random_id(20)}",
            webhook=name,
            type=type,
            version_id=version.id,
            payload=payload,
            due_at=at,
            created_at=at,
        )
        for name in wanting
    )


def _data(settings: Settings, version: VersionRow, by: str | None) -> _Data:
    return _Data(
        ref=version.ref,
        hash=version.hash,
        status=version.review.status,
        delivery=version.delivery.state if version.delivery else None,
        conversation=version.draft.conversation_id,
        author=version.draft.author.name,
        sender=version.sender,
        by=by,
        approved_by=[row.reviewer.name for row in version.decisions if row.verdict == "approve"],
        approvals_needed=version.review.approvals,
        expires_at=version.review.expires_at,
        url=settings.public_url and f"{settings.public_url}/review/{version.ref}",
    )


def next_due(session: Session, webhook: str) -> str | None:
    due = select(NotificationRow.id).filter_by(webhook=webhook).where(NotificationRow.due_at <= now())
    return session.scalar(due.order_by(NotificationRow.due_at).limit(1))


def acquire(session: Session, webhook: Webhook, id: str) -> Attempt | None:
    """Lease a due notification. Returns None if another process was quicker."""
    expiry = now() + timedelta(seconds=webhook.timeout_seconds + LEASE_MARGIN_SECONDS)
    due = update(NotificationRow).filter_by(id=id).where(NotificationRow.due_at <= now())
    claimed = due.values(state="sending", attempts=NotificationRow.attempts + 1, due_at=expiry)
    row = session.execute(claimed.returning(NotificationRow.attempts, NotificationRow.payload)).first()
    return Attempt(id=id, number=row.attempts, payload=row.payload) if row else None


def settle(session: Session, webhook: Webhook, attempt: Attempt, failure: AttemptFailure | None) -> None:
    """Record an attempt. A success always counts, and a failure only if the lease is still this one."""
    row = update(NotificationRow).filter_by(id=attempt.id)
    if failure is None:
        session.execute(row.values(state="sent", problem=None, due_at=None))
        return
    ours = row.filter_by(state="sending", attempts=attempt.number).values(problem=failure.problem)
    if failure.final or (attempt.number >= webhook.attempts and not failure.cut_short):
        session.execute(ours.values(state="failed", due_at=None))
    else:
        session.execute(ours.values(state="queued", due_at=now() + _wait(webhook, attempt, failure)))


def retry(session: Session, ids: Sequence[str]) -> list[str]:
    """Make these due now, or with none named all that have not arrived. A lease is left to its holder."""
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


def _wait(webhook: Webhook, attempt: Attempt, failure: AttemptFailure) -> timedelta:
    tries = min(attempt.number, webhook.attempts)
    back_off = webhook.retry_seconds * BACK_OFF_FACTOR ** (tries - 1) * random.uniform(1, 1 + JITTER)
    return timedelta(seconds=min(max(back_off, failure.wait_seconds), LONGEST_WAIT_SECONDS))


def _record(row: NotificationRow, webhook: Webhook | None) -> Notification:
    return Notification(
        id=row.id,
        webhook=row.webhook,
        type=row.type,
        ref=row.version.ref,
        state=row.state,
        attempts=row.attempts,
        problem=(_why_unsendable(row.webhook, webhook) if row.state == "queued" else None) or row.problem,
        created_at=row.created_at,
        retry_at=row.due_at and max(row.due_at, now()),
    )


def _why_unsendable(name: str, webhook: Webhook | None) -> str | None:
    """Why this process cannot send to it. Another may be able to."""
    if webhook is None:
        return f"There is no [webhooks.{name}] in the settings here."
    try:
        webhook.signing_keys()
    except InvalidInput as error:
        return str(error)
    return None


class Notifier:
    """Sends what is due to one webhook, oldest first. No transaction is open while it waits."""

    def __init__(self, store: Store, name: str, webhook: Webhook) -> None:
        self._store, self._name, self._webhook = store, name, webhook
        self._one_pass = threading.Lock()
        self._cut_off = math.inf
        self._has_complained = False

    def send_due(self) -> None:
        """One pass, which ends early if the endpoint is down or busy. With nothing due, it only reads."""
        with self._one_pass:
            while time.monotonic() + LEAST_SECONDS < self._cut_off and (id := self._next()):
                if (failure := self._send(id)) and failure.busy:
                    return

    def finish(self) -> None:
        """A last, short pass. A request that is under way gets no longer than that either."""
        try:
            if self._next():
                from baton.delivery import webhook_client

                # Loading the HTTP client is not taken out of the endpoint's time.
                webhook_client.tls_context()
        finally:
            self._cut_off = time.monotonic() + CLOSING_SECONDS
        self.send_due()

    def _next(self) -> str | None:
        with self._store.read() as session:
            id = next_due(session, self._name)
        return id if id and self._can_sign() else None

    def _can_sign(self) -> bool:
        try:
            return bool(self._webhook.signing_keys())
        except InvalidInput as error:
            if not self._has_complained:
                logger.warning("Notifications for %s are left to another process: %s", self._name, error)
            self._has_complained = True
            return False

    def _send(self, id: str) -> AttemptFailure | None:
        # Imported late, with httpx, so that a command with nothing to send does not load it.
        from baton.delivery import webhook_client

        with self._store.write() as session:
            attempt = acquire(session, self._webhook, id)
        if attempt is None:
            return None
        failure = webhook_client.post(self._webhook, attempt, lambda: self._cut_off)
        with self._store.write() as session:
            settle(session, self._webhook, attempt, failure)
        if failure:
            logger.warning(
                "Webhook %s did not take %s. %s See: baton notifications", self._name, id, failure.problem
            )
        return failure
