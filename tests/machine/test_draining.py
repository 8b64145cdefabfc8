"""On SIGTERM a process finishes the turns in hand, takes no more, and exits 0."""

import pytest

from tests.machine.world import RESEARCHER, once
from tests.support import commands


@pytest.fixture(params=["worker", "serve"])
def start(request, fleet):
    if request.param == "serve":
        return lambda **workers: fleet.serve(**workers)[0]
    return lambda **workers: fleet.start("worker", **workers)


def test_the_turn_in_hand_is_finished_and_the_next_is_left(fleet, world, start):
    researching = world.hold(job := world.job(), RESEARCHER)
    in_hand, process = fleet.submit(job), start(turns=1)
    researching.wait()
    waiting = fleet.submit(next_job := world.job())
    process.terminate()
    fleet.reports("draining")
    researching.release()

    assert commands.finish(process).returncode == 0
    assert (fleet.now(in_hand).status, fleet.now(waiting).status) == ("done", "queued")
    assert (world.asked[job], world.asked[next_job]) == (once(), {})
    fleet.assert_done_once(in_hand)


@pytest.mark.parametrize(
    ("database", "start"), [("sqlite", "serve"), ("postgresql", "worker")], indirect=True
)
def test_past_the_drain_time_a_turn_is_left_for_others_at_once(fleet, world, start):
    researching = world.hold(job := world.job(), RESEARCHER)
    turn, process = fleet.submit(job), start(drain_seconds=1)
    researching.wait()
    process.terminate()
    assert (commands.finish(process).returncode, fleet.now(turn).status) == (0, "running")

    # It would take ten minutes to miss the first one's heartbeat.
    fleet.start("worker")
    fleet.assert_done_once(turn)
    assert world.asked[job] == once(but_twice=RESEARCHER)
