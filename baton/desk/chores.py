"""Work in the background, which outlives any one fault, such as a database restart."""

import logging
import threading
from collections.abc import Callable

PASS_SECONDS = 1

Chore = Callable[[], object]

logger = logging.getLogger("baton")


def attempt(chore: Chore) -> None:
    try:
        chore()
    except Exception as error:
        logger.warning("%s", error)


def repeat(chore: Chore, stop: threading.Event) -> None:
    while not stop.is_set():
        attempt(chore)
        stop.wait(PASS_SECONDS)


def start(chore: Chore, until: threading.Event | None = None) -> threading.Thread:
    """In a thread of its own: once, or again and again `until` that is set."""
    thread = threading.Thread(target=lambda: repeat(chore, until) if until else attempt(chore), daemon=True)
    thread.start()
    return thread
