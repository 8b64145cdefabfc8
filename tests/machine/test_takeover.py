"""Workers that die or stall, and those that take over from them."""

import os
import signal
import sqlite3
from contextlib import ExitStack, closing

import pytest

from tests.machine.world import APPROVER, RESEARCHER, WRITER, once
from tests.support import commands, script
from tests.support.model_server import status

SOON = {"dead_after_seconds": 3}
# Two live workers must not take each other for dead on a busy machine.
LATE = {"dead_after_seconds": 60}


def stall(fleet, process):
    """On SQLite, outside a transaction: nothing can take the file's one lock from a stopped process."""
    store = fleet.desk._store
    with ExitStack() as stack:
        for suffix in ("", ".work") if store.is_sqlite else ():
            file = stack.enter_context(closing(sqlite3.connect(store.url.database + suffix, timeout=60)))
            file.execute("BEGIN IMMEDIATE")
        process.send_signal(signal.SIGSTOP)
        wait_until_stopped(process)


def wait_until_stopped(process):
    assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])


def stop(*workers):
    for worker in workers:
        worker.terminate()
    assert [commands.finish(worker).returncode for worker in workers] == [0] * len(workers)


def test_a_killed_workers_turns_are_taken_over_by_another(fleet, world):
    jobs = {world.job(): "handoff", world.job(): "graph"}
    holds = [world.hold(job, WRITER) for job in jobs]
    turns = [fleet.submit(job, control) for job, control in jobs.items()]
    doomed = fleet.start("worker", **SOON)
    for hold in holds:
        hold.wait()
    fleet.start("worker", **SOON)
    doomed.kill()

    for job, turn in zip(jobs, turns, strict=True):
        fleet.assert_done_once(turn)
        assert world.asked[job] == once(but_twice=WRITER)


def test_a_stalled_worker_that_wakes_neither_writes_nor_fails_the_turn(fleet, world):
    """It wakes to a text of its own or to an error, while the other is in mid-turn or after its end."""
    late_answers = [script.submit(subject="Late"), status(400, message="Late")] * 2
    jobs = [world.job() for _ in late_answers]
    stale = [world.hold(job, WRITER) for job in jobs]
    unfinished = [world.hold(job, APPROVER) for job in jobs[:2]]
    turns = [fleet.submit(job) for job in jobs]
    sleeper = fleet.start("worker", **LATE)
    for hold in stale:
        hold.wait()
    stall(fleet, sleeper)
    fleet.miss_heartbeats()

    other = fleet.start("worker", **LATE)
    for hold in unfinished:
        hold.wait()
    fleet.reports("let go", 2)
    for hold, answer in zip(stale, late_answers, strict=True):
        hold.release(answer)
    sleeper.send_signal(signal.SIGCONT)
    fleet.reports("let go", 2 + len(turns))
    world.release_all()

    for turn in turns:
        fleet.ended(turn)
    stop(sleeper, other)
    for turn in turns:
        fleet.assert_done_once(turn)
        assert fleet.now(turn).drafts[0].subject == script.SUBJECT
        assert fleet.story(turn) == fleet.story(turns[0])


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
@pytest.mark.parametrize("after", [RESEARCHER, APPROVER])
def test_a_worker_stalled_inside_a_transaction_does_not_keep_its_turn(fleet, world, after):
    turn = fleet.submit(job := world.job())
    sleeper = fleet.start("worker", fault=f"SIGSTOP {after}", **SOON)
    wait_until_stopped(sleeper)
    fleet.miss_heartbeats()
    other = fleet.start("worker", **LATE)
    fleet.assert_done_once(turn)
    story = fleet.story(turn)

    sleeper.send_signal(signal.SIGCONT)
    fleet.reports("let go", 2)
    stop(sleeper, other)
    fleet.assert_done_once(turn)
    assert (fleet.story(turn), world.asked[job]) == (story, once())
