import asyncio
import json
import threading

import pytest
from dbos import DBOS

from baton import Refused
from baton.errors import BatonError, NotFound, PageError, ToolError
from baton.persistence import turns
from baton.records import Request
from baton.turn.journal import Journal
from baton.turn.opening import Opening
from tests.support.model_server import call, status
from tests.support.script import (
    FACT,
    PAGES,
    TO,
    ask_for,
    behave,
    facts,
    forward,
    straight,
    submit,
    to_researcher,
)
from tests.support.web import serve

DOWN = [status(500, retry_after=0)] * 3


def fail_at_the_writer(desk, user, model, site, **options):
    model.script(to_researcher(site.url), facts(), *DOWN)
    turn = desk.chat(user, ask_for(site), **options)
    assert turn.error.code == "model_server_error"
    return turn


def test_a_failed_turn_goes_on_from_its_last_good_step(desk, user, model, site, database, control):
    failed = fail_at_the_writer(desk, user, model, site, control=control)
    model.script(submit(), forward())
    (turn,) = desk.resume(user).turns

    assert (turn.id, turn.status, turn.path) == (failed.id, "done", [*failed.path, "approver"])
    assert (turn.usage.calls, len(model.requests), site.requests) == (7, 7, ["/"])
    assert list(desk.follow(user, turn.id))[-1].data["status"] == "done"
    assert desk.resume(user).turns == []


def test_a_page_that_was_down_is_read_again(desk, user, model):
    model.fallback = behave
    with serve(pages := {}) as site:
        failed = desk.draft(user, site.url)
        pages |= PAGES
        assert desk.resume(user, [failed.id]).turns[0].drafts[0].status == "pending"
    assert len(model.requests) == 4


def test_a_turn_is_not_retried_once_its_conversation_has_moved_on(desk, user, model, site):
    failed = fail_at_the_writer(desk, user, model, site)
    model.script(call("reply", text="Which site?"))
    desk.chat(user, "Never mind", failed.conversation)
    assert desk.resume(user).turns == []
    with pytest.raises(Refused, match="moved on"):
        desk.resume(user, [failed.id])


def test_a_turn_is_not_retried_if_it_was_asked_for_again(desk, user, model, site):
    fail_at_the_writer(desk, user, model, site)
    model.script(to_researcher(site.url), submit(), forward())
    desk.chat(user, ask_for(site))
    assert (desk.resume(user).turns, len(desk.inbox(user))) == ([], 1)


def test_a_turn_survives_an_upgrade_that_changed_its_steps(desk, user, model, site, database, monkeypatch):
    failed, step = fail_at_the_writer(desk, user, model, site), Journal._step

    def renamed(self, name, *rest):
        return step(self, name.replace("facts", "findings"), *rest)

    monkeypatch.setattr(Journal, "_step", renamed)
    model.script(submit(), forward())
    (turn,) = desk.resume(user).turns
    assert (turn.drafts[0].claims[0].sources[0].quote, len(model.requests)) == (FACT, 7)
    assert "findings" in [step["function_name"] for step in DBOS.list_workflow_steps(failed.id)]


def test_a_chat_never_waits_behind_a_batch(open_desk, model, site, database):
    desk = open_desk(**model.settings(), workers={"batch_turns": 2})
    user, full, release = desk.identify(), threading.Barrier(3), threading.Event()
    with desk._store.write() as session:
        for place in range(1, 6):
            request = Request(text="Draft", source=f"{site.url}/", to=TO, fresh=True)
            conversation = turns.start_conversation(session, user)
            turns.add(session, user, conversation, request, "graph", "", batch="list", place=place)
    model.script(*[lambda _: (full.wait(30), release.wait(30), facts())[2]] * 2, *straight(site.url))
    desk._help_out()
    full.wait(30)

    with desk._store.write() as session:
        conversation, request = turns.start_conversation(session, user), Request(text=ask_for(site))
        submitted = turns.add(session, user, conversation, request, "handoff", "").id
    assert desk.wait(user, submitted).status == "done"
    assert len(desk.inbox(user)) == 1
    model.fallback = behave
    release.set()


def test_a_turn_whose_stored_opening_no_longer_fits_starts_again(desk, user, model, site, monkeypatch):
    dump, validate = Opening.model_dump, Opening.model_validate
    with monkeypatch.context() as older:
        older.setattr(Opening, "model_dump", lambda self, **_: dump(self, mode="json") | {"old": True})
        fail_at_the_writer(desk, user, model, site)

    def refusing_old(stored):
        return validate({} if "old" in stored else stored)

    monkeypatch.setattr(Opening, "model_validate", refusing_old)
    model.script(to_researcher(site.url), submit(), forward())
    (turn,) = desk.resume(user).turns
    assert (turn.status, len(turn.drafts)) == ("done", 1)


@pytest.mark.parametrize("error", [PageError("Gone.", code="dead"), NotFound("Who?"), ToolError("Slow.")])
def test_a_replayed_step_raises_the_class_that_it_raised_at_first(desk, error):
    async def fail():
        raise error

    async def through_json(name, work):
        return json.loads(json.dumps(await work()))

    journal = Journal(desk._store, Opening.model_construct(), 1, through_json)
    with pytest.raises(BatonError) as replayed:
        asyncio.run(journal.step("read_page", str, fail))
    assert (type(replayed.value), replayed.value.code) == (type(error), error.code)
