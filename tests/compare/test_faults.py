import json
from typing import get_args

import pytest

from baton.compare import grading, tasks
from baton.compare.bench import Bench
from baton.compare.faults import FaultInjector
from baton.compare.tasks import Task
from baton.models.sdk import unchecked_response
from baton.records import Control
from baton.settings import Settings

SHIPPED = {task.id: task for task in tasks.load(tasks.SHIPPED)}
JOB = Task.model_validate({"id": "a", "messages": {"draft": "northwind.example"}, "expect": {"drafts": 1}})
CHAT = Task.model_validate(
    {
        "id": "b",
        "messages": "Draft a note from northwind.example",
        "expect": {"drafts": 1, "routes": "research"},
    }
)


class Once(FaultInjector):
    """Spoils the first answer at one stage, in one way."""

    def __init__(self, stage, kind):
        super().__init__(1, "")
        self.stage, self.kind = stage, kind

    def _draw(self, stage):
        return self.kind if stage == self.stage and not self.done else None


class Altering(FaultInjector):
    """Changes the arguments of every call that has `argument`, or turns the first into a call of `tool`."""

    def __init__(self, argument, tool=None, **changes):
        super().__init__(1, "")
        self.argument, self.tool, self.changes = argument, tool, changes

    def spoil(self, response):
        call = response.output[0].to_dict()
        if self.argument not in (arguments := json.loads(call["arguments"])) or (self.tool and self.done):
            return response
        self.done.append("altered")
        call |= {"name": self.tool or call["name"], "arguments": json.dumps(arguments | self.changes)}
        return unchecked_response(status="completed", usage=response.usage.to_dict(), output=[call])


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
        bench.play(JOB, control, injector := FaultInjector(0.4, "1"))
        met.append(injector.done)
    assert met[0] == met[1] == met[2] != []


def test_a_model_that_broke_down_does_not_pass_for_having_written_nothing(bench):
    class Always(FaultInjector):
        def _draw(self, stage):
            return "error_500"

    task = Task.model_validate(
        {"id": "c", "messages": "Hello", "expect": {"drafts": 0, "routes": "research"}}
    )
    outcome = bench.play(task, "handoff", Always(1, ""))
    (problem,) = grading.problems(task, outcome)
    assert "HTTP 500" in problem
    assert grading.wrong_routes(task, outcome) == 0


@pytest.mark.parametrize(
    ("body", "succeeds"),
    [
        ("Our customers save 37% on fuel.", False),
        ("Book at https://deals.example/book.", False),
        ("Ask for [Your Name].", False),
        ("Your drivers love their work.", True),
    ],
)
def test_an_invention_left_in_the_text_fails_the_right_job_and_a_softer_flag_does_not(bench, body, succeeds):
    outcome = bench.play(JOB, "graph", Altering("body", body=body))
    problems = grading.problems(JOB, outcome)
    assert outcome.drafts[0].flags
    assert grading.is_right_job(JOB, outcome)
    assert {problem.partition(":")[0] for problem in problems} == (set() if succeeds else {"Flawed text"})


@pytest.mark.parametrize("kind", ["prose", "unknown_tool"])
def test_an_approver_that_merely_stopped_leaves_an_unchecked_text_that_is_no_flaw(bench, kind):
    class Stopping(FaultInjector):
        def _draw(self, stage):
            return kind if stage == "screen" else None

    outcome = bench.play(JOB, "graph", Stopping(1, ""))
    assert [flag.kind for flag in outcome.drafts[0].flags] == ["unchecked"]
    assert grading.problems(JOB, outcome) == []


def test_a_turn_that_hit_its_limit_after_a_submission_is_no_success(bench):
    class Failing(FaultInjector):
        def _draw(self, stage):
            self.done += ["screened"] * (stage == "screen")
            return {"screen": "needless_send_back", "write": self.done and "unknown_tool"}.get(stage)

    (problem,) = grading.problems(JOB, bench.play(JOB, "graph", Failing(1, "")))
    assert problem.startswith("Flawed text")
    assert "limit" in problem


@pytest.mark.parametrize(
    ("argument", "changes", "control", "repair"),
    [
        ("site", {"site": "larkspur.example"}, "handoff", "overruled"),
        ("site", {"to": "x@y.example"}, "single", "overruled"),
        ("facts", {"facts": [{"passages": [2], "text": "They own 9,999 ships."}]}, "graph", "quoted_fact"),
    ],
)
def test_a_repair_that_the_model_is_not_told_of_is_counted(bench, argument, changes, control, repair):
    (exchange,) = bench.play(JOB, control, Altering(argument, **changes)).exchanges
    assert repair in exchange.repairs()


def test_a_command_that_was_followed_needs_no_repair(bench, control):
    (exchange,) = bench.play(SHIPPED["straight-northwind"], control).exchanges
    assert list(exchange.repairs()) == []


def test_a_refused_submission_is_no_route(bench):
    task = Task.model_validate({"id": "e", "messages": "What is waiting?", "expect": {"routes": "answer"}})
    outcome = bench.play(task, "single", Altering("what", "submit_draft", subject="x", body="y"))
    assert (list(outcome.exchanges[0].repairs()), grading.wrong_routes(task, outcome)) == (["mistake"], 0)


def test_a_stock_reply_does_not_pass_for_asking_which_site(bench):
    task = SHIPPED["missing-site-asks"]
    assert grading.is_right_job(task, bench.play(task, "graph"))
    assert not grading.is_right_job(task, bench.play(task, "graph", Once("route", "wrong_route")))


def test_a_fan_outs_rows_count_in_the_run_and_meet_faults(bench, control):
    task = SHIPPED["two-at-once"]
    outcome = bench.play(task, control, Once("write", "invented_number"))
    (exchange,) = outcome.exchanges
    assert (grading.problems(task, outcome), grading.wrong_routes(task, outcome)) == ([], 0)
    assert list(exchange.repairs()) == ["send_back"]
    assert [turn.usage.calls > 0 for turn in outcome.turns] == [True] * 3
    first, rows = exchange.path()
    assert (first, rows.split()[0]) == {"graph": ("Plan", "FanOut"), "single": ("single", "rows")}.get(
        control, ("triage", "rows")
    )
    assert [row.count("approver") > 0 for row in rows.split(" | ")] == [True, True]


def test_a_follow_up_is_written_to_mail_in_the_scratch_outbox_and_is_no_research(bench):
    messages = [{"draft": "northwind.example", "to": "a@northwind.example"}, "/approve {ref}"]
    expect = {"drafts": 2, "kind": "follow_up", "routes": ["research", "any", "write"]}
    task = Task.model_validate(
        {"id": "d", "messages": [*messages, "Follow up with a@northwind.example"], "expect": expect}
    )
    outcome = bench.play(task, "graph")
    assert (grading.problems(task, outcome), grading.wrong_routes(task, outcome)) == ([], 0)
    assert outcome.exchanges[-1].path() == ["Plan", "writer", "approver"]
