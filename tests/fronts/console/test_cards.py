"""What a card says and offers is so, and stays so while its page is open."""

import pytest
from playwright.sync_api import expect

from baton.fronts.console.chat import TURNS_A_PAGE
from tests.fronts.console.test_browser import say, sign_in
from tests.support import script
from tests.support.drivers.console import Visitor, parsed
from tests.support.model_server import call, status
from tests.support.server import served


def words(element):
    return " ".join(element.get_text().split())


def test_a_card_follows_its_draft_under_earlier_messages_and_in_another_conversation(page, server):
    admin, own, other = (
        server.user("admin"),
        server.pending("admin"),
        server.pending(to="jo@larkspur.example"),
    )
    for message in (f"/show {other.ref}", *["/help"] * TURNS_A_PAGE):
        server.desk.chat(admin, message, own.conversation)
    page.clock.install()
    sign_in(page, server, "admin", f"/chat/{own.conversation}")
    page.get_by_text("Earlier messages").click()
    page.get_by_label(f"Draft {own.ref}").get_by_role("button", name="Approve").click()
    expect(page.get_by_label(f"Draft {own.ref}").locator(".status")).to_have_text("Sent")
    server.desk.reject(admin, other.ref)
    page.clock.fast_forward(10_000)
    expect(page.get_by_label(f"Draft {other.ref}").locator(".status")).to_have_text("Rejected")


def test_on_a_phone_a_card_arrives_with_its_recipient_in_view_and_has_its_sources(page, server):
    draft = server.pending("admin")
    page.set_viewport_size({"width": 390, "height": 600})
    sign_in(page, server, "admin", f"/chat/{draft.conversation}")
    expect(page.locator(".card .addresses")).to_be_in_viewport(ratio=1)
    say(page, f"/show {draft.ref}")
    expect(page.locator(".card .addresses").nth(1)).to_be_in_viewport(ratio=1)
    expect(page.locator(".card .sources").last).to_contain_text(script.FACT)


def test_an_edited_version_gets_a_card_and_a_reopened_one_shows_the_rejection(server):
    draft, reviewer, visitor = server.pending(), server.user("reviewer"), Visitor(server, "admin")
    edited = server.desk.edit(reviewer, draft.ref, subject="Fewer miles")
    server.desk.reject(reviewer, edited.ref, "They are a customer")
    reopened = server.desk.reopen(server.user("operator"), edited.ref)
    assert (edited.reopened_by, reopened.reopened_by) == (None, "operator")

    cards = visitor.page(f"/chat/{draft.conversation}").select(".card")
    assert [card["aria-label"] for card in cards] == [f"Draft {one.ref}" for one in (draft, edited, reopened)]
    assert "Edited by reviewer" in words(cards[1])
    for shown in (cards[2], visitor.page(f"/review/{reopened.ref}").select_one("main")):
        assert "Reopened by operator" in words(shown)
        assert "Edited by operator" not in words(shown)
        assert "They are a customer" in words(shown.select_one(".notice"))


def test_a_draft_from_before_a_stricter_policy_shows_todays():
    with served(worker=False, review={"approvals": 2}) as before:
        ref = before.desk.approve(before.user("admin"), before.pending("admin").ref).ref
    with served(worker=False, review={"approvals": 2, "four_eyes": True, "expiry_hours": 48}) as server:
        server.tokens |= before.tokens
        shown = Visitor(server, "reviewer").page(f"/review/{ref}")
    # Its author's approval no longer counts, so the next one sends nothing.
    assert words(shown.select_one(".approve")) == "Approve"
    assert "0 of 2 approvals" in words(shown.select_one(".sheet .toolbar"))
    assert "Expires in 2 days" in words(shown.select_one(".sheet .toolbar"))


def test_whoever_loses_the_reviewer_role_keeps_their_conversation_but_not_a_colleagues_card(server):
    server.add_user("kim", "operator", "reviewer")
    ref = server.pending().ref
    turn = server.desk.chat(server.user("kim"), f"/show {ref}")
    server.desk.change_user(server.user("admin"), "kim", ["operator"])
    shown = Visitor(server, "kim").client.get(f"/chat/{turn.conversation}").raise_for_status()
    assert f"{ref} is a colleague’s draft" in words(parsed(shown))
    assert script.SUBJECT not in shown.text
    assert server.desk.turn(server.user("kim"), turn.id).drafts == []


def test_a_submitted_text_is_not_shown_as_something_that_the_user_said(server):
    draft = server.desk.submit(server.user("operator"), "Hello", "Would a call help?", to=script.TO)
    shown = Visitor(server, "operator").page(f"/chat/{draft.conversation}")
    assert not shown.select(".message")
    assert "operator submitted a text" in words(shown.select_one(".resumed"))


@pytest.mark.parametrize("moves_on", [False, True])
def test_a_failed_turn_is_tried_again_once_even_if_the_chat_has_moved_on(model, moves_on):
    with served(**model.settings()) as server:
        user, visitor = server.user("operator"), Visitor(server, "operator")
        model.script(status(401), call("reply", text="Nothing is waiting."))
        failed = server.desk.chat(user, "What is waiting?")
        path = f"/chat/{failed.conversation}"
        if moves_on:
            server.desk.chat(user, "/help", failed.conversation)
        action = visitor.page(path).select_one("form.retry")["action"]
        for _ in range(2):
            visitor.submit(action, path).raise_for_status()
        again = server.desk.try_again(user, failed.id)
        assert (again.status, again.id != failed.id, len(model.requests)) == ("done", moves_on, 2)
        assert "Nothing is waiting." in words(visitor.page(path))
        assert not visitor.page(path).select("form.retry")


def test_a_failed_revision_is_tried_again_with_its_note(model):
    with served(**model.settings()) as server:
        draft, reviewer = server.pending(), server.user("reviewer")
        model.script(status(401), script.submit(script.SHORTER), script.forward())
        failed = server.desk.revise(reviewer, draft.ref, "Make it shorter")
        for name, offered in (("operator", 0), ("reviewer", 1)):
            assert len(Visitor(server, name).page(f"/chat/{draft.conversation}").select(".retry")) == offered
        again = server.desk.try_again(reviewer, failed.id)
        assert "You run 140" in again.drafts[0].text
        assert "Make it shorter" in model.requests[1].text


def test_only_whoever_may_cancel_a_turn_is_offered_it(server):
    draft = server.pending()
    server.desk.revise(server.user("reviewer"), draft.ref, "Shorter", wait=False)
    pages = [
        Visitor(server, name).page(f"/chat/{draft.conversation}")
        for name in ("operator", "reviewer", "admin")
    ]
    assert [bool(shown.select(".working button")) for shown in pages] == [True, True, False]
