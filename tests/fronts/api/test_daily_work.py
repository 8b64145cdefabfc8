from tests.support import script
from tests.support.incoming import QUESTION, reply
from tests.support.server import served
from tests.support.streams import start


def items(client, path):
    return client.get(f"/api/{path}").json()["items"]


def test_facts_are_read_and_amended_by_whoever_may_see_them(server, operator):
    draft, theirs = server.pending(), server.pending("admin")
    url = f"/api/drafts/{draft.ref}/facts"
    assert operator.get(url).json()["facts"][0]["sources"][0]["quote"] == script.FACT
    amended = operator.post(url, json={"correct": {1: "They run 150 trucks."}, "add": ["They are hiring."]})
    assert [fact["text"] for fact in amended.json()["facts"]] == ["They run 150 trucks.", "They are hiring."]
    assert "no fact 9" in operator.post(url, json={"strike": [9]}).text
    assert operator.get(url).json() == amended.json()

    in_hand = f"/api/conversations/{start(operator)}/facts"
    operator.post(in_hand, json={"paste": script.FACT})
    assert [fact["text"] for fact in operator.get(in_hand).json()["facts"]] == [script.FACT]
    for path in (f"/api/drafts/{theirs.ref}/facts", f"/api/conversations/{theirs.conversation}/facts"):
        assert operator.get(path).status_code == operator.post(path, json={"add": ["No."]}).status_code == 404


def test_conversations_are_ones_own(server, operator):
    own, theirs = server.pending(), server.pending("admin")
    (listed,) = items(operator, "conversations")
    assert (listed["id"], listed["opening"]) == (own.conversation, f"Write to {script.TO}")
    assert items(operator, f"conversations/{own.conversation}/timeline")[0]["type"] == "message"
    assert operator.get(f"/api/conversations/{theirs.conversation}/timeline").status_code == 404


def test_a_rejected_draft_is_reopened_as_a_new_version(server, operator):
    draft = server.desk.reject(server.user("reviewer"), server.pending().ref)
    reopened = operator.post(f"/api/drafts/{draft.ref}/reopen")
    found = operator.get(reopened.headers["Location"]).json()
    assert (reopened.status_code, found["version"], found["status"]) == (201, 2, "pending")
    assert operator.post(f"/api/drafts/{server.pending('admin').ref}/reopen").status_code == 404


def test_anyone_pauses_mail_and_only_a_reviewer_lifts_the_pause(server, operator, reviewer):
    operator.post("/api/pause", json={"reason": "Wrong price"})
    ref = server.desk.approve(server.user("reviewer"), server.pending().ref).ref
    assert [(one["ref"], one["state"]) for one in items(reviewer, "deliveries")] == [(ref, "queued")]
    assert operator.post("/api/pause/lift").status_code == operator.get("/api/deliveries").status_code == 403
    assert reviewer.get("/api/pause").json()["reason"] == "Wrong price"
    reviewer.post("/api/pause/lift")
    assert not operator.get("/api/pause").json()["paused"]


def test_a_retry_of_a_delivery_names_the_attempt_that_was_seen():
    tried = []

    def transport(message):
        tried.append(message)
        raise TimeoutError

    with served(worker=False, transports={"ours": transport}, mail={"transport": "ours"}) as server:
        operator, reviewer = server.client("operator"), server.client("reviewer")
        server.desk.approve(server.user("reviewer"), server.pending().ref)
        (stuck,) = items(reviewer, "deliveries")
        url = f"/api/deliveries/{stuck['ref']}/resolve"
        retry = {"outcome": "retry", "attempt": stuck["attempts"]}
        assert operator.post(url, json=retry).status_code == 403
        assert reviewer.post(url, json={"outcome": "retry"}).status_code == 422
        assert [reviewer.post(url, json=retry).status_code for _ in range(2)] == [200, 409]
        settled = reviewer.post(url, json={"outcome": "sent", "attempt": 2}).json()
        assert (settled["delivery"]["state"], len(tried), items(reviewer, "deliveries")) == ("sent", 2, [])


def test_a_reply_needs_attention_from_its_own_operator_until_it_is_dismissed(server, operator):
    server.add_user("other", "operator")
    other, sent = server.client("other"), server.desk.approve(server.user("reviewer"), server.pending().ref)
    server.desk.receive(server.user("admin"), reply(sent, QUESTION))
    (mail,) = items(operator, "received/needs-attention")
    url, dismiss = f"/api/received/{mail['id']}", {"outcome": "dismiss"}
    assert operator.get(url).json() == mail
    assert items(other, "received/needs-attention") == items(other, "received?everything=true") == []
    assert other.get(url).status_code == other.post(f"{url}/resolve", json=dismiss).status_code == 404
    assert operator.get(f"/api/received/{10**30}").status_code == 404
    assert operator.post(f"{url}/resolve", json={"outcome": "undo"}).status_code == 403
    operator.post(f"{url}/resolve", json=dismiss)
    assert items(operator, "received/needs-attention") == []


def test_anyone_suppresses_and_only_an_admin_takes_it_back(database, server, operator, reviewer):
    ref, entries = server.pending().ref, [script.TO, "kestrel.example"]
    assert operator.post("/api/suppressions", json={"entries": [*entries, "no address"]}).status_code == 422
    assert operator.post("/api/suppressions", json={"entries": entries}).json()["added"] == 2
    (found,) = items(operator, "suppressions?search=NORTHWIND")
    assert (found["entry"], sorted(found)) == (script.TO, ["created_at", "entry", "reason"])
    assert items(operator, "suppressions?search=%25%00") == []
    assert "suppressed" in [flag["kind"] for flag in reviewer.get(f"/api/drafts/{ref}").json()["flags"]]
    removals = (reviewer, admin := server.client("admin"), admin)
    answers = [client.post("/api/suppressions/remove", json={"entry": script.TO}) for client in removals]
    assert [answer.status_code for answer in answers] == [403, 200, 404]


def test_a_preference_is_kept_once_and_deleted_by_its_author_or_a_reviewer(server, operator, reviewer):
    asked = {"text": "Keep it short.", "company": "northwind.example"}
    kept = reviewer.post("/api/preferences", json=asked).json()
    assert operator.post("/api/preferences", json=asked).json() == kept
    operator.post("/api/preferences", json={"text": "No compliments."})
    assert items(operator, "preferences?company=northwind.example") == [kept]
    url = f"/api/preferences/{kept['id']}/delete"
    assert [client.post(url).status_code for client in (operator, reviewer, reviewer)] == [403, 200, 404]


def test_usage_refuses_a_bad_day_or_breakdown(operator):
    for query in ("since=yesterday", "by=colour", "since=2031-02-01&until=2031-01-01"):
        assert operator.get(f"/api/usage?{query}").status_code == 422
