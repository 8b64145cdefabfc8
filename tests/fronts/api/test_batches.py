import base64

from tests.support import script
from tests.support.server import eventually, served


def rows(server, count=3):
    site = f"{server.site}/northwind/"
    return [{"email": f"lead{n}@northwind.example", "website": site} for n in range(count)]


def ended(client, url):
    return eventually(lambda: (batch := client.get(url).json())["ended"] and batch, seconds=60)


def test_a_list_is_previewed_tried_continued_revised_and_rejected():
    with served() as server:
        operator, reviewer = server.client("operator"), server.client("reviewer")
        asked = {"name": "Hauliers", "rows": rows(server, 2), "goal": "Book a call"}
        plan = operator.post("/api/batches/preview", json=asked).json()
        assert (plan["to_write"], plan["sites"], operator.get("/api/batches").json()["items"]) == (2, 1, [])

        started = operator.post("/api/batches", json=asked | {"limit": 1})
        url = started.headers["Location"]
        counts = ended(operator, url)["counts"]
        assert (started.status_code, counts["drafted"], counts["waiting"]) == (202, 1, 1)
        assert operator.post(f"{url}/continue").status_code == 202
        assert ended(operator, url)["counts"]["drafted"] == 2
        assert operator.post("/api/batches", json=asked).headers["Location"] == url

        assert operator.post(f"{url}/revise", json={"note": "Make it shorter."}).status_code == 403
        assert len(reviewer.post(f"{url}/revise", json={"note": "Make it shorter."}).json()["done"]) == 2
        ended(operator, url)
        rejected = reviewer.post(f"{url}/reject", json={"note": "Not now."}).json()["done"]
        found = [(row["ref"], row["status"]) for row in operator.get(f"{url}/rows").json()["items"]]
        assert found == [(ref, "rejected") for ref in rejected]
        assert [ref[-2:] for ref in rejected] == ["@2", "@2"]
        usage = operator.get("/api/usage", params={"batch": started.json()["id"], "by": ["agent", "day"]})
        assert (list(usage.json()["by"]), usage.json()["total"]["calls"] > 0) == (["agent", "day"], True)
        assert reviewer.get("/api/usage").json()["total"]["calls"] < usage.json()["total"]["calls"]


def test_only_its_owner_runs_a_batch_and_another_operator_cannot_find_it(server, operator, reviewer):
    server.add_user("other", "operator")
    other = server.client("other")
    batch = operator.post("/api/batches", json={"rows": rows(server), "limit": 1}).json()["id"]
    url = f"/api/batches/{batch}"
    answers = [other.get(path) for path in (url, f"{url}/rows", f"/api/usage?batch={batch}")]
    answers += [other.post(f"{url}/{action}") for action in ("continue", "cancel", "withdraw")]
    assert {answer.status_code for answer in answers} == {404}
    assert [len(client.get("/api/batches").json()["items"]) for client in (other, reviewer)] == [0, 1]
    assert [reviewer.post(f"{url}/{action}").status_code for action in ("continue", "cancel")] == [403, 403]
    assert reviewer.post("/api/batches", json={"rows": rows(server)}).status_code == 403

    assert operator.post(f"{url}/continue", json={"limit": 2}).json()["counts"]["queued"] == 2
    counts = operator.post(f"{url}/cancel").json()["counts"]
    assert (counts["cancelled"], counts["waiting"]) == (2, 1)


def test_a_file_comes_as_its_content_with_its_own_columns(server, operator):
    file = f"Who;Where;Name\nana@northwind.example;{server.site};Zoë\n".encode("mac-roman")
    asked = {"file_base64": base64.encodebytes(file).decode(), "encoding": "mac-roman"}
    plan = operator.post(
        "/api/batches/preview", json=asked | {"columns": {"email": "Who", "website": "Where"}}
    )
    assert [(row["email"], row["name"]) for row in plan.json()["rows"]] == [("ana@northwind.example", "Zoë")]


def test_separators_in_a_row_stay_in_their_field(server, operator):
    lead = rows(server, 1)[0] | {"company": 'North; "Wind", Ltd', "notes": "One\nother@kestrel.example,b;c"}
    url = operator.post("/api/batches", json={"rows": [lead]}).headers["Location"]
    (row,) = operator.get(f"{url}/rows").json()["items"]
    assert (row["email"], row["company"], row["outcome"]) == (lead["email"], lead["company"], "queued")


def test_neither_a_list_nor_a_rows_site_is_read_from_the_servers_disk(server, tmp_path):
    (page := tmp_path / "private.html").write_text(script.PAGES["/"])
    (file := tmp_path / "leads.csv").write_text(f"email,website\nana@northwind.example,{server.site}\n")
    admin = server.client("admin")
    for asked in ({"file_base64": str(file)}, {"file": str(file)}, {"name": str(file)}):
        assert admin.post("/api/batches/preview", json=asked).status_code == 422
    leads = [
        {"email": f"{n}@gmail.com", "website": site} for n, site in enumerate((str(page), page.as_uri()))
    ]
    plan = admin.post("/api/batches/preview", json={"rows": leads}).json()
    assert (plan["skipped"], plan["sites"]) == (2, 0)


def test_a_bad_list_is_refused_with_its_cause_and_nothing_is_stored(server, operator):
    good = rows(server)
    causes = [
        ({}, "Give the list once"),
        ({"rows": good, "file_base64": ""}, "Give the list once"),
        ({"rows": []}, "The list"),
        ({"file_base64": "é"}, "base64"),
        ({"rows": [{"mail": "ana@northwind.example"}]}, "rows.0.email"),
        ({"rows": good, "limit": 0}, "at least 1"),
        ({"rows": good, "sender": "nobody"}, "nobody"),
    ]
    for asked, cause in causes:
        answer = operator.post("/api/batches", json=asked)
        assert (answer.status_code, cause in answer.text) == (422, True), answer.text
    assert operator.get("/api/batches").json() == {"items": [], "next": None}
