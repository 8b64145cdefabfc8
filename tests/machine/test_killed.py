"""Killed at any step, a turn finishes on restart. No finished work is done again, and nothing doubles."""

from collections import Counter

import pytest

from baton.persistence.tables import DraftRow, PageRow, ResearchRow
from tests.machine.world import WORK, once, step_of
from tests.support.commands import run_json


# After one write the database is as it is before the next, so each case meets every state that it can be in.
@pytest.mark.parametrize(
    ("database", "control", "side"),
    [
        ("sqlite", "handoff", "before"),
        ("sqlite", "single", "after"),
        ("postgresql", "handoff", "after"),
        ("postgresql", "graph", "before"),
    ],
    indirect=["database"],
)
def test_a_turn_killed_at_any_point_ends_as_if_undisturbed(fleet, world, control, side):
    """One process holds a turn at every write and in every request, and one SIGKILL falls on them all."""
    undisturbed = fleet.submit(world.job(), control)
    worker = fleet.start("worker", fault=f"sweep {side}")
    whole = fleet.reports("let go")[0]["trail"]
    fleet.assert_done_once(undisturbed)
    steps = Counter(f"after {step_of(work, control)}" for work in WORK)
    assert steps + Counter(["before commit"]) <= Counter(whole)
    points = [whole[: place + 1] for place, point in enumerate(whole) if point.startswith(side)]

    at_points = {job: fleet.submit(job, control) for job in [world.job() for _ in points]}
    trails = {held["turn"]: held["trail"] for held in fleet.reports("held", len(points))}
    assert sorted(trails.values(), key=len) == points
    during = {world.job(): work for work in WORK}
    holds = [world.hold(job, work) for job, work in during.items()]
    in_requests = [fleet.submit(job, control) for job in during]
    for hold in holds:
        hold.wait()
    fleet.kill(worker)
    asked_by_then = {job: +world.asked[job] for job in at_points}
    run_json("resume")

    for job, turn in at_points.items():
        trail = trails[turn.id]
        recorded = WORK[: sum(point in steps for point in trail)]
        unrecorded = Counter(work for work in asked_by_then[job] if work not in recorded)
        assert once() <= world.asked[job] <= once() + unrecorded, trail
    for job, work in during.items():
        assert world.asked[job] == once(but_twice=work)
    killed = [*at_points.values(), *in_requests]
    for turn in killed:
        assert fleet.story(turn) == fleet.story(undisturbed), trails.get(turn.id)
        fleet.assert_done_once(turn)
    assert [fleet.count(table) for table in (PageRow, ResearchRow, DraftRow)] == [len(killed) + 1] * 3


@pytest.mark.parametrize("after", ["start", "model:approver"])
def test_a_command_killed_in_its_first_or_last_write_is_finished_by_resume(fleet, world, after):
    job = world.job()
    fleet.bury(fleet.start("chat", world.request(job), fault=f"SIGKILL {after}"))
    assert (fleet.only_turn().ended, fleet.count(DraftRow)) == (False, 0)

    (resumed,) = run_json("resume")["turns"]
    assert (resumed["status"], world.asked[job]) == ("done", once())
    fleet.assert_done_once(fleet.only_turn())
