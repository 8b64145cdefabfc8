"""A turn that kills every process that takes it up."""

import pytest

from baton.persistence import executors
from baton.persistence.tables import StateRow
from baton.runtime.steps import MAX_TAKEOVERS, SUSPECT_TAKEOVERS
from tests.machine.world import APPROVER, FETCH, PATIENCE, WRITER
from tests.support.commands import run_json
from tests.support.server import eventually

pytestmark = pytest.mark.parametrize("database", ["sqlite"], indirect=True)

# Opening, triage, recall, the page, the researcher and its facts.
STEPS_BEFORE_WRITER = 6


def kill_during(fleet, job, work):
    hold, worker = fleet.world.hold(job, work), fleet.start("worker")
    hold.wait()
    fleet.kill(worker)


def skip_to_the_last_takeover(fleet, turn):
    """Saves starting and killing a process for each."""
    with fleet.desk._store.write() as session:
        counted = session.get_one(StateRow, f"takeovers:{turn.id}").value
        assert counted["count"] == 1
        executors.set_takeovers(session, turn.id, counted["steps"], MAX_TAKEOVERS - 1)


def test_a_turn_that_keeps_losing_its_worker_fails_by_name_and_can_be_retried(fleet, world):
    turn = fleet.submit(job := world.job())
    kill_during(fleet, job, FETCH)
    kill_during(fleet, job, FETCH)
    skip_to_the_last_takeover(fleet, turn)
    kill_during(fleet, job, FETCH)

    (failed,) = run_json("resume", code=1)["turns"]
    assert (failed["error"]["code"], world.asked[job][FETCH]) == ("worker_lost", 3)
    run_json("resume", turn.id)
    fleet.assert_done_once(turn, endings=2)


def test_takeovers_are_counted_anew_after_each_step(fleet, world):
    turn = fleet.submit(job := world.job())
    kill_during(fleet, job, WRITER)
    kill_during(fleet, job, WRITER)
    skip_to_the_last_takeover(fleet, turn)
    kill_during(fleet, job, APPROVER)

    run_json("resume")
    fleet.assert_done_once(turn)
    assert fleet.count(StateRow, name=f"takeovers:{turn.id}") == 0


def test_turns_that_lose_their_worker_together_are_then_tried_one_at_a_time(fleet, world):
    jobs = [world.job(), world.job()]
    holds, turns = [world.hold(job, WRITER) for job in jobs], [fleet.submit(job) for job in jobs]
    worker = fleet.start("worker")
    for hold in holds:
        hold.wait()
    fleet.kill(worker)
    with fleet.desk._store.write() as session:
        for turn in turns:
            executors.set_takeovers(session, turn.id, STEPS_BEFORE_WRITER, SUSPECT_TAKEOVERS)

    holds = [world.hold(job, WRITER) for job in jobs]
    fleet.start("worker")
    eventually(lambda: any(hold.reached.is_set() for hold in holds), PATIENCE)
    first, second = sorted(holds, key=lambda hold: not hold.reached.is_set())
    assert not second.reached.wait(2)
    first.release()
    second.wait()
    second.release()
    for turn in turns:
        fleet.assert_done_once(turn)
