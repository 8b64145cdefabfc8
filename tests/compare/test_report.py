import pytest
from bs4 import BeautifulSoup
from rich.console import Console

from baton.compare import report
from baton.compare.recommendation import recommend
from baton.compare.results import Judgement, Judging, summarise
from baton.fronts.cli import controls
from baton.records import Usage
from tests.support.compared import graph_wins, results, run


def page(found):
    return BeautifulSoup(report.html(found, summarise(found)), "html.parser")


def terminal(found):
    console = Console(width=80, color_system=None)
    with console.capture() as captured:
        console.print(controls.summary_view(found, summarise(found)))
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


def tied(tasks=8, success=True, **graph):
    sides = {"handoff": {}, "graph": graph}
    return [run(task, one, success, **sides[one]) for task in range(tasks) for one in sides]


def judged_for(winner):
    pair = {"repeat": 0, "subject": "notes", "first": "handoff", "second": "graph", "winner": winner}
    judgements = [Judgement(task=str(task), **pair) for task in range(8)]
    return Judging(model="wise", judgements=judgements, unjudged=0, usage=Usage(calls=16, cost_usd=0.25))


@pytest.mark.parametrize(
    ("found", "advice", "reason"),
    [
        (results(graph_wins(8)), "Use graph with", "Success is clearly lower under handoff."),
        (results(graph_wins(3)), "Too few tasks", "100% under graph and 0% under handoff"),
        (results(tied()), "Use handoff or graph with", "no reason to change from handoff"),
        (results(tied(input_tokens=400)), "Use graph with", "graph spends 50% fewer tokens than handoff."),
        (results(tied(success=False, input_tokens=400)), "Try another model", "no task right"),
        (results(tied(success=False, right_job=True)), "Use graph with", "a better model would help more"),
        (
            results([*tied(20, input_tokens=400)[:-1], run(19, "graph", False, input_tokens=400)]),
            "Use graph with",
            "It also failed more often",
        ),
        (
            results(tied(input_tokens=400), judging=judged_for("handoff")),
            "Use handoff with",
            "preferred handoff's notes to graph's",
        ),
    ],
)
def test_every_output_leads_with_the_same_recommendation(found, advice, reason):
    said = " ".join(recommend(summarise(found)))
    assert said.startswith(advice)
    assert reason in said
    assert " ".join(page(found).main.get_text(" ").split()).startswith(said)
    assert words(found)[1].startswith(said)


def test_only_one_table_one_plot_and_the_tasks_that_parted_are_unfolded():
    report = page(results([*tied(), run("odd", "handoff", False), run("odd", "graph")], timed=False))
    assert report.text.count("inconclusive") == 1
    assert not {row.text for row in report.select("th")} & {
        "Cost, $",
        "Wrong routes",
        "Before repairs",
        "Seconds",
    }
    for fold in report.select("main > section > details, .parted details"):
        fold.decompose()
    assert [len(report.select(part)) for part in ("table", "figure", ".parted")] == [1, 1, 1]
    assert [side.li.text for side in report.select(".paths > div")] == ["triage → writer"] * 2


def test_the_judges_cost_is_given_apart():
    for text in words(results(tied(), judging=judged_for(None))):
        assert "Notes, won–lost 0–0" in text
        assert "Apart from the runs, it took 16 calls and 0 tokens, $0.2500." in text


def test_a_flawed_text_is_told_from_a_wrong_job():
    runs = tied(success=False, right_job=True)
    handoff, graph = page(results(runs[:2])).select("details article")
    assert "wrong job" in handoff.text
    assert "right job, flawed text" in graph.text


@pytest.mark.parametrize(
    ("found", "said"),
    [
        (results([], planned=4), "nothing to compare"),
        (results([run(1, "graph")], planned=2), "0 of the 1 planned"),
        (results([run(1, "graph")], controls=["graph"]), "success was 100% under graph."),
        (results(graph_wins(1), repeats=3, planned=6), "1 of the 3 planned"),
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
    plot = page(results(graph_wins(8, cost_usd=0.5))).figure
    half, full = plot.find("text", string="0.3"), plot.find("text", string="0.6")
    handoff, graph = plot.select("circle")
    assert (half["x"], graph["cx"], full["x"]) == ("50.00%", "83.33%", "100.00%")
    assert (float(graph["cy"]), handoff["cy"]) == (0, plot.select_one(".axis")["y1"])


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
