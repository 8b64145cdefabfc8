from random import Random

from baton.compare.results import Summary, summarise
from tests.support.compared import graph_wins, results, run


def differences(summary):
    return {one.measure: one for one in summary.groups[0].differences}


def test_differences_are_first_minus_second():
    found = differences(summarise(results(graph_wins(8))))
    assert (found["success"].first, found["success"].estimate.mean) == ("handoff", -1)
    verdicts = [found[measure].verdict for measure in ("success", "calls", "tokens")]
    assert verdicts == ["lower", "higher", "inconclusive"]


def test_repeating_the_same_outcomes_narrows_nothing():
    repeated = [one for repeat in range(10) for one in graph_wins(6, repeat=repeat)]
    once = summarise(results(graph_wins(6)))
    assert differences(summarise(results(repeated, repeats=10))) == differences(once)


def test_the_order_of_runs_changes_nothing_and_the_json_reads_back():
    runs = [
        run(task, control, seconds=Random(f"{task}{control}").random())
        for task in range(8)
        for control in ("handoff", "graph")
    ]
    summary = summarise(results(runs))
    Random(0).shuffle(runs)
    assert Summary.model_validate_json(summarise(results(runs)).model_dump_json()) == summary


def test_structured_and_free_text_requests_are_reported_apart():
    structured = [run("form", control, request="structured") for control in ("handoff", "graph")]
    groups = summarise(results(graph_wins(3) + structured)).groups
    assert [(group.requests, group.tasks, group.standings[0].success.mean) for group in groups] == [
        ("structured", 1, 1),
        ("free_text", 3, 0),
        ("all", 4, 0.25),
    ]


def test_a_run_cut_short_counts_only_what_every_control_finished():
    summary = summarise(results([*graph_wins(2), run("late", "handoff")], planned=10))
    assert (summary.cells, summary.cells_planned, summary.groups[0].standings[0].success.mean) == (2, 5, 0)
    assert "2 of the 5 planned" in summary.notices[0]


def test_repairs_repeats_and_paths_are_told_apart():
    runs = [
        run("steady", "graph", success_unrepaired=False),
        run("steady", "graph", repeat=1),
        run("shaky", "graph"),
        run("shaky", "graph", False, repeat=1, path=[["triage"]]),
        run("unfinished", "graph", path=[["writer"]]),
    ]
    [standing] = summarise(results(runs, controls=["graph"], repeats=2)).groups[0].standings
    assert (standing.success.mean, standing.success_unrepaired.mean) == (2.5 / 3, 2 / 3)
    assert (standing.success_on_all_repeats.mean, standing.success_on_all_repeats.tasks) == (0.5, 2)
    assert (standing.distinct_paths, standing.paths_per_task) == (3, 1.5)


def test_one_unknown_cost_makes_that_controls_cost_unknown():
    runs = [*graph_wins(2, cost_usd=0.5), run("x", "handoff"), run("x", "graph", cost_usd=2)]
    summary = summarise(results(runs))
    assert [one.means["cost_usd"] for one in summary.groups[0].standings] == [None, 1]
    assert "cost_usd" not in differences(summary)


def test_a_run_counts_once_under_each_kind_of_fault_that_it_met():
    runs = [
        run(1, "graph", faults=["prose", "prose", "bad_json"], success_unrepaired=False),
        run(2, "graph", False, faults=["prose"]),
    ]
    faults = summarise(results(runs, controls=["graph"])).groups[0].faults
    assert [(one.kind, one.runs, one.successes, one.successes_unrepaired) for one in faults] == [
        ("bad_json", 1, 1, 0),
        ("prose", 2, 1, 0),
    ]
