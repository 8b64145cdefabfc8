"""DBOS, of which a process has one. Each turn is a workflow whose id is the turn's."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from typing import ClassVar

from dbos import DBOS, DBOSPortableJSONSerializer

from baton.errors import BatonError, StoreError
from baton.handoffs.team import check_tools
from baton.persistence import executors
from baton.persistence.ids import random_id
from baton.persistence.store import STALL_SECONDS, Store, explained
from baton.runtime import dbos_adapter, workflows
from baton.runtime.dispatch import BATCH, CHAT, Dispatcher
from baton.runtime.runs import Outside, Runs
from baton.settings import Settings

# DBOS strands the workflows of any other version, so this never changes. See `Diverged`.
WORKFLOW_VERSION = "1"
# For a turn that loses its process while it replays. `steps.MAX_TAKEOVERS` ends any other much sooner.
MAX_RECOVERIES = 50
CONNECTIONS = 6
BEATS_BEFORE_DEATH = 7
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
        outside: Outside | None,
    ) -> None:
        if Engine.running:
            raise BatonError("Another Desk in this process runs turns. Close it, or pass worker=False.")
        check_tools(settings)  # A wrong specialist is refused now, and not by each turn.
        self.store, self.settings = store, settings
        self.id = random_id()
        self._dispatcher = Dispatcher(store, settings.workers, self.id, run_turn)
        self._in_flight: list[str] = []
        self._listening = False
        self._closing, self._closed = threading.Event(), threading.Event()
        self._runs = Runs(
            store, settings, self.id, outside or Outside(), on_text, self.adopt, self.take_on, self._closing
        )
        # Set first: DBOS may run a recovered workflow as soon as it is launched.
        Engine.running = self
        try:
            with explained(store.url):
                self._launch()
        except BaseException:
            DBOS.destroy()
            Engine.running = None
            raise
        self._heartbeat, self._dispatching = _in_background(self._beat), _in_background(self._dispatch)

    def expect_chat(self) -> None:
        """Slow this process's batches down, as someone is about to wait for a turn."""
        self._runs.priority.expect_chat()

    def start(self, turn_id: str) -> None:
        """Run a turn that names this executor."""
        self._dispatcher.start(turn_id)

    def adopt(self, turn_id: str) -> None:
        """Run another process's turn here, if that process dies."""
        self._dispatcher.adopted.add(turn_id)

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
            dbos_adapter.listen_to(self._dbos, [CHAT, BATCH])
            self._listening = True
        self._dispatcher.wake.set()

    def close(self) -> None:
        """A worker takes nothing more and lets its turns end. What is cut short is left for others."""
        self._closing.set()
        self._dispatcher.wake.set()
        self._dispatching.join()
        drain = self.settings.workers.drain_seconds if self._listening and self._in_flight else 0
        try:
            DBOS.destroy(workflow_completion_timeout_sec=drain)
        except KeyboardInterrupt:
            DBOS.destroy()
        Engine.running = None
        self._closed.set()
        self._heartbeat.join()
        # If it cannot say so, it is missed by its heartbeat.
        with suppress(StoreError), self.store.write() as session:
            executors.leave(session, self.id)

    async def run(self, turn_id: str) -> int | None:
        self._in_flight.append(turn_id)
        try:
            return await self._runs.run(turn_id)
        finally:
            self._in_flight.remove(turn_id)
            self._dispatcher.wake.set()

    def _launch(self) -> None:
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
                # Its threads must stay unbounded: a turn that is started directly holds one until it ends.
                "sys_db_pool_size": CONNECTIONS,
                "enable_otlp": False,
                "log_level": "CRITICAL",
            }
        )
        # A command that runs one turn and exits must not take on a batch.
        DBOS.listen_queues([])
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
            except Exception as error:  # A process whose heartbeat had ended would lose every turn.
                logger.warning("%s", error)

    def _dispatch(self) -> None:
        dispatcher, looked_at = self._dispatcher, 0.0
        while not self._closing.wait(DISPATCH_GAP_SECONDS):
            dispatcher.wake.clear()
            try:
                if time.monotonic() - looked_at >= DISPATCH_SECONDS:
                    looked_at = time.monotonic()
                    dispatcher.free_stranded(self._in_flight)
                    dispatcher.run_adopted()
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


def _in_background(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread
