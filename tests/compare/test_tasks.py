import json
from collections import Counter
from pathlib import Path

import pytest

from baton.compare import comparison, tasks
from baton.compare.web import FrozenPage
from baton.errors import InvalidInput

TASK = {"id": "a", "messages": ["Hello"], "expect": {}}


@pytest.fixture
def load(tmp_path):
    def load(*lines, ending="\n", encoding="utf-8"):
        texts = (
            line if isinstance(line, str) else json.dumps(TASK | line, ensure_ascii=False) for line in lines
        )
        (tmp_path / "tasks.jsonl").write_bytes(ending.join(texts).encode(encoding))
        return tasks.load(tmp_path / "tasks.jsonl")

    return load


def test_a_file_from_windows_with_blank_lines_nulls_and_numbered_ids_is_read(load):
    first, second = load(
        {"id": 1, "pages": None, "note": "mine", "kind": " Task."},
        "",
        {"id": 2, "messages": "One\u2028two"},
        ending="\r\n",
        encoding="utf-8-sig",
    )
    assert first.kind == second.kind
    assert (first.id, first.pages, second.messages[0].text) == ("1", {}, "One\ntwo")


@pytest.mark.parametrize(
    ("message", "words", "request_type"),
    [
        ("Hello", "Hello", "free_text"),
        ({"role": "user", "content": "Hello"}, "Hello", "free_text"),
        ({"draft": "a.example"}, "Draft a note after reading https://a.example/", "structured"),
        ({"draft": {"source": "a.example"}}, "Draft a note after reading https://a.example/", "structured"),
        ({"revise": "Shorter"}, "/revise {ref} Shorter", "structured"),
        ("/reject REF", "/reject REF", "structured"),
    ],
)
def test_a_message_is_free_text_a_command_or_a_structured_request(load, message, words, request_type):
    (task,) = load({"messages": [message]})
    assert (task.messages[0].words, task.request) == (words, request_type)


def test_a_page_is_text_a_file_or_a_status(load, tmp_path):
    (tmp_path / "b.html").write_text("<p>From a file</p>")
    (task,) = load({"pages": {"a.example": "See report.txt", "b.example/x": "b.html", "c.example": 404}})
    assert task.pages == {
        "https://a.example/": FrozenPage(text="See report.txt"),
        "https://b.example/x": FrozenPage(text="<p>From a file</p>"),
        "https://c.example/": FrozenPage(status=404),
    }


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{broken", "Invalid JSON"),
        ({"id": "first"}, "an earlier task has the id"),
        ({"messages": []}, "messages"),
        ({"messages": ["x" * 9_000]}, "longer than 8,000"),
        ({"messages": [{"draft": "a.example", "revise": "Shorter"}]}, "a message is"),
        ({"messages": [{"draft": __file__}]}, "not a web address"),
        ({"pages": {"a.example": "missing.html"}}, "no file missing.html"),
        ({"pages": {"a.example": 42}}, "not an HTTP status"),
        ({"pages": [{"html": "<p>Hi</p>"}]}, 'Write pages as {"acme.example"'),
        ({"pages": {"a.example": {"htlm": "<p>Hi</p>"}}}, 'Write pages as {"acme.example"'),
        ({"expect": {"contians": "x"}}, "contians.*expect takes: drafts"),
        ({"expect": {"language": "Klingon"}}, "cannot be graded"),
        ({"expect": {"to": "nobody"}}, "not an email address"),
        ({"expect": {"drafts": 0, "contains": "x"}}, "asks for no draft"),
        ({"expect": {"any_of": [{"replies": {"2": "x"}}]}}, "names a message"),
        ({"expect": {"routes": ["answer", "write"]}}, "one route for each message"),
    ],
)
def test_a_bad_task_is_refused_with_its_line_and_the_cause(load, line, cause):
    with pytest.raises(InvalidInput, match=f"line 2: .*{cause}"):
        load({"id": "first"}, line)


def test_a_page_cannot_be_a_file_outside_the_folder_of_the_tasks(tmp_path):
    (tmp_path / "private.txt").write_text("Not for a model.")
    (file := tmp_path / "shared" / "tasks.jsonl").parent.mkdir()
    file.write_text(json.dumps(TASK | {"pages": {"a.example": "../private.txt"}}))
    with pytest.raises(InvalidInput, match="no file"):
        tasks.load(file)


def test_a_file_with_no_task_or_too_many_is_refused(load):
    with pytest.raises(InvalidInput, match="holds no tasks"):
        load("")
    with pytest.raises(InvalidInput, match="at most 2,000 tasks"):
        load(*({"id": number} for number in range(2_001)))


@pytest.mark.parametrize("seed", range(3))
def test_the_first_shipped_tasks_cover_every_kind_and_both_types_of_request(seed):
    shipped = comparison.mixed(tasks.load(tasks.SHIPPED), seed)
    assert len(shipped) >= 40
    assert len({task.kind for task in shipped[:12]}) == len({task.kind for task in shipped}) == 12
    assert shipped[0].request != shipped[1].request


def test_no_tuning_task_is_among_those_reported():
    tuning = tasks.load(Path(__file__).parents[2] / "examples" / "tuning-tasks.jsonl")
    reported = {message.words for task in tasks.load(tasks.SHIPPED) for message in task.messages}
    assert not reported & {message.words for task in tuning for message in task.messages} - {"/approve {ref}"}


def test_each_control_goes_first_equally_often_for_each_task(load):
    controls = ["handoff", "graph", "single"]
    rounds = comparison.rounds(load({"id": 1}, {"id": 2}), controls, repeats=3, seed=5)
    assert set(Counter((round.task.id, round.controls[0]) for round in rounds).values()) == {1}
    assert all(sorted(round.controls) == sorted(controls) for round in rounds)


def test_the_controls_go_through_every_order_equally_often():
    rounds = comparison.rounds(tasks.load(tasks.SHIPPED)[:12], ["handoff", "graph", "single"], 1, 0)
    assert list(Counter(tuple(round.controls) for round in rounds).values()) == [2] * 6


def test_pages_may_be_objects_in_a_list_or_under_their_urls(load):
    pages = {"a.example": {"html": "<p>Hi</p>"}, "b.example": {"text": "Gone", "status": 410}}
    listed = [{"url": url} | page for url, page in pages.items()]
    first, second = load({"id": 1, "pages": pages}, {"id": 2, "pages": listed})
    assert first.pages == second.pages
    assert list(first.pages.values()) == [FrozenPage(text="<p>Hi</p>"), FrozenPage(text="Gone", status=410)]
