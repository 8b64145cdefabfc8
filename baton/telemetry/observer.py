"""Logs and traces each milestone once its transaction has committed, so no replay or rollback shows."""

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
from baton.telemetry import milestones
from baton.telemetry.logs import logger, turn_fields
from baton.telemetry.milestones import DeliveryEnd, Milestone, ReviewStep, TurnEnd

if TYPE_CHECKING:
    from baton.telemetry.exporter import Exporter


LAST_WRITE_SECONDS = 5

Fields = dict[str, object]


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
                    if milestones.is_milestone(one.entry):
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
                _log_line(milestone)
            if exporter := self._exporter:
                exporter.add(milestone)
        except Exception as error:  # The work is committed, and must not seem to have failed.
            logger.warning("An event of conversation %s was not reported: %r", appended.conversation, error)

    def _writes_lines(self) -> bool:
        return self._wanted.json_logs or logger.isEnabledFor(logging.INFO)


def _exporter(settings: Settings) -> "Exporter":
    try:
        from baton.telemetry.exporter import Exporter
    except ImportError as error:
        raise InvalidInput(
            "telemetry.traces is on, but the extra that it needs is not installed. "
            "In Baton's checkout, run: pip install '.[otel]'"
        ) from error
    return Exporter(settings)


def _log_line(milestone: Milestone) -> None:
    """Log a milestone's ids, states and figures, and never what anyone wrote."""
    match milestone:
        case TurnEnd():
            message = f"Turn {milestone.turn} ended: {milestone.status}"
            failed, fields = milestone.status == "failed", _turn_fields(milestone)
        case ReviewStep(entry=entry):
            message = f"Review of {entry.data['ref']}: {entry.data['action']}"
            failed, fields = False, _review_fields(milestone)
        case DeliveryEnd(entry=entry):
            message = f"Delivery of {entry.data['ref']}: {entry.data['state']}"
            failed, fields = entry.status == "failed", _delivery_fields(milestone)
    known = {name: value for name, value in fields.items() if value is not None}
    extra = {"baton": turn_fields(milestone.conversation, milestone.turn) | known}
    logger.log(logging.WARNING if failed else logging.INFO, "%s", message, extra=extra)


def _turn_fields(ended: TurnEnd) -> Fields:
    return {
        "event": "turn_end",
        "status": ended.status,
        "error": ended.failure and ended.failure.code,
        "control": ended.control,
        "batch": ended.batch,
        "refs": ended.end.data["refs"],
        "input_tokens": sum(event.input_tokens for event in ended.events),
        "output_tokens": sum(event.output_tokens for event in ended.events),
        "seconds": round((ended.end.created_at - ended.started_at).total_seconds(), 3),
    }


def _review_fields(step: ReviewStep) -> Fields:
    return {
        "event": "review",
        **{name: step.entry.data[name] for name in ("ref", "action", "status", "user")},
    }


def _delivery_fields(ended: DeliveryEnd) -> Fields:
    return {
        "event": "delivery",
        "ref": ended.entry.data["ref"],
        "state": ended.entry.data["state"],
        "transport": ended.transport,
        "attempts": ended.attempts,
    }
