"""Chats before batches. They share one interpreter, so a batch at full speed would take most of its time."""

import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

# Batches are slowed and not stopped, as a busy desk always has a chat. A hosted model is slower than this.
STEP_GAP_SECONDS = 0.1
EXPECT_SECONDS = 1


class Priority:
    """While a chat's turn runs in this process, batches' turns take their steps in order, a gap apart."""

    def __init__(self) -> None:
        self._chats = 0
        self._expected_until = 0.0
        self._last_slot = 0.0

    def expect_chat(self) -> None:
        """Make room while a message is stored and its turn starts. It lapses, as the turn may be refused."""
        self._expected_until = time.monotonic() + EXPECT_SECONDS

    @contextmanager
    def chat(self) -> Iterator[None]:
        self._chats, self._expected_until = self._chats + 1, 0
        try:
            yield
        finally:
            self._chats -= 1
            if not self._chats:
                self._last_slot = 0

    async def give_way(self, pause: Callable[[float], Awaitable[None]]) -> None:
        """Wait for the next free slot, or until no chat's turn is running."""
        if self._has_chat():
            slot = self._last_slot = max(self._last_slot, time.monotonic()) + STEP_GAP_SECONDS
            while self._has_chat() and (left := slot - time.monotonic()) > 0:
                await pause(min(left, STEP_GAP_SECONDS))

    def _has_chat(self) -> bool:
        return self._chats > 0 or time.monotonic() < self._expected_until
