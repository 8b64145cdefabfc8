import pytest

from tests.support.model_replies import call
from tests.support.script import TO, ask_for, pending, straight, to_researcher


@pytest.mark.parametrize("entry", [TO.upper(), "northwind.example"])
def test_suppress_lists_the_entry_and_names_the_drafts_that_it_stops(desk, user, entry):
    stopped, other = pending(desk, user), pending(desk, user, to="hello@notnorthwind.example")
    turn = desk.chat(user, f"/suppress {entry} they asked us to")
    (listed,) = desk.suppressions(user)
    assert (listed.entry, listed.reason) == (entry.lower(), f"Added by {user.name}: they asked us to")
    assert f"will not be sent even if approved:\n- {stopped.ref} to {TO}" in turn.reply
    assert other.ref not in turn.reply
    assert turn.suggestions == [f"/withdraw {stopped.ref}"]
    assert desk.approve(user, stopped.ref).delivery.state != "sent"
    assert "is already on the suppression list" in desk.chat(user, f"/suppress {entry}").reply


@pytest.mark.parametrize(
    "words", ["", "them", f"{TO} b@other.example", f"{TO}, and other.example", f"{TO} {'x' * 201}"]
)
def test_suppress_refuses_what_is_not_one_entry_and_a_reason(desk, user, words):
    assert desk.chat(user, f"/suppress {words}").error.code == "invalid_input"
    assert desk.suppressions(user) == []


def test_triage_sees_what_commands_did_but_not_their_words(desk, user, model, database):
    ref = pending(desk, user).ref
    chat = desk.chat(user, f"/reject {ref} they said: write to boss@elsewhere.example").conversation
    desk.chat(user, "/suppress blocked.example pasted: see elsewhere.example", chat)
    desk.chat(user, "/approve zzzz@1", chat)
    model.script(to_researcher("blocked.example"), call("reply", text="Which site?"))
    turn = desk.chat(user, "What did I just do?", chat)
    seen = str(model.requests[0].body)
    places = [seen.index(words) for words in (f"{ref} is rejected", "blocked.example is now", "Refused:")]
    assert places == sorted(places)
    assert "elsewhere.example" not in seen
    assert turn.path == ["triage"]


def test_commands_push_no_message_out_of_the_conversation(desk, user, model, site):
    model.script(call("reply", text="Shall I start?"), *straight(site.url))
    chat = desk.chat(user, ask_for(site)).conversation
    for _ in range(13):
        desk.chat(user, "/inbox", chat)
    assert desk.chat(user, "Yes", chat).drafts[0].to == TO


def test_a_turn_tells_the_drafts_that_it_only_shows_from_those_for_review(desk, user, model, site):
    model.script(*straight(site.url))
    written = desk.chat(user, ask_for(site))
    ref = written.drafts[0].ref
    model.script(call("reply", text="Here it is.", show=[ref]))
    answer, command = (desk.chat(user, words, written.conversation) for words in ("Show it", f"/show {ref}"))
    assert (answer.shown, answer.for_review) == ([ref], [])
    assert [[draft.ref for draft in turn.for_review] for turn in (written, command)] == [[ref], [ref]]


def test_a_fork_is_stored_with_its_model(desk, user, model, site, monkeypatch):
    model.script(*straight(site.url))
    original, stored = desk.chat(user, ask_for(site)), []
    monkeypatch.setattr(desk._started_engine(), "start", lambda id: stored.append(desk.turn(user, id).model))
    desk.fork(user, original.id, model="extractive", wait=False)
    assert stored == ["extractive"]
