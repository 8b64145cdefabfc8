"""One run of a turn's workflow: waiting in line, taking the turn up, and what to do if the run breaks."""

import asyncio
import logging
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext, suppress
from contextvars import Context
from dataclasses import dataclass, field
from functools import partial

from agents import Model
from pydantic import ValidationError

from baton.errors import StoreError
from baton.evidence.mcp.servers import McpServers
from baton.evidence.network import Network
from baton.handoffs import controls
from baton.models.choice import open_model
from baton.persistence import executors, turns
from baton.persistence.store import Store, is_disk_full
from baton.persistence.tables import TurnRow
from baton.persistence.turns import Ending
from baton.review import revisions
from baton.runtime.priority import Priority
from baton.runtime.steps import Result, Steps
from baton.settings import Settings
from baton.telemetry import logs
from baton.turn import forks, opening
from baton.turn.context import Services, TurnContext
from baton.turn.journal import Diverged, Journal, Superseded
from baton.turn.opening import Opening

MAX_STORE_FAULTS = 3
WAIT_IN_LINE_SECONDS = 0.1
WAIT_FOR_STORE_SECONDS = 1
WAIT_FOR_ROOM_SECONDS = 3

logger = logging.getLogger("baton")


@dataclass(frozen=True)
class Outside:
    """What turns reach outside the process, so that a comparison can hand in its own.

    `wrap` is given the opened model before each call, and returns the one to ask.
    """

    network: Network = field(default_factory=Network)
    wrap: Callable[[Model], Model] = lambda model: model


@dataclass
class Runs:
    """Runs this process's turns. `adopt` is given a turn that must be run even if there is no worker."""

    store: Store
    settings: Settings
    executor: str
    outside: Outside
    on_text: Callable[[str, str], None] | None
    adopt: Callable[[str], None]
    take_on: Callable[[set[str]], None]
    closing: threading.Event
    priority: Priority = field(default_factory=Priority)

    _store_faults: Counter[str] = field(default_factory=Counter)
    _models: dict[str, Model] = field(default_factory=dict)
    _one_suspect: asyncio.Lock = field(default_factory=asyncio.Lock)
    _closer: asyncio.Task[None] | None = None

    def __post_init__(self) -> None:
        self._mcp = McpServers(self.settings)

    async def run(self, turn_id: str) -> int | None:
        """Returns the step to go on from, if those recorded no longer fit the code or the store."""
        steps = None
        try:
            run, opened = await self._take(turn_id)
            if opened:
                steps = Steps(self.store, turn_id, run, self._one_suspect, self.priority)
                with nullcontext() if opened.batch else self.priority.chat():
                    steps.context = await self._context(steps, opened)
                    await controls.run(steps.context)
        except Diverged as diverged:
            self.adopt(turn_id)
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
            if row.status in turns.OPEN and row.seq > 1 and (ahead := turns.ahead_of(session, row)):
                self.adopt(ahead.id)
                return None
            opened = opening.take(session, row, self.executor)
            return row.run, opened

    async def _context(self, steps: Steps, current: Opening) -> TurnContext:
        """The opening is the first step, so a replay finds the conversation as the first run did."""

        async def first_opening() -> Result:
            return current.model_dump(mode="json")

        self._closer = self._closer or asyncio.create_task(self._close_at_exit(), context=Context())
        try:
            opened = Opening.model_validate(await steps.step("open", first_opening))
        except ValidationError as error:
            raise Diverged(1) from error
        services = Services(
            settings=forks.settings_for(self.settings, opened.request.fork),
            store=self.store,
            model=self._model,
            network=self.outside.network,
            mcp=self._mcp,
            take_on=self.take_on,
            on_text=partial(self.on_text, steps.turn) if self.on_text and not opened.batch else None,
        )
        return TurnContext(opened, services, Journal(self.store, opened, steps.run, steps.step))

    async def _give_up(self, turn_id: str, run: int | None, error: Exception) -> None:
        """A database that restarts or fills up costs no turn: it goes on from its last step, a few times."""
        if isinstance(error, StoreError) and self._store_faults[turn_id] < MAX_STORE_FAULTS:
            logger.warning("Turn %s waits for the store. %s", turn_id, error)
            if is_disk_full(error):
                # A small write may succeed on a disk that has no room for the turn's.
                await self._pause(WAIT_FOR_ROOM_SECONDS * 2 ** self._store_faults[turn_id])
            self._store_faults[turn_id] += 1
            await self._when_writable(self._beat)
            self.adopt(turn_id)
        else:
            await self._when_writable(partial(give_up, self.store, turn_id, error, run))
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
        return self.outside.wrap(self._models[name])

    async def _close_at_exit(self) -> None:
        """Connections must be closed on DBOS's loop, whose last act is to cancel its tasks."""
        try:
            await asyncio.Event().wait()
        finally:
            await self._mcp.close()
            for model in self._models.values():
                await model.close()


def give_up(store: Store, turn: str, error: Exception, run: int | None = None) -> None:
    """End a turn that could not end itself, unless a later run has it."""
    with store.write() as session:
        revised = revisions.lock(session, found := turns.find(session, turn))
        row = turns.lock_open(session, turn, found.conversation_id)
        if row and run in (None, row.run):
            with logs.during(row.conversation_id, turn):
                failure = controls.failure_of(error)
            standing = [revisions.put_back(session, row, revised, failure.message)] if revised else []
            turns.end(session, row, Ending(reply="\n".join([failure.message, *standing]), error=failure))
