"""The desk's method for dropping what is no longer needed."""

from datetime import timedelta

from baton.accounts import access
from baton.desk.wiring import Wiring
from baton.errors import InvalidInput
from baton.persistence import pruning
from baton.persistence.pruning import Dropped
from baton.records import Record, User, now

KEEP_DAYS = 30
MAX_DAYS = 10_000


class Pruned(Record):
    """`bytes` is the size of what was dropped. `freed_bytes` is by how much SQLite's files shrank."""

    dry_run: bool
    workflows: int
    pages: int
    inputs: int
    executors: int
    notifications: int = 0
    bytes: int
    freed_bytes: int | None


class Pruning(Wiring):
    def prune(self, user: User, *, days: float = KEEP_DAYS, dry_run: bool = False) -> Pruned:
        """Drop finished workflows, and page text and notifications older than `days`. All else is kept."""
        from baton.runtime import workflows

        store = self._store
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
        executors = pruning.executors(store, dry_run)
        notifications = pruning.notifications(store, list(self.settings.webhooks), before, dry_run)
        for file, dropped in zip(files, (pages + inputs, finished), strict=False):
            pruning.give_back(file, dropped.bytes, always=days == 0)
        return Pruned(
            dry_run=dry_run,
            workflows=finished.count,
            pages=pages.count,
            inputs=inputs.count,
            executors=executors,
            notifications=notifications,
            bytes=(finished + pages + inputs).bytes,
            freed_bytes=max(0, size - sum(map(pruning.size_on_disk, files))) if files else None,
        )
