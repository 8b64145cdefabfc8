"""Work on the whole store: backing up, restoring, pruning and forgetting a person."""

from datetime import datetime, timedelta
from pathlib import Path

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from baton.accounts import access
from baton.delivery import holds, outbox, states
from baton.delivery.holds import Pause
from baton.errors import InvalidInput
from baton.persistence import backups, pruning, state
from baton.persistence.pruning import Dropped
from baton.persistence.store import Store
from baton.persistence.tables import GONE, DeliveryRow, ReviewRow, VersionRow
from baton.records import Record, User, now
from baton.review import erasure
from baton.review.erasure import Forgotten
from baton.settings import Settings
from baton.text import address

KEEP_DAYS = 30
MAX_DAYS = 10_000


class Backup(Record):
    file: str
    backed_up_at: datetime
    rows: int


class Restored(Backup):
    """`uncertain` counts the deliveries that were unsent in the backup, and `reviews` those still open."""

    uncertain: int
    reviews: int


class Pruned(Record):
    """`bytes` is the size of what was dropped. `freed_bytes` is by how much SQLite's files shrank."""

    dry_run: bool
    workflows: int
    pages: int
    inputs: int
    executors: int
    notifications: int = 0
    received: int = 0
    bytes: int
    freed_bytes: int | None


def backup(store: Store, user: User, file: str | Path) -> Backup:
    with store.read() as session:
        access.require(session, user, "admin")
    header, rows = backups.save(store, Path(file))
    return Backup(file=str(file), backed_up_at=header.at, rows=rows)


def restore(store: Store, user: User, file: str | Path) -> Restored:
    from baton.runtime import workflows

    with store.read() as session:
        access.require(session, user, "admin")
        backups.require_empty(session)
    with backups.in_current_format(Path(file)) as current:
        taken = backups.header_of(current).at
        # Any workflow beside an empty store is that of an earlier one, and may be newer than the backup.
        workflows.erase(store)
        with store.write_alone() as session:
            rows = backups.load(session, current)
            _pause_and_mark(session, user, taken)
            uncertain = _make_unsent_uncertain(session, taken)
            reviews = session.scalars(select(func.count()).where(ReviewRow.status == "pending")).one()
    return Restored(file=str(file), backed_up_at=taken, rows=rows, uncertain=uncertain, reviews=reviews)


def prune(store: Store, settings: Settings, user: User, days: float, dry_run: bool) -> Pruned:
    from baton.runtime import workflows

    with store.read() as session:
        access.require(session, user, "admin")
    if not 0 <= days <= MAX_DAYS:
        raise InvalidInput(f"The age must be from 0 to {MAX_DAYS:,} days.")
    before = now() - timedelta(days=days)
    files = [store.url, workflows.database(store.url)] if store.is_sqlite and not dry_run else []
    size = sum(map(pruning.size_on_disk, files))
    finished = workflows.drop_finished(store, retryable_before=before, dry_run=dry_run)
    pages = sum(pruning.pages(store, before, dry_run), Dropped())
    inputs = sum(pruning.inputs(store, before, dry_run), Dropped())
    received = sum(pruning.received(store, before, dry_run), Dropped())
    executors = pruning.executors(store, dry_run)
    notifications = pruning.notifications(store, list(settings.webhooks), before, dry_run)
    for file, dropped in zip(files, (pages + inputs + received, finished), strict=False):
        pruning.give_back(file, dropped.bytes, always=days == 0)
    return Pruned(
        dry_run=dry_run,
        workflows=finished.count,
        pages=pages.count,
        inputs=inputs.count,
        executors=executors,
        notifications=notifications,
        received=received.count,
        bytes=(finished + pages + inputs + received).bytes,
        freed_bytes=max(0, size - sum(map(pruning.size_on_disk, files))) if files else None,
    )


def forget(store: Store, settings: Settings, user: User, email: str) -> Forgotten:
    from baton.runtime import workflows

    email = address(email)
    if any(sender.address.lower() == email for sender in settings.senders.values()):
        raise InvalidInput(f"{email} is a sender in {settings.file}. Take it out of there first.")
    with store.write_alone() as session:
        access.require(session, user, "admin")
        forgotten = erasure.forget(session, user, email)
        for ref in forgotten.refs:
            outbox.remove(settings.outbox, ref)
    # Any finished turn may have read a page that names them.
    workflows.erase(store)
    store.compact()
    return forgotten


def _pause_and_mark(session: Session, user: User, taken: datetime) -> None:
    """Pause all mail, and note which drafts may have been decided and sent after the backup."""
    reason = f"Restored from a backup of {_when(taken)}."
    holds.set_pause(session, Pause(paused=True, by=user.name, reason=reason, since=now()))
    state.lock(session, "restored").value = {
        "at": now().isoformat(),
        "backed_up_at": taken.isoformat(),
        "last_version_id": session.scalar(select(func.max(VersionRow.id))) or 0,
    }


def _make_unsent_uncertain(session: Session, taken: datetime) -> int:
    receipt = f"It was unsent in the backup of {_when(taken)}, and may have been sent since."
    unsent = select(DeliveryRow.version_id).where(DeliveryRow.state.in_((*states.UNSENT, "sending")))
    gone, count = select(DeliveryRow.version_id).where(DeliveryRow.state.in_(GONE)), 0
    for version_id in session.scalars(unsent).all():
        version = session.get_one(VersionRow, version_id)
        if session.scalar(gone.filter_by(draft_id=version.draft_id)) in (None, version_id):
            states.change(session, version, "uncertain", receipt)
            count += 1
        else:
            states.change(session, version, "cancelled", "Another version has left, or may have.")
    return count


def _when(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC"
