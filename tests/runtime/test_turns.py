import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from dbos import DBOS

from baton.errors import StoreError
from baton.persistence import turns
from tests.support import commands
from tests.support.model_server import call
from tests.support.script import (
    PAGES,
    ask_for,
    behave,
    facts,
    forward,
    pending,
    straight,
    submit,
    to_researcher,
)
from tests.support.web import serve


def test_each_model_call_and_tool_is_a_step_of_the_turns_workflow(desk, user, model, site, database):
    model.script(*straight(site.url))
    turn = desk.chat(user, ask_for(site))
    assert [step["function_name"] for step in DBOS.list_workflow_steps(turn.id)] == [
        *("open", "model:triage", "recall", "read_page", "model:researcher", "facts"),
        *("model:writer", "model:approver"),
    ]


def test_the_log_numbers_every_step_and_nests_the_approver_in_the_writer(desk, user, model, site, database):
    model.script(*straight(site.url))
    turn = desk.chat(user, ask_for(site))
    desk.approve(user, turn.drafts[0].ref)
    events = desk.timeline(user, turn.conversation)

    assert [event.seq for event in events] == list(range(1, len(events) + 1))
    assert [event.data["to"] for event in events if event.type == "handoff"] == ["researcher", "writer"]
    starts = {event.agent: event for event in events if event.type == "step_start"}
    assert starts["approver"].parent_step_id == starts["writer"].step_id
    assert sum(event.input_tokens for event in events) == turn.usage.input_tokens
    assert [event.status for event in events if event.type == "human_approval"] == ["blocked", "ok"]
    assert events[-1].data["state"] == "sent"


def test_turns_of_one_conversation_run_in_order(desk, user, model, database):
    model.fallback = lambda request: call("reply", text="Which site?")
    conversation = desk.start_conversation(user)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: desk.chat(user, f"Message {number}", conversation), range(4)))
    events = desk.timeline(user, conversation)
    asked = [event.turn for event in events if event.type == "message"]
    worked = [event.turn for event in events if event.type in ("step_start", "turn_end")]
    assert worked == [turn for turn in asked for _ in range(2)]


def test_a_cancelled_turn_opens_no_review(desk, user, model, site, control):
    reached, cancelled = threading.Event(), threading.Event()
    model.script(
        to_researcher(site.url),
        facts(),
        submit(),
        lambda _: (reached.set(), cancelled.wait(30), forward())[2],
    )
    turn = desk.chat(user, ask_for(site), control=control, wait=False)
    assert reached.wait(30)
    assert desk.cancel(user, turn.id).status == "cancelled"
    cancelled.set()
    DBOS.retrieve_workflow(turn.id).get_result(polling_interval_sec=0.02)
    assert (desk.inbox(user), desk.timeline(user, turn.conversation)[-1].type) == ([], "turn_end")


def test_a_turn_whose_process_died_is_finished_before_the_next_one(open_desk, user, model, site):
    desk = open_desk(**model.settings(), workers={"dead_after_seconds": 3})
    conversation = desk.start_conversation(user)
    model.script(to_researcher(site.url), facts(), lambda _: process.kill() or submit())
    model.script(submit(), forward(), call("show", what="waiting"))
    process = commands.start("chat", ask_for(site), "--conversation", conversation, env=model.environment())
    assert commands.finish(process).returncode == -9

    assert "Fewer empty miles" in desk.chat(user, "what is waiting?", conversation).reply
    assert site.requests == ["/"]
    assert [event.type for event in desk.timeline(user, conversation)].count("llm_call") == 5


def test_processes_that_draft_at_once_on_a_new_database_all_succeed(model, site, database):
    model.fallback = behave
    started = [commands.start("draft", site.url, env=model.environment()) for _ in range(2)]
    assert [commands.finish(process).returncode for process in started] == [0, 0]


def test_repeating_a_revision_whose_process_died_finishes_it(open_desk, user, model):
    desk = open_desk(**model.settings(), workers={"dead_after_seconds": 3})
    ref = pending(desk, user).ref
    model.script(lambda _: process.kill() or submit())
    model.fallback = behave
    process = commands.start("revise", ref, "--note", "Shorter", env=model.environment())
    assert commands.finish(process).returncode == -9
    assert desk.revise(user, ref, "Shorter").drafts[0].version == 2


def test_turns_that_a_shutdown_interrupts_carry_on_from_their_last_step(
    open_desk, desk, user, model, database
):
    reached, closed = threading.Event(), threading.Event()
    with serve({"/": lambda: (reached.set(), closed.wait(30), PAGES["/"])[2]}) as site:
        model.script(*straight(site.url), call("show", what="waiting"))
        first = desk.chat(user, ask_for(site), wait=False)
        desk.chat(user, "what is waiting?", first.conversation, wait=False)
        assert reached.wait(30)
        desk = open_desk(**model.settings())
        closed.set()
        assert [turn.status for turn in desk.resume(user).turns] == ["done", "done"]
    assert (len(model.requests), len(desk.inbox(user))) == (5, 1)


@pytest.mark.parametrize(("times", "status"), [(1, "done"), (5, "failed")])
def test_a_turn_ends_even_if_the_store_is_away_just_then(desk, user, model, monkeypatch, times, status):
    faults, end = [StoreError("The database is away.")] * times, turns.end

    def unreliable(*arguments):
        if faults:
            raise faults.pop()
        end(*arguments)

    monkeypatch.setattr(turns, "end", unreliable)
    model.script(call("reply", text="Which site?"))
    turn = desk.chat(user, "Hello")
    assert (turn.status, len(model.requests)) == (status, 1)
    assert status == "done" or turn.error.code == "store_failed"
