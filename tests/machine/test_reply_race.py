import json

from baton import BlockingDesk
from tests.machine import race
from tests.support import commands
from tests.support.script import SENDER

COUNT = 20


def test_no_follow_up_leaves_after_its_reply_or_twice_while_workers_are_killed(
    database, monkeypatch, tmp_path
):
    with race.TimedServer(tmp_path) as server:
        monkeypatch.setenv("BATON_SENDERS", json.dumps({"default": SENDER}))
        monkeypatch.setenv("BATON_SMTP_URL", server.url)
        monkeypatch.setenv("BATON_MAIL__CLAIM_SECONDS", "2")
        with BlockingDesk(worker=False) as desk:
            result = race.run(desk, server, COUNT, lambda: commands.start("worker"), kill_every=6)
    assert (result.late, result.doubled, result.kills) == (0, 0, 3)
    assert result.states["sent"] <= result.arrived <= COUNT - result.states["cancelled"]
    assert result.states.keys() <= {"sent", "cancelled", "uncertain"}
