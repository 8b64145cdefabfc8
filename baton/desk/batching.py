"""The desk's methods for lead lists."""

import time
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path

from sqlalchemy.orm import Session

from baton.accounts import access
from baton.batches import intake, plan, progress, queue
from baton.batches.leads import read_file
from baton.batches.plan import Plan
from baton.batches.progress import Batch, BatchLine, Sweep
from baton.batches.sheets import Upload
from baton.desk.tending import Tending
from baton.errors import Refused
from baton.persistence import batches, drafts
from baton.records import Control, Request, User
from baton.requests import require_reachable
from baton.review import decisions
from baton.text import plain

POLL_SECONDS = 0.4
# Counting takes longer the longer the list, so it is done less often.
COUNTED_PER_SECOND = 5_000


class Batching(Tending):
    def preview_batch(
        self,
        user: User,
        file: Path | Upload,
        *,
        columns: Mapping[str, str] | None = None,
        encoding: str | None = None,
        goal: str | None = None,
        sender: str | None = None,
        language: str | None = None,
        fresh: bool = False,
        control: Control | None = None,
        limit: int | None = None,
    ) -> Plan:
        """The rows, and what running them is likely to cost. Nothing is stored or fetched."""
        options = intake.checked_options(
            self._store, self.settings, user, goal, sender, language, fresh, control
        )
        name, leads = read_file(file, columns, encoding)
        with self._store.read() as session:
            return plan.plan(session, self.settings, user, name, leads, options, intake.checked_limit(limit))

    def batch(
        self,
        user: User,
        file: Path | Upload,
        *,
        columns: Mapping[str, str] | None = None,
        encoding: str | None = None,
        goal: str | None = None,
        sender: str | None = None,
        language: str | None = None,
        fresh: bool = False,
        control: Control | None = None,
        limit: int | None = None,
        wait: bool = True,
    ) -> Batch:
        """Write a draft to each row of a lead list that has none yet for this sender and goal."""
        options, limit = (
            intake.checked_options(self._store, self.settings, user, goal, sender, language, fresh, control),
            intake.checked_limit(limit),
        )
        name, leads = read_file(file, columns, encoding)
        batch = queue.start(self._store, self.settings, user, name, leads, options, limit)
        found = self._batch_outcome(user, batch, wait)
        return found.model_copy(update={"warning": leads.warning})

    def continue_batch(self, user: User, batch: str, *, limit: int | None = None, wait: bool = True) -> Batch:
        """Queue what is left: rows not yet tried, then those that failed or were cancelled."""
        batch = queue.resume(self._store, self.settings, user, batch, limit)
        return self._batch_outcome(user, batch, wait)

    def cancel_batch(self, user: User, batch: str) -> Batch:
        """End every turn of it that is queued, running or open to a retry. Its drafts stay."""
        return self.show_batch(user, queue.cancel(self._store, user, batch))

    def batches(self, user: User, limit: int | None = None) -> list[Batch]:
        """Newest first."""
        with self._store.read() as session:
            access.require(session, user, "operator", "reviewer")
            rows = batches.listing(session, access.author_filter(user), limit)
            return [progress.record(session, row) for row in rows]

    def show_batch(self, user: User, batch: str) -> Batch:
        return progress.show(self._store, user, batch)

    def follow_batch(self, user: User, batch: str) -> Iterator[Batch]:
        """The batch every so often, until it has ended. Meanwhile this process works on it."""
        self._work_on(self.show_batch(user, batch))
        while True:
            yield (found := self.show_batch(user, batch))
            if found.ended:
                return
            time.sleep(POLL_SECONDS + found.total / COUNTED_PER_SECOND)

    def batch_rows(
        self, user: User, batch: str, *, after: int = 0, limit: int | None = None
    ) -> list[BatchLine]:
        """In file order. `after` is the last number of the page before."""
        return list(islice(self.batch_lines(user, batch, after=after), limit))

    def batch_lines(self, user: User, batch: str, *, after: int = 0) -> Iterator[BatchLine]:
        """The same rows, read a page at a time."""
        yield from progress.lines(self._store, self.settings, user, batch, after)

    def revise_batch(
        self, user: User, batch: str, note: str, *, control: Control | None = None, wait: bool = True
    ) -> Sweep:
        """Send each draft back to the writer, but for those that were last rewritten for this very note."""
        batch = progress.for_reviewer(self._store, user, batch)

        def revise(session: Session, ref: str, number: int) -> None:
            version, request = drafts.find(session, ref, lock=True), Request(text=plain(note), revise=ref)
            require_reachable(session, version.recipient)
            if version.turn and version.turn.request["text"] == request.text:
                raise Refused(f"{ref} was written for this very note. For another try, word it differently.")
            home = version.draft.conversation_id
            self._send_back(session, user, home, request, control, batch=batch, place=number)

        swept = progress.for_each_draft(self._store, self.settings, user, batch, revise)
        return swept.model_copy(update={"batch": self._batch_outcome(user, batch, wait)})

    def reject_batch(self, user: User, batch: str, note: str | None = None) -> Sweep:
        def reject(session: Session, ref: str, _: int) -> None:
            decisions.decide(session, self.settings, user, ref, "reject", note)

        return progress.for_each_draft(
            self._store, self.settings, user, progress.for_reviewer(self._store, user, batch), reject
        )

    def withdraw_batch(self, user: User, batch: str) -> Sweep:
        return progress.for_each_draft(
            self._store,
            self.settings,
            user,
            batch,
            lambda session, ref, _: decisions.withdraw(session, user, ref),
        )

    def _batch_outcome(self, user: User, batch: str, wait: bool) -> Batch:
        if wait and self._worker:
            return next(found for found in self.follow_batch(user, batch) if found.ended)
        self._work_on(found := self.show_batch(user, batch))
        return found

    def _work_on(self, batch: Batch) -> None:
        """Only on this one: whoever tries five rows must not pay for another list that is queued."""
        if not batch.ended and (engine := self._started_engine()):
            with self._store.read() as session:
                engine.take_on(batches.queued_under(session, batch.id))
