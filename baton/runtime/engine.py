"""DBOS, of which a process has one. Each turn is a workflow whose id is the turn's."""

import asyncio
import logging
import threading
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import nullcontext, suppress
from contextvars import Context
from functools import partial
from typing import Any, ClassVar

from agents import Model
from dbos import DBOS, DBOSPortableJSONSerializer
from dbos import error as dbos_error

from baton.agents.job import Diverged, Job, Opening, Superseded
from baton.errors import BatonError, StoreError
from baton.models.choice import open_model
from baton.persistence import executors, turns
from baton.persistence.ids import random_id
from baton.persistence.store import STALL_SECONDS, Store
from baton.runtime import opening, turn, workflows
from baton.runtime.dispatch import BATCH, CHAT, Dispatcher
from baton.runtime.surroundings import Surroundings
from baton.settings import Settings

# DBOS strands the workflows of any other version, so this never changes. See `Diverged`.
WORKFLOW_VERSION = "1"
MAX_RECOVERIES = 20
# More only contend for the database, and take more connections.
THREADS = 8
MAX_STORE_FAULTS = 3
BEATS_BEFORE_DEATH = 7
WAIT_IN_LINE_SECONDS = 0.1
DISPATCH_SECONDS = 1
DISPATCH_GAP_SECONDS = 0.25

logger = logging.getLogger("baton")


class Engine:
    running: ClassVar["Engine | None"] = None

    def __init__(
        self,
        store: Store,
        settings: Settings,
        on_text: Callable[[str, str], None] | None,
        *,
        listen: bool = False,
        surroundings: Surroundings | None = None,
    ) -> None:
        if Engine.running:
            raise BatonError("Another Desk in this process runs turns. Close it, or pass worker=False.")
        self.store, self.settings, self.on_text = store, settings, on_text
        self._surroundings = surroundings or Surroundings()
        self.id = random_id()
        self._dispatcher = Dispatcher(store, settings.workers, self.id, run_turn)
        self._models: dict[str, Model] = {}
        self._keeper: asyncio.Task[None] | None = None
        self._in_flight = 0
        self._store_faults: Counter[str] = Counter()
        self._listening = False
        self._closing, self._closed = threading.Event(), threading.Event()
        # Set first: DBOS may run a recovered workflow as soon as it is launched.
        Engine.running = self
        try:
            self._launch(listen)
        except BaseException:
            DBOS.destroy()
            Engine.running = None
            raise
        self._heart, self._tender = _in_background(self._beat), _in_background(self._dispatch)

    def start(self, turn_id: str) -> None:
        """Run a turn that names this executor."""
        self._dispatcher.start(turn_id)

    def mind(self, turn_id: str) -> None:
        """Run another process's turn here, if that process dies."""
        self._dispatcher.minded.add(turn_id)

    def take_on(self, batches: set[str]) -> None:
        """Run these batches' turns, alongside any workers."""
        self._dispatcher.batches |= batches
        self._dispatcher.wake.set()

    def listen(self) -> None:
        """Take turns from the queues and from dead processes, from now on."""
        if not self._listening:
            workers = self.settings.workers
            DBOS.register_queue(CHAT, worker_concurrency=workers.turns)
            DBOS.register_queue(BATCH, worker_concurrency=workers.batch_turns)
            # `listen_queues` is refused after the launch, though DBOS reads this list anew every second.
            self._dbos._listening_queues = [CHAT, BATCH]
            self._listening = True
        self._dispatcher.wake.set()

    def close(self) -> None:
        """A worker takes nothing more and lets its turns end. What is cut short is left for others."""
        self._closing.set()
        self._dispatcher.wake.set()
        self._tender.join()
        drain = self.settings.workers.drain_seconds if self._listening and self._in_flight else 0
        try:
            DBOS.destroy(workflow_completion_timeout_sec=drain)
        except KeyboardInterrupt:
            DBOS.destroy()
        Engine.running = None
        self._closed.set()
        self._heart.join()
        with self.store.write() as session:
            executors.leave(session, self.id)

    async def run(self, turn_id: str) -> int | None:
        """Returns the step to go on from, if those recorded no longer fit the code."""
        self._in_flight += 1
        run = None
        try:
            run, state = await self._take(turn_id)
            if state:
                await turn.run(await self._job(turn_id, run, state))
        except Diverged as diverged:
            self.mind(turn_id)
            return diverged.step
        except Superseded:
            pass
        except Exception as error:
            await self._give_up(turn_id, run, error)
        finally:
            self._in_flight -= 1
            self._dispatcher.wake.set()
        return None

    async def _take(self, turn_id: str) -> tuple[int, Opening | None]:
        """Wait for the conversation's earlier turns. There is no opening if this one has ended meanwhile."""
        while (taken := await asyncio.to_thread(self._try_to_take, turn_id)) is None:
            await asyncio.sleep(WAIT_IN_LINE_SECONDS)
        return taken

    def _try_to_take(self, turn_id: str) -> tuple[int, Opening | None] | None:
        with self.store.write() as session:
            row = turns.find(session, turn_id)
            if row.status in turns.OPEN and row.seq > 1 and (ahead := opening.ahead_of(session, turn_id)):
                self.mind(ahead.id)
                return None
            if opened := opening.begin(session, turn_id):
                row.executor, row.run = self.id, row.run + 1
            return row.run, opened

    async def _job(self, turn_id: str, run: int, today: Opening) -> Job:
        async def first_opening() -> object:
            return today.model_copy(update={"run": run}).model_dump(mode="json")

        opened = Opening.model_validate(await _step("open", first_opening))
        model = opened.request.fork and opened.request.fork.model
        return Job(
            opened,
            self.settings.model_copy(update={"model": model, "models": {}}) if model else self.settings,
            self.store,
            run=run,
            run_step=_step,
            model_named=self._model,
            network=self._surroundings.network,
            on_text=partial(self.on_text, turn_id) if self.on_text and not opened.batch else None,
            assignment=opened.assignment,
        )

    async def _give_up(self, turn_id: str, run: int | None, error: Exception) -> None:
        """A database that restarts costs no turn: it goes on from its last step, a few times over."""
        if isinstance(error, StoreError) and self._store_faults[turn_id] < MAX_STORE_FAULTS:
            self._store_faults[turn_id] += 1
            return self.mind(turn_id)
        # However long the store is away. An engine that is closing leaves the turn to others.
        while not self._closing.is_set():
            with suppress(StoreError):
                return await asyncio.to_thread(turn.give_up, self.store, turn_id, error, run)
            await asyncio.sleep(DISPATCH_SECONDS)
        return None

    def _model(self, name: str) -> Model:
        self._keeper = self._keeper or asyncio.create_task(self._keep_models(), context=Context())
        if name not in self._models:
            self._models[name] = open_model(name, self.settings)
        return self._surroundings.wrap(self._models[name])

    async def _keep_models(self) -> None:
        """Models must be closed on DBOS's loop, whose last act is to cancel its tasks."""
        try:
            await asyncio.Event().wait()
        finally:
            for model in self._models.values():
                await model.close()

    def _launch(self, listen: bool) -> None:
        url = workflows.database(self.store.url).render_as_string(hide_password=False)
        self._dbos = DBOS(
            config={
                "name": "baton",
                "system_database_url": url,
                "dbos_system_schema": workflows.SCHEMA,
                "application_version": WORKFLOW_VERSION,
                # By default every process has the same id, and would take over the others' live work.
                "executor_id": self.id,
                "serializer": DBOSPortableJSONSerializer(),
                "use_listen_notify": False,
                # Nothing listens, but closing waits for this sleep to end.
                "notification_listener_polling_interval_sec": 0.1,
                "sys_db_idle_transaction_timeout_sec": STALL_SECONDS,
                "max_executor_threads": THREADS,
                "enable_otlp": False,
                "log_level": "CRITICAL",
            }
        )
        # A command that runs one turn and exits must not take on a batch.
        DBOS.listen_queues([CHAT, BATCH] if listen else [])
        with self.store.write() as session:
            executors.beat(session, self.id)
        # DBOS migrates its tables as it starts. On PostgreSQL it locks for that, and would wait for ours.
        with self.store.write_alone() if self.store.is_sqlite else nullcontext():
            DBOS.launch()

    def _beat(self) -> None:
        while not self._closed.wait(self.settings.workers.dead_after_seconds / BEATS_BEFORE_DEATH):
            try:
                with self.store.write() as session:
                    executors.beat(session, self.id)
            except BatonError as error:
                logger.warning("%s", error)

    def _dispatch(self) -> None:
        dispatcher, looked_at = self._dispatcher, 0.0
        while not self._closing.wait(DISPATCH_GAP_SECONDS):
            dispatcher.wake.clear()
            try:
                if time.monotonic() - looked_at >= DISPATCH_SECONDS:
                    looked_at = time.monotonic()
                    dispatcher.hurry()
                    dispatcher.recover(as_worker=self._listening)
                if self._listening:
                    dispatcher.feed()
                else:
                    dispatcher.run_batches()
            except Exception as error:  # A worker outlives any one fault, such as a database restart.
                logger.warning("%s", error)
            if not self._closing.is_set():
                dispatcher.wake.wait(DISPATCH_SECONDS)


@DBOS.workflow(name="turn", max_recovery_attempts=MAX_RECOVERIES)
async def run_turn(turn_id: str) -> int | None:
    assert Engine.running
    return await Engine.running.run(turn_id)


async def _step(name: str, work: Callable[[], Awaitable[Any]]) -> Any:
    try:
        return await DBOS.run_step_async({"name": name}, work)
    except dbos_error.DBOSUnexpectedStepError as error:
        raise Diverged(error.inputs[1]) from error


def _in_background(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread
