"""Single keys from a POSIX terminal, each pressed after the question that it answers."""

import os
import select
import sys
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager

from baton.fronts.cli.output import out, say

QUIET_SECONDS = 0.25
# Longer than the gap between the letters of a word, or the halves of a double tap.
TYPING_SECONDS = 0.8
END_OF_INPUT = b"\x04"


class Keyboard:
    def __init__(self) -> None:
        self._terminal = sys.stdin.fileno()
        self._usual = termios.tcgetattr(self._terminal)

    def __enter__(self) -> "Keyboard":
        tty.setcbreak(self._terminal)
        return self

    def __exit__(self, *_: object) -> None:
        # What was typed and not read is dropped, or the shell would run it.
        termios.tcsetattr(self._terminal, termios.TCSAFLUSH, self._usual)

    @contextmanager
    def released(self) -> Iterator[None]:
        """Restore the terminal's usual mode meanwhile, for a line of text or an editor."""
        self.__exit__()
        try:
            yield
        finally:
            self.__enter__()

    def key(self, question: object, keys: str, deciding: str) -> str:
        """One of `keys`. Several at once are a paste or an arrow key, and count for nothing.

        One of `deciding` counts only if Enter or a pause follows it, as it may begin a word.
        """
        self._settle(QUIET_SECONDS)
        out.print(question)
        while True:
            pressed = self._read().decode("latin-1")
            if len(pressed) == 1 and pressed in keys and (pressed not in deciding or self._is_alone(pressed)):
                return pressed
            self._settle(TYPING_SECONDS)
            say("Nothing was decided. Press one of the keys above by itself.", "yellow")

    def line(self, question: str) -> str:
        with self.released():
            return input(question).strip()

    def _is_alone(self, key: str) -> bool:
        """Whether no other key follows this one. A double tap, or a held key, counts as one press."""
        while self._arrives_within(TYPING_SECONDS):
            if more := self._read().replace(key.encode(), b""):
                return more == b"\n"
        return True

    def _settle(self, seconds: float) -> None:
        """Discard input until it pauses. One flush would miss the rest of a long paste or a held key."""
        while self._arrives_within(seconds):
            self._read()
            seconds = TYPING_SECONDS

    def _arrives_within(self, seconds: float) -> bool:
        return bool(select.select([self._terminal], [], [], seconds)[0])

    def _read(self) -> bytes:
        if (pressed := os.read(self._terminal, 4096)) in (b"", END_OF_INPUT):
            raise EOFError
        return pressed
