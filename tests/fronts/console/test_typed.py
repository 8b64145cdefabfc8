"""What was typed outlasts other pages, a new session and a lost server."""

from playwright.sync_api import expect

from baton import Desk, create_app
from tests.fronts.console.test_browser import sign_in, stored
from tests.support.drivers.console import Visitor, problem
from tests.support.server import hosted


def test_a_note_outlasts_show_changes_and_is_gone_once_it_is_sent(page, server):
    ref = server.desk.edit(server.user("admin"), server.pending().ref, subject="Fewer miles").ref
    sign_in(page, server, "reviewer")
    page.get_by_label("Note").fill("Checked the figures")
    with page.expect_navigation():
        page.get_by_text("Show changes").click()
    expect(page.get_by_label("Note")).to_have_value("Checked the figures")
    with page.expect_navigation():
        page.get_by_role("button", name="Reject").click()
    page.goto(f"{server.url}/review/{ref}")
    assert stored(server, ref).decisions[0].note == "Checked the figures"
    expect(page.get_by_text("not recorded")).to_have_count(0)


def test_an_edit_outlasts_signing_in_again_here_or_in_another_tab(page, server, complaints):
    draft = server.pending()
    sign_in(page, server, "reviewer", f"/review/{draft.ref}/edit")
    page.get_by_label("Body").fill("Would a call help?")
    page.context.clear_cookies()
    page.get_by_role("button", name="Save").click()
    page.locator(".problem").get_by_role("link", name="Sign in").click()
    page.get_by_label("Your token").fill(server.tokens["reviewer"])
    page.keyboard.press("Enter")
    expect(page.get_by_label("Body")).to_have_value("Would a call help?")

    other = page.context.new_page()
    sign_in(other, server, "admin", "/signin")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("form.letter .problem")).to_contain_text("now signed in as admin")
    sign_in(other, server, "reviewer", "/signin")
    with page.expect_navigation():
        page.get_by_role("button", name="Save").click()
    saved = stored(server, draft.id)
    assert (saved.version, saved.text, saved.edited_by) == (2, "Would a call help?", "reviewer")
    complaints[:] = [line for line in complaints if "401" not in line and "403" not in line]


def test_a_page_that_has_lost_its_server_says_so_and_recovers(page, server):
    draft, lost = server.pending("admin"), page.locator(".connection")
    page.clock.install()
    desk = Desk(server.desk.settings, worker=False)
    with desk.blocking:
        with hosted(create_app(desk)) as server.url:
            sign_in(page, server, "admin", f"/chat/{draft.conversation}")
            page.get_by_label("Note").fill("Checked")
        expect(lost).to_contain_text("cannot be reached")
        page.get_by_role("button", name="Reject").click()
        expect(page.locator(".card .problem")).to_contain_text("cannot be reached")
        expect(page.get_by_label("Note")).to_have_value("Checked")
        with hosted(create_app(desk), int(server.url.rpartition(":")[2])):
            page.clock.fast_forward(10_000)
            expect(lost).to_be_empty()


def test_a_second_request_for_changes_is_not_dropped(server):
    ref = server.pending().ref
    server.desk.revise(server.user("admin"), ref, "Shorter", wait=False)
    answer = Visitor(server, "reviewer").submit(
        f"/review/{ref}/decision", "/review", verdict="revise", note="Mention the depot"
    )
    assert "already sent back" in problem(answer)
    assert "Mention the depot" in answer.text


def test_signing_out_from_a_second_tab_works(server):
    visitor = Visitor(server, "reviewer")
    stale = {"csrf": visitor.page("/review").select_one("[name=csrf]")["value"]}
    visitor.submit("/signout", "/review")
    assert visitor.client.post("/signout", data=stale).raise_for_status().url.path == "/signin"

    visitor.submit("/signin", token=server.tokens["reviewer"])
    assert "Sign out?" in visitor.client.post("/signout", data=stale).text
