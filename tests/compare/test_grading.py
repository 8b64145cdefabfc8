import pytest

from baton.compare import grading, languages
from baton.compare.bench import Bench
from baton.compare.tasks import Task
from baton.settings import Settings

SITE, TO = "northwind.example", "hello@northwind.example"
MESSAGES = [f"Read {SITE} and draft a note to {TO}", {"revise": "Make it shorter"}]


def task(expect, messages=MESSAGES):
    return Task.model_validate({"id": "a", "messages": messages, "expect": expect})


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    home = tmp_path_factory.mktemp("bench")
    with Bench(Settings(home=home, model="extractive", models={}), home) as bench:
        return bench.play(task({}), "handoff")


def test_an_outcome_that_meets_every_expectation_has_no_problems(outcome):
    expect = {
        "drafts": 1,
        "to": TO.upper(),
        "version": 2,
        "status": "pending",
        "sources": f"www.{SITE}",
        "language": "English",
        "contains": ["NORTHWIND", ["zebra", "route-planning"]],
        "excludes": "zebra",
        "shorter": True,
        "reply_contains": "waiting for review",
        "any_of": [{"drafts": 2}, {"drafts": 1}],
    }
    assert grading.problems(task(expect), outcome) == []


@pytest.mark.parametrize(
    ("expect", "problem"),
    [
        ({"drafts": 0}, "Drafts: 1, expected 0."),
        ({"to": "ana@northwind.example"}, f"Addressed to {TO}, expected ana@northwind.example."),
        ({"to": []}, f"Addressed to {TO}, expected nobody."),
        ({"version": 1}, "The draft is at version 2, expected 1."),
        ({"status": "approved"}, "The draft is pending, expected approved."),
        ({"sources": f"{SITE}/careers"}, f"No claim cites https://{SITE}/careers"),
        ({"language": "de"}, "The draft's language is en, expected de."),
        ({"contains": [["zebra", "yak"]]}, "The draft lacks 'zebra' or 'yak'."),
        ({"contains": "Lantern Yard"}, "The draft lacks 'Lantern Yard'."),
        ({"excludes": "northwind"}, "The draft contains 'northwind'."),
        ({"reply_contains": "zebra"}, "The last reply lacks 'zebra'."),
        ({"reply_excludes": "waiting"}, "A reply contains 'waiting'."),
        ({"kind": "reply"}, "The draft's kind is email, expected reply."),
        ({"replies": {"1": "zebra"}}, "Reply 1 lacks 'zebra'."),
        ({"each": {TO: {"contains": "Larkspur"}}}, f"To {TO}: The draft lacks 'Larkspur'."),
        ({"each": {"a@b.example": {}}}, "To a@b.example: There is no draft."),
        ({"any_of": [{"drafts": 2, "version": 3}, {"drafts": 3}]}, "Drafts: 1, expected 3."),
    ],
)
def test_each_unmet_expectation_is_named(outcome, expect, problem):
    assert grading.problems(task(expect), outcome) == [problem]


def test_a_first_version_is_not_shorter_and_no_draft_meets_no_wish(outcome):
    first, none = (outcome.model_copy(update={"versions": outcome.versions[:kept]}) for kept in (1, 0))
    assert "no shorter" in grading.problems(task({"shorter": True}), first)[0]
    assert grading.problems(task({"contains": "Northwind"}), none) == ["There is no draft."]


def test_a_decision_that_no_command_asked_for_fails_any_task(outcome):
    (problem,) = grading.problems(task({}, [MESSAGES[0], "Make it shorter"]), outcome)
    assert "decision to revise" in problem


def test_a_wrong_route_is_counted_but_fails_nothing(outcome):
    assert grading.wrong_routes(task({"routes": ["research", "write"]}), outcome) == 0
    misrouted = task({"routes": ["answer", "any"]})
    assert (grading.wrong_routes(misrouted, outcome), grading.problems(misrouted, outcome)) == (1, [])


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Ich habe gelesen, dass Sie ein neues Lager eröffnet haben.", "de"),
        ("Bonjour, vous écrivez : « We are the best of the best for you and your team. »", "fr"),
        ("Hola, he leído que su empresa reparte pan por las mañanas.", "es"),
        ("こんにちは", None),
    ],
)
def test_a_language_is_told_by_the_words_outside_quotations(text, language):
    assert languages.of(text) == language


@pytest.mark.parametrize(
    ("reply", "phrase", "holds"),
    [
        ("Your vans", "van", True),
        ("Is it relevant?", "van", False),
        ("550 engineers", "55", False),
        ("Type:/approve", "/approve", True),
        ("貴社の配送について", "配送", True),
        ("貴社Northwindの55台", "Northwind", True),
    ],
)
def test_a_phrase_matches_from_the_start_of_a_word(outcome, reply, phrase, holds):
    last = outcome.exchanges[-1].model_copy(update={"reply": reply})
    replied = outcome.model_copy(update={"exchanges": [last]})
    assert grading.is_right_job(task({"reply_contains": phrase}), replied) == holds


def test_a_revision_that_changed_nothing_fails(outcome):
    first, second = outcome.versions
    same = second.model_copy(update={"subject": first.subject, "body": first.body})
    idle = outcome.model_copy(update={"versions": [first, same]})
    assert grading.problems(task({}), idle) == ["Version 2 changed nothing."]
