import pytest
from bs4 import BeautifulSoup
from rich.console import Console

from baton.compare import report
from baton.compare.results import summarise
from baton.fronts.cli import controls
from tests.support.compared import graph_wins, results, run


def page(found):
    return BeautifulSoup(report.html(found, summarise(found)), "html.parser")


def terminal(found):
    console = Console(width=80, color_system=None)
    with console.capture() as captured:
        console.print(controls.summary_view(summarise(found)))
    return captured.get()


def words(found):
    """What a reader sees in each output."""
    return [" ".join(text.split()) for text in (page(found).body.get_text(" "), terminal(found))]


@pytest.mark.parametrize("model", ["extractive", "small, extractive"])
def test_every_output_opens_by_saying_that_extractive_is_not_an_llm(model):
    found = results(graph_wins(2), model=model)
    for text in (*words(found), summarise(found).model_dump_json()):
        assert "rules, not an LLM" in text[:70]
    assert not any("not an LLM" in text for text in words(results(graph_wins(2))))


def test_findings_name_the_winner_and_the_number_of_comparisons():
    for text in words(results(graph_wins(8))):
        assert "Success was higher under graph than under handoff" in text
        assert "100 fewer points of success before repairs and 1.0 more model calls" in text
        assert "8 comparisons are made" in text
        assert "Cost, $ unknown unknown" in text


def test_three_tasks_name_no_winner():
    for text in words(results(graph_wins(3))):
        assert "Every difference is inconclusive" in text
        assert "higher" not in text
        assert "comparisons are made" not in text


def test_the_right_job_tells_controls_apart_when_every_text_is_flawed():
    runs = [
        run(task, one, False, right_job=one == "graph") for task in range(8) for one in ("handoff", "graph")
    ]
    for text in words(results(runs)):
        assert "Right job 0%" in text
        assert "handoff averaged 100 fewer points of right jobs" in text
    handoff, graph = page(results(runs[:2])).select("details article")
    assert "wrong job" in handoff.text
    assert "right job, flawed text" in graph.text


@pytest.mark.parametrize(
    ("found", "said"),
    [
        (results([], planned=4), "nothing to compare"),
        (results([run(1, "graph")], planned=2), "0 of the 1 planned"),
        (results([run(1, "graph")], controls=["graph"]), "Runs that succeeded: graph 100%."),
        (results(graph_wins(1), repeats=3, planned=6), "On all 3 repeats unknown unknown"),
    ],
)
def test_the_smallest_comparisons_are_reported(found, said):
    assert all(said in text for text in words(found))


def test_a_small_cost_is_not_shown_as_nothing():
    assert "0.00002" in terminal(results(graph_wins(1, cost_usd=0.00002)))


def test_a_task_shows_each_controls_side_and_why_it_failed():
    handoff, graph = page(results(graph_wins(1))).select("details article")
    assert "No draft was written." in handoff.text
    assert all(part in graph.text for part in ("triage → writer", "submit_draft", "is waiting", "Hello Dana"))


def test_a_plot_puts_marks_where_its_axis_says():
    plots = page(results(graph_wins(8))).select("figure")
    [calls] = [plot for plot in plots if plot.figcaption.text == "Difference in model calls"]
    zero, one = (float(calls.find("text", string=tick)["x"][:-1]) for tick in ("0", "+1"))
    interval = calls.select_one(".interval")
    assert float(calls.circle["cx"][:-1]) == one
    assert zero < float(interval["x1"][:-1]) < one < float(interval["x2"][:-1]) <= 100


def test_text_from_tasks_and_models_stays_text_and_nothing_is_fetched():
    shown = "<img src=x>[red]:smile:"
    text = f"{shown}\x1b[2J\u202e"
    lists = {field: [text] for field in ("problems", "repairs", "faults", "messages", "replies", "drafts")}
    runs = [run(text, "graph", False, kind=text, path=[[text]], steps=[[text]], **lists)]
    found = results(runs, controls=["graph"], model=text, tasks_file=text)
    assert not page(found).select("img, script, link, [src], [href]:not([href^='#'])")
    for output in words(found):
        assert shown in output
        assert not {"\x1b", "\u202e"} & set(output)
