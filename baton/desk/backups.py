"""The desk's methods for backing a store up and restoring it."""

from datetime import datetime
from pathlib import Path

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from baton.accounts import access
from baton.delivery import holds, ledger
from baton.delivery.records import Pause
from baton.desk.wiring import Wiring
from baton.persistence import backups, state
from baton.persistence.tables import GONE, DeliveryRow, ReviewRow, VersionRow
from baton.records import Record, User, now


class Backup(Record):
    file: str
    backed_up_at: datetime
    rows: int


class Restored(Backup):
    """`uncertain` counts the deliveries that were unsent in the backup, and `reviews` those still open."""

    uncertain: int
    reviews: int


class Backups(Wiring):
    def backup(self, user: User, file: str | Path) -> Backup:
        """Save the whole store, with its secrets, to one private file. Workers may go on meanwhile."""
        with self._store.read() as session:
            access.require(session, user, "admin")
        header, rows = backups.save(self._store, Path(file))
        return Backup(file=str(file), backed_up_at=header.at, rows=rows)

    def restore(self, user: User, file: str | Path) -> Restored:
        """Load a backup into this store, which must be empty, and pause all mail.

        The backup's users replace this store's, so call `identify` again afterwards.
        """
        from baton.runtime import workflows

        with self._store.read() as session:
            access.require(session, user, "admin")
            backups.require_empty(session)
        with backups.in_current_format(Path(file)) as current:
            taken = backups.header_of(current).at
            # Any workflow beside an empty store is that of an earlier one, and may be newer than the backup.
            workflows.erase(self._store)
            with self._store.write_alone() as session:
                rows = backups.load(session, current)
                _pause_and_mark(session, user, taken)
                uncertain = _make_unsent_uncertain(session, taken)
                reviews = session.scalars(select(func.count()).where(ReviewRow.status == "pending")).one()
        return Restored(file=str(file), backed_up_at=taken, rows=rows, uncertain=uncertain, reviews=reviews)


def _pause_and_mark(session: Session, user: User, taken: datetime) -> None:
    """The mark tells which drafts may have been decided and sent after the backup."""
    reason = f"Restored from a backup of {_when(taken)}."
    holds.set_pause(session, Pause(paused=True, by=user.name, reason=reason, since=now()))
    state.lock(session, "restored").value = {
        "at": now().isoformat(),
        "backed_up_at": taken.isoformat(),
        "last_version_id": session.scalar(select(func.max(VersionRow.id))) or 0,
    }


def _make_unsent_uncertain(session: Session, taken: datetime) -> int:
    receipt = f"It was unsent in the backup of {_when(taken)}, and may have been sent since."
    unsent = select(DeliveryRow.version_id).where(DeliveryRow.state.in_((*ledger.UNSENT, "sending")))
    gone, count = select(DeliveryRow.version_id).where(DeliveryRow.state.in_(GONE)), 0
    for version_id in session.scalars(unsent).all():
        version = session.get_one(VersionRow, version_id)
        if session.scalar(gone.filter_by(draft_id=version.draft_id)) in (None, version_id):
            ledger.move(session, version, "uncertain", receipt)
            count += 1
        else:
            ledger.move(session, version, "cancelled", "Another version has left, or may have.")
    return count


def _when(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC"
