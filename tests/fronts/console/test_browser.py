import re
import threading

import pytest
from fastapi import FastAPI
from playwright.sync_api import expect

from baton import create_app
from tests.support import script
from tests.support.model_replies import call
from tests.support.server import served

MARKUP = '<img src=x onerror="alert(1)"><b>bold</b>'


def sign_in(page, server, name, path="/"):
    page.goto(server.url + path)
    page.get_by_label("Your token").fill(server.tokens[name])
    with page.expect_navigation():
        page.keyboard.press("Enter")


def say(page, message):
    page.get_by_label("Message").fill(message)
    page.keyboard.press("Enter")


def press(page, *keys):
    """The last key leads to another page."""
    with page.expect_navigation():
        for key in keys:
            page.keyboard.press(key)


def stored(server, ref):
    return server.desk.show(server.user("admin"), ref)


def held(gate, reply):
    return lambda _: gate.wait(30) and reply


def mounted(desk):
    inner, outer = create_app(desk), FastAPI()
    outer.mount("/team/baton", inner)
    outer.state.closing = inner.state.closing
    return outer


def test_a_request_is_drafted_revised_and_delivered_in_the_chat_under_a_prefix(page):
    with served(make_app=mounted) as server:
        sign_in(page, server, "admin", "/team/baton/")
        expect(page.get_by_text("not an LLM")).to_be_visible()
        say(page, server.request)
        expect(page.locator(".card")).to_contain_text("2,300 deliveries")
        expect(page.locator(".relay li")).to_have_text(["Triage", "Researcher", "Writer", "Approver"])
        page.evaluate("window.sameDocument = true")

        page.get_by_label("Note").fill("Make it warmer")
        page.get_by_role("button", name="Ask for changes").click()
        expect(page.locator(".card .status")).to_have_text(["Sent back", "Waiting"])
        assert server.outbox() == []
        page.get_by_role("button", name="Approve and send").click()
        expect(page.locator(".card .status")).to_have_text(["Sent back", "Sent"])
        assert page.evaluate("window.sameDocument")
        assert len(server.outbox()) == 1
        assert [cookie["path"] for cookie in page.context.cookies()] == ["/team/baton"]
        page.close()


def test_the_chat_shows_who_holds_the_baton_and_the_text_so_far_and_can_cancel(page, model, site):
    researching, checking = threading.Event(), threading.Event()
    triage, facts, submit, forward = script.straight(site.url)
    model.script(triage, held(researching, facts), submit, held(checking, forward))
    with served(**model.settings()) as server:
        sign_in(page, server, "operator")
        with page.expect_request("**/events*"):
            say(page, script.ask_for(site))
        holder = page.locator(".relay [aria-current]")
        expect(holder).to_have_text("Researcher")
        researching.set()
        expect(holder).to_have_text("Approver")
        page.reload()
        expect(page.locator(".writing")).to_contain_text("140 refrigerated trucks. We make")
        expect(page.locator(".writing")).to_contain_text("Being checked")

        page.get_by_role("button", name="Cancel").click()
        expect(page.locator(".reply")).to_contain_text("Cancelled by operator")
        checking.set()
        assert server.desk.inbox(server.user("admin")) == []
        for count in (2, 3):
            say(page, "/inbox")
            expect(page.locator(".reply")).to_have_count(count)
            expect(page.get_by_label("Message")).to_be_empty()
        page.close()


def test_the_timeline_draws_each_agent_in_turn_with_tokens_and_cost(page, model, site):
    model.script(*script.straight(site.url))
    with served(**model.settings(), prices={model.model: {"input": 5, "output": 20}}) as server:
        usage = server.desk.chat(server.user("operator"), script.ask_for(site)).usage
        sign_in(page, server, "operator", "/timeline")
    expect(page.locator(".totals")).to_contain_text(f"{usage.input_tokens + usage.output_tokens:,}")
    expect(page.locator(".totals")).to_contain_text(f"${usage.cost_usd:.4f}")
    expect(page.locator(".llm_call .tokens")).to_have_text([re.compile(r"\d \+ \d")] * 4)
    starts = [bar.bounding_box()["x"] for bar in page.locator(".step_start svg *").all()]
    assert len(starts) == 4
    assert starts == sorted(set(starts))
    page.locator(".tool_call summary", has_text="submit_draft").click()
    expect(page.locator("[open] dl")).to_contain_text(script.SUBJECT)


def test_a_card_follows_a_decision_made_elsewhere(page, server):
    draft = server.pending("admin")
    sign_in(page, server, "admin", f"/chat/{draft.conversation}")
    server.desk.reject(server.user("reviewer"), draft.ref)
    expect(page.locator(".card")).to_contain_text("was rejected by reviewer")
    expect(page.get_by_role("button", name="Approve")).to_have_count(0)


def test_pointing_at_a_sentence_or_focusing_it_lights_up_its_quote(page, server):
    sign_in(page, server, "reviewer", f"/review/{server.pending().ref}")
    lit = page.locator(".note.lit blockquote")
    page.locator(".sentence", has_text="140 refrigerated").hover()
    expect(lit).to_have_text(script.FACT)
    page.locator(".sentence", has_text="route-planning").focus()
    expect(lit).to_have_text(script.OFFER)


def test_the_inbox_is_cleared_by_keyboard_alone(page, server):
    third, second, first = (server.pending() for _ in range(3))
    sign_in(page, server, "reviewer")
    for key, reached in (("j", second), ("k", first)):
        press(page, key)
        assert page.url.endswith(reached.ref)

    press(page, "e")
    press(page, "Control+End", *" Thanks", "Control+Enter")
    assert stored(server, first.id).text.endswith("help? Thanks")
    press(page, "d")
    expect(page.locator("ins")).to_contain_text("Thanks")
    press(page, "a", "Enter")
    expect(page.get_by_role("status")).to_contain_text("was approved by reviewer")
    press(page, "r", *"a bad idea", "Enter")
    press(page, "c", *"shorter", "Enter")

    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    decisions = [stored(server, draft.id).decisions[0] for draft in (first, second, third)]
    assert [(made.verdict, made.note) for made in decisions] == [
        ("approve", None),
        ("reject", "a bad idea"),
        ("revise", "shorter"),
    ]
    assert len(server.outbox()) == 1


def test_enter_in_a_note_gives_no_verdict_and_single_keys_can_be_switched_off(page, server):
    ref = server.pending().ref
    sign_in(page, server, "reviewer")
    page.get_by_label("Note").press_sequentially("a\nb")
    expect(page.get_by_label("Note")).to_have_value("a\nb")
    for key in ("Escape", "?", "Space", "Escape", "a"):
        page.keyboard.press(key)
    expect(page.get_by_role("button", name="Approve")).not_to_be_focused()
    assert stored(server, ref).decisions == []


def test_typing_to_keep_a_note_is_no_shortcut_and_the_preference_can_be_deleted(page, server):
    older, _ = server.pending(), server.pending()
    sign_in(page, server, "reviewer", f"/review/{older.ref}")
    press(page, "r", *"no praise", "Tab", "k", "Shift+Tab", "Escape", "r", "Enter")
    page.get_by_role("link", name="Preferences").click()
    expect(page.locator(".preferences li")).to_contain_text("no praise")
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_text("No preferences here")).to_be_visible()


def test_a_stale_page_cannot_approve_a_newer_text(page, server, complaints):
    ref = server.pending().ref
    sign_in(page, server, "reviewer")
    newer = server.desk.edit(server.user("operator"), ref, body="Quite another text.")
    page.get_by_role("button", name="Approve and send").click()
    page.get_by_role("alert").get_by_role("link", name=newer.ref).first.click()
    expect(page.locator(".prose")).to_have_text("Quite another text.")
    assert (stored(server, newer.ref).status, server.outbox()) == ("pending", [])
    assert "409" in complaints.pop()


@pytest.mark.parametrize("cause", ["replaced", "signed out"])
def test_a_refused_edit_loses_nothing_typed(page, server, complaints, cause):
    ref = server.pending().ref
    sign_in(page, server, "reviewer", f"/review/{ref}/edit")
    page.get_by_label("Body").fill("Ten minutes of careful work.")
    if cause == "replaced":
        server.desk.edit(server.user("operator"), ref, subject="Another subject")
    else:
        server.desk.rotate_token(server.user("admin"), "reviewer")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text(
        "was replaced" if cause == "replaced" else "Sign in again"
    )
    expect(page.get_by_label("Body")).to_have_value("Ten minutes of careful work.")
    assert re.search("409|401", complaints.pop())


def test_markup_stays_text_and_every_screen_fits_a_phone(page, model, tmp_path):
    fact = f"{script.FACT[:-1]}, tagged {MARKUP.replace('<', '&lt;')} {'long' * 30}."
    (file := tmp_path / "page.html").write_text(script.page(fact, script.UNCITED, script.FILLER))
    model.script(script.facts(), script.submit(), script.forward(MARKUP))
    with served(**model.settings()) as server:
        server.tokens[MARKUP] = server.desk.add_user(server.user("admin"), MARKUP, ["admin"]).token
        user = server.user(MARKUP)
        (first,) = server.desk.draft(user, str(file), to=script.TO, goal=MARKUP, control="graph").drafts
        second = server.desk.edit(user, first.ref, subject=MARKUP, body=f"{first.text} {MARKUP}")
        server.desk.approve(user, second.ref, MARKUP, keep="company")
        page.set_viewport_size({"width": 340, "height": 700})
        sign_in(page, server, MARKUP, f"/review/{first.ref}")
        expect(page.locator(".note.cited")).to_contain_text(MARKUP)
        expect(page.locator(".note.cited a")).to_have_count(0)

        paths = [f"/review/{second.ref}{view}" for view in ("", "?since=1", "/edit")]
        paths += [f"/{view}/{first.conversation}" for view in ("chat", "timeline")]
        for path in (*paths, "/review?status=all", "/deliveries", "/preferences"):
            page.goto(server.url + path)
            expect(page.locator("main")).to_contain_text(MARKUP)
            assert page.locator("img, b").count() == 0, path
            assert page.evaluate("document.documentElement.scrollWidth") <= 340, path


def test_an_answer_is_laid_out_as_text_and_its_suggestion_is_a_button(page, model):
    command = f"/suppress {script.TO}"
    with served(**model.settings()) as server:
        ref = server.pending().ref
        lines = [f"{ref} is waiting for review. {MARKUP}", f"Or else. To decide: later, on {ref}"]
        text = "\n\n".join([*lines, "- one\n- *two*"])
        model.script(call("reply", text=text, suggestions=[command], show=[ref]))
        sign_in(page, server, "admin", "/chat")
        say(page, f"Never write to {script.TO} again")
        expect(page.locator(".reply p")).to_have_text(lines)
        expect(page.locator(".reply li")).to_have_text(["one", "*two*"])
        page.get_by_role("button", name=command).click()
        expect(page.locator(".reply").last).to_contain_text("will not be sent even if approved")
        expect(page.get_by_role("button", name=command)).to_be_disabled()
