"""Running a turn's steps through DBOS, and the checks on a turn that has recorded some already."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from contextvars import Context
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from dbos import DBOS
from dbos import error as dbos_error
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from baton import next_steps
from baton.errors import BatonError, StoreError
from baton.persistence import executors
from baton.persistence.store import Store, explained
from baton.persistence.tables import EventRow, ResearchRow
from baton.runtime import dbos_adapter
from baton.runtime.priority import Priority
from baton.turn.context import TurnContext
from baton.turn.journal import Diverged

# Unrelated crashes rarely stop a turn this often in a row at one step, however frequent they are.
MAX_TAKEOVERS = 6
# From this many on, such turns try their step one at a time, so that only the cause goes on being counted.
SUSPECT_TAKEOVERS = 2
WAIT_FOR_SUSPECT_SECONDS = 0.1

Result = dict[str, Any]


@dataclass
class Steps:
    """One run's steps. `one_suspect` and `priority` are the process's; `context` is set once it is open."""

    store: Store
    turn: str
    run: int
    one_suspect: asyncio.Lock
    priority: Priority
    context: TurnContext | None = None

    _done: int = 0
    _recorded: int = 0
    _takeovers: int = 0
    _holds_lock: bool = False

    async def step(self, name: str, work: Callable[[], Awaitable[Result]]) -> Result:
        """Do the work, or replay its result. Each result notes how many events the store then had."""
        replayed = True

        async def noted() -> Result:
            nonlocal replayed
            replayed = False
            saved = self.context.journal.saved_events if self.context else 0
            return await work() | {"saved": saved}

        try:
            with explained(self.store.url):
                result: Result = await DBOS.run_step_async({"name": name}, noted)
        except dbos_error.DBOSUnexpectedStepError as error:
            raise Diverged(dbos_adapter.step_of(error)) from error
        self._done += 1
        self.release()
        if not replayed and self.context and self.context.opening.batch:
            # Only now, as a result that waited to be recorded could be lost in a crash.
            await self.priority.give_way(self.context.pacer.pause)
        if replayed and self._done == 1:
            # In a context of its own, or DBOS would record the listing as a step.
            await asyncio.to_thread(Context().run, self._check_recorded)
        if self._done == self._recorded:
            await self._count_takeover()
        return result

    def release(self) -> None:
        if self._holds_lock:
            self._holds_lock = False
            self.one_suspect.release()

    async def clear_takeovers(self) -> None:
        """For a run that has ended with its process alive."""

        def clear() -> None:
            with suppress(StoreError), self.store.write() as session:
                executors.clear_takeovers(session, self.turn)

        if self._recorded:
            await asyncio.to_thread(clear)

    def _check_recorded(self) -> None:
        with explained(self.store.url):
            steps = DBOS.list_workflow_steps(self.turn)
        results = [step["output"] for step in steps if step["output"]]
        with self.store.read() as session:
            if not _fit_the_store(session, self.turn, self.run, results):
                raise Diverged(1)
            self._recorded = len(steps)
            self._takeovers = executors.takeovers(session, self.turn, self._recorded)
        if self._takeovers >= MAX_TAKEOVERS:
            raise worker_lost(self.turn)

    async def _count_takeover(self) -> None:
        """Counted only now that the replay is over, as a crash before this says nothing about the turn."""

        def count() -> None:
            with self.store.write() as session:
                executors.set_takeovers(session, self.turn, self._recorded, self._takeovers + 1)

        if self._takeovers >= SUSPECT_TAKEOVERS:
            while self.one_suspect.locked():
                await (self.context.pacer.pause if self.context else asyncio.sleep)(WAIT_FOR_SUSPECT_SECONDS)
            self._holds_lock = await self.one_suspect.acquire()
        await asyncio.to_thread(count)


def worker_lost(turn: str) -> BatonError:
    return BatonError(
        f"Each process that took this turn up died or froze before its next step. "
        f"{next_steps.RESUME_TURN(turn=turn)}",
        code="worker_lost",
    )


def _fit_the_store(session: Session, turn: str, run: int, results: list[Result]) -> bool:
    """Whether the store has all that it had when these were recorded. One put back from a copy may not."""
    logged = select(func.count()).where(
        EventRow.turn_id == turn, EventRow.type.not_in(("message", "turn_end", "wait"))
    )
    saved = session.scalars(logged).one()
    if any(result.get("run", 0) >= run or result.get("saved", 0) > saved for result in results):
        return False
    # Such a store gives the ids of the research that it lacks to other companies' research.
    return all(
        session.scalar(select(ResearchRow.created_at).filter_by(id=key)) == datetime.fromisoformat(made)
        for key, made in _research_in(results)
    )


def _research_in(value: object) -> Iterator[tuple[int, str]]:
    match value:
        case {"id": int(key), "facts": _, "created_at": str(made)}:
            yield key, made
        case dict():
            yield from _research_in(list(value.values()))
        case list():
            for item in value:
                yield from _research_in(item)
