"""A front that showed a draft has its approval refused, once, for a warning that arose afterwards."""

import json

import pytest

from tests.support import agui
from tests.support.drivers.slack import in_slack
from tests.support.server import eventually, served
from tests.support.slack_server import REVIEWS

WARNING = "Someone else at this company was written to"


@pytest.fixture
def server():
    with served(worker=False) as server:
        yield server


def write_to_a_colleague(server):
    server.desk.approve(server.user("admin"), server.pending(to="ops@northwind.example").ref)


def test_the_api_refuses_an_approval_whose_seen_lacks_a_warning(server):
    client, path = server.client("reviewer"), f"/api/drafts/{server.pending().ref}"
    write_to_a_colleague(server)
    refused = client.post(f"{path}/decision", json={"verdict": "approve", "seen": []})
    assert (refused.status_code, refused.json()["error"]["code"]) == (409, "new_warning")
    seen = [flag["text"] for flag in client.get(path).json()["flags"]]
    approved = client.post(f"{path}/decision", json={"verdict": "approve", "seen": seen}).json()
    assert (approved["status"], approved["flags"][0]["kind"]) == ("approved", "recent_contact")


def test_a_stale_slack_card_is_refused_and_brought_up_to_date():
    with in_slack(review_channel=REVIEWS) as (slack, server):
        ref = server.pending().ref
        card = slack.card(ref)
        write_to_a_colleague(server)
        slack.press("UREVIEWER", card, "Approve")
        eventually(lambda: slack.saying("new since it was shown") and WARNING in slack.card(ref).text)
        assert len(server.outbox()) == 1
        slack.press("UREVIEWER", slack.card(ref), "Approve")
        eventually(lambda: len(server.outbox()) == 2)


def test_an_agui_client_is_asked_again_with_the_new_warning(server):
    client, ref = server.client("admin"), server.pending().ref
    messages = [agui.from_user(f"/show {ref}")]

    def approve(asked):
        (call,) = asked.of("TOOL_CALL_ARGS")
        function = {"name": "send_email", "arguments": call["delta"]}
        calls = [{"id": call["toolCallId"], "type": "function", "function": function}]
        messages.append({"id": call["toolCallId"], "role": "assistant", "toolCalls": calls})
        answer = agui.resolved(ref, approved=True, editedArgs=json.loads(call["delta"]))
        return agui.read(agui.post(client, answer, messages=messages))

    first = agui.read(agui.post(client, messages=messages))
    write_to_a_colleague(server)
    second = approve(first)
    assert (second.result["error"]["code"], len(server.outbox())) == ("new_warning", 1)
    assert WARNING in second.interrupts[0]["message"]
    assert approve(second).result["draft"]["delivery"]["state"] == "sent"
