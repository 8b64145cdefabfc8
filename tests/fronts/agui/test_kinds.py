"""Tool calls and texts to copy as interrupts."""

import json

import pytest

from tests.support import refunds
from tests.support.agui import from_user, post, read, resolved
from tests.support.model_replies import status
from tests.support.server import served


@pytest.fixture
def server(model):
    with served(**model.settings(), **refunds.support()) as server:
        yield server


@pytest.fixture
def run(server):
    client = server.client("admin")
    return lambda *resume, **fields: read(post(client, *resume, **fields))


def test_a_form_that_comes_back_untouched_approves_and_a_failure_after_it_is_no_error(server, run, model):
    ref = refunds.pending_call(server.desk, server.user("operator")).ref
    shown = json.loads(run(messages=[from_user(f"/show {ref}")]).of("TOOL_CALL_ARGS")[0]["delta"])
    for wrong in (
        {"arguments": {"amount": "lots"}},
        {"arguments": {"sum": 1}},
        {"amount": 1},
        {"body": "{}"},
    ):
        assert run(resolved(ref, approved=True, editedArgs=wrong)).error
    assert refunds.ledger() == []

    model.script(status(400))
    approved = run(resolved(ref, approved=True, editedArgs=shown))
    assert approved.interrupts == []
    assert approved.result["draft"]["delivery"]["state"] == "sent"
    assert len(refunds.ledger()) == 1


def test_a_text_to_copy_is_released_and_has_only_a_body_to_edit(server, run):
    ref = server.desk.submit(server.user("operator"), "", "Good to meet you.", kind="text").ref
    asked = run(messages=[from_user(f"/show {ref}")])
    (waiting,) = asked.interrupts
    assert asked.of("TOOL_CALL_START")[0]["toolCallName"] == "release_text"
    assert list(waiting["responseSchema"]["properties"]["editedArgs"]["properties"]) == ["body"]
    assert "To:" not in asked.text
    assert "submitted by operator" in asked.text
