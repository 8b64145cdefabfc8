"""A process's logging as one JSON object a line on stderr."""

import hashlib
import json
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime

from baton.settings import Settings
from baton.telemetry.redaction import Redactor

# Below a warning, other libraries write out whole requests, with their pages and headers.
VERBOSE_LOGGERS = ("baton", "uvicorn")

logger = logging.getLogger("baton")
_turn: ContextVar[tuple[str, str] | None] = ContextVar("turn", default=None)


class JsonLines(logging.StreamHandler):  # type: ignore[type-arg]
    """Writes each record as a redacted JSON line, with the further fields of `extra={"baton": ...}`."""

    def __init__(self) -> None:
        super().__init__()
        self.redactor = Redactor()

    def filter(self, record: logging.LogRecord) -> bool:
        return record.levelno >= logging.WARNING or record.name.partition(".")[0] in VERBOSE_LOGGERS

    def format(self, record: logging.LogRecord) -> str:
        turn = _turn.get()
        said = {
            "message": _message(record),
            **(turn_fields(*turn) if turn else {}),
            **getattr(record, "baton", {}),
        }
        if record.exc_info:
            said["exception"] = logging.Formatter().formatException(record.exc_info)
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line = {"time": time, "level": record.levelname.lower(), "logger": record.name}
        return json.dumps(line | self.redactor.within(said))


def start(settings: Settings) -> None:
    """Switch to JSON logs for the rest of the process, so that errors as a desk closes are JSON too."""
    handler = _handler() or JsonLines()
    handler.redactor.learn(settings)
    handler.setLevel(settings.telemetry.log_level.upper())
    logger.setLevel(handler.level)
    logging.root.addHandler(handler)
    logging.captureWarnings(True)
    threading.excepthook = _thread_failed
    adopt_loggers("dbos")


def are_json() -> bool:
    return _handler() is not None


def adopt_loggers(*names: str) -> None:
    """Send these loggers' records to the JSON handler, in place of their library's own handlers."""
    for library in map(logging.getLogger, names):
        # With none at all, DBOS would add its own again.
        library.handlers, library.propagate = [logging.NullHandler()], True
        library.setLevel(logger.level)


def turn_fields(conversation: str, turn: str) -> dict[str, str]:
    return {"conversation": conversation, "turn": turn, "trace_id": trace_id(turn)}


@contextmanager
def during(conversation: str, turn: str) -> Iterator[None]:
    """Add this turn's ids to whatever any library logs meanwhile."""
    token = _turn.set((conversation, turn))
    try:
        yield
    finally:
        _turn.reset(token)


def _handler() -> JsonLines | None:
    return next((handler for handler in logging.root.handlers if isinstance(handler, JsonLines)), None)


def _message(record: logging.LogRecord) -> str:
    try:
        return record.getMessage()
    except Exception:
        # Left to `logging`, arguments that do not fit their message would be printed as they are.
        return f"{record.msg} {record.args}"


def _thread_failed(failure: threading.ExceptHookArgs) -> None:
    if failure.exc_type is not SystemExit:
        logger.error("A thread failed", exc_info=failure.exc_value)


def trace_id(turn: str) -> str:
    """The turn's trace id. Any process can work it out, so a decision days later can link to it."""
    return hashlib.sha256(turn.encode()).hexdigest()[:32]
