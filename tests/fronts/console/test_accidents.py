"""Stray keys, second taps, stale pages and lost responses, in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.fronts.console.test_browser import press, say, sign_in, stored
from tests.support.chats import said
from tests.support.mail_server import MailServer
from tests.support.server import served

HALF_A_SECOND_IN = """addEventListener("animationstart", ({ target }) => {
  for (const animation of target.getAnimations()) Object.assign(animation, { currentTime: 500 }).pause();
})"""


@pytest.fixture
def posts(page):
    """What the page has posted, signing in aside."""
    seen = []
    page.on(
        "request", lambda sent: sent.method == "POST" and "signin" not in sent.url and seen.append(sent.url)
    )
    return seen


@pytest.mark.parametrize("typed", ["a bit long", "Anna\n", "too formal\n"])
def test_typing_outside_the_note_decides_nothing_and_lands_in_the_note(page, server, posts, typed):
    server.pending()
    sign_in(page, server, "reviewer")
    page.keyboard.type(typed)
    expect(page.get_by_label("Note")).to_have_value(typed)
    assert posts == []


def test_escape_disarms_and_only_enter_gives_a_verdict(page, server, posts):
    ref = server.pending().ref
    sign_in(page, server, "reviewer")
    for letter in "arc":
        for key in (letter, "Escape", "Enter", "Space"):
            page.keyboard.press(key)
    for name in ("Approve", "Reject"):
        page.get_by_role("button", name=name).press("Space")
    assert posts == []
    press(page, "Escape", "a", "Enter")
    assert stored(server, ref).status == "approved"


@pytest.mark.parametrize("clicks", [1, 2])
def test_a_second_tap_does_not_land_on_the_next_draft(page, server, posts, clicks):
    second, first = server.pending(), server.pending()
    sign_in(page, server, "reviewer")
    button = page.get_by_role("button", name="Approve")
    if clicks == 1:  # A tap may count as a first click. Time stands still, as the machine may be slow.
        page.add_init_script(HALF_A_SECOND_IN)
    with page.expect_navigation():
        button.click()
    if clicks == 2:
        button.click(trial=True)
    box = button.bounding_box()
    page.mouse.move(box["x"] + 20, box["y"] + 10)
    page.mouse.down(click_count=clicks)
    page.mouse.up(click_count=clicks)
    page.reload()
    assert (len(posts), stored(server, first.ref).status) == (1, "approved")
    assert stored(server, second.ref).status == "pending"


def test_after_a_lost_response_a_repeat_is_dropped_and_another_message_is_not(page, server, complaints):
    conversation = server.desk.chat(server.user("admin"), "/facts").conversation
    sign_in(page, server, "admin", f"/chat/{conversation}")
    page.route(
        "**/chat/*",
        lambda route: (route.fetch(), route.abort()) if route.request.post_data else route.fallback(),
    )
    for message in ("/help", "/help", "/inbox"):
        with page.expect_event("requestfailed"):
            say(page, message)
        expect(page.locator(".composer")).not_to_have_attribute("aria-busy", "true")
    expect(page.locator(".message p")).to_have_text(["/facts", "/help", "/inbox"])
    assert len(said(server, "admin")) == 3
    page.unroute_all(behavior="ignoreErrors")
    complaints.clear()


def test_a_note_outlasts_a_card_that_was_decided_elsewhere(page, server):
    draft = server.pending("admin")
    sign_in(page, server, "admin", f"/chat/{draft.conversation}")
    page.get_by_label("Note").fill("Mention the depot")
    server.desk.reject(server.user("reviewer"), draft.ref)
    expect(page.get_by_text("not recorded: Mention the depot")).to_be_visible()


def test_a_stale_try_again_is_refused_and_a_held_sender_can_be_lifted(page, complaints, tmp_path):
    with MailServer(tmp_path) as mail, served(worker=False, **mail.settings()) as server:
        reviewer, mail.faults["rcpt"] = server.user("reviewer"), "550 5.1.1 No such user"
        ref = server.desk.approve(reviewer, server.pending().ref).ref
        sign_in(page, server, "reviewer", "/deliveries")
        mail.faults["accepted"] = "cut"
        server.desk.resolve_delivery(reviewer, ref, "retry")
        page.get_by_role("button", name="Try again").click()
        expect(page.get_by_text("uncertain after attempt 2")).to_be_visible()
        assert (len(mail.received), "409" in complaints.pop()) == (1, True)

        mail.faults["body"] = "550 5.4.5 Daily user sending limit exceeded."
        server.desk.approve(reviewer, server.pending().ref)
        page.reload()
        page.get_by_role("button", name="Lift the hold").click()
        expect(page.get_by_role("status")).to_contain_text("Delivered")
        assert len(mail.received) == 2


def test_a_note_with_a_second_approval_stays_in_its_field_and_is_said_to_be_unrecorded(
    page, server, complaints
):
    ref = server.pending().ref
    sign_in(page, server, "reviewer")
    server.desk.approve(server.user("admin"), ref)
    page.get_by_label("Note").fill("Checked the figures")
    page.get_by_role("button", name="Approve").click()
    expect(page.locator(".decision .problem")).to_contain_text("note was not recorded")
    expect(page.get_by_label("Note")).to_have_value("Checked the figures")
    assert "409" in complaints.pop()
