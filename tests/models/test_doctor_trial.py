"""`doctor` and a real job are put to the same server, and must agree."""

import pytest

from baton import Settings
from baton.desk.trial import try_model
from baton.errors import ModelError
from tests.support.mcp import child_command
from tests.support.model_server import ModelServer, call, empty, raw_call, say, status, too_long
from tests.support.script import TO, behave, facts, send_back, submit


def has_result(request):
    return any(message["role"] == "tool" for message in request.body["messages"])


def sound(request):
    """Sends the first text back, so that a job has a tool's result in it."""
    if request.role == "writer":
        return submit(subject="Second try") if has_result(request) else submit()
    if request.role == "approver" and "Second try" not in request.text:
        return send_back()
    return behave(request)


def but(when, reply):
    return lambda request: reply if when(request) else sound(request)


def as_role(role):
    return lambda request: request.role == role


def refuses(words):
    return status(400, message=words)


def fails_every_other_call():
    failing = iter([True, False] * 50)
    return but(lambda _: next(failing), status(503, retry_after=0))


def speaks_until_nudged(request):
    nudged = "Call one now" in request.text or request.role in ("triage", "approver") or has_result(request)
    return sound(request) if nudged else say("Let me think.")


def model_findings(desk):
    return [found for found in desk.doctor(desk.identify()) if found.check.startswith("model ")]


def job_works(desk, site):
    turn = desk.draft(desk.identify(), site.url, to=TO)
    return bool(turn.drafts) and all(flag.kind != "unchecked" for flag in turn.drafts[0].flags)


BROKEN = {
    "takes no tools": (but(lambda request: request.tools, refuses("no tools here")), "no tools here"),
    "takes no tool result": (but(has_result, refuses("unknown role: tool")), "unknown role: tool"),
    "refuses one schema": (but(as_role("researcher"), refuses("nested objects")), "nested objects"),
    "never calls a tool": (lambda _: say("OK"), "BATON_MODEL"),
    "cannot write arguments": (but(as_role("writer"), raw_call("submit_draft", "{")), "Wrong arguments"),
    "cites what is not there": (but(as_role("researcher"), facts(passages=[99])), "numbered 1 to"),
    "invents a tool": (but(as_role("writer"), call("send_mail")), "BATON_MODEL"),
    "approves in prose": (but(as_role("approver"), say("Fine.")), "unchecked"),
    "answers nothing": (lambda _: empty(), "empty answer"),
    "runs out of output": (but(as_role("writer"), too_long()), "length limit"),
    "has a small context": (but(as_role("researcher"), refuses("context length")), "pages.budget_tokens"),
    "has no credit": (lambda _: status(402), "billing"),
}


@pytest.mark.parametrize("fault", BROKEN)
def test_doctor_fails_where_a_job_does_and_says_why(open_desk, model, site, fault):
    model.fallback, reason = BROKEN[fault]
    desk = open_desk(**model.settings(), limits={"retries": 0})
    (finding,) = model_findings(desk)
    assert (finding.ok, job_works(desk, site)) == (False, False)
    assert reason in finding.detail


AWKWARD = {
    "is busy now and then": fails_every_other_call(),
    "refuses an option": but(lambda request: "tool_choice" in request.body, refuses("no tool_choice")),
    "has to be told to call a tool": speaks_until_nudged,
    "gives only tool calls": but(lambda request: not request.tools, empty()),
}


@pytest.mark.parametrize("habit", AWKWARD)
def test_doctor_passes_where_a_job_does(open_desk, model, site, habit):
    model.fallback = AWKWARD[habit]
    desk = open_desk(**model.settings())
    assert [found.detail for found in model_findings(desk) if not found.ok] == []
    assert job_works(desk, site)


@pytest.mark.parametrize(("streamed", "place"), [(True, "call 1, streamed"), (False, "call 2, not streamed")])
def test_a_server_that_suits_only_chats_or_only_batches_is_noticed(model, streamed, place):
    model.fallback = but(lambda request: bool(request.body.get("stream")) == streamed, refuses("Not so"))
    with pytest.raises(ModelError, match=f"Not so.*triage agent's {place}"):
        try_model(Settings(**model.settings()), model.model)


def test_each_agent_gets_a_tool_result_and_is_called_streamed_and_not(model):
    model.fallback = behave
    try_model(Settings(**model.settings()), model.model)
    seen = {(each.role, bool(each.body.get("stream")), has_result(each)) for each in model.requests}
    for role in ("triage", "researcher", "writer", "approver"):
        assert {(role, True, False), (role, False, True)} <= seen


def test_a_model_is_tried_only_as_the_agents_that_it_plays(open_desk, model, control):
    model.fallback = behave
    desk = open_desk(**model.settings() | {"model": None}, models={"writer": model.model}, control=control)
    assert all(found.ok for found in model_findings(desk))
    assert {request.role for request in model.requests} == {"writer"}


@pytest.mark.parametrize("down", ["own", "spare"])
def test_a_model_and_its_fall_back_are_each_judged_alone(open_desk, model, down):
    with ModelServer(key=None) as spare:
        model.fallback, spare.fallback = (status(503), behave) if down == "own" else (behave, status(503))
        fallback = {"providers": {"spare": {"url": spare.url}}, "fallback_model": f"spare:{spare.model}"}
        own, other = model_findings(open_desk(**model.settings(), **fallback, limits={"retries": 0}))
    assert (own.ok, other.ok) == (down != "own", down != "spare")


def test_a_rate_limit_of_minutes_is_reported_at_once(model):
    model.fallback = status(429, retry_after=300)
    with pytest.raises(ModelError, match=r"300 seconds.*This check waits at most 90"):
        try_model(Settings(**model.settings()), model.model)


def test_doctor_leaves_the_store_as_it_was_and_runs_beside_a_desks_turns(desk, user, model, site):
    model.fallback = behave
    desk.draft(user, site.url, to=TO)
    before = desk.usage(user), desk.inbox(user)
    assert all(found.ok for found in model_findings(desk))
    assert (desk.usage(user), desk.inbox(user)) == before


def look_up(company: str) -> str:
    """Ask the CRM."""
    return "No record."


@pytest.mark.parametrize(
    ("tool", "settings"),
    [
        ("mcp_crm_tool1", {"mcp": {"crm": {"command": child_command(), "tools": ["tool1"]}}}),
        ("look_up", {"specialists": {"crm": {"description": "CRM", "prompt": "Check.", "tools": [look_up]}}}),
    ],
)
def test_a_teams_own_tools_are_put_to_the_model(model, tool, settings, tmp_path):
    model.fallback = but(lambda request: tool in request.tools, refuses(f"Bad schema for {tool}"))
    with pytest.raises(ModelError, match=f"Bad schema for {tool}"):
        try_model(Settings(home=tmp_path, **model.settings(), **settings), model.model)


def test_a_specialist_may_end_the_job(model):
    model.fallback = but(lambda request: "finish" in request.tools, call("finish", text="Not a fit."))
    specialists = {"qualifier": {"description": "Fit", "prompt": "Judge.", "before": "researcher"}}
    said = try_model(Settings(**model.settings(), specialists=specialists), model.model)
    assert "writer" in said
    assert "qualifier" in said


def test_an_unknown_model_is_traced_to_the_setting_that_names_it(open_desk, model):
    given = {"model": "gemini:flash", "models": {"writer": "big"}, "fallback_model": "small"}
    own, writer, fallback = model_findings(open_desk(**model.settings() | given))
    assert "Check BATON_MODEL" in own.detail
    assert "[providers.gemini]" in own.detail
    assert "Check models.writer" in writer.detail
    assert "Check fallback_model" in fallback.detail


@pytest.mark.parametrize(("name", "ok"), [("writer", True), ("extractive", True), ("writter", False)])
def test_body_fields_that_nobody_would_send_are_reported(open_desk, name, ok):
    desk = open_desk(bodies={name: {"seed": 1}})
    (found,) = [found for found in desk.doctor(desk.identify()) if found.check == "bodies"]
    assert (found.ok, name in found.detail) == (ok, True)
