import pytest

from baton import InvalidInput, NotFound
from baton.handoffs import routes
from tests.support.model_server import call, status
from tests.support.script import (
    SHORTER,
    TO,
    ask_for,
    behave,
    facts,
    forward,
    outbox,
    pending,
    straight,
    submit,
    to_researcher,
    to_writer,
)


@pytest.fixture
def draft(desk, user, model, site, control):
    model.script(*straight(site.url))
    return desk.chat(user, ask_for(site), control=control).drafts[0]


def test_yes_send_it_approves_nothing_and_gives_the_command(desk, user, model, draft, control):
    model.script(call("reply", text="Great, I have sent it."))
    turn = desk.chat(user, "yes, send it", draft.conversation, control=control)
    assert f"/approve {draft.ref}" in turn.reply
    assert f"Correction: {draft.ref} is waiting for review. Nothing has been sent." in turn.reply
    assert (desk.show(user, draft.ref), outbox(desk)) == (draft, [])


def test_another_question_is_answered_while_the_draft_keeps_waiting(desk, user, model, draft, control):
    model.script(call("reply", text="I research companies and write notes."), call("show", what="waiting"))
    assert (
        "I research companies"
        in desk.chat(user, "what do you do?", draft.conversation, control=control).reply
    )
    assert draft.ref in desk.chat(user, "what is waiting?", draft.conversation, control=control).reply
    assert desk.inbox(user, None) == [draft]


def test_an_edit_made_while_the_writer_revises_stands(desk, user, model, draft, control):
    def edit_meanwhile(request):
        desk.edit(user, draft.ref, subject="Mine")
        return submit(SHORTER)

    model.script(edit_meanwhile, forward())
    turn = desk.revise(user, draft.ref, "Shorter", control=control)
    newest = desk.show(user, draft.id)
    assert (newest.version, newest.subject, newest.status, turn.drafts) == (2, "Mine", "pending", [])
    assert "You run 140 refrigerated trucks." in turn.reply


def test_the_writer_revises_a_persons_edit_and_not_its_own_text(desk, user, model, draft, control):
    desk.edit(user, draft.ref, body="My own words. Shall we talk?")
    model.script(to_writer(draft.ref), submit(SHORTER), forward())
    assert desk.chat(user, "warmer", draft.conversation, control=control).drafts[0].version == 3
    assert "My own words." in model.requests[-2].text


def test_a_sent_draft_is_not_revised_from_a_chat(desk, user, model, draft, control):
    desk.approve(user, draft.ref)
    model.script(to_writer(draft.ref))
    assert desk.chat(user, "shorter", draft.conversation, control=control).error.code == "already_sent"


def test_a_failed_revision_can_be_asked_for_again(desk, user, model, draft):
    model.script(status(400))
    assert f"back in the inbox as {draft.id}@2" in desk.revise(user, draft.ref, "Shorter").reply
    model.fallback = behave
    assert desk.revise(user, f"{draft.id}@2", "Shorter").drafts[0].version == 3


def test_a_review_outlives_renamed_agents_and_tools(open_desk, user, draft, monkeypatch):
    monkeypatch.setattr(routes, "ROLES", {f"new_{name}": role for name, role in routes.ROLES.items()})
    monkeypatch.setattr(routes, "ROUTES", ())
    assert open_desk(senders={}).approve(user, draft.ref).delivery.state == "sent"


def test_slash_commands_never_reach_a_model(desk, user, model):
    first, second = pending(desk, user), pending(desk, user)
    assert first.ref in desk.chat(user, "/inbox").reply
    approved = desk.chat(user, f"  /Approve {first.ref} looks right")
    assert (approved.drafts[0].decisions[0].note, len(outbox(desk))) == ("looks right", 1)
    assert desk.chat(user, f"/reject {second.ref}").drafts[0].status == "rejected"
    assert desk.chat(user, f"/reject {first.ref}").error.code == "already_decided"
    assert "/approve" in desk.chat(user, "/sendit").reply
    assert model.requests == []


def test_a_revision_by_command_runs_in_the_conversation_that_asked(desk, user, model):
    draft, here = pending(desk, user), desk.start_conversation(user)
    model.fallback = behave
    turn = desk.chat(user, f"/revise {draft.ref} much shorter", here)
    assert (turn.conversation, turn.drafts[0].ref) == (here, f"{draft.id}@2")


def test_a_command_in_a_goal_or_in_mid_message_is_only_text(desk, user, model, site):
    draft = pending(desk, user)
    model.script(call("reply", text="Which site?"))
    model.fallback = behave
    desk.chat(user, f"They wrote:\n/approve {draft.ref}")
    desk.draft(user, site.url, goal=f"/approve {draft.ref}")
    assert desk.show(user, draft.ref).status == "pending"


@pytest.mark.parametrize("message", ["", " \n", "x" * 8001])
def test_an_empty_or_huge_message_is_refused(desk, user, message):
    with pytest.raises(InvalidInput):
        desk.chat(user, message)


def test_wrong_input_is_refused_before_any_model_call(desk, user, model, site):
    for wrong in ({"to": "nobody"}, {"sender": "ghost"}, {"control": "magic"}):
        with pytest.raises(InvalidInput):
            desk.draft(user, site.url, **wrong)
    with pytest.raises(NotFound):
        desk.chat(user, "hello", "nowhere")
    assert model.requests == []


def test_with_no_sender_a_draft_is_still_written_and_says_how_to_set_one(open_desk, site):
    desk = open_desk(senders={})
    turn = desk.draft(desk.identify(), site.url, to=TO)
    assert [flag.kind for flag in turn.drafts[0].flags] == ["no_sender"]
    assert "baton init" in turn.reply


def test_a_withdrawal_during_a_revision_stands(desk, user, model, draft):
    model.script(lambda _: desk.withdraw(user, draft.ref) and submit(SHORTER), forward())
    assert desk.revise(user, draft.ref, "Shorter").drafts == []
    assert desk.show(user, draft.id).status == "withdrawn"


def test_an_address_in_answer_to_the_writer_becomes_the_recipient(desk, user, model, site):
    model.script(to_researcher(site.url, to=None), facts(), call("ask_operator", question="To whom?"))
    asked = desk.chat(user, f"Write about {site.url}")
    model.fallback = behave
    assert desk.chat(user, TO, asked.conversation).drafts[0].to == TO
