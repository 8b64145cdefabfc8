import pytest

from tests.support.script import TO, ask_for


@pytest.fixture
def say(open_desk, site):
    """Says the next message of a conversation that has one draft."""
    desk = open_desk()
    conversation = desk.chat(desk.identify(), ask_for(site)).conversation
    return lambda message: desk.chat(desk.identify(), message, conversation)


def test_it_lists_what_was_sent(say):
    assert say("What did we send this week?").reply == "Nothing has been sent."
    ref = say("Make it warmer").drafts[0].ref
    assert ref in say("What is waiting to be sent?").reply
    say(f"/approve {ref}")
    assert f"- {ref} to {TO}" in say("Which drafts went out?").reply


def test_it_goes_back_to_an_earlier_version(say):
    assert "no such earlier version" in say("Go back to version 7").reply
    warm, formal = (say(change).drafts[0] for change in ("Make it warmer", "Make it more formal"))
    first = say(f"/show {warm.id}@1").drafts[0]
    assert len({first.body, warm.body, formal.body}) == 3
    wishes = ("Go back to the first version", "undo that", "Use version 2, please")
    assert [say(wish).drafts[0].body for wish in wishes] == [first.body, formal.body, warm.body]


def test_an_open_question_needs_a_language_model_and_no_fixed_reply_is_corrected(say):
    questions = ("Is it a good fit?", "How many vans do they have?", "Why did you use that subject?")
    for question in (*questions, "What's our offer?", "Could they afford us?"):
        turn = say(question)
        assert ("needs a language model" in turn.reply, turn.drafts) == (True, []), question
        assert "\n" not in turn.reply
    for message in ("hello", "thanks", "looks good", "write a note to someone", "make it rhyme"):
        reply = say(message).reply
        assert not any(mark in reply for mark in ("Correction", "Nothing was")), reply
