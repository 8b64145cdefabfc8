from tests.support import incoming
from tests.support.script import TO
from tests.support.threads import sent


def test_follow_ups_and_answers_are_started_for_a_thread_that_one_may_see(server, operator, reviewer):
    desk = server.desk
    note = sent(desk, desk.identify())
    assert operator.post("/api/follow-ups", json={"address": TO}).status_code == 404
    started = reviewer.post("/api/follow-ups", json={"address": TO})
    assert started.status_code == 202
    assert reviewer.get(started.headers["Location"]).json()["status"] == "queued"
    assert reviewer.post("/api/follow-ups/due").json() == []
    desk.receive(desk.identify(), incoming.reply(note))
    assert reviewer.post("/api/follow-ups", json={"address": TO}).status_code == 409
    assert reviewer.post("/api/answers", json={"address": TO, "note": "It costs £40."}).status_code == 202
