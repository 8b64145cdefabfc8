"""Whole jobs on a server that imitates each provider, set up with nothing but its address and the model."""

from contextlib import ExitStack

import pytest

from baton import BlockingDesk, Settings
from baton.desk.trial import try_model
from baton.errors import ModelError
from tests.support.mcp import child_command
from tests.support.model_profiles import PROFILES, Anthropic, Gemini, Groq, OpenAI, OpenRouter
from tests.support.model_server import ModelServer, reasoning, say
from tests.support.script import (
    SENDER,
    SHORTER,
    ask_for,
    behave,
    facts,
    forward,
    send_back,
    straight,
    submit,
    to_researcher,
)

PRICE = {"input": 2.0, "output": 10.0, "cached_input": 0.5}


def on(*profiles):
    return pytest.mark.parametrize("server", profiles, indirect=True, ids=lambda profile: profile.__name__)


@pytest.fixture
def server(request):
    with ModelServer(profile=request.param()) as server:
        yield server
    assert server.rejected == []


def settings_for(server, **more):
    api = "responses" if type(server.profile) is OpenAI else None  # Baton knows OpenAI by its address.
    team = {"allow_hosts": ["127.0.0.1"], "senders": {"default": SENDER}, "prices": {server.model: PRICE}}
    return Settings(**server.settings(api), **team, **more)


@pytest.fixture
def job(server, site):
    """Runs a chat's turn in which the model answers so."""
    with ExitStack() as stack:

        def job(*replies, live=True, **settings):
            server.script(*replies)
            desk = stack.enter_context(BlockingDesk(settings_for(server, **settings), live=live))
            return desk.chat(desk.identify(), ask_for(site))

        yield job


def dollars(bill):
    read = (bill.input - bill.cached) * PRICE["input"] + bill.cached * PRICE["cached_input"]
    return (read + bill.output * PRICE["output"]) / 1e6


@on(*PROFILES)
@pytest.mark.parametrize("live", [True, False], ids=["streamed", "whole"])
def test_a_job_with_a_send_back_works_and_costs_what_the_provider_charges(server, job, site, live):
    calls = [to_researcher(site.url), facts(), submit(), send_back(), submit(SHORTER), forward()]
    thought = [reasoning()] if "responses" in server.profile.apis else []
    turn = job(*([*thought, call] for call in calls), live=live)
    assert turn.error is None
    (draft,) = turn.drafts
    assert (draft.flags, "You run 140" in draft.text, len(server.requests)) == ([], True, len(calls))
    assert "Too pushy." in server.requests[4].text
    assert turn.usage.input_tokens == sum(bill.input for bill in server.bills)
    assert turn.usage.output_tokens == sum(bill.output for bill in server.bills)
    assert turn.usage.cost_usd == pytest.approx(sum(map(dollars, server.bills)))
    assert len(set(server.refused)) == len(server.refused), "a refusal is learnt the first time"


@on(*PROFILES)
def test_doctor_passes_a_model_that_talks_first_and_calls_two_tools_at_once(server):
    def untidy(request):
        if request.role == "writer" and not any(seen.role == "writer" for seen in server.requests[:-1]):
            return say("Let me think.")
        return [behave(request), behave(request)]

    server.fallback = untidy
    assert "triage, researcher, writer, approver" in try_model(settings_for(server), server.model)


@on(OpenAI, Anthropic)
def test_a_tool_with_alternatives_at_the_top_of_its_schema_does_not_fail_the_turn(server, job, site):
    mcp = {"crm": {"command": child_command("alternatives"), "tools": ["tool1"]}}
    turn = job(*straight(site.url), mcp=mcp)
    assert (turn.error, len(turn.drafts)) == (None, 1)
    assert "mcp_crm_tool1" in server.requests[1].tools


@on(Groq)
def test_a_bad_sample_is_tried_again(server, job, site):
    turn = job(server.profile.bad_sample(), *straight(site.url))
    assert (turn.error, len(turn.drafts)) == (None, 1)


@on(Gemini)
def test_a_rate_limit_that_speaks_of_billing_is_waited_out(server, job, site):
    turn = job(server.profile.rate_limit(0), *straight(site.url))
    assert (turn.error, len(turn.drafts)) == (None, 1)


@on(OpenRouter)
def test_doctor_quotes_the_cause_that_a_gateway_wraps(server):
    server.fallback = server.profile.upstream_error("This region is not served")
    with pytest.raises(ModelError, match="This region is not served"):
        try_model(settings_for(server), server.model)
