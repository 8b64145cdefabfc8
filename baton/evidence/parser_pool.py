"""Parse HTML in other processes, since the parser holds the GIL and only killing it can stop it.

They are plain subprocesses: forking is unsafe among threads, and `multiprocessing` would run the
user's script again.
"""

import asyncio
import atexit
import os
import pickle
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from baton import next_steps
from baton.errors import PageError
from baton.evidence.parsing import MAX_MEGABYTES, Parts

MAX_PROCESSES = 4


class _Parser:
    """One process, used by one thread at a time."""

    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", "from baton.evidence.parsing import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            # Ctrl-C is for Baton to act on. It must not fail the page of a turn that is finishing.
            start_new_session=True,
        )

    def ask(self, url: str, html: str, seconds: float) -> Parts | str | None:
        """Parse one page. Returns its parts, an error's text, or None if the process ended first."""
        assert self.process.stdin
        assert self.process.stdout
        try:
            pickle.dump((url, html, seconds), self.process.stdin)
            self.process.stdin.flush()
            answer: Parts | str = pickle.load(self.process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            return None
        return answer

    def close(self) -> None:
        self.process.kill()
        with suppress(OSError), self.process:
            pass


class _Pool:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Start with no processes. Also run after a fork, whose child must not share its parent's."""
        self._threads = ThreadPoolExecutor(MAX_PROCESSES, "baton-parser")
        self._lock = threading.Lock()
        self._idle: list[_Parser] = []
        self._busy: dict[threading.Event, _Parser] = {}

    def warm_up(self) -> None:
        with self._lock, suppress(OSError):
            if not self._idle and not self._busy:
                self._idle.append(_Parser())

    async def parse(self, url: str, html: str, seconds: float) -> Parts:
        abandoned = threading.Event()
        try:
            return await asyncio.wrap_future(self._threads.submit(self._parse, url, html, seconds, abandoned))
        finally:
            self._abandon(abandoned)

    def close(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().close()

    def _abandon(self, abandoned: threading.Event) -> None:
        with self._lock:
            abandoned.set()
            if parser := self._busy.get(abandoned):
                parser.process.kill()

    def _parse(self, url: str, html: str, seconds: float, abandoned: threading.Event) -> Parts:
        try:
            parser = self._take(abandoned)
        except OSError as error:
            raise PageError(f"{url} was not read: the parser could not start ({error.strerror}).") from error
        started = time.monotonic()
        answer = None if abandoned.is_set() else parser.ask(url, html, seconds)
        with self._lock:
            del self._busy[abandoned]
            if answer is None or abandoned.is_set():
                parser.close()
            else:
                self._idle.append(parser)
        if isinstance(answer, Parts):
            return answer
        raise PageError(answer or _why_ended(url, seconds, time.monotonic() - started))

    def _take(self, abandoned: threading.Event) -> _Parser:
        with self._lock:
            while self._idle and self._idle[-1].process.poll() is not None:
                self._idle.pop().close()
            parser = self._busy[abandoned] = self._idle.pop() if self._idle else _Parser()
            return parser


def _why_ended(url: str, limit: float, seconds: float) -> str:
    if seconds >= limit:
        how = next_steps.RAISE_LIMIT(name="SECONDS")
        problem = f"took longer to parse than the limit of {limit:g} seconds. {how}"
    else:
        problem = f"stopped the parser, whose memory has a limit of {MAX_MEGABYTES:,} MB."
    return f"{url} {problem} Paste its text instead."


_pool = _Pool()
atexit.register(_pool.close)
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_pool.reset)


def warm_up() -> None:
    """Starts the first process, so that it loads while a page is downloaded."""
    _pool.warm_up()


async def parse(url: str, html: str, seconds: float) -> Parts:
    """Parse a page in a subprocess. Raises `PageError` after `seconds`. Cancelling kills the process."""
    return await _pool.parse(url, html, seconds)
