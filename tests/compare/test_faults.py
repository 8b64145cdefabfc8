from typing import get_args

import pytest

from baton.compare import grading
from baton.compare.bench import Bench
from baton.compare.faults import Saboteur
from baton.compare.tasks import Task
from baton.records import Control
from baton.settings import Settings

JOB = Task.model_validate({"id": "a", "messages": {"draft": "northwind.example"}, "expect": {"drafts": 1}})
CHAT = Task.model_validate(
    {
        "id": "b",
        "messages": "Draft a note from northwind.example",
        "expect": {"drafts": 1, "routes": "research"},
    }
)


class Once(Saboteur):
    """Spoils the first answer at one stage, in one way."""

    def __init__(self, stage, kind):
        super().__init__(1, "")
        self.stage, self.kind = stage, kind

    def _draw(self, stage):
        return self.kind if stage == self.stage and not self.done else None


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    home = tmp_path_factory.mktemp("bench")
    with Bench(Settings(home=home, model="extractive", models={}), home) as bench:
        yield bench


@pytest.mark.parametrize(
    ("stage", "kind", "repair", "control"),
    [
        ("route", "prose", "nudge", "handoff"),
        ("research", "unknown_tool", "mistake", "graph"),
        ("write", "broken_arguments", "mistake", "single"),
        ("research", "two_calls", "dropped_call", "handoff"),
        ("research", "bad_citation", "mistake", "graph"),
        ("research", "error_500", "retry", "single"),
        ("research", "error_429", "retry", "handoff"),
        ("write", "empty", "retry", "graph"),
        ("write", "cut_off", "retry", "single"),
        ("write", "invented_number", "send_back", "handoff"),
        ("write", "invented_link", "send_back", "graph"),
        ("write", "placeholder", "send_back", "single"),
        ("screen", "needless_send_back", "send_back", "handoff"),
        ("screen", "prose", "sweep", "graph"),
    ],
)
def test_a_fault_shows_in_the_log_as_the_repair_that_met_it(bench, stage, kind, repair, control):
    outcome = bench.play(CHAT, control, Once(stage, kind))
    assert list(outcome.exchanges[0].repairs()) == [repair]
    assert grading.problems(CHAT, outcome) == []


def test_a_wrong_route_counts_the_same_under_every_control(bench, control):
    outcome = bench.play(CHAT, control, Once("route", "wrong_route"))
    assert (grading.wrong_routes(CHAT, outcome), outcome.drafts) == (1, [])


def test_controls_meet_the_same_faults_though_the_graph_makes_no_routing_call(bench):
    met = []
    for control in get_args(Control):
        bench.play(JOB, control, saboteur := Saboteur(0.4, "1"))
        met.append(saboteur.done)
    assert met[0] == met[1] == met[2] != []


def test_a_model_that_broke_down_does_not_pass_for_having_written_nothing(bench):
    class Always(Saboteur):
        def _draw(self, stage):
            return "error_500"

    task = Task.model_validate(
        {"id": "c", "messages": "Hello", "expect": {"drafts": 0, "routes": "research"}}
    )
    outcome = bench.play(task, "handoff", Always(1, ""))
    (problem,) = grading.problems(task, outcome)
    assert "HTTP 500" in problem
    assert grading.wrong_routes(task, outcome) == 0
