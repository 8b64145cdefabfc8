"""Making DBOS agree with the store: each open turn is in a queue, or with a live process.

Everything here may be done twice, and by two processes at once.
"""

import logging
import threading
import time
from collections.abc import Callable, Container
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from dbos import DBOS, SetWorkflowID, WorkflowStatus
from dbos import error as dbos_error

from baton.errors import StoreError
from baton.persistence import executors
from baton.persistence.executors import OpenTurn
from baton.persistence.store import Store, explained
from baton.records import now
from baton.runtime.dbos_adapter import INTERNAL_QUEUE
from baton.runtime.runs import give_up
from baton.runtime.steps import worker_lost
from baton.settings.sections import Workers

# Two queues, so that a chat's turn is never behind a batch. Only workers listen to them, so a turn that
# someone awaits is moved to DBOS's own queue, which every process listens to.
CHAT, BATCH = "chat", "batch"
# Far longer than DBOS takes to start a workflow that it has claimed, or to record its end.
STRANDED_SECONDS = 3

logger = logging.getLogger("baton")


@dataclass
class Dispatcher:
    store: Store
    settings: Workers
    executor: str
    workflow: Callable[[str], Any]
    adopted: set[str] = field(default_factory=set)
    batches: set[str] = field(default_factory=set)
    wake: threading.Event = field(default_factory=threading.Event)

    _unstarted: set[str] = field(default_factory=set)
    _idle: set[str] = field(default_factory=set)
    _idle_at: float = 0

    def start(self, turn: str) -> None:
        """Run it here and now. Through a queue, a person would wait five times as long for its first step."""
        try:
            with explained(self.store.url), SetWorkflowID(turn):
                DBOS.start_workflow(self.workflow, turn)
        except StoreError as error:
            logger.warning("Turn %s waits for the store. %s", turn, error)
            self._unstarted.add(turn)

    def free_stranded(self, running: Container[str]) -> None:
        """Take up this process's turns whose start or end DBOS could not record, as on a full disk.

        No other process would, because this one is alive.
        """
        if time.monotonic() < self._idle_at + STRANDED_SECONDS:
            return
        for turn in set(self._unstarted):
            self._unstarted.remove(turn)
            self.start(turn)
        own = DBOS.list_workflows(status="PENDING", executor_id=self.executor, load_input=False)
        idle = {workflow.workflow_id for workflow in own if workflow.workflow_id not in running}
        for turn in idle & self._idle:
            DBOS.cancel_workflow(turn)
            self.adopted.add(turn)
        self._idle, self._idle_at = idle - self._idle, time.monotonic()

    def feed(self) -> None:
        """A batch is queued a little at a time, so that a short one need not wait for a long one."""
        with self.store.read() as session:
            turns = executors.next_up(session, backlog=2 * self.settings.batch_turns)
        self._hand_over(turns, awaited=False)
        # Also when nothing was queued: a turn may just have ended, and left room for the next.
        for queue in {BATCH, *map(_queue_of, turns)}:
            DBOS.wake_queue(queue)

    def run_batches(self) -> None:
        """For a process that is no worker. It cannot listen to the queue, which holds every batch's turns."""
        if not (batches := list(self.batches)):
            return
        with self.store.read() as session:
            handed = [turn for turn in executors.handed_over(session) if turn.batch in batches]
            room = self.settings.batch_turns - sum(turn.executor == self.executor for turn in handed)
            new = executors.next_of(session, batches, room) if room > 0 else []
        self._hand_over(new, awaited=True)

    def recover(self, *, as_worker: bool) -> None:
        if as_worker or self.batches:
            with self.store.read() as session:
                turns = [
                    turn for turn in executors.handed_over(session) if as_worker or turn.batch in self.batches
                ]
            self._reconcile(turns, awaited=not as_worker)

    def run_adopted(self) -> None:
        """See that the turns which someone here waits for are run, even if there is no worker."""
        if adopted := set(self.adopted):
            with self.store.read() as session:
                turns = executors.open_turns(session, adopted)
            self.adopted -= adopted - {turn.id for turn in turns}
            self._reconcile(turns, awaited=True)

    def _hand_over(self, turns: list[OpenTurn], *, awaited: bool) -> None:
        if turns:
            self._reconcile(turns, awaited=awaited)
            with self.store.write() as session:
                executors.hand_over(session, [turn.id for turn in turns], self.executor)

    def _reconcile(self, turns: list[OpenTurn], *, awaited: bool) -> None:
        if not turns:
            return
        listed = DBOS.list_workflows(workflow_ids=[turn.id for turn in turns], load_input=False)
        workflows = {workflow.workflow_id: workflow for workflow in listed}
        # Read second: a turn ends before its workflow does, and a process beats before it takes one.
        with self.store.read() as session:
            turns = executors.open_turns(session, [turn.id for turn in turns])
            alive = executors.seen_since(session, now() - timedelta(seconds=self.settings.dead_after_seconds))
        # Its own heartbeat can be late too, as while a local model loads.
        alive.add(self.executor)
        dead = set()
        for turn in turns:
            queue = None if awaited else _queue_of(turn)
            if (workflow := workflows.get(turn.id)) is None:
                if turn.executor not in alive:
                    self._begin(turn.id, queue)
            elif workflow.status == "PENDING":
                if workflow.executor_id not in alive:
                    dead.add(str(workflow.executor_id))
            elif workflow.status == "ENQUEUED":
                stranded = turn.id in self.adopted or turn.executor not in alive
                if awaited and stranded and workflow.queue_name in (CHAT, BATCH):
                    DBOS.resume_workflow(turn.id, queue_name=INTERNAL_QUEUE)
            else:
                self._rewind(turn, workflow, queue)
        if dead:
            DBOS.recover_workflows(sorted(dead))

    def _begin(self, turn: str, queue: str | None) -> None:
        if queue is None:
            return self.start(turn)
        with SetWorkflowID(turn):
            DBOS.enqueue_workflow(queue, self.workflow, turn)
        return None

    def _rewind(self, turn: OpenTurn, workflow: WorkflowStatus, queue: str | None) -> None:
        """Its workflow is over but the turn is open: it was interrupted, or it failed and is retried."""
        if workflow.status == "MAX_RECOVERY_ATTEMPTS_EXCEEDED":
            DBOS.cancel_workflow(turn.id)
            return give_up(self.store, turn.id, worker_lost(turn.id))
        step = workflow.output or _first_to_redo(turn)
        # Refused if another process has just rewound it.
        with suppress(dbos_error.DBOSException):
            DBOS.rewind_workflow(turn.id, start_step=step, queue_name=queue or INTERNAL_QUEUE)
        return None


def _queue_of(turn: OpenTurn) -> str:
    return BATCH if turn.batch else CHAT


def _first_to_redo(turn: OpenTurn) -> int:
    steps = DBOS.list_workflow_steps(turn.id)
    good = [step for step in steps if step["output"] and not _failed(step["output"])]
    names = [step["function_name"] for step in steps]
    if turn.batch and names[len(good) - 1 :] == ["read_page", "model:researcher"] and "recall" in names:
        # The turn of a colleague on the list may have done the research meanwhile.
        return names.index("recall") + 1
    return good[-1]["function_id"] + 1 if good else 1


def _failed(result: dict[str, Any]) -> bool:
    match result:
        case {"failure": dict()} | {"value": [{"failure": dict()}, *_]}:
            return True
    return False
