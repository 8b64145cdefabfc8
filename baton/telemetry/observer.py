"""Reports each milestone once its transaction has committed, so that no replay or rollback shows."""

import atexit
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from baton.errors import InvalidInput
from baton.persistence.events import Appended
from baton.persistence.store import Store
from baton.settings import Settings
from baton.telemetry import lines, milestones
from baton.telemetry.logs import logger

if TYPE_CHECKING:
    from baton.telemetry.exporting import Exporter

LAST_WRITE_SECONDS = 5


class Observer:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._wanted = store, settings.telemetry
        self._exporter = _exporter(settings) if self._wanted.traces else None
        self._writes, self._written = 0, threading.Condition()
        store.watcher = self._watch
        if self._exporter:
            atexit.register(self.close)

    def close(self) -> None:
        # Whoever waits for a turn can see its end, and close the desk, before it has been reported.
        if self._exporter or self._writes_lines():
            with self._written:
                self._written.wait_for(lambda: not self._writes, LAST_WRITE_SECONDS)
        if exporter := self._exporter:
            self._exporter = None
            atexit.unregister(self.close)
            exporter.close()

    @contextmanager
    def _watch(self, appended: list[Appended]) -> Iterator[None]:
        self._count(+1)
        try:
            yield
            if self._exporter or self._writes_lines():
                for one in appended:
                    if milestones.is_one(one.entry):
                        self._report(one)
        finally:
            self._count(-1)

    def _count(self, change: int) -> None:
        with self._written:
            self._writes += change
            self._written.notify_all()

    def _report(self, appended: Appended) -> None:
        try:
            with self._store.read() as session:
                milestone = milestones.read(session, appended, full=self._wanted.content)
            if self._writes_lines():
                lines.write(milestone)
            if exporter := self._exporter:
                exporter.add(milestone)
        except Exception as error:  # The work is committed, and must not seem to have failed.
            logger.warning("An event of conversation %s was not reported: %r", appended.conversation, error)

    def _writes_lines(self) -> bool:
        return self._wanted.json_logs or logger.isEnabledFor(logging.INFO)


def _exporter(settings: Settings) -> "Exporter":
    try:
        from baton.telemetry.exporting import Exporter
    except ImportError as error:
        raise InvalidInput(
            "telemetry.traces is on, but the extra that it needs is not installed. "
            "In Baton's checkout, run: pip install '.[otel]'"
        ) from error
    return Exporter(settings)
