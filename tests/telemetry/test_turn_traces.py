import json
import threading
import time
from contextlib import suppress

from opentelemetry.semconv._incubating.attributes import gen_ai_attributes as conventions

from baton.persistence import events, turns
from baton.persistence.events import Entry
from baton.records import Request
from baton.runtime.runs import give_up
from tests.support import commands, script
from tests.support.model_server import status
from tests.support.script import TO
from tests.support.server import eventually


def queued(desk, user, *entries):
    """A turn that no process runs, with these events as `(step, parent, type, fields)`."""
    with desk._store.write() as session:
        conversation = turns.start_conversation(session, user)
        turn = turns.add(session, user, conversation, Request(text=f"Write to {TO}"), "handoff", "scripted")
        for step, parent, kind, fields in entries:
            entry = Entry(step_id=step, parent_step_id=parent, turn_id=turn.id, type=kind, **fields)
            events.append(session, conversation, entry)
    return turn.id


def test_a_turn_is_one_trace_of_its_agents_calls_and_tools(traced, collector, model, site, control):
    desk, user = traced()
    model.script(*script.straight(site.url))
    turn = desk.chat(user, script.ask_for(site), control=control)
    desk.close()

    root, chats = collector.one("invoke_workflow baton"), collector.named("chat scripted-model")
    assert (root.parent, root.failed, root.resource["service.name"]) == ("", False, "baton")
    assert root.attributes["baton.control"] == control
    assert root.attributes["baton.ref"] == turn.drafts[0].ref
    agents = sorted(collector.named("invoke_agent"), key=lambda span: span.start)
    assert [span.attributes["gen_ai.agent.name"] for span in agents] == turn.path
    assert agents[-1].parent == agents[-2].id
    assert len(chats) == turn.usage.calls == 4
    assert sum(chat.attributes["gen_ai.usage.input_tokens"] for chat in chats) == turn.usage.input_tokens
    assert sum(chat.attributes["gen_ai.usage.output_tokens"] for chat in chats) == turn.usage.output_tokens
    assert {(chat.kind, chat.attributes["gen_ai.provider.name"]) for chat in chats} == {
        ("SPAN_KIND_CLIENT", "openai")
    }
    assert collector.one("execute_tool submit_draft").parent == agents[-2].id
    by_id = {span.id: span for span in collector.spans}
    for span in collector.spans:
        parent = by_id[span.parent or span.id]
        assert (span.trace, span.attributes["gen_ai.conversation.id"]) == (root.trace, turn.conversation)
        assert parent.start <= span.start <= span.end <= parent.end
    for private in (TO, "orthwind", "trucks", script.SUBJECT, site.url, "Okafor"):
        assert private.encode() not in collector.raw


def test_content_is_there_when_asked_for_but_never_a_secret(traced, collector, model, site):
    desk, user = traced({"content": True})
    model.script(*script.straight(site.url))
    desk.chat(user, f"{script.ask_for(site)} and my key is {model.key}")
    desk.close()

    (asked,) = json.loads(collector.one("invoke_workflow").attributes["gen_ai.input.messages"])
    assert asked["parts"] == [{"type": "text", "content": f"{script.ask_for(site)} and my key is [secret]"}]
    writing = sorted(collector.named("chat"), key=lambda span: span.start)[2].attributes
    assert script.FACT in writing["gen_ai.input.messages"]
    (part,) = json.loads(writing["gen_ai.output.messages"])[0]["parts"]
    assert (part["name"], part["arguments"]["body"]) == ("submit_draft", script.BODY)
    assert site.url in collector.one("execute_tool read_page").attributes["gen_ai.tool.call.result"]
    assert model.key.encode() not in collector.raw

    used = {name for span in collector.spans for name in span.attributes if name.startswith("gen_ai.")}
    assert used <= {value for name, value in vars(conventions).items() if name.startswith("GEN_AI_")}
    operations = {span.attributes.get("gen_ai.operation.name") for span in collector.spans} - {None}
    assert operations == {"invoke_workflow", "invoke_agent", "chat", "execute_tool"}


def test_a_failure_has_its_code_and_not_the_words_that_name_the_prospect(traced, collector, site):
    desk, user = traced()
    turn = desk.draft(user, f"{site.url}/northwind", to=TO, control="graph")
    desk.close()

    assert f"{site.url}/northwind" in turn.error.message
    failed = {span.name: span.attributes["error.type"] for span in collector.spans if span.failed}
    names = ("invoke_workflow baton", "invoke_agent researcher", "execute_tool read_page")
    assert failed == dict.fromkeys(names, turn.error.code)
    assert b"orthwind" not in collector.raw


def test_a_retried_turn_stays_in_its_trace_and_no_call_is_counted_twice(traced, collector, model, site):
    desk, user = traced(limits={"retries": 0})
    model.script(script.facts(), status(503), script.submit(), script.forward())
    failed = desk.draft(user, f"{site.url}/", to=TO, control="graph")
    (turn,) = desk.resume(user).turns
    desk.approve(user, turn.drafts[0].ref)
    desk.close()

    first, second = collector.named("invoke_workflow")
    assert (first.trace, first.attributes["error.type"]) == (second.trace, failed.error.code)
    assert (first.end <= second.start, second.failed) == (True, False)
    assert [chat.failed for chat in collector.named("chat")] == [False, True, False, False]
    assert [span.name for span in collector.under(second)] == ["invoke_agent writer"]
    assert collector.one("review approve").links == [(second.trace, second.id)]


def test_a_turn_whose_process_was_killed_is_traced_whole_by_the_next(traced, collector, model, site):
    asked, killed = threading.Event(), threading.Event()
    model.script(script.facts(), lambda _: (asked.set(), killed.wait(60), script.submit())[-1])
    env = model.environment() | {"BATON_TELEMETRY__TRACES": "true"}
    process = commands.start("draft", f"{site.url}/", "--to", TO, "--control", "graph", env=env)
    assert asked.wait(120)
    process.kill()
    killed.set()
    model.fallback = script.behave
    desk, user = traced(workers={"dead_after_seconds": 1})
    (turn,) = eventually(lambda: desk.resume(user).turns, seconds=60)
    desk.close()

    assert len(collector.named("chat")) == turn.usage.calls
    assert len(collector.named("invoke_agent")) == len(turn.path) == 3
    assert collector.one("execute_tool read_page").trace == collector.one("invoke_workflow").trace


def test_a_cancelled_turn_is_traced_once_with_the_steps_that_it_took(traced, collector, model, site):
    desk, user = traced()
    asked, cancelled = threading.Event(), threading.Event()
    model.script(script.facts(), lambda _: (asked.set(), cancelled.wait(60), script.submit())[-1])
    turn = desk.draft(user, f"{site.url}/", to=TO, control="graph", wait=False)
    assert asked.wait(60)
    desk.cancel(user, turn.id)
    cancelled.set()
    desk.close()

    root = collector.one("invoke_workflow")
    assert (root.attributes["baton.turn.status"], root.failed) == ("cancelled", False)
    assert len(collector.named("chat")) == 1


def test_a_turn_that_is_given_up_is_traced_with_any_agent_and_tool(traced, collector):
    desk, user = traced()
    looked_up = {"agent": "qualifier", "status": "failed", "data": {"tool": "crm_find", "error": f"No {TO}"}}
    steps = ("a", None, "step_start", {"agent": "qualifier"}), ("b", "a", "tool_call", looked_up)
    give_up(desk._store, queued(desk, user, *steps), RuntimeError(f"Lost {TO}"))
    desk.close()

    tool = collector.one("execute_tool crm_find")
    assert tool.parent == collector.one("invoke_agent qualifier").id
    assert tool.attributes["error.type"] == "tool_failed"
    assert collector.one("invoke_workflow").attributes["error.type"] == "internal"
    assert TO.encode() not in collector.raw


def test_spans_have_the_times_of_the_work_and_not_of_its_saving(traced, collector):
    desk, user = traced()
    turn = queued(desk, user)
    step = Entry(step_id="a", turn_id=turn, type="step_start", agent="researcher")
    time.sleep(0.03)
    read = Entry(
        step_id="b", parent_step_id="a", turn_id=turn, type="tool_call", elapsed_ms=20, data={"tool": "x"}
    )
    with desk._store.write() as session:
        events.append(session, turns.find(session, turn).conversation_id, step, read)
    desk.cancel(user, turn)
    desk.close()

    agent, tool = collector.one("invoke_agent"), collector.one("execute_tool")
    assert tool.end - tool.start == 20_000_000
    assert tool.end - agent.start == round((read.created_at - step.created_at).total_seconds() * 1e6) * 1000


def test_an_end_that_is_rolled_back_is_not_traced(traced, collector):
    desk, user = traced()
    turn = queued(desk, user)
    with suppress(RuntimeError), desk._store.write() as session:
        turns.end(session, turns.find(session, turn), turns.Ending(reply="Done."))
        raise RuntimeError
    desk.cancel(user, turn)
    desk.close()

    assert collector.one("invoke_workflow").attributes["baton.turn.status"] == "cancelled"


def test_a_turn_that_forget_ends_holds_nothing_of_the_person_even_with_content(traced, collector):
    desk, user = traced({"content": True})
    queued(desk, user)
    desk.forget(user, TO)
    desk.close()

    assert "baton.ref" not in collector.one("invoke_workflow").attributes
    assert TO.encode() not in collector.raw
