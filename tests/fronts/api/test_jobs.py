import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support import script, web
from tests.support.server import eventually, served
from tests.support.streams import numbers, post, start, stream, until


@pytest.fixture
def server():
    with served() as server:
        yield server


def test_a_request_is_streamed_stage_by_stage_then_revised_and_delivered(database):
    with served() as server:
        operator, reviewer = server.client("operator"), server.client("reviewer")
        conversation = start(operator)
        with stream(operator, conversation) as frames:
            posted = post(operator, conversation, server.request)
            seen = until(frames, "turn_end")
            (draft,) = operator.get(posted.headers["Location"]).json()["drafts"]

            asked = {"verdict": "revise", "note": "Make it shorter."}
            revised = reviewer.post(f"/api/drafts/{draft['ref']}/decision", json=asked)
            later = until(frames, "turn_end")
            (second,) = reviewer.get(revised.headers["Location"]).json()["drafts"]
            approved = reviewer.post(f"/api/drafts/{second['ref']}/decision", json={"verdict": "approve"})
            later += until(frames, "delivery")
        assert len(server.outbox()) == 1

    assert posted.status_code == 202
    stages = [frame.data["agent"] if frame.kind == "step_start" else frame.kind for frame in seen]
    landmarks = ["message", "triage", "researcher", "writer", "writing", "approver", "human_approval"]
    assert [stage for stage in dict.fromkeys(stages) if stage in landmarks] == landmarks
    written = [frame for frame in seen if frame.kind == "writing"][-1]
    assert written.id is None
    assert written.data["text"][:30] == draft["body"][:30]
    assert (revised.json()["ref"], revised.json()["status"]) == (draft["ref"], "changes_requested")
    assert approved.json()["delivery"]["state"] == "sent"
    assert numbers(seen + later) == list(range(1, int(later[-1].id) + 1))


def test_a_turn_is_returned_while_the_model_thinks_and_can_be_cancelled(model, site):
    asked, answer = threading.Event(), threading.Event()
    model.script(lambda request: asked.set() or (answer.wait(30) and script.to_researcher(site.url)))
    with served(**model.settings()) as server:
        operator = server.client("operator")
        conversation = start(operator)
        turn = post(operator, conversation, script.ask_for(site)).json()
        assert asked.wait(30)
        assert operator.get(f"/api/turns/{turn['id']}").json()["status"] == "running"
        assert server.client("reviewer").post(f"/api/turns/{turn['id']}/cancel").status_code == 404
        cancelled = operator.post(f"/api/turns/{turn['id']}/cancel").json()
        answer.set()
        with stream(operator, conversation) as frames:
            assert until(frames, "turn_end")[-1].data["data"]["status"] == "cancelled"
        assert operator.post(f"/api/turns/{turn['id']}/cancel").json()["status"] == "cancelled"
    assert (cancelled["status"], cancelled["drafts"]) == ("cancelled", [])


@pytest.mark.parametrize("form", ["{}", "file://{}"])
def test_a_file_is_never_a_source_even_if_the_model_asks_for_it(model, tmp_path, form):
    (file := tmp_path / "private.html").write_text(script.PAGES["/"])
    path = form.format(file)
    model.fallback = lambda request: script.to_researcher(path)
    with served(**model.settings(), limits={"model_calls": 3}) as server:
        admin = server.client("admin")
        posted = post(admin, start(admin), f"Look at {path} and draft a note to {script.TO}").json()
        turn = server.desk.wait(server.user("admin"), posted["id"])
    assert (turn.path, turn.drafts) == (["triage"], [])
    assert not any(script.FACT in request.text for request in model.requests)


def test_the_worker_inside_sends_mail_that_was_held(server, reviewer):
    ref = server.pending().ref
    server.desk.pause(server.user("admin"))
    held = reviewer.post(f"/api/drafts/{ref}/decision", json={"verdict": "approve"}).json()
    assert held["delivery"]["state"] == "queued"
    server.desk.lift_pause(server.user("admin"))
    assert len(eventually(server.outbox)) == 1


def test_the_example_client_follows_a_job_to_its_review(server):
    example = Path(__file__).parents[3] / "examples" / "sse_client.py"
    printed = subprocess.check_output(
        [sys.executable, example, server.url, server.request],
        env=os.environ | {"BATON_TOKEN": server.tokens["operator"]},
        encoding="utf-8",
        timeout=60,
    )
    (draft,) = server.desk.inbox(server.user("operator"))
    for expected in ("writer has the baton", "words so far", draft.body, f"{draft.ref}/decision"):
        assert expected in printed


def test_a_failed_turn_is_retried_by_its_own_user():
    with served() as server, web.serve(pages := {}) as site:
        operator, user = server.client("operator"), server.user("operator")
        failed = server.desk.draft(user, site.url, to=script.TO)
        pages |= script.PAGES
        url = f"/api/turns/{failed.id}/retry"
        assert server.client("reviewer").post(url).status_code == 404
        retried = operator.post(url)
        server.desk.wait(user, failed.id)
        turn = operator.get(retried.headers["Location"]).json()
        assert (failed.status, retried.status_code, len(turn["drafts"])) == ("failed", 202, 1)
        assert operator.post(url).json() == turn


def test_a_structured_job_is_started_once_for_its_key(server, operator, reviewer):
    job, key = {"source": f"{server.site}/northwind/", "to": script.TO}, {"Idempotency-Key": "k"}
    with ThreadPoolExecutor(4) as pool:
        first, *again = pool.map(lambda _: operator.post("/api/jobs", json=job, headers=key), range(4))
    assert (first.status_code, {one.headers["Location"] for one in again}) == (
        202,
        {first.headers["Location"]},
    )
    turn = server.desk.wait(server.user("operator"), first.json()["id"])
    assert turn.path == ["triage", "researcher", "writer", "approver"]
    assert [draft["to"] for draft in operator.get("/api/drafts").json()["items"]] == [script.TO]
    other = operator.post("/api/jobs", json=job | {"to": "ana@northwind.example"}, headers=key)
    assert (other.status_code, reviewer.post("/api/jobs", json=job).status_code) == (422, 403)
