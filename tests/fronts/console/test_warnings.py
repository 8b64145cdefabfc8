from playwright.sync_api import expect

from tests.fronts.console.test_browser import sign_in
from tests.support.server import eventually


def test_a_stale_page_is_told_of_a_new_warning_and_may_then_approve(page, server, complaints):
    draft = server.pending()
    sign_in(page, server, "reviewer", f"/review/{draft.ref}")
    other = server.pending()
    approve = page.get_by_role("button", name="Approve and send")
    approve.click()
    expect(page.locator(".decision .problem")).to_contain_text(f"is waiting for review ({other.ref})")
    assert server.outbox() == []
    assert "409" in complaints.pop()
    with page.expect_navigation():
        approve.click()
    eventually(server.outbox)
    expect(page.locator(".note.flagged")).to_contain_text("This recipient was written to")
