"""Every front takes a request to a review under every control."""

from tests.support.chats import Chat
from tests.support.drivers.agui import AgUi
from tests.support.drivers.console import Console
from tests.support.drivers.rest import Rest
from tests.support.drivers.slack import in_slack
from tests.support.server import eventually, served


def latest_turn(server):
    user = server.user("operator")
    last = server.desk.timeline(user, server.desk.latest_conversation(user))[-1]
    return server.desk.wait(user, last.turn)


def test_a_front_that_names_no_control_runs_under_the_setting(control):
    with in_slack(worker=True, control=control) as (slack, server):
        for front in (Rest(server), Console(server), AgUi(server)):
            front.say("operator", type(front).__name__, [server.request])
        Chat(server, "operator").say(server.request)
        slack.mention(server.slack_id("operator"), server.request)

        user = server.user("operator")
        eventually(lambda: len(server.desk.inbox(user)) == 5)
        asked = [server.desk.timeline(user, draft.conversation)[0] for draft in server.desk.inbox(user)]
        assert [server.desk.turn(user, event.turn).control for event in asked] == [control] * 5


def test_a_model_name_or_a_field_outranks_the_setting():
    with served(control="graph") as server:
        Chat(server, "operator").say(server.request, model="baton-single")
        first = latest_turn(server)
        ruling = {"verdict": "revise", "note": "Make it warmer", "control": "handoff"}
        server.client("reviewer").post(f"/api/drafts/{first.drafts[0].ref}/decision", json=ruling)
        second = latest_turn(server)
    assert (first.path, second.path) == (["single", "approver"], ["writer", "approver"])
    assert (second.control, second.drafts[0].version) == ("handoff", 2)
