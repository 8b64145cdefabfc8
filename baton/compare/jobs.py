"""Playing runs, one after another or several at once.

A process has one engine and so one store. Runs that go at once therefore each take a process, with a bench
of its own, and none can see another's drafts, research or mail.
"""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import cache
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from baton.compare.bench import Bench, scratch_settings
from baton.compare.faults import FaultInjector
from baton.compare.outcomes import Trial
from baton.compare.tasks import Task
from baton.errors import BatonError, InvalidInput
from baton.records import Control
from baton.settings import Settings

# Imported once, before the processes are forked.
_PRELOADED = [__name__, "baton.runtime.engine", "baton.handoffs.graph"]
_arguments: list[tuple[Settings, Path]] = []


class Job(NamedTuple):
    task: Task
    repeat: int
    control: Control
    fault_rate: float
    seed: int

    def play(self, bench: Bench, *, timed: bool) -> Trial:
        task, repeat, control = self.task, self.repeat, self.control
        injector = FaultInjector(self.fault_rate, f"{self.seed} {task.id} {repeat}")
        outcome = bench.play(task, control, injector)
        return Trial(
            task=task.id, repeat=repeat, control=control, faults=injector.done, outcome=outcome, timed=timed
        )


def play(
    settings: Settings, controls: list[Control], rounds: list[list[Job]], minutes: float | None, at_once: int
) -> Generator[Trial, None, None]:
    """Each run as it ends. After `minutes`, no further round is begun."""
    if not (at_once := min(at_once, sum(map(len, rounds)))):
        return
    with TemporaryDirectory(prefix="baton-compare-", ignore_cleanup_errors=True) as home:
        if at_once == 1:
            with Bench(settings, Path(home)) as bench:
                bench.prepare(controls)
                yield from (job.play(bench, timed=True) for job in _in_time(rounds, minutes))
            return
        with _processes(settings, Path(home), at_once) as pool:
            pool.submit(_prepare, controls).result()
            waiting = _in_time(rounds, minutes)
            running: set[Future[Trial]] = set()
            while running := running | {
                pool.submit(_play, job) for job in islice(waiting, at_once - len(running))
            }:
                ended, running = wait(running, return_when=FIRST_COMPLETED)
                # What finished is kept, even if another run stops the comparison.
                for future in sorted(ended, key=lambda future: future.exception() is not None):
                    yield future.result()


def share_of(settings: Settings, processes: int) -> Settings:
    """Each process counts for itself, so each gets an equal part of the day's budget and of the rate."""
    budgets, limits = settings.budgets, settings.limits
    day = {
        "day_tokens": budgets.day_tokens and budgets.day_tokens // processes,
        "day_usd": budgets.day_usd and budgets.day_usd / processes,
    }
    if (rate := limits.requests_per_minute) and rate < processes:
        raise InvalidInput(f"--jobs cannot be higher than limits.requests_per_minute, which is {rate}.")
    paced = limits.model_copy(update={"requests_per_minute": rate and rate // processes})
    return settings.model_copy(update={"budgets": budgets.model_copy(update=day), "limits": paced})


def _in_time(rounds: list[list[Job]], minutes: float | None) -> Iterator[Job]:
    started = time.monotonic()
    for round in rounds:
        yield from round
        if minutes is not None and time.monotonic() - started >= minutes * 60:
            return


@contextmanager
def _processes(settings: Settings, home: Path, count: int) -> Iterator[ProcessPoolExecutor]:
    context = multiprocessing.get_context("spawn" if os.name == "nt" else "forkserver")
    context.set_forkserver_preload(_PRELOADED)
    # A specialist's functions cannot be sent to a process, which loads them itself.
    sent = share_of(scratch_settings(settings, home), count).model_copy(update={"specialists": {}})
    others = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(
        count, context, _begin, (sent, settings.home if settings.specialists else None)
    )
    try:
        yield pool
    except BrokenProcessPool as error:
        raise BatonError(
            "A process of the comparison died, perhaps for lack of memory. Go on with a lower --jobs."
        ) from error
    finally:
        # They hold nothing worth keeping, and may be waiting for a model.
        for process in set(multiprocessing.active_children()) - others:
            process.kill()
        pool.shutdown(cancel_futures=True)


def _begin(settings: Settings, specialists_home: Path | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    if specialists_home:
        settings = settings.model_copy(update={"specialists": Settings(home=specialists_home).specialists})
    _arguments.append((settings, settings.home / str(os.getpid())))


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


@cache
def _bench() -> Bench:
    return Bench(*_arguments[0])


def _prepare(controls: list[Control]) -> None:
    _bench().prepare(controls)


def _play(job: Job) -> Trial:
    return job.play(_bench(), timed=False)
