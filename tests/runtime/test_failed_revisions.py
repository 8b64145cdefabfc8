"""A revision that comes to nothing puts the text back in the inbox, once, and can be tried again."""

import pytest

from baton import NotPermitted, Refused
from baton.desk import submit
from baton.runtime.runs import give_up
from baton.runtime.steps import worker_lost
from tests.support import script
from tests.support.model_server import call, status
from tests.support.refunds import ASK, ledger, refund, support

NOTE = "Shorter, please."


def person(desk, name):
    return desk.authenticate(desk.add_user(desk.identify(), name, ["operator", "reviewer"]).token)


def queued(desk, user, ref, conversation=None):
    """A revision that no process has taken up."""
    return submit.revise(desk._store, desk.settings, user, ref, NOTE, None, conversation, None, None, None).id


def why(draft):
    return [flag.text for flag in draft.flags if flag.kind == "not_revised"]


def test_the_text_returns_with_the_reason_and_the_same_people_barred(open_desk, model, database):
    desk = open_desk(**model.settings(), review={"four_eyes": True})
    author, editor, reviewer = (person(desk, name) for name in ("olu", "eve", "rae"))
    old = desk.edit(editor, script.pending(desk, author).ref, to="bo@northwind.example")
    model.script(status(400, message="No such thing."))
    turn = desk.revise(reviewer, old.ref, NOTE)

    (back,) = desk.inbox(reviewer)
    assert (back.version, back.to, back.subject, back.body) == (3, old.to, old.subject, old.body)
    assert why(back) == [f"rae asked for changes (“{NOTE}”), and none were made. {turn.error.message}"]
    assert (turn.status, f"back in the inbox as {back.ref}" in turn.reply) == ("failed", True)
    for barred in (author, editor):
        with pytest.raises(NotPermitted):
            desk.approve(barred, back.ref)
    assert desk.approve(reviewer, back.ref).delivery.state == "sent"
    with pytest.raises(Refused, match="cannot go on"):
        desk.retry(reviewer, turn.id)


def test_a_retry_replaces_the_returned_text_and_another_failure_adds_no_version(desk, user, model, database):
    draft = script.pending(desk, user)
    model.script(status(400), status(400))
    turn = desk.revise(user, draft.ref, NOTE)
    assert desk.retry(user, turn.id).status == "failed"
    assert [one.version for one in desk.inbox(user)] == [2]

    warned = []

    def write(_):
        warned.extend(desk.show(user, draft.id).warnings)
        return script.submit(script.SHORTER)

    model.script(write, script.forward())
    (revised,) = desk.retry(user, turn.id).drafts
    assert (revised.version, why(revised), desk.inbox(user)) == (3, [], [revised])
    assert warned == ["The writer is revising this draft, so a new version is on its way."]


def test_a_turn_that_dies_for_good_returns_it_once_and_can_be_retried(desk, user, model, database):
    turn = queued(desk, user, script.pending(desk, user).ref)
    for _ in range(2):
        give_up(desk._store, turn, worker_lost(turn))
    (back,) = desk.inbox(user)
    assert (back.version, "died or froze" in why(back)[0]) == (2, True)
    model.fallback = script.behave
    assert [one.version for one in desk.retry(user, turn).drafts] == [3]


def test_it_returns_when_its_own_turn_is_cancelled_and_not_when_another_fails(desk, user, model, database):
    draft = script.pending(desk, user)
    turn = queued(desk, user, draft.ref, desk.start_conversation(user))
    model.script(script.to_writer(draft.ref), status(400))
    assert "still being revised" in desk.chat(user, f"Make {draft.ref} warmer", draft.conversation).reply
    assert desk.inbox(user) == []
    for _ in range(2):
        desk.cancel(user, turn)
    (back,) = desk.inbox(user)
    assert (back.version, why(back)[0].endswith(f"Cancelled by {user.name}.")) == (2, True)


def test_a_text_that_reopen_would_refuse_stays_out_and_the_turn_still_ends(open_desk, desk, user, database):
    turn = queued(desk, user, script.pending(desk, user).ref)
    desk = open_desk(senders={"other": script.SENDER})
    ended = desk.cancel(user, turn)
    assert (ended.status, desk.inbox(user)) == ("cancelled", [])
    assert "cannot go back to the inbox. There is no sender" in ended.reply


def test_a_batchs_drafts_return_after_a_failure_and_a_cancel(desk, user, model, site, tmp_path):
    (leads := tmp_path / "leads.csv").write_text(f"email,website\n{script.TO},{site.url}\n")
    model.fallback = script.behave
    batch = desk.batch(user, leads).id
    model.script(status(400))
    desk.revise_batch(user, batch, NOTE)
    assert [(one.version, len(why(one))) for one in desk.inbox(user)] == [(2, 1)]

    def cancel(_):
        desk.cancel_batch(user, batch)
        return script.submit(script.SHORTER)

    model.script(cancel)
    desk.revise_batch(user, batch, NOTE)
    assert [(one.version, "Cancelled" in why(one)[0]) for one in desk.inbox(user)] == [(3, True)]


@pytest.mark.parametrize("amount", [10, 20])
def test_a_tools_call_returns_unrun_and_a_retry_makes_the_next(open_desk, model, database, amount):
    desk = open_desk(**model.settings() | support())
    user = desk.identify()
    model.script(call("transfer_to_support", note=None), refund(), status(400), refund(amount=amount))
    (made,) = desk.chat(user, ASK).drafts
    turn = desk.revise(user, made.ref, "Check the amount.")
    (back,) = desk.inbox(user)
    assert (back.version, back.call, len(why(back))) == (2, made.call, 1)
    (redone,) = desk.retry(user, turn.id).drafts
    assert (redone.ref, redone.call.arguments["amount"], ledger()) == (f"{made.id}@3", amount, [])


def test_asking_again_under_the_old_ref_revises_the_returned_text_once(desk, user, model):
    draft = script.pending(desk, user)
    model.script(status(400))
    assert desk.revise(user, draft.ref, NOTE).status == "failed"
    assert desk.reopen(user, draft.ref) == desk.inbox(user)[0]
    model.fallback = script.behave
    first, again = (desk.revise(user, draft.ref, NOTE) for _ in range(2))
    assert (first.drafts[0].version, again.id) == (3, first.id)
    with pytest.raises(Refused, match="replaced"):
        desk.revise(user, draft.ref, "Warmer.")
