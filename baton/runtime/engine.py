"""DBOS, of which a process has one. Each turn is a workflow whose id is the turn's."""

import asyncio
import logging
import threading
from collections.abc import Awaitable, Callable
from contextlib import nullcontext, suppress
from typing import Any, ClassVar

from agents import Model
from dbos import DBOS, DBOSPortableJSONSerializer, SetWorkflowID

from baton.agents.job import Job, Opening
from baton.errors import BatonError, StoreError
from baton.models.choice import open_model
from baton.persistence import executors, turns
from baton.persistence.ids import random_id
from baton.persistence.store import Store
from baton.persistence.turns import Ending
from baton.runtime import opening, turn, workflows
from baton.settings import Settings

# Raise it when the order of a turn's steps changes: older workflows then cannot be replayed.
WORKFLOW_VERSION = "1"
WAIT_IN_LINE_SECONDS = 0.1

logger = logging.getLogger("baton")


class Engine:
    running: ClassVar["Engine | None"] = None

    def __init__(self, store: Store, settings: Settings, on_text: Callable[[str, str], None]) -> None:
        if Engine.running:
            raise BatonError("Another Desk in this process runs turns. Close it, or pass worker=False.")
        self.store, self.settings, self.on_text = store, settings, on_text
        self.id = random_id()
        self._models: dict[str, Model] = {}
        self._loop: asyncio.AbstractEventLoop | None = None
        self._started: set[str] = set()
        self._minded: set[str] = set()
        self._closing = threading.Event()
        # Set first: DBOS may run a resumed workflow as soon as it is launched.
        Engine.running = self
        try:
            self._launch()
        except BaseException:
            DBOS.destroy()
            Engine.running = None
            raise
        self._heart = threading.Thread(target=self._beat, daemon=True)
        self._heart.start()

    def start(self, turn_id: str) -> None:
        """Run a turn that names this executor. Directly: a queue would add half a second."""
        self._started.add(turn_id)
        with SetWorkflowID(turn_id):
            DBOS.start_workflow(run_turn, turn_id)

    def adopt(self, turn_id: str) -> bool:
        """Run a turn here from its last finished step, unless a live process has it."""
        with self.store.write() as session:
            if not executors.claim(session, turn_id, self.id):
                return False
        if (workflow := DBOS.get_workflow_status(turn_id)) is None:
            self.start(turn_id)
        elif workflow.status in ("ERROR", "SUCCESS"):
            # A process that shuts down interrupts its workflows, and DBOS records that as their end.
            finished = [
                step["function_id"] for step in DBOS.list_workflow_steps(turn_id) if not step["error"]
            ]
            DBOS.rewind_workflow(turn_id, start_step=max(finished, default=0) + 1)
        else:
            DBOS.resume_workflow(turn_id)
        return True

    def mind(self, turn_id: str) -> None:
        """Adopt another process's turn if that process dies."""
        self._minded.add(turn_id)

    def close(self) -> None:
        self._closing.set()
        self._heart.join()
        if self._loop:
            for model in self._models.values():
                asyncio.run_coroutine_threadsafe(model.close(), self._loop).result()
        DBOS.destroy()
        Engine.running = None
        with self.store.write() as session:
            executors.leave(session, self.id)

    async def run(self, turn_id: str) -> None:
        self._loop = asyncio.get_running_loop()
        if turn_id not in self._started:
            # DBOS gives a resumed workflow to any live process, not always the one that adopted it.
            await asyncio.to_thread(self._take, turn_id)
        self._started.discard(turn_id)
        if (state := await _step("open", lambda: self._open(turn_id))) is None:
            return
        opened = Opening.model_validate(state)
        job = Job(
            opened,
            self.settings,
            self.store,
            run_step=_step,
            model_named=self._model,
            on_text=lambda text: self.on_text(turn_id, text),
            assignment=opened.assignment,
        )
        await turn.run(job)

    def give_up(self, turn_id: str, error: Exception) -> None:
        failure = turn.failure_of(error)
        with self.store.write() as session:
            if row := turns.lock_open(session, turn_id, turns.find(session, turn_id).conversation_id):
                turns.end(session, row, Ending(reply=failure.message, error=failure))

    async def _open(self, turn_id: str) -> dict[str, Any] | None:
        while await asyncio.to_thread(self._must_wait, turn_id):
            await asyncio.sleep(WAIT_IN_LINE_SECONDS)
        return await asyncio.to_thread(self._begin, turn_id)

    def _take(self, turn_id: str) -> None:
        with self.store.write() as session:
            executors.take(session, turn_id, self.id)

    def _must_wait(self, turn_id: str) -> bool:
        with self.store.read() as session:
            ahead = opening.ahead_of(session, turn_id)
        return ahead is not None

    def _begin(self, turn_id: str) -> dict[str, Any] | None:
        with self.store.write() as session:
            opened = opening.begin(session, turn_id)
        return opened.model_dump(mode="json") if opened else None

    def _model(self, name: str) -> Model:
        if name not in self._models:
            self._models[name] = open_model(name, self.settings)
        return self._models[name]

    def _launch(self) -> None:
        DBOS(
            config={
                "name": "baton",
                "system_database_url": workflows.database(self.store.url).render_as_string(
                    hide_password=False
                ),
                "dbos_system_schema": workflows.SCHEMA,
                "application_version": WORKFLOW_VERSION,
                # By default every process has the same id, and would take over the others' live work.
                "executor_id": self.id,
                "serializer": DBOSPortableJSONSerializer(),
                "use_listen_notify": False,
                # Nothing listens, but closing waits for this sleep to end.
                "notification_listener_polling_interval_sec": 0.1,
                "enable_otlp": False,
                "log_level": "CRITICAL",
            }
        )
        with self.store.write() as session:
            executors.beat(session, self.id)
        # DBOS migrates its tables as it starts. On PostgreSQL it locks for that, and would wait for ours.
        with self.store.write_alone() if self.store.is_sqlite else nullcontext():
            DBOS.launch()

    def _beat(self) -> None:
        while not self._closing.wait(executors.BEAT_SECONDS):
            try:
                with self.store.write() as session:
                    executors.beat(session, self.id)
                    blocking = executors.abandoned_ahead_of(session, self.id)
                    self._minded -= executors.ended(session, minded := list(self._minded))
                for turn_id in (*blocking, *minded):
                    self.adopt(turn_id)
            except BatonError as error:
                logger.warning("%s", error)


@DBOS.workflow(name="turn")
async def run_turn(turn_id: str) -> None:
    engine = Engine.running
    assert engine
    try:
        await engine.run(turn_id)
    except Exception as error:
        # Nobody takes a turn from a live process, so it must be ended here, however long the store is away.
        while True:
            with suppress(StoreError):
                return await asyncio.to_thread(engine.give_up, turn_id, error)
            await asyncio.sleep(executors.BEAT_SECONDS)


async def _step(name: str, work: Callable[[], Awaitable[Any]]) -> Any:
    async def step() -> Any:
        return await work()

    return await DBOS.run_step_async({"name": name}, step)
