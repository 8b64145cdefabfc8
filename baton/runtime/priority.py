"""Chats before batches. They share one interpreter, so a batch at full speed would take most of its time."""

import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

# Batches are slowed and not stopped, as a busy desk always has a chat. A hosted model is slower than this.
STEP_GAP_SECONDS = 0.1


class Priority:
    """While a chat's turn runs in this process, batches' turns take their steps in order, a gap apart."""

    def __init__(self) -> None:
        self._chats = 0
        self._last_slot = 0.0

    @contextmanager
    def chat(self) -> Iterator[None]:
        self._chats += 1
        try:
            yield
        finally:
            self._chats -= 1
            if not self._chats:
                self._last_slot = 0

    async def give_way(self, pause: Callable[[float], Awaitable[None]]) -> None:
        """Wait for the next free slot, or until no chat's turn is running."""
        if self._chats:
            slot = self._last_slot = max(self._last_slot, time.monotonic()) + STEP_GAP_SECONDS
            while self._chats and (left := slot - time.monotonic()) > 0:
                await pause(min(left, STEP_GAP_SECONDS))
