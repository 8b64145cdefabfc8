"""The desk's methods for past turns: running one again, and pruning."""

from collections.abc import Mapping
from datetime import timedelta

from sqlalchemy.orm import Session

from baton.desk.tending import Tending
from baton.errors import InvalidInput
from baton.persistence import drafts, past, pruning, turns
from baton.persistence.pruning import Dropped
from baton.persistence.tables import TurnRow
from baton.records import Control, Draft, Record, Turn, User, now
from baton.review import access, forking
from baton.review.forking import Start

KEEP_DAYS = 30
MAX_DAYS = 10_000


class Attempt(Record):
    """A turn and how it was set up. `prompt_hash` is the writer's; `own_prompts` names those replaced."""

    turn: Turn
    prompt_hash: str | None
    own_prompts: list[str]


class Comparison(Record):
    original: Attempt
    fork: Attempt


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


class History(Tending):
    def fork(
        self,
        user: User,
        target: str,
        *,
        start: Start = "start",
        model: str | None = None,
        prompts: Mapping[str, str] | None = None,
        control: Control | None = None,
        wait: bool = True,
    ) -> Turn:
        """Run a past turn again, in a new conversation. Its draft is a new one, with no recipient.

        `target` is a turn's id, or a draft's ref or id. `prompts` maps an agent's name to its prompt.
        """
        with self._store.read() as session:
            original = forking.original(session, user, target)
            request = forking.request(session, self.settings, original, start, model, prompts or {})
            control = control or original.control
        turn = self._submit(user, None, request, control, wait=False)
        if request.fork and request.fork.model:
            with self._store.write() as session:
                turns.find(session, turn.id).model = request.fork.model
        return self._outcome(user, turn.id, wait)

    def original_of(self, user: User, ref: str) -> Draft | None:
        """The version that a fork's draft stands beside. None if it is no fork, or that turn wrote none."""
        with self._store.read() as session:
            first = drafts.find(session, f"{access.version(session, user, ref).draft_id}@1")
            forked_from = past.writer_of(session, first).forked_from_id
            original = past.version_of(session, forked_from) if forked_from else None
            return drafts.record(access.version(session, user, original.ref)) if original else None

    def beside_original(self, user: User, turn: str) -> Comparison:
        """A fork's turn beside the one that it ran again."""
        with self._store.read() as session:
            fork = access.turn(session, user, turn)
            if fork.forked_from_id is None:
                raise InvalidInput(f"Turn {fork.id} is not a fork. Make one with: baton fork {fork.id}")
            original = access.turn(session, user, fork.forked_from_id)
            return Comparison(original=_attempt(session, original), fork=_attempt(session, fork))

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


def _attempt(session: Session, turn: TurnRow) -> Attempt:
    version = past.version_of(session, turn.id)
    return Attempt(
        turn=turns.record(session, turn),
        prompt_hash=version.prompt_hash if version else None,
        own_prompts=list(turn.request.get("fork", {}).get("prompts", {})),
    )
