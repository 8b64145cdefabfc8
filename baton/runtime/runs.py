"""One run of a turn's workflow: waiting in line, taking the turn up, and what to do if the run breaks."""

import asyncio
import logging
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from contextvars import Context
from dataclasses import dataclass, field
from functools import partial

from agents import Model

from baton.agents.job import Diverged, Job, Opening, Superseded
from baton.errors import StoreError
from baton.evidence.mcp.servers import McpServers
from baton.models.choice import open_model
from baton.persistence import executors, turns
from baton.persistence.store import Store, is_disk_full
from baton.persistence.tables import TurnRow
from baton.runtime import opening, turn
from baton.runtime.steps import Result, Steps
from baton.runtime.surroundings import Surroundings
from baton.settings import Settings

MAX_STORE_FAULTS = 3
WAIT_IN_LINE_SECONDS = 0.1
WAIT_FOR_STORE_SECONDS = 1
WAIT_FOR_ROOM_SECONDS = 3

logger = logging.getLogger("baton")


@dataclass
class Runs:
    """`mind` is given a turn that must be run, or run again, even if there is no worker."""

    store: Store
    settings: Settings
    executor: str
    surroundings: Surroundings
    on_text: Callable[[str, str], None] | None
    mind: Callable[[str], None]
    closing: threading.Event

    _store_faults: Counter[str] = field(default_factory=Counter)
    _models: dict[str, Model] = field(default_factory=dict)
    _one_suspect: asyncio.Lock = field(default_factory=asyncio.Lock)
    _keeper: asyncio.Task[None] | None = None

    def __post_init__(self) -> None:
        self._mcp = McpServers(self.settings)

    async def run(self, turn_id: str) -> int | None:
        """Returns the step to go on from, if those recorded no longer fit the code or the store."""
        steps = None
        try:
            run, opened = await self._take(turn_id)
            if opened:
                steps = Steps(self.store, turn_id, run, self._one_suspect)
                steps.job = await self._job(steps, opened)
                await turn.run(steps.job)
        except Diverged as diverged:
            self.mind(turn_id)
            return diverged.step
        except Superseded:
            return None
        except Exception as error:
            await self._give_up(turn_id, steps.run if steps else None, error)
        finally:
            if steps:
                steps.release()
        if steps:
            await steps.clear_takeovers()
        return None

    async def _take(self, turn_id: str) -> tuple[int, Opening | None]:
        """Wait for the conversation's earlier turns. There is no opening if this one has ended meanwhile."""
        while (taken := await asyncio.to_thread(self._try_to_take, turn_id)) is None:
            await asyncio.sleep(WAIT_IN_LINE_SECONDS)
        return taken

    def _try_to_take(self, turn_id: str) -> tuple[int, Opening | None] | None:
        with self.store.write() as session:
            if (row := session.get(TurnRow, turn_id)) is None:
                return 0, None  # Another store left this workflow in the queue.
            if row.status in turns.OPEN and row.seq > 1 and (ahead := opening.ahead_of(session, turn_id)):
                self.mind(ahead.id)
                return None
            if opened := opening.begin(session, turn_id):
                row.executor, row.run = self.executor, row.run + 1
            return row.run, opened

    async def _job(self, steps: Steps, today: Opening) -> Job:
        turn_id, run = steps.turn, steps.run

        async def first_opening() -> Result:
            return today.model_copy(update={"run": run}).model_dump(mode="json")

        self._keeper = self._keeper or asyncio.create_task(self._keep_connections(), context=Context())
        opened = Opening.model_validate(await steps.step("open", first_opening))
        model = opened.request.fork and opened.request.fork.model
        return Job(
            opened,
            self.settings.model_copy(update={"model": model, "models": {}}) if model else self.settings,
            self.store,
            run=run,
            run_step=steps.step,
            model_named=self._model,
            network=self.surroundings.network,
            mcp=self._mcp,
            on_text=partial(self.on_text, turn_id) if self.on_text and not opened.batch else None,
            assignment=opened.assignment,
        )

    async def _give_up(self, turn_id: str, run: int | None, error: Exception) -> None:
        """A database that restarts or fills up costs no turn: it goes on from its last step, a few times."""
        if isinstance(error, StoreError) and self._store_faults[turn_id] < MAX_STORE_FAULTS:
            logger.warning("Turn %s waits for the store. %s", turn_id, error)
            if is_disk_full(error):
                # A small write may succeed on a disk that has no room for the turn's.
                await self._pause(WAIT_FOR_ROOM_SECONDS * 2 ** self._store_faults[turn_id])
            self._store_faults[turn_id] += 1
            await self._when_writable(self._beat)
            self.mind(turn_id)
        else:
            await self._when_writable(partial(turn.give_up, self.store, turn_id, error, run))
            del self._store_faults[turn_id]

    async def _when_writable(self, write: Callable[[], None]) -> None:
        """However long the store is away. An engine that is closing leaves the turn to others."""
        while not self.closing.is_set():
            with suppress(StoreError):
                return await asyncio.to_thread(write)
            await asyncio.sleep(WAIT_FOR_STORE_SECONDS)
        return None

    async def _pause(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while time.monotonic() < until and not self.closing.is_set():
            await asyncio.sleep(WAIT_FOR_STORE_SECONDS)

    def _beat(self) -> None:
        with self.store.write() as session:
            executors.beat(session, self.executor)

    def _model(self, name: str) -> Model:
        if name not in self._models:
            self._models[name] = open_model(name, self.settings)
        return self.surroundings.wrap(self._models[name])

    async def _keep_connections(self) -> None:
        """They must be closed on DBOS's loop, whose last act is to cancel its tasks."""
        try:
            await asyncio.Event().wait()
        finally:
            await self._mcp.close()
            for model in self._models.values():
                await model.close()
