"""Work that nobody is waiting on: turns left behind, reviews out of time, and mail that is due."""

import threading
import time
from collections.abc import Sequence
from datetime import timedelta

from baton.accounts import access
from baton.delivery import courier
from baton.desk import chores
from baton.desk.notifying import Notifying
from baton.desk.working import Working
from baton.errors import Refused
from baton.persistence import drafts, executors, turns
from baton.records import Draft, Record, Turn, User, now

RETRIED_WITHIN = timedelta(days=3)


class Resumed(Record):
    """`still_open` has the ids of the turns that were left to the live processes that hold them."""

    turns: list[Turn]
    deliveries: list[Draft]
    still_open: list[str] = []


class Tending(Notifying, Working):
    def work(self, stop: threading.Event) -> None:
        """Be a worker until `stop` is set, and then let the turns in hand end."""
        # Mail has its own thread, so that a slow server holds up no turn.
        mail = chores.start(self._send_due, until=stop)
        chores.repeat(self._help_out, stop)
        self._stop_engine()
        mail.join()

    def resume(self, user: User, only: Sequence[str] = ()) -> Resumed:
        """Finish the turns of processes that died, retry those that failed lately, and send what is due.

        With `only`, just those turns are finished or retried, and any operator may ask for their own.
        """
        if only:
            return Resumed(turns=self._finish(user, only), deliveries=[])
        self._retry_recent(user)
        left = self._left_behind()
        if left:
            self._help_out()
        finished, tried = [self._outcome(user, turn, wait=True) for turn in left], self._send_due()
        self._notify()
        with self._store.read() as session:
            return Resumed(
                turns=finished,
                deliveries=[drafts.record(drafts.find(session, ref)) for ref in tried],
                still_open=[turn.id for turn in executors.open_turns(session) if turn.id not in left],
            )

    def _help_out(self) -> None:
        """Take turns from the queues from now on, unless this desk only submits."""
        with self._store.read() as session:
            needed = executors.any_open(session)
        if needed and (engine := self._started_engine()):
            engine.listen()

    def _finish(self, user: User, named: Sequence[str]) -> list[Turn]:
        for turn in named:
            with self._store.write() as session:
                row = access.turn(session, user, turn)
                if row.user_id != user.id:
                    access.require(session, user, "admin")
                if row.status in ("failed", "cancelled") and not turns.retry(session, row):
                    raise Refused(
                        f"Turn {turn} cannot go on: it was cancelled, it would end the same way, "
                        "or its conversation has moved on. Ask again instead."
                    )
            self._adopt(turn)
        return [self._outcome(user, turn, wait=True) for turn in named]

    def _retry_recent(self, user: User) -> None:
        with self._store.read() as session:
            access.require(session, user, "admin")
            failed = turns.worth_retrying(session, now() - RETRIED_WITHIN)
        for turn in failed:
            with self._store.write() as session:
                turns.retry(session, turns.find(session, turn))

    def _left_behind(self) -> list[str]:
        """A process that has just died looks alive, so each must show life or miss its heartbeat."""
        with self._store.write() as session:
            executors.correct_future_beats(session)
        started, patience = now(), timedelta(seconds=self.settings.workers.dead_after_seconds)
        with self._store.read() as session:
            waiting = executors.open_turns(session)
        while True:
            with self._store.read() as session:
                alive = executors.seen_since(session, started)
                in_doubt = executors.seen_since(session, now() - patience) - alive
            if not any(turn.executor in in_doubt for turn in waiting):
                return [turn.id for turn in waiting if turn.executor not in alive]
            time.sleep(chores.PASS_SECONDS / 10)

    def _send_due(self) -> list[str]:
        self._expire()
        return courier.deliver_due(self._store, self.settings)
