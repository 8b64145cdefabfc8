from contextlib import contextmanager
from typing import Annotated, Literal

import pytest
from playwright.sync_api import expect
from pydantic import Field

from tests.fronts.console.test_browser import MARKUP, say, sign_in
from tests.support.drivers.console import Visitor, parsed, problem
from tests.support.model_server import call
from tests.support.server import served

NOTE = "We refund any order within 30 days of delivery."
ASK = "Refund order A-17, as it came broken"


@pytest.fixture
def refunds():
    return []


@pytest.fixture
def billing(model, refunds):
    """Serves a desk whose specialist will ask to refund an order. One named `lost` gets no answer."""

    def issue_refund(
        order: str,
        amount: Annotated[float, Field(gt=0, description="In pounds, with tax.")],
        method: Literal["card", "credit"] = "card",
        reason: str | None = None,
    ) -> str:
        """Pay money back to a customer."""
        refunds.append((order, amount, reason))
        if order == "lost":
            raise TimeoutError("The bank did not answer.")
        return f"Refund R-1 {MARKUP}"

    @contextmanager
    def serve(order="A-17", reason=None, **settings):
        agent = {"description": "Refunds", "prompt": "Refund.", "tools": [issue_refund]}
        model.script(call("transfer_to_billing"), call("issue_refund", order=order, amount=20, reason=reason))
        model.fallback = lambda _: call("finish", text="That is settled.")
        specialists = {"billing": agent | {"needs_approval": ["issue_refund"]}}
        with served(specialists=specialists, **model.settings(), **settings) as server:
            yield server

    return serve


def texts(page, selector):
    return [" ".join(one.get_text().split()) for one in page.select(selector)]


def approve(visitor, ref):
    return parsed(visitor.submit(f"/review/{ref}/decision", f"/review/{ref}", verdict="approve"))


def test_a_text_to_copy_shows_nothing_of_mail_and_offers_copying_only_while_approved(server):
    draft = server.desk.submit(server.user("operator"), "", NOTE, kind="text")
    visitor, path = Visitor(server, "reviewer"), f"/review/{draft.ref}"
    for page in map(visitor.page, (path, f"{path}/edit", f"/chat/{draft.conversation}")):
        assert page.select(".addresses, .subject, .footer, [data-copy]") == []
    assert texts(visitor.page(path), "[value=approve]") == ["Approve to copy"]
    assert texts(visitor.page("/review"), ".to, .clamped") == ["Text to copy", NOTE]

    assert approve(visitor, draft.ref).select_one(".outcome [data-copy]")["data-copy"] == NOTE
    edited = visitor.submit(f"{path}/edit", body=f"{NOTE} Thanks.")
    assert parsed(edited).select("[data-copy]") == visitor.page(path).select("[data-copy]") == []
    assert texts(visitor.page(f"{edited.url.path}?since=1"), ".prose")[0].startswith(NOTE)


def test_a_submitted_text_names_who_handed_in_it_and_its_evidence_and_marks_the_teams_files(tmp_path):
    shipping = "Parcels leave our warehouse in Leeds within two working days."
    (file := tmp_path / "shipping times.md").write_text(shipping)
    kinds = {"support_answer": {"description": "An answer", "evidence": [str(file)], "transport": "helpdesk"}}
    with served(worker=False, kinds=kinds, transports={"helpdesk": lambda _: "Ticket 7"}) as server:
        body = f"{NOTE} {shipping}"
        draft = server.desk.submit(server.user("operator"), "", body, kind="support_answer", evidence=[NOTE])
        visitor = Visitor(server, "reviewer")
        page = visitor.page(f"/review/{draft.ref}")
        approve(visitor, draft.ref)
        listed = texts(visitor.page("/deliveries"), ".to, .entries .status")
    assert "Submitted by operator. No agent" in page.text
    assert texts(page, "figcaption") == [
        "Evidence supplied by operator, not fetched",
        "From the file shipping times.md · your team’s own",
    ]
    assert page.select("figcaption a") == []
    assert texts(page, "[value=approve]") == ["Approve and send"]
    assert listed == ["Support answer", "Sent"]


def test_a_wrong_argument_is_kept_and_named_and_whoever_edits_cannot_approve(billing, refunds):
    with billing(review={"four_eyes": True}) as server:
        ref = server.desk.chat(server.user("operator"), ASK).drafts[0].ref
        visitor, path = Visitor(server, "reviewer"), f"/review/{ref}/edit"
        wrong = visitor.submit(path, **{"argument:amount": "lots", "argument:reason": "Broken"})
        assert "amount" in problem(wrong)
        typed = [field["value"] for field in parsed(wrong).select(".arguments input")]
        assert typed == ["A-17", "lots", "card", "Broken"]

        edited = visitor.submit(path, **{"argument:amount": "12.5"})
        assert texts(parsed(edited), "[name=verdict]") == ["Ask for changes", "Reject"]
        assert texts(visitor.page(f"{edited.url.path}?since=1"), "del, ins") == ["20.0", "12.5"]
        done = approve(Visitor(server, "admin"), edited.url.path.rpartition("/")[2])
    assert refunds == [("A-17", 12.5, None)]
    assert texts(done, ".outcome .result") == [f"Refund R-1 {MARKUP}"]


def test_a_call_that_may_have_run_is_settled_in_a_tools_words(billing):
    with billing(order="lost") as server:
        draft = server.desk.chat(server.user("operator"), ASK).drafts[0]
        visitor = Visitor(server, "reviewer")
        approve(visitor, draft.ref)
        choices = texts(visitor.page("/deliveries"), ".stuck button")
        settled = parsed(visitor.submit(f"/deliveries/{draft.ref}", "/deliveries", outcome="sent"))
        timeline = visitor.page(f"/timeline/{draft.conversation}")
    assert choices == ["It ran", "It did not: run it now", "It did not: leave it"]
    assert texts(settled, ".entries .status") == ["Ran"]
    assert f"Ran: {draft.ref}" in " ".join(texts(timeline, ".afterwards li"))


def test_an_approved_call_runs_and_its_agent_goes_on_in_the_open_chat(page, billing, refunds):
    with billing(reason="\nBroken\nlid") as server:
        sign_in(page, server, "admin")
        say(page, ASK)
        for words in ("Pay money back to a customer.", "billing", ASK, "In pounds, with tax."):
            expect(page.locator(".card")).to_contain_text(words)
        page.get_by_role("link", name="Open its review").click()
        page.get_by_role("link", name="Edit").click()
        page.get_by_label("amount").fill("15")
        with page.expect_navigation():
            page.keyboard.press("Enter")
        review = page.url
        expect(page.get_by_role("button", name="Approve and run")).to_be_visible()
        page.get_by_role("complementary", name="Evidence").get_by_role("link", name="Chat").click()
        expect(page.locator(".card")).to_contain_text(["replaced", "Approve and run"])
        approve(Visitor(server, "reviewer"), review.partition("?")[0].rpartition("/")[2])

        expect(page.locator(".exchange", has=page.locator(".resumed"))).to_contain_text("That is settled.")
        expect(page.locator(".resumed .result")).to_have_text(f"Refund R-1 {MARKUP}")
        expect(page.locator(".message")).to_have_text([ASK])
        expect(page.locator("#thread")).not_to_contain_text("has not run")
        page.goto(review)
        page.get_by_role("link", name="See how the agent went on").click()
        expect(page.locator(":target .resumed")).to_be_visible()
    assert refunds == [("A-17", 15, "\nBroken\nlid")]


def test_the_copy_button_puts_the_approved_text_on_the_clipboard(page, server):
    text = f'{NOTE}\n\n"Thanks" & {MARKUP}'
    ref = server.desk.submit(server.user("operator"), "", text, kind="text").ref
    server.desk.approve(server.user("reviewer"), ref)
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    sign_in(page, server, "operator", f"/review/{ref}")
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_text("Copied.")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == text
