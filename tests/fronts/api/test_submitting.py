from concurrent.futures import ThreadPoolExecutor

from tests.support import script

TEXT = {"subject": "Your fleet", "body": f"Hello,\n\n{script.FACT}\n\nWould a call help?", "to": script.TO}


def test_a_programs_text_is_checked_against_its_evidence_and_sent_once_approved(server, operator, reviewer):
    bare = operator.post("/api/drafts", json=TEXT | {"to": "ana@kestrel.example"}).json()
    backed = operator.post("/api/drafts", json=TEXT | {"evidence": [script.FACT]})
    url = backed.headers["Location"]
    assert (backed.status_code, operator.get(url).json()["status"]) == (201, "pending")
    assert (bool(bare["flags"]), backed.json()["flags"]) == (True, [])
    approved = reviewer.post(f"{url}/decision", json={"verdict": "approve"})
    assert (approved.json()["delivery"]["state"], len(server.outbox())) == ("sent", 1)
    assert "Location" not in approved.headers


def test_racing_submissions_with_one_key_make_one_draft(database, server, operator):
    key = {"Idempotency-Key": "k"}
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda _: operator.post("/api/drafts", json=TEXT, headers=key), range(6)))
    (draft,) = operator.get("/api/drafts").json()["items"]
    assert {answer.json()["ref"] for answer in answers} == {draft["ref"]}
    assert operator.post("/api/drafts", json=TEXT | {"body": "Other."}, headers=key).status_code == 422
    assert operator.post("/api/jobs", json={"source": server.site}, headers=key).status_code == 422
    assert server.client("admin").post("/api/drafts", json=TEXT, headers=key).json()["ref"] != draft["ref"]


def test_plain_text_needs_no_subject_or_recipient(operator):
    draft = operator.post("/api/drafts", json={"body": "Hello there.", "kind": "text"}).json()
    assert (draft["kind"], draft["to"], draft["footer"]) == ("text", None, "")


def test_a_bad_job_or_text_is_refused_with_its_cause_and_nothing_is_stored(server, operator):
    job = {"source": server.site}
    causes = [
        ("jobs", {}, "site"),
        ("jobs", job | {"kind": "poem"}, "poem"),
        ("jobs", job | {"sender": "nobody"}, "nobody"),
        ("jobs", job | {"to": "no address"}, "no address"),
        ("drafts", TEXT | {"kind": "poem"}, "poem"),
        ("drafts", TEXT | {"body": " "}, ""),
        ("drafts", TEXT | {"subject": ""}, "subject"),
    ]
    for path, asked, cause in causes:
        answer = operator.post(f"/api/{path}", json=asked)
        assert (answer.status_code, cause in answer.text) == (422, True), answer.text
    assert operator.get("/api/conversations").json()["items"] == []


def test_neither_a_source_nor_evidence_is_read_from_the_servers_disk(server, tmp_path):
    (file := tmp_path / "private.html").write_text(script.page(script.UNCITED))
    admin = server.client("admin")
    for named in (str(file), file.as_uri()):
        assert "not a web address" in admin.post("/api/jobs", json={"source": named}).text
        assert admin.post("/api/jobs", json={"source": named, "files": True}).status_code == 422
        assert admin.post("/api/drafts", json=TEXT | {"sources": [named]}).status_code == 422
        url = admin.post("/api/drafts", json=TEXT | {"evidence": [named]}).headers["Location"]
        assert [fact["text"] for fact in admin.get(f"{url}/facts").json()["facts"]] == [named]
