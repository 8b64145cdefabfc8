"""Every front takes a request to a review under every control."""

from tests.support.chats import Chat
from tests.support.drivers.agui import AgUi
from tests.support.drivers.console import Console
from tests.support.drivers.rest import Rest
from tests.support.drivers.slack import in_slack
from tests.support.server import eventually, served
from tests.support.streams import stream, until


def latest_turn(server):
    user = server.user("operator")
    last = server.desk.timeline(user, server.desk.latest_conversation(user))[-1]
    return server.desk.wait(user, last.turn)


def test_every_front_has_the_control_and_the_specialists_of_the_settings(control):
    qualifier = {"description": "Qualifying", "prompt": "You qualify leads.", "before": "writer"}
    with in_slack(worker=True, control=control, specialists={"qualifier": qualifier}) as (slack, server):
        for front in (Rest(server), Console(server), AgUi(server)):
            front.say("operator", type(front).__name__, [server.request])
        Chat(server, "operator").say(server.request)
        slack.mention(server.slack_id("operator"), server.request)

        user = server.user("operator")
        eventually(lambda: len(server.desk.inbox(user)) == 5)
        asked = [server.desk.timeline(user, draft.conversation)[0] for draft in server.desk.inbox(user)]
        turns = [server.desk.turn(user, event.turn) for event in asked]
        assert [turn.control for turn in turns] == [control] * 5
        assert all("The qualifier judged nothing" in turn.reply for turn in turns)


def test_a_model_name_or_a_field_chooses_the_control_and_its_text_is_streamed():
    with served() as server:
        Chat(server, "operator").say(server.request, model="baton-single")
        first = latest_turn(server)
        assert first.path == ["single", "approver"]

        with stream(server.client("operator"), first.conversation) as frames:
            until(frames, "turn_end")
            for version, control in enumerate(["graph", "single"], 1):
                ruling = {"verdict": "revise", "note": "Use another fact", "control": control}
                server.client("reviewer").post(
                    f"/api/drafts/{first.drafts[0].id}@{version}/decision", json=ruling
                )
                assert "writing" in [frame.kind for frame in until(frames, "turn_end")]
                assert latest_turn(server).control == control
