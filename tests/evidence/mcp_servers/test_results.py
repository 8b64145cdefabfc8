import json

import pytest
from mcp.types import CallToolResult

from baton.evidence.mcp.results import text_of
from tests.support.mcp import child_command


def text(words):
    return {"type": "text", "text": words}


def lines(*content, structured=None):
    result = CallToolResult.model_validate({"content": content, "structuredContent": structured})
    return text_of(result, 1_000).split("\n\n")


def test_json_becomes_a_line_for_each_record():
    company = {
        "legal_name": "Northwind",
        "listed": False,
        "fax": None,
        "debts": 0,
        "depots": ["Hull", "Leeds"],
        "address": {"city": "Hull", "street": ""},
        "news": {"items": [{"title": "A new\ndepot", "year": 2024}, {"title": "Hiring"}]},
    }
    assert lines(text(json.dumps(company))) == [
        "legal name: Northwind; listed: no; debts: 0; depots: Hull, Leeds; address (city: Hull)",
        "items – title: A new depot; year: 2024",
        "items – title: Hiring",
    ]


def test_structured_content_adds_only_what_the_text_lacks():
    assert lines(text("Hello."), structured={"result": "Hello."}) == ["Hello."]
    assert lines(text('{"a": 1}'), structured={"result": [{"a": 1}, {"a": 2}]}) == ["a: 1", "a: 2"]
    assert lines(text("One hit."), structured={"url": "x"}) == ["One hit.", "url: x"]


def test_embedded_text_is_kept_and_other_parts_are_left_out():
    assert lines(
        {"type": "image", "data": "AAAA", "mimeType": "image/png"},
        {"type": "resource", "resource": {"uri": "file:///a", "text": "A note."}},
        {"type": "resource", "resource": {"uri": "file:///b", "blob": "AAAA"}},
        {"type": "resource_link", "uri": "file:///c", "name": "c"},
    ) == ["A note."]


@pytest.mark.parametrize("words", ["[1] A source.", '{"cut": ', "[" * 100_000], ids=["prose", "cut", "deep"])
def test_what_only_looks_like_json_stays_as_it_is(words):
    assert lines(text(words)) == [words.strip()]


def test_a_long_result_is_cut_between_words_and_cleared_of_controls(connect, run):
    result = {"content": [text("\x1b[2J" + "1,234,567 " * 5_000)]}
    said = run(connect("echo", command=child_command()).call("crm", "echo", result))
    assert 19_900 < len(said) <= 20_000
    assert set(said.removesuffix("…").split()) == {"1,234,567"}
