import socket

import pytest
from agents.tracing import get_trace_provider
from langchain_core.tracers.langchain import wait_for_all_tracers

from baton.turn.opening import WINDOW_TURNS
from tests.support.model_server import call, reasoning
from tests.support.script import (
    FACT,
    SHORTER,
    TO,
    UNCITED,
    ask_for,
    behave,
    facts,
    forward,
    outbox,
    path,
    resumed,
    straight,
    submit,
    to_researcher,
    to_writer,
)


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_a_straight_job_takes_four_calls_and_only_the_single_agent_keeps_the_page(
    open_desk, model, site, control, api
):
    desk = open_desk(**model.settings(api), prices={model.model: {"input": 2, "output": 8}})
    model.script(*straight(site.url))
    turn = desk.chat(desk.identify(), ask_for(site), control=control)

    assert (turn.status, turn.path) == ("done", path(control, "triage", "researcher", "writer", "approver"))
    assert turn.usage.calls == len(model.requests) == 4
    assert turn.usage.cost_usd == pytest.approx(
        (2 * turn.usage.input_tokens + 8 * turn.usage.output_tokens) / 1e6
    )
    assert [UNCITED in request.text for request in model.requests] == [
        False,
        True,
        control == "single",
        False,
    ]
    (draft,) = turn.drafts
    assert (draft.status, draft.version, draft.to, draft.flags) == ("pending", 1, TO, [])
    assert [(source.url, source.quote) for source in draft.claims[0].sources] == [(f"{site.url}/", FACT)]
    assert "[1]" not in draft.body
    assert outbox(desk) == []


def test_handoff_and_graph_differ_in_routing_and_give_the_work_the_same_prompts(desk, user, model, site):
    for control in ("handoff", "graph"):
        model.script(*straight(site.url))
        desk.chat(user, ask_for(site), control=control, fresh=True)
    texts, graph_tools = [one.text for one in model.requests], [one.tools for one in model.requests[4:]]
    assert (texts[0] != texts[4], texts[1:4] == texts[5:]) == (True, True)
    assert graph_tools[0] == ["plan"]
    assert not any(tool.startswith("transfer_to_") for tools in graph_tools for tool in tools)


def test_a_command_outranks_what_triage_makes_of_it(desk, user, model, site):
    model.script(to_researcher("elsewhere.example", to="x@elsewhere.example", write=False))
    model.fallback = behave
    (draft,) = desk.draft(user, site.url, to=TO).drafts
    assert (draft.to, site.requests) == (TO, ["/"])


def test_a_revision_goes_straight_to_the_writer(desk, user, model, site, control, database):
    model.fallback = behave
    (first,) = desk.draft(user, site.url, to=TO, control=control).drafts
    turn = desk.revise(user, first.ref, "Shorter, please.")

    assert (turn.path, turn.control, turn.drafts[0].ref) == (
        path(control, "writer", "approver"),
        control,
        f"{first.id}@2",
    )
    assert "Shorter, please." in model.requests[-2].text
    before = desk.show(user, first.ref)
    assert (before.status, before.decisions[0].note) == ("changes_requested", "Shorter, please.")
    assert desk.revise(user, first.ref, "Shorter, please.") == turn


def test_make_it_shorter_gives_version_two_with_no_new_research(desk, user, model, site, control):
    model.script(*straight(site.url), to_writer(), submit(SHORTER), forward())
    first = desk.chat(user, ask_for(site), control=control)
    second = desk.chat(user, "make it shorter", first.conversation, control=control)

    assert second.path == path(control, "triage", "writer", "approver")
    assert (second.drafts[0].ref, second.drafts[0].to) == (f"{first.drafts[0].id}@2", TO)
    assert desk.show(user, first.drafts[0].ref).status == "superseded"
    assert site.requests == ["/"]


def test_research_alone_ends_with_facts_that_a_later_turn_writes_from(desk, user, model, site, control):
    model.script(to_researcher(site.url, write=False), facts("report_facts"))
    found = desk.chat(user, f"Just research {site.url} for {TO}", control=control)
    assert (found.drafts, FACT in found.reply) == ([], True)

    model.script(call("show", what="facts"), to_writer(), submit(), forward())
    assert FACT in desk.chat(user, "what did you find?", found.conversation, control=control).reply
    assert desk.chat(user, "now write", found.conversation, control=control).drafts[0].to == TO
    assert not any(FACT in request.text for request in model.requests if request.role == "triage")


def test_a_request_without_a_site_gets_a_question_and_the_answer_carries_on(desk, user, model, site, control):
    model.script(call("reply", text="Which site should I read?"), *straight(site.url))
    asked = desk.chat(user, f"Write to {TO} and mention the trade fair", control=control)
    assert asked.reply == "Which site should I read?"
    assert desk.chat(user, site.url, asked.conversation, control=control).drafts[0].to == TO
    assert "trade fair" in model.requests[3].text


def test_the_answer_to_a_specialist_goes_straight_back_to_it(desk, user, model, site, control):
    model.script(to_researcher(site.url), facts(), call("ask_operator", question="Formal or casual?"))
    asked = desk.chat(user, ask_for(site), control=control)
    model.script(submit(), forward())
    answered = desk.chat(user, "Casual", asked.conversation, control=control)
    assert (asked.reply, answered.path) == ("Formal or casual?", resumed(control, "writer", "approver"))
    assert "Casual" in model.requests[-2].text
    assert answered.drafts[0].to == TO


def test_a_long_conversation_costs_no_more_for_each_turn(desk, user, model):
    model.fallback = lambda request: call("reply", text="Which site?")
    conversation = desk.start_conversation(user)
    for _ in range(WINDOW_TURNS + 5):
        desk.chat(user, "Hello there", conversation)
    assert len({str(request.body) for request in model.requests[-4:]}) == 1


def test_reasoning_items_never_travel_without_their_item(open_desk, model, site, control):
    desk = open_desk(**model.settings("responses"))
    replies = [to_researcher(site.url), facts(passages=[99]), facts(), submit("We have 900 vans."), forward()]
    model.script(*([reasoning(), reply] for reply in [*replies, submit(), forward()]))
    assert desk.chat(desk.identify(), ask_for(site), control=control).drafts[0].flags == []
    assert any(item.get("type") == "reasoning" for item in model.requests[2].body["input"])


def test_nothing_but_the_site_and_the_model_is_contacted(desk, user, model, site, control, monkeypatch):
    for name in ("OPENAI_API_KEY", "LANGSMITH_API_KEY", "LANGSMITH_TRACING"):
        monkeypatch.setenv(name, "true")
    looked_up, resolve = set(), socket.getaddrinfo

    def only_loopback(host, *rest, **options):
        looked_up.add(host.decode() if isinstance(host, bytes) else host)
        return resolve("127.0.0.1", *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    model.fallback = behave
    assert desk.draft(user, site.url, control=control).drafts
    get_trace_provider().force_flush()
    wait_for_all_tracers()
    assert looked_up <= {"127.0.0.1"}
