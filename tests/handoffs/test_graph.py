"""Graph control: one plan, then edges that code picks from typed results."""

import pytest

from tests.support.model_server import call
from tests.support.script import FACT, SHORTER, TO, ask_for, behave, facts, forward, straight, submit

CONDITION = "Do they run their own fleet?"


def plan(step, **fields):
    return call("plan", step=step, **fields)


def verdict(holds):
    found = [{"text": FACT, "passages": [1]}]
    return call("report_facts", company="Northwind", facts=found, answer="They have 140 trucks.", holds=holds)


@pytest.fixture
def chat(desk, user):
    conversation = desk.start_conversation(user)
    return lambda message: desk.chat(user, message, conversation, control="graph")


@pytest.mark.parametrize(("holds", "said"), [("no", "The answer: no."), ("unknown", "pages do not tell")])
def test_a_condition_that_is_not_met_ends_the_turn_and_keeps_the_research(chat, model, site, holds, said):
    model.script(plan("draft", companies=[{"site": site.url, "to": TO}], condition=CONDITION), verdict(holds))
    turn = chat(f"{ask_for(site)}, but only if they run a fleet")
    assert (turn.drafts, turn.usage.calls, said in turn.reply) == ([], 2, True)
    model.script(plan("write"), submit(), forward())
    assert chat("now write").drafts[0].to == TO


def test_a_condition_that_holds_costs_no_more_calls(chat, model, site):
    model.script(plan("draft", companies=[{"site": site.url, "to": TO}], condition=CONDITION), verdict("yes"))
    model.script(submit(), forward())
    turn = chat(f"{ask_for(site)}, but only if they run a fleet")
    assert (turn.drafts[0].to, turn.usage.calls) == (TO, 4)
    assert CONDITION in model.requests[1].text


def test_the_fan_out_checks_the_condition_for_each_company(chat, model, site):
    def answer(request):
        if request.role != "researcher":
            return behave(request)
        return verdict("no" if FACT not in request.text else "yes")

    pairs = {f"{site.url}/": TO, f"{site.url}/services": "jo@other.example"}
    companies = [{"site": url, "to": to} for url, to in pairs.items()]
    model.script(plan("draft", companies=companies, condition=CONDITION))
    model.fallback = answer
    turn = chat(" and ".join(f"Write to {to} at {url}" for url, to in pairs.items()) + " if they run a fleet")
    assert [draft.to for draft in turn.drafts] == [TO]
    assert "skipped: No draft was written" in turn.reply


def test_a_question_is_answered_by_a_node_that_has_no_routes(chat, model, site):
    model.script(*straight(site.url), plan("look_up"), call("look_up_senders"), call("reply", text="Sam."))
    chat(ask_for(site))
    assert chat("Who signs it?").reply == "Sam."
    assert all(tool.startswith(("look_up_", "show", "reply")) for tool in model.requests[-1].tools)
    assert "# Work" not in model.requests[-1].text


def test_a_question_that_comes_with_a_change_is_answered_first(chat, model, site):
    model.script(*straight(site.url), plan("write", question="Who signs it?"), call("reply", text="Sam."))
    model.script(submit(SHORTER), forward())
    chat(ask_for(site))
    turn = chat("Make it shorter. Who signs it?")
    assert (turn.reply.splitlines()[0], turn.drafts[0].version) == ("Sam.", 2)


def test_a_fact_that_the_writer_lacks_goes_to_the_researcher_once(chat, model, site):
    missing = call("missing_fact", question="Where is the new depot?")
    model.script(*straight(site.url)[:2], missing, facts(), submit(), forward())
    assert chat(ask_for(site)).path == ["triage", "researcher", "writer", "researcher", "writer", "approver"]
    assert "missing_fact" not in model.requests[4].tools


def test_a_plan_cannot_name_a_site_that_the_operator_did_not(chat, model, site):
    model.script(plan("draft", companies=[{"site": f"{site.url}/"}]), plan("reply", say="Which site?"))
    assert (chat("Write to someone").reply, site.requests) == ("Which site?", [])
