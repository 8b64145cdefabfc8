"""The real @ag-ui/client, which checks the shape and the order of every event."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support import refunds, script
from tests.support.agui import Run, resolved
from tests.support.model_replies import call, status
from tests.support.server import served

ROOT = Path(__file__).parents[3]
EXAMPLE = ROOT / "examples" / "agui"

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not (shutil.which("node") and (EXAMPLE / "node_modules").is_dir()),
        reason="needs Node, and `npm install` in examples/agui",
    ),
]


class Client:
    def __init__(self, node):
        self.node, self.messages = node, []

    def run(self, server, *resume, message=None):
        asked = {"url": f"{server.url}/agui", "headers": server.headers("admin"), "threadId": "thread"}
        print(json.dumps(asked | {"message": message, "resume": resume}), file=self.node.stdin, flush=True)
        answer = json.loads(self.node.stdout.readline())
        self.messages, self.pending = answer["messages"], [waiting["id"] for waiting in answer["pending"]]
        return Run(answer["events"])


@pytest.fixture
def client():
    command = ["node", ROOT / "tests" / "support" / "agui_runs.mjs"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as node:
        yield Client(node)


def stages(run):
    kinds = [event for event in run.events if event["type"].startswith(("STEP_STARTED", "SUBAGENT"))]
    return [event.get("stepName") or event["type"] for event in kinds]


def test_a_request_is_drafted_edited_approved_and_delivered(client):
    with served() as server:
        asked = client.run(server, message=server.request)
        assert stages(asked) == ["triage", "researcher", "writer", "SUBAGENT_STARTED", "SUBAGENT_FINISHED"]
        (first,) = asked.interrupts
        assert (first["reason"], first["responseSchema"]["required"]) == ("tool_call", ["approved"])
        assert f"{server.url}/review/{first['id']}" in asked.text
        assert client.messages[1]["name"] == "writer"
        (call,) = client.messages[-1]["toolCalls"]
        assert call["id"] == first["toolCallId"]

        arguments = json.loads(call["function"]["arguments"]) | {"subject": "Edited by hand"}
        (second,) = client.run(server, resolved(first["id"], approved=True, editedArgs=arguments)).interrupts
        assert second["id"] == first["id"].replace("@1", "@2")
        assert server.outbox() == []

        approved = client.run(server, resolved(second["id"], approved=True))
        assert approved.of("TOOL_CALL_RESULT")[0]["toolCallId"] == second["toolCallId"]
        assert approved.result["draft"]["delivery"]["state"] == "sent"
        assert approved.interrupts == client.pending == []
        (sent,) = server.outbox()
        assert "Subject: Edited by hand" in sent.read_text()


def test_a_review_that_was_put_aside_can_be_taken_up_and_rejected(client):
    with served(worker=False, review={"expiry_hours": 1}) as server:
        ref = server.pending().ref
        (first,) = client.run(server, message=f"/show {ref}").interrupts
        aside = {"interruptId": ref, "status": "cancelled"}
        (second,) = client.run(server, aside, message=f"/show {ref}").interrupts
        assert first["expiresAt"]
        assert first["toolCallId"] != second["toolCallId"]

        assert client.run(server, resolved(ref, approved="no")).error["code"] == "invalid_input"
        assert client.pending == [ref]
        rejected = client.run(server, resolved(ref, approved=False))
        assert rejected.of("TOOL_CALL_RESULT")[0]["toolCallId"] == second["toolCallId"]
        assert rejected.result["draft"]["status"] == "rejected"
        assert client.pending == server.outbox() == []


def test_a_text_that_is_sent_back_opens_the_writers_step_again(client, model, site):
    *start, submit, forward = script.straight(site.url)
    model.script(*start, submit, script.send_back(), script.submit(script.SHORTER), forward)
    with served(**model.settings()) as server:
        run = client.run(server, message=script.ask_for(site))
    assert stages(run)[2:] == ["writer", "SUBAGENT_STARTED", "SUBAGENT_FINISHED"] * 2
    assert len(run.interrupts) == 1


def test_an_approver_that_fails_is_a_subagents_error_and_the_review_still_opens(client, model, site):
    model.script(*script.straight(site.url)[:3], status(400))
    with served(**model.settings()) as server:
        run = client.run(server, message=script.ask_for(site))
    assert stages(run)[-1] == "SUBAGENT_ERROR"
    assert "did not check this text" in run.interrupts[0]["message"]


def test_a_turn_that_fails_closes_its_steps_and_ends_in_an_error(client):
    with served() as server:
        run = client.run(server, message=f"Look at {server.site}/missing and draft a note to {script.TO}")
    assert "404" in run.error["message"]
    assert len(run.of("STEP_STARTED")) == len(run.of("STEP_FINISHED")) > 0


def example(server, request):
    command = ["node", EXAMPLE / "client.js", server.url, request]
    environment = os.environ | {"BATON_TOKEN": server.tokens["admin"]}
    return subprocess.run(
        command, input="approve\n", env=environment, text=True, capture_output=True, timeout=60
    )


def test_the_example_takes_a_request_to_delivery_and_fails_on_an_error():
    with served() as server:
        done, failed = example(server, server.request), example(server, "/nonsense")
        assert (done.returncode, failed.returncode) == (0, 1)
        assert f"Delivered for {script.TO}" in done.stdout
        assert "no command /nonsense" in failed.stderr
        assert len(server.outbox()) == 1


def test_a_call_is_edited_and_run_and_its_agent_goes_on_to_another(client, model):
    model.script(call("transfer_to_support", note=None), refunds.refund(), refunds.refund("B2"))
    with served(**model.settings(), **refunds.support()) as server:
        (waiting,) = client.run(server, message=refunds.ASK).interrupts
        fields = waiting["responseSchema"]["properties"]["editedArgs"]["properties"]["arguments"][
            "properties"
        ]
        assert {name: one["default"] for name, one in fields.items()} == {
            "order": "A1",
            "amount": "20",
            "reason": "goodwill",
        }
        client.run(server, resolved(waiting["id"], approved=True, editedArgs={"arguments": {"amount": 15}}))
        assert refunds.ledger() == []

        approved = client.run(server, resolved(client.pending[0], approved=True))
        assert approved.text.count("re_A1_15") == 1
        assert "order: B2" in approved.interrupts[0]["message"]
        assert [made["amount"] for made in refunds.ledger()] == [15]
