from concurrent.futures import ThreadPoolExecutor

import pytest

from baton.errors import StoreError
from tests.support.streams import post, start


def error(response):
    return response.status_code, response.json()["error"]["code"]


def test_a_conversation_is_created_and_a_message_accepted(operator):
    created = operator.post("/api/conversations")
    posted = post(operator, created.json()["id"], "Look at northwind.example", control="graph")
    assert (created.status_code, posted.status_code) == (201, 202)
    assert (posted.json()["status"], posted.json()["control"]) == ("queued", "graph")
    assert operator.get(posted.headers["Location"]).json() == posted.json()


def test_racing_retries_with_one_key_make_one_turn(database, server, operator):
    conversation = start(operator)
    with ThreadPoolExecutor(8) as pool:
        turns = list(pool.map(lambda _: post(operator, conversation, "Hello", key="k").json(), range(8)))
    assert len({turn["id"] for turn in turns}) == 1
    assert len(server.desk.timeline(server.user("operator"), conversation)) == 1


def test_a_key_belongs_to_one_user_and_one_conversation(server, operator):
    admin = server.client("admin")
    first = post(operator, start(operator), "Hello", key="k").json()
    assert post(admin, start(admin), "Hello", key="k").json()["id"] != first["id"]
    assert error(post(operator, start(operator), "Hello", key="k")) == (422, "invalid_input")


def test_pages_hold_each_draft_once_although_the_inbox_changes_between_them(server, reviewer):
    refs = [server.pending().ref for _ in range(4)][::-1]
    first = reviewer.get("/api/drafts?status=&cursor=&limit=2").json()
    server.pending()
    server.desk.reject(server.user("reviewer"), refs[1])
    second = reviewer.get("/api/drafts", params={"limit": 2, "cursor": first["next"]}).json()
    assert [draft["ref"] for draft in first["items"] + second["items"]] == refs
    assert second["next"] is None
    assert [draft["ref"] for draft in reviewer.get("/api/drafts?status=rejected").json()["items"]] == [
        refs[1]
    ]
    assert len(reviewer.get("/api/drafts?status=all").json()["items"]) == 5


def test_an_edit_is_a_new_version_and_the_old_one_conflicts(server, reviewer):
    draft = server.pending()
    edited = reviewer.post(f"/api/drafts/{draft.ref}/edits", json={"subject": "Fewer miles"})
    assert (edited.status_code, edited.json()["version"], edited.json()["subject"]) == (201, 2, "Fewer miles")
    assert reviewer.get(edited.headers["Location"]).json() == reviewer.get(f"/api/drafts/{draft.id}").json()
    stale = reviewer.post(f"/api/drafts/{draft.ref}/decision", json={"verdict": "approve"})
    assert error(stale) == (409, "stale_version")


def test_a_decision_needs_a_version_and_a_revision_a_note(server, reviewer):
    draft = server.pending()
    for ref, verdict in ((draft.id, "approve"), (draft.ref, "revise"), (draft.ref, "maybe")):
        assert reviewer.post(f"/api/drafts/{ref}/decision", json={"verdict": verdict}).status_code == 422
    assert reviewer.get(f"/api/drafts/{draft.ref}").json()["status"] == "pending"


def test_a_repeated_request_for_changes_starts_one_turn(server, reviewer):
    url, asked = f"/api/drafts/{server.pending().ref}/decision", {"verdict": "revise", "note": "Shorter."}
    first, second = reviewer.post(url, json=asked), reviewer.post(url, json=asked)
    assert (first.json(), first.headers["Location"]) == (second.json(), second.headers["Location"])


def test_an_author_withdraws_a_draft(server, operator):
    assert operator.post(f"/api/drafts/{server.pending().ref}/withdraw").json()["status"] == "withdrawn"


def test_another_operators_work_is_not_found(server, operator):
    draft = server.pending("admin")
    turn = server.desk.timeline(server.user("admin"), draft.conversation)[0].turn
    answers = [
        operator.get(f"/api/drafts/{draft.ref}"),
        operator.post(f"/api/drafts/{draft.ref}/edits", json={"subject": "Mine"}),
        operator.get(f"/api/turns/{turn}"),
        operator.post(f"/api/turns/{turn}/cancel"),
        operator.get(f"/api/conversations/{draft.conversation}/events"),
        post(operator, draft.conversation, "Hello"),
    ]
    assert {error(answer) for answer in answers} == {(404, "not_found")}
    assert operator.get("/api/drafts").json() == {"items": [], "next": None}


def test_bad_bodies_are_refused_with_their_cause(operator):
    url = f"/api/conversations/{start(operator)}/messages"
    causes = {
        b"{}": "text: Field required",
        b'{"text": 1}': "valid string",
        b'{"text": " "}': "empty",
        b'{"text": "\\ud800"}': "",
        b'{"text": "Hello", "source": "notes.txt"}': "source",
        b'{"text": "%s"}' % (b"a" * 9_000): "longer than",
        b'{"text": ': "JSON",
        b'{"text": "\xff"}': "cannot be read",
        b"[" * 100_000: "cannot be read",
    }
    for body, cause in causes.items():
        answer = operator.post(url, content=body, headers={"Content-Type": "application/json"})
        assert error(answer) == (422, "invalid_input")
        assert cause in answer.json()["error"]["message"]
    assert "Content-Type" in operator.post(url, data={"text": "Hello"}).text


def test_odd_paths_and_queries_are_refused_in_the_same_shape(database, operator):
    statuses = {
        "/api/drafts?status=lost": 422,
        "/api/drafts?limit=0": 422,
        "/api/drafts?cursor=%00": 422,
        "/api/drafts/%00": 422,
        "/api/drafts/none@1": 404,
        "/api/turns/%00": 404,
        "/api/conversations/%00/events": 404,
        "/api/nothing": 404,
        "/api/jobs": 405,
    }
    assert {path: error(operator.get(path))[0] for path in statuses} == statuses


@pytest.mark.parametrize(
    ("fault", "expected"),
    [(StoreError("at db.internal"), (503, "store_failed")), (KeyError("db.internal"), (500, "internal"))],
)
def test_a_fault_is_reported_without_its_details(server, operator, monkeypatch, fault, expected):
    def fail():
        raise fault

    with monkeypatch.context() as patch:
        patch.setattr(server.desk._store, "read", fail)
        answer = operator.get("/api/drafts")
    assert error(answer) == expected
    assert "db.internal" not in answer.text
