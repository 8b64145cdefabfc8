"""Single keys from a POSIX terminal, each pressed after the question that it answers."""

import os
import select
import sys
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager

from baton.fronts.cli.output import out

QUIET_SECONDS = 0.25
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
        """The terminal as it usually is, for a line of text or an editor."""
        self.__exit__()
        try:
            yield
        finally:
            self.__enter__()

    def key(self, question: object, keys: str) -> str:
        """One of `keys`. Several at once are a paste or an arrow key, and count for nothing."""
        self._settle()
        out.print(question)
        while len(pressed := self._read()) > 1 or pressed.decode("latin-1") not in keys:
            self._settle()
        return pressed.decode()

    def line(self, question: str) -> str:
        with self.released():
            return input(question).strip()

    def _settle(self) -> None:
        """One flush would not do: a long paste, or a key held down, goes on arriving."""
        while select.select([self._terminal], [], [], QUIET_SECONDS)[0]:
            self._read()

    def _read(self) -> bytes:
        if (pressed := os.read(self._terminal, 4096)) in (b"", END_OF_INPUT):
            raise EOFError
        return pressed
