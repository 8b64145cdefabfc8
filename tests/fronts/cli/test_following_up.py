import json

from baton import BlockingDesk
from tests.support import incoming
from tests.support.commands import run_json
from tests.support.script import SENDER, TO
from tests.support.threads import sent


def test_follow_ups_and_answers_are_written_by_command(monkeypatch):
    monkeypatch.setenv("BATON_SENDERS", json.dumps({"default": SENDER | {"follow_up_days": [0]}}))
    with BlockingDesk(worker=False) as desk:
        user = desk.identify()
        note = sent(desk, user)
        (turn,) = run_json("follow-up", "--due")
        assert turn["drafts"][0]["kind"] == "follow_up"
        assert turn["drafts"][0]["ref"] in run_json("follow-up", TO, code=3)["error"]["message"]
        assert "--due" in run_json("follow-up", code=2)["error"]["message"]
        desk.receive(user, incoming.reply(note))
    assert "£40" in run_json("answer", TO, "--note", "It costs £40.")["drafts"][0]["body"]
