"""Notifications. A desk with webhooks sends them for as long as it is open, so they need no worker."""

import threading
from collections.abc import Sequence

from baton.accounts import access
from baton.delivery.notifications import backlog
from baton.delivery.notifications.notifier import Notifier
from baton.delivery.notifications.records import Notification
from baton.desk import chores
from baton.desk.wiring import Wiring
from baton.records import User
from baton.review import reviews
from baton.settings import Settings


class Notifying(Wiring):
    def __init__(self, settings: Settings | None = None, *, worker: bool = True) -> None:
        super().__init__(settings, worker=worker)
        self._closing = threading.Event()
        self._notifiers = [Notifier(self._store, *named) for named in self.settings.webhooks.items()]
        # Each webhook has its own thread, so that a slow one holds up nothing else.
        work = [self._watch_expiry, *(notifier.send_due for notifier in self._notifiers)]
        self._notifying = [chores.start(chore, self._closing) for chore in work] if self._notifiers else []

    def notifications(
        self, user: User, *, finished: bool = False, limit: int | None = None
    ) -> list[Notification]:
        """Those that have not arrived, newest first. `finished` adds the rest."""
        with self._store.read() as session:
            access.require(session, user, "reviewer")
            return backlog.listing(session, self.settings.webhooks, finished, limit)

    def retry_notifications(self, user: User, ids: Sequence[str] = ()) -> list[Notification]:
        """Try these again now, or with none named all that have not arrived. Each keeps its id."""
        with self._store.write() as session:
            access.require(session, user, "reviewer")
            retried = set(backlog.retry(session, ids))
        self._notify()
        return [one for one in self.notifications(user, finished=True) if one.id in retried]

    def close(self) -> None:
        # The turns in hand end first, as they may open reviews.
        self._stop_engine()
        if self._notifiers and not self._closing.is_set():
            self._closing.set()
            chores.attempt(self._watch_expiry)
            for thread in [
                *(chores.start(notifier.finish) for notifier in self._notifiers),
                *self._notifying,
            ]:
                thread.join()
        super().close()

    def _notify(self) -> None:
        """One whole pass for each webhook, side by side."""
        reviews.remind(self._store, self.settings)
        for thread in [chores.start(notifier.send_due) for notifier in self._notifiers]:
            thread.join()

    def _watch_expiry(self) -> None:
        self._expire()
        reviews.remind(self._store, self.settings)
