"""Sending what is due to one webhook, oldest first. No transaction is open while it waits for an answer."""

import logging
import math
import threading
import time

from baton.delivery.notifications import backlog
from baton.delivery.notifications.records import Setback
from baton.errors import InvalidInput
from baton.persistence.store import Store
from baton.settings.webhooks import Webhook

CLOSING_SECONDS = 2
# A request that is cut off may have arrived, and is sent again. So none starts with less time than this.
LEAST_SECONDS = 0.5

logger = logging.getLogger("baton")


class Notifier:
    def __init__(self, store: Store, name: str, webhook: Webhook) -> None:
        self._store, self._name, self._webhook = store, name, webhook
        self._one_pass = threading.Lock()
        self._cut_off = math.inf
        self._has_complained = False

    def send_due(self) -> None:
        """One pass, which ends early if the endpoint is down or busy. With nothing due, it only reads."""
        with self._one_pass:
            while time.monotonic() + LEAST_SECONDS < self._cut_off and (id := self._next()):
                if (setback := self._send(id)) and setback.busy:
                    return

    def finish(self) -> None:
        """A last, short pass. A request that is under way gets no longer than that either."""
        try:
            if self._next():
                from baton.delivery.notifications import posting

                # Loading the HTTP client is not taken out of the endpoint's time.
                posting.tls_context()
        finally:
            self._cut_off = time.monotonic() + CLOSING_SECONDS
        self.send_due()

    def _next(self) -> str | None:
        with self._store.read() as session:
            id = backlog.next_due(session, self._name)
        return id if id and self._can_sign() else None

    def _can_sign(self) -> bool:
        try:
            return bool(self._webhook.signing_keys())
        except InvalidInput as error:
            if not self._has_complained:
                logger.warning("Notifications for %s are left to another process: %s", self._name, error)
            self._has_complained = True
            return False

    def _send(self, id: str) -> Setback | None:
        # Imported late, with httpx, so that a command with nothing to send does not load it.
        from baton.delivery.notifications import posting

        with self._store.write() as session:
            attempt = backlog.claim(session, self._webhook, id)
        if attempt is None:
            return None
        setback = posting.post(self._webhook, attempt, lambda: self._cut_off)
        with self._store.write() as session:
            backlog.settle(session, self._webhook, attempt, setback)
        if setback:
            logger.warning(
                "Webhook %s did not take %s. %s See: baton notifications", self._name, id, setback.problem
            )
        return setback
