import pytest

from baton.models.extractive.triage import WHICH_SITE

FRESH = ["transfer_to_researcher", "show", "reply"]
LATER = [*FRESH, "transfer_to_writer"]
RESEARCHED = {
    "earlier": "operator: just research fjord.example\ndesk: Listed the facts found.",
    "research_on_file": "https://fjord.example/",
}
DRAFTED = {
    "earlier": "operator: write to fjord.example\ndesk: Wrote 7k2m@1.",
    "research_on_file": "https://fjord.example/",
    "drafts": "7k2m@1 pending, to hello@fjord.example\n3abc@2 pending, to info@birch.example",
}


@pytest.mark.parametrize(
    ("message", "site", "to", "write"),
    [
        (
            "Look at fjord.example and draft a note to a@fjord.example",
            "fjord.example",
            "a@fjord.example",
            True,
        ),
        ("email ana@fjord.example", "fjord.example", "ana@fjord.example", True),
        ("https://fjord.example/about, ana@gmail.com", "https://fjord.example/about", "ana@gmail.com", True),
        ("Pitch our Node.js tools to fjord.example", "fjord.example", None, True),
        ("From me@acme.example, write to a@fjord.example", "fjord.example", "a@fjord.example", True),
        ("Write a formal note to fjord.example and mention ferries", "fjord.example", None, True),
        ("fjord.example: just research them", "fjord.example", None, False),
        ("What does fjord.example do?", "fjord.example", None, False),
        ("Read fjord.example but don't write yet", "fjord.example", None, False),
        ("Research fjord.example and draft something", "fjord.example", None, True),
    ],
)
def test_a_site_or_a_company_address_goes_to_the_researcher(call, message, site, to, write):
    made = call(FRESH, request=message)
    assert (made["tool"], made["site"], made["to"], made["write"]) == (
        "transfer_to_researcher",
        site,
        to,
        write,
    )


def test_the_goal_is_passed_on(call):
    assert call(FRESH, request="Write to fjord.example about night routes.")["goal"] == "night routes"


def test_a_command_goes_to_the_researcher_whatever_it_says(call):
    assert call(FRESH[:1], request="what is waiting?")["tool"] == "transfer_to_researcher"


@pytest.mark.parametrize("message", ["Draft a note to Fjord", "write to ana@gmail.com", "just research them"])
def test_a_request_without_a_site_gets_a_question(call, message):
    assert call(FRESH, request=message) == {"tool": "reply", "text": WHICH_SITE}


def test_the_answer_carries_on_with_the_earlier_request(call):
    earlier = f"operator: write to ana@gmail.com about night routes\ndesk: {WHICH_SITE}"
    made = call(FRESH, earlier=earlier, request="it's fjord.example")
    assert (made["site"], made["to"], made["goal"]) == ("fjord.example", "ana@gmail.com", "night routes")


def test_the_answer_keeps_the_wish_for_research_only(call):
    earlier = f"operator: just research them\ndesk: {WHICH_SITE}"
    assert call(FRESH, earlier=earlier, request="fjord.example")["write"] is False


@pytest.mark.parametrize(
    ("message", "to"),
    [
        ("now write", None),
        ("ok, draft the email", None),
        ("go ahead", None),
        ("write a note in German", None),
        ("now write to ana@fjord.example", "ana@fjord.example"),
        ("now write to ana@parent.example", "ana@parent.example"),
    ],
)
def test_research_on_file_is_written_up(call, message, to):
    assert call(LATER, **RESEARCHED, request=message) == {
        "tool": "transfer_to_writer",
        "draft": None,
        "to": to,
    }


@pytest.mark.parametrize(
    ("message", "draft", "to"),
    [
        ("make it shorter", "7k2m", None),
        ("Looks good, but too long", "7k2m", None),
        ("can you write it in Japanese?", "7k2m", None),
        ("in Italian please", "7k2m", None),
        ("make 3abc@2 warmer", "3abc", None),
        ("shorten the birch one", "3abc", None),
        ("make the first draft more formal", "3abc", None),
        ('add "See acme.example for what is waiting."', "7k2m", None),
        ("remove the sentence that asks for a review", "7k2m", None),
        ("send it to bo@other.example instead", "7k2m", "bo@other.example"),
        ("also write to bo@fjord.example", None, "bo@fjord.example"),
    ],
)
def test_a_change_goes_to_the_writer_with_the_right_draft(call, message, draft, to):
    assert call(LATER, **DRAFTED, request=message) == {"tool": "transfer_to_writer", "draft": draft, "to": to}


@pytest.mark.parametrize(
    "message", ["now do elm.example", "write to bo@elm.example in German", "elm.example, shorter"]
)
def test_another_company_is_researched_while_a_draft_waits(call, message):
    assert call(LATER, **DRAFTED, request=message)["site"] == "elm.example"


@pytest.mark.parametrize("message", ["Now draft a note to Elm Foods", "write an email to another company"])
def test_a_new_company_without_a_site_gets_the_question_while_a_draft_waits(call, message):
    assert call(LATER, **DRAFTED, request=message)["text"] == WHICH_SITE


@pytest.mark.parametrize(
    ("message", "what"),
    [
        ("what did you find?", "facts"),
        ("What have you found about fjord.example?", "facts"),
        ("show me the facts", "facts"),
        ("what is waiting?", "waiting"),
        ("anything pending?", "waiting"),
        ("What needs my approval?", "waiting"),
    ],
)
def test_questions_about_the_work_are_answered_from_the_store(call, message, what):
    assert call(LATER, **DRAFTED, request=message) == {"tool": "show", "what": what}


@pytest.mark.parametrize(
    "message",
    [
        "yes, send it",
        "looks good",
        "LGTM",
        "send it to hello@fjord.example",
        "delete the draft",
        "hi",
        "help",
    ],
)
def test_verdicts_and_greetings_get_a_reply_that_may_be_shown(call, message):
    made = call(LATER, **DRAFTED, request=message)
    assert made["tool"] == "reply"
    assert made["text"] not in ("", WHICH_SITE)


def test_a_refused_handoff_is_not_tried_again(call):
    made = call(FRESH, ["'a@b.c' is not an email address."], request="fjord.example a@b.c")
    assert made["tool"] == "reply"
    assert "not an email address" in made["text"]
