"""Work that nobody is waiting on: threads that outlive a fault, webhooks, and turns left behind."""

import logging
import threading
import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial

from baton.accounts import access
from baton.delivery import mailboxes
from baton.delivery.notifications import Notifier
from baton.errors import Refused
from baton.persistence import executors, turns
from baton.persistence.store import Store
from baton.records import Draft, Record, Turn, User, now
from baton.review import decisions, reviews
from baton.settings import Settings

PASS_SECONDS = 1
RETRIED_WITHIN = timedelta(days=3)
Task = Callable[[], object]
logger = logging.getLogger("baton")


class Resumed(Record):
    """`still_open` has the ids of the turns that were left to the live processes that hold them."""

    turns: list[Turn]
    deliveries: list[Draft]
    still_open: list[str] = []


def attempt(task: Task) -> None:
    """Run the task, and log a fault, such as a database restart, in place of raising it."""
    try:
        task()
    except Exception as error:
        logger.warning("%s", error)


def repeat(task: Task, stop: threading.Event, seconds: float = PASS_SECONDS) -> None:
    while not stop.is_set():
        attempt(task)
        stop.wait(seconds)


def start(
    task: Task, until: threading.Event | None = None, seconds: float = PASS_SECONDS
) -> threading.Thread:
    """Run the task in a thread of its own: once, or again and again `until` that is set."""
    thread = threading.Thread(
        target=lambda: repeat(task, until, seconds) if until else attempt(task), daemon=True
    )
    thread.start()
    return thread


def read_mailboxes(store: Store, settings: Settings, until: threading.Event) -> list[threading.Thread]:
    """Poll each mailbox in a thread of its own, so that a slow one holds up nothing else."""
    if not (inboxes := mailboxes.inboxes(settings)):
        return []
    from baton.delivery.inbound import polling

    return [
        start(partial(polling.read_if_due, store, settings, senders, until), until) for senders in inboxes
    ]


class WebhookSender:
    """Sends notifications until it is closed, so they need no worker.

    Each webhook has its own thread, so that a slow one holds up nothing else.
    """

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings, self._closing = store, settings, threading.Event()
        self._notifiers = [Notifier(store, *named) for named in settings.webhooks.items()]
        tasks = [self._watch_expiry, *(notifier.send_due for notifier in self._notifiers)]
        self._threads = [start(task, self._closing) for task in tasks] if self._notifiers else []

    def send_due(self) -> None:
        """Make one whole pass for each webhook, side by side."""
        reviews.remind(self._store, self._settings)
        for thread in [start(notifier.send_due) for notifier in self._notifiers]:
            thread.join()

    def close(self) -> None:
        if self._notifiers and not self._closing.is_set():
            self._closing.set()
            attempt(self._watch_expiry)
            for thread in [*(start(notifier.finish) for notifier in self._notifiers), *self._threads]:
                thread.join()

    def _watch_expiry(self) -> None:
        decisions.expire_overdue(self._store, self._settings)
        reviews.remind(self._store, self._settings)


def retry_turn(store: Store, user: User, turn: str) -> None:
    """Queue a failed turn again, and leave an open or finished one as it is."""
    with store.write() as session:
        row = access.turn(session, user, turn)
        if row.user_id != user.id:
            access.require(session, user, "admin")
        if row.status in ("failed", "cancelled") and not turns.retry(session, row):
            raise Refused(
                f"Turn {turn} cannot go on: it was cancelled, it would end the same way, "
                "or its conversation has moved on. Ask again instead."
            )


def retry_recent(store: Store, user: User) -> None:
    """Queue again the turns that failed lately for a reason that may have passed."""
    with store.read() as session:
        access.require(session, user, "admin")
        failed = turns.worth_retrying(session, now() - RETRIED_WITHIN)
    for turn in failed:
        with store.write() as session:
            turns.retry(session, turns.find(session, turn))


def orphaned_turns(store: Store, settings: Settings) -> list[str]:
    """The open turns of no live process. One that has just died looks alive, so this waits on heartbeats."""
    with store.write() as session:
        executors.correct_future_beats(session)
    started, patience = now(), timedelta(seconds=settings.workers.dead_after_seconds)
    with store.read() as session:
        waiting = executors.open_turns(session)
    while True:
        with store.read() as session:
            alive = executors.seen_since(session, started)
            in_doubt = executors.seen_since(session, now() - patience) - alive
        if not any(turn.executor in in_doubt for turn in waiting):
            return [turn.id for turn in waiting if turn.executor not in alive]
        time.sleep(PASS_SECONDS / 10)
