import csv
import io
import re

from fastapi import FastAPI
from playwright.sync_api import expect

from baton import create_app
from baton.fronts.console import batches, formats
from baton.fronts.web.limits import MAX_UPLOAD_BODY_BYTES, MAX_UPLOAD_BYTES
from tests.fronts.console.test_browser import sign_in
from tests.support.drivers.console import Visitor, parsed, problem
from tests.support.server import served

MARKUP = "<img src=x onerror=alert(1)>"


def leads(server, rows=2, notes=""):
    lines = (f"Jo {n},jo{n}@northwind.example,{server.site}/northwind/,{notes}\n" for n in range(rows))
    return f"Name,Email,Website,Notes\n{''.join(lines)}".encode()


def upload(visitor, data, **fields):
    proof = visitor.page("/batches").select_one("[name=csrf]")["value"]
    return visitor.client.post(
        "/batches/new", data={"csrf": proof, "sender": "default", **fields}, files={"file": ("a.csv", data)}
    )


def send_again(visitor, preview, **fields):
    form = parsed(preview).select_one(".panel")
    kept = {field["name"]: field["value"] for field in form.select("input[value]")}
    kept |= {"goal": form.select_one("[name=goal]").text, "sender": "default"}
    return visitor.client.post(
        "/batches/new", files={name: (None, text) for name, text in (kept | fields).items()}
    )


def mounted(desk):
    inner, outer = create_app(desk), FastAPI()
    outer.mount("/team", inner)
    outer.state.closing = inner.state.closing
    return outer


def test_a_list_is_settled_tried_finished_exported_and_rejected_under_a_prefix(page, complaints):
    with served(make_app=mounted) as server:
        rows = "".join(
            f"{MARKUP},jo{n}@a.example,jo{n}@b.example,{server.site}/northwind/\n" for n in range(6)
        )
        file = {"name": "a.csv", "mimeType": "text/csv", "buffer": f"Name,A,B,Website\n{rows}".encode()}
        page.goto(f"{server.url}/team/batches")
        page.get_by_label("Your token").fill(server.tokens["admin"])
        page.keyboard.press("Enter")
        page.get_by_label("Lead list").set_input_files(file)
        page.get_by_role("button", name="Preview").click()
        expect(page.get_by_role("alert")).to_contain_text("There are addresses in: A, B.")
        assert "422" in complaints.pop()
        expect(page.locator(".samples")).to_contain_text("jo0@b.example · jo1@b.example")
        page.locator("[name=column-email]").select_option("B")
        page.get_by_role("button", name="Preview again").click()
        expect(page.locator(".figures")).to_contain_text("6 of 6 rows")
        page.get_by_label("Goal").fill("A call")
        expect(page.get_by_role("button", name="Start all")).to_be_disabled()
        page.get_by_role("button", name="Preview again").click()
        expect(page.locator(".figures")).to_contain_text("6 of 6 rows")
        assert server.desk.batches(server.user("admin")) == []

        page.get_by_role("button", name="Try 5").click()
        expect(page.locator("#rows .ref")).to_have_count(5, timeout=60_000)
        page.get_by_role("button", name="Carry on with 1 row").click()
        expect(page.locator("#progress")).to_contain_text(re.compile(r"Finished\s+6 drafted"))
        expect(page.locator("#rows")).to_contain_text(MARKUP)
        with page.expect_download() as download:
            page.get_by_role("link", name="Export CSV").click()
        exported = csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig")))
        assert [row["email"] for row in exported] == [f"jo{n}@b.example" for n in range(6)]

        page.get_by_role("link", name="Review its drafts").click()
        expect(page.locator("[name=batch] :checked")).to_contain_text("a.csv")
        page.go_back()
        page.get_by_text("Change every draft").click()
        page.get_by_role("button", name="Reject all").click()
        page.get_by_role("button", name="Reject 6 drafts").click()
        expect(page.locator(".outcome")).to_have_text("6 drafts rejected.")
        page.locator("#rows .ref").first.click()
        expect(page.locator(".addresses")).to_contain_text("jo0@b.example")


def test_any_server_starts_what_another_previewed_even_past_the_usual_body_limit(server):
    preview = upload(Visitor(server, "operator"), leads(server, 300, "n" * 4_000))
    assert "300 of 300 rows" in preview.text
    with served(worker=False) as other:
        other.tokens = server.tokens
        visitor = Visitor(other, "operator")
        proof = visitor.page("/batches").select_one("[name=csrf]")["value"]
        started = send_again(visitor, preview, step="try", csrf=proof)
        assert parsed(started).select_one("#progress .meta").text.split() == [
            "Running",
            "5",
            "queued",
            "295",
            "not",
            "started",
        ]
        assert "5 cancelled" in visitor.submit(f"{started.url.path}/cancel", "/batches").text


def test_an_upload_needs_a_session_its_proof_and_a_file_within_the_limit(server):
    visitor, files = Visitor(server, "operator"), {"file": ("a.csv", leads(server))}
    assert server.client().post("/batches/new", files=files).status_code == 401
    assert visitor.client.post("/batches/new", files=files, data={"step": "all"}).status_code == 403
    assert "needs the role operator" in problem(upload(Visitor(server, "reviewer"), leads(server)))
    assert "larger than 10 MB" in problem(upload(visitor, b"x" * (MAX_UPLOAD_BYTES + 1)))
    assert upload(visitor, b"x" * MAX_UPLOAD_BODY_BYTES).status_code == 413
    assert visitor.submit("/chat", text="x" * 1_000_001).status_code == 413
    assert "Choose a CSV" in problem(visitor.submit("/batches/new", "/batches"))
    assert "Choose it again" in problem(visitor.submit("/batches/new", "/batches", carried="é"))
    assert server.desk.batches(server.user("admin")) == []


def test_a_batch_is_hidden_from_other_operators_and_never_approved_whole(server):
    path = upload(Visitor(server, "admin"), leads(server), step="all").url.path
    operator, reviewer = Visitor(server, "operator"), Visitor(server, "reviewer")
    assert {operator.client.get(page).status_code for page in (path, f"{path}/results.csv")} == {404}
    assert [button["value"] for button in reviewer.page(path).select("[name=action]")] == [
        "revise",
        "reject",
        "withdraw",
    ]
    assert reviewer.submit(path, action="approve").status_code == 422
    assert "0 drafts withdrawn" in reviewer.submit(path, action="withdraw").text


def test_the_count_of_what_waits_is_bounded(server, monkeypatch):
    monkeypatch.setattr(formats, "MOST_COUNTED", 2)
    for _ in range(4):
        server.pending()
    assert Visitor(server, "reviewer").page("/review").select_one(".count").text == "2+"
    assert server.desk.tally(server.user("reviewer"), limit=3).reviews == 3


def test_a_fork_is_shown_beside_its_original():
    with served() as server:
        user, visitor = server.user("operator"), Visitor(server, "operator")
        original = server.desk.chat(user, server.request).drafts[0]
        fork = server.desk.fork(user, original.ref).drafts[0]
        assert visitor.page(f"/review/{fork.ref}").select_one(".original .ref").text == original.ref
        assert visitor.page(f"/review/{original.ref}").select(".original") == []


def test_a_guessed_encoding_can_be_replaced_and_a_skip_is_explained():
    data = "Name,Email,Status\nZoë,z@acme.example,bounced\n".encode("mac-roman")
    with served() as server:
        visitor = Visitor(server, "admin")
        guessed = upload(visitor, data)
        assert parsed(guessed).select_one("[name=encoding]")
        chosen = send_again(visitor, guessed, encoding="mac-roman")
        started = send_again(visitor, chosen, step="all")
        for page in (parsed(chosen), parsed(started)):
            assert all(words in page.select_one(".leads").text for words in ("Zoë", 'Status says "bounced"'))


def test_a_changed_goal_is_previewed_again_and_a_second_upload_skips_those_with_a_draft(server):
    visitor = Visitor(server, "operator")
    changed = send_again(visitor, upload(visitor, leads(server)), goal="A call", step="all")
    assert "Nothing was started" in changed.text
    assert server.desk.batches(server.user("admin")) == []
    send_again(visitor, changed, step="all")

    again = upload(visitor, leads(server), goal="A short call")

    assert "0 of 2 rows" in again.text
    assert "is being written in batch" in parsed(again).select_one(".leads").text
    assert "2 of 2 rows" in send_again(visitor, again, write_again="on").text


def test_a_row_is_mended_on_its_page_and_exported_with_its_line(server):
    visitor = Visitor(server, "operator")
    path = upload(visitor, leads(server).replace(b"jo1@", b"jo1@@"), step="all").url.path
    row = visitor.page(f"{path}?outcome=skipped").select_one(".leads .buttons a")["href"]

    refused = visitor.submit(row, email="still wrong")
    assert "not an email address" in problem(refused)
    assert parsed(refused).select_one("[name=email]")["value"] == "still wrong"
    assert "2 queued" in visitor.submit(row, email="jo1@northwind.example").text
    exported = csv.DictReader(
        io.StringIO(visitor.client.get(f"{path}/results.csv").content.decode("utf-8-sig"))
    )
    shown = [cell.get_text(" ") for cell in visitor.page(path).select(".leads td:first-child")]
    assert shown == [f"{one['row']} line {one['line']}" for one in exported] == ["1 line 2", "2 line 3"]


def test_older_batches_can_be_reached(server, monkeypatch):
    monkeypatch.setattr(batches, "BATCHES_LISTED", 1)
    visitor = Visitor(server, "operator")
    oldest, _ = (upload(visitor, leads(server, rows), step="all").url.path for rows in (1, 2))
    older = visitor.page(visitor.page("/batches").select_one(".pager a")["href"])
    assert [link["href"] for link in older.select("main .entries a")] == [oldest]


def test_a_running_batch_says_that_it_lost_the_server_and_keeps_a_slow_cancel_busy(server, page):
    started = upload(Visitor(server, "operator"), leads(server), step="all")
    sign_in(page, server, "operator", started.url.path)
    held = []
    page.route("**/cancel", lambda route: held.append(route))
    page.get_by_role("button", name="Cancel the rest").click()
    page.context.set_offline(True)
    expect(page.locator(".connection")).to_contain_text("cannot be reached")
    page.context.set_offline(False)
    expect(page.locator(".connection")).to_be_empty()
    expect(page.locator("#controls")).to_have_attribute("aria-busy", "true")
    held[0].continue_()
    expect(page.locator("#progress")).to_contain_text("2 cancelled")
