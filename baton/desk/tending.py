"""Work that nobody is waiting on: turns left behind, reviews out of time, and mail that is due."""

import logging
import threading
import time
from collections.abc import Callable

from baton.delivery import courier
from baton.desk.working import Working
from baton.persistence import drafts, executors
from baton.records import Draft, Record, Turn, User, now
from baton.review import access

PASS_SECONDS = 1
TURNS_AT_ONCE = 16

logger = logging.getLogger("baton")


class Resumed(Record):
    turns: list[Turn]
    deliveries: list[Draft]


class Tending(Working):
    def work(self, stop: threading.Event) -> None:
        """Be a worker until `stop` is set."""
        # Mail has its own thread, so that a slow server holds up no turn.
        mail = threading.Thread(target=_repeat, args=(self._send_due, stop), daemon=True)
        mail.start()
        _repeat(self._adopt, stop)
        mail.join()

    def resume(self, user: User) -> Resumed:
        """Finish the turns of processes that died, and try the mail that is due, once."""
        with self._store.read() as session:
            access.require(session, user, "admin")
        started, adopted = now(), []
        while True:
            adopted += self._adopt()
            # A process that has just died looks alive until its heartbeat is missed.
            with self._store.read() as session:
                if not executors.any_unconfirmed(session, started):
                    break
            time.sleep(PASS_SECONDS / 4)
        finished, tried = [self.wait(user, turn) for turn in adopted], self._send_due()
        with self._store.read() as session:
            return Resumed(
                turns=finished, deliveries=[drafts.record(drafts.find(session, ref)) for ref in tried]
            )

    def _help_out(self) -> None:
        """Take turns from the queues from now on, unless this desk only submits. Call it after queueing."""
        self._adopt()

    def _adopt(self) -> list[str]:
        with self._store.read() as session:
            busy = executors.load(session, self._engine.id) if self._engine else 0
            waiting = executors.abandoned(session, max(0, TURNS_AT_ONCE - busy))
        engine = self._started_engine() if waiting else None
        return [turn for turn in waiting if engine and engine.adopt(turn)]

    def _send_due(self) -> list[str]:
        self._expire()
        return courier.deliver_due(self._store, self.settings)


def _repeat(chore: Callable[[], object], stop: threading.Event) -> None:
    while not stop.is_set():
        try:
            chore()
        except Exception as error:  # A worker outlives any one fault, such as a database restart.
            logger.warning("%s", error)
        stop.wait(PASS_SECONDS)
