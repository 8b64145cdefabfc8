"""The desk's methods for lead lists."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from pathlib import Path

from sqlalchemy.orm import Session

from baton.desk.batches import intake, planning, progress
from baton.desk.batches.queueing import Queueing
from baton.desk.batches.records import (
    Batch,
    BatchLine,
    Counts,
    Options,
    Outcome,
    Plan,
    PlanRow,
    Refusal,
    Sweep,
    Upload,
)
from baton.desk.requests import checked_language, require_reachable
from baton.desk.tending import Tending
from baton.desk.working import end_cancelled
from baton.errors import InvalidInput, Refused
from baton.leads import LeadList, read_leads
from baton.persistence import batches, drafts, turns
from baton.records import Control, Request, User
from baton.review import access, decisions, senders
from baton.text import one_line, plain

__all__ = ["Batch", "BatchLine", "Batching", "Counts", "Outcome", "Plan", "PlanRow", "Sweep", "Upload"]

MAX_GOAL_CHARS = 4_000
MAX_NAME_CHARS = 120
PAGE_ROWS = 200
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
        options = self._options(user, goal, sender, language, fresh, control)
        name, leads = _read(file, columns, encoding)
        with self._store.read() as session:
            return planning.plan(session, self.settings, user, name, leads, options, _checked_limit(limit))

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
        options, limit = self._options(user, goal, sender, language, fresh, control), _checked_limit(limit)
        name, leads = _read(file, columns, encoding)
        batch = intake.store_batch(self._store, user, name, leads, options)
        found = self.continue_batch(user, batch, limit=limit, wait=wait)
        return found.model_copy(update={"warning": leads.warning})

    def continue_batch(self, user: User, batch: str, *, limit: int | None = None, wait: bool = True) -> Batch:
        """Queue what is left: rows not yet tried, then those that failed or were cancelled."""
        with self._store.read() as session:
            row = progress.own(session, user, batch)
            access.require(session, user, "operator")
            batch, options = row.id, Options.model_validate(row.options)
        senders.require_usable(self.settings, options.sender, user)
        room = _checked_limit(limit) or math.inf
        Queueing(self._store, user, batch, options, self.settings.model_for(), room).run()
        return self._batch_outcome(user, batch, wait)

    def cancel_batch(self, user: User, batch: str) -> Batch:
        """End every turn of it that is queued, running or open to a retry. Its drafts stay."""
        with self._store.read() as session:
            find = progress.visible if access.has(user, "admin") else progress.own
            batch = find(session, user, batch).id
            unfinished = batches.unfinished(session, batch)
        # The last go first: they are the ones that no worker has started on.
        for turn in unfinished:
            with self._store.write() as session:
                end_cancelled(session, user, row := turns.find(session, turn))
                turns.abandon(session, row)
        return self.show_batch(user, batch)

    def batches(self, user: User, limit: int | None = None) -> list[Batch]:
        """Newest first."""
        with self._store.read() as session:
            access.require(session, user, "operator", "reviewer")
            rows = batches.listing(session, access.author_filter(user), limit)
            return [progress.record(session, row) for row in rows]

    def show_batch(self, user: User, batch: str) -> Batch:
        with self._store.read() as session:
            return progress.record(session, progress.visible(session, user, batch))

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
        self._expire()
        while True:
            with self._store.read() as session:
                page = progress.lines(session, progress.visible(session, user, batch).id, after, PAGE_ROWS)
            yield from page
            if len(page) < PAGE_ROWS:
                return
            after = page[-1].number

    def revise_batch(
        self, user: User, batch: str, note: str, *, control: Control | None = None, wait: bool = True
    ) -> Sweep:
        """Send each draft back to the writer, but for those that were last rewritten for this very note."""
        batch = self._for_reviewer(user, batch)

        def revise(session: Session, ref: str, number: int) -> None:
            version, request = drafts.find(session, ref, lock=True), Request(text=plain(note), revise=ref)
            require_reachable(session, version.recipient)
            if version.turn and version.turn.request["text"] == request.text:
                raise Refused(f"{ref} was written for this very note. For another try, word it differently.")
            home = version.draft.conversation_id
            self._send_back(session, user, home, request, control, batch=batch, place=number)

        swept = self._sweep(user, batch, revise)
        return swept.model_copy(update={"batch": self._batch_outcome(user, batch, wait)})

    def reject_batch(self, user: User, batch: str, note: str | None = None) -> Sweep:
        def reject(session: Session, ref: str, _: int) -> None:
            decisions.decide(session, self.settings, user, ref, "reject", note)

        return self._sweep(user, self._for_reviewer(user, batch), reject)

    def withdraw_batch(self, user: User, batch: str) -> Sweep:
        return self._sweep(user, batch, lambda session, ref, _: decisions.withdraw(session, user, ref))

    def _sweep(self, user: User, batch: str, act: Callable[[Session, str, int], object]) -> Sweep:
        """Each draft has its own transaction, so that a refusal undoes nothing else."""
        done, refused = [], []
        for line in self.batch_lines(user, batch):
            if line.ref:
                try:
                    with self._store.write() as session:
                        act(session, line.ref, line.number)
                    done.append(line.ref)
                except Refused as error:
                    refused.append(Refusal(ref=line.ref, code=error.code, message=str(error)))
        return Sweep(batch=self.show_batch(user, batch), done=done, refused=refused)

    def _for_reviewer(self, user: User, batch: str) -> str:
        with self._store.read() as session:
            access.require(session, user, "reviewer")
            return progress.visible(session, user, batch).id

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

    def _options(
        self,
        user: User,
        goal: str | None,
        sender: str | None,
        language: str | None,
        fresh: bool,
        control: Control | None,
    ) -> Options:
        with self._store.read() as session:
            access.require(session, user, "operator")
        senders.require_usable(self.settings, sender := sender or senders.default_key(self.settings), user)
        if len(goal := one_line(goal or "")) > MAX_GOAL_CHARS:
            raise InvalidInput(f"The goal is longer than {MAX_GOAL_CHARS:,} characters.")
        return Options(
            sender=sender,
            goal=goal,
            language=checked_language(language),
            fresh=fresh,
            control=self._control(control),
        )


def _read(
    file: Path | Upload, columns: Mapping[str, str] | None, encoding: str | None
) -> tuple[str, LeadList]:
    file = Upload.of(file)
    name = one_line(file.name)[:MAX_NAME_CHARS]
    return name, read_leads(file.data, name, columns, encoding)


def _checked_limit(limit: int | None) -> int | None:
    if limit is not None and limit < 1:
        raise InvalidInput("The limit must be at least 1 row.")
    return limit
