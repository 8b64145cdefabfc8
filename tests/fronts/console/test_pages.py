import pytest

from baton.delivery import states
from baton.fronts.console import chat, conversations, inbox
from baton.persistence import drafts
from tests.support import script
from tests.support.drivers.console import Visitor, parsed, problem
from tests.support.server import served


def refs(page):
    return [ref.text for ref in page.select(".entries .ref")]


def follow(visitor, page, words):
    return visitor.page(page.find("a", string=lambda text: text and words in text)["href"])


def test_the_inbox_is_paged_and_filtered_by_status(server, monkeypatch):
    monkeypatch.setattr(inbox, "DRAFTS_A_PAGE", 2)
    rejected, *waiting = (server.pending().ref for _ in range(4))
    server.desk.reject(server.user("reviewer"), rejected)
    visitor = Visitor(server, "reviewer")
    first = visitor.page("/review")
    assert first.select_one(".count").text == "3"
    assert refs(first) + refs(follow(visitor, first, "Older")) == waiting[::-1]
    assert refs(follow(visitor, first, "Rejected")) == [rejected]
    assert "No drafts here" in follow(visitor, first, "Expired").text


def test_an_operator_sees_their_own_drafts_and_no_way_to_decide(server):
    own, other = server.pending().ref, server.pending("admin").ref
    visitor = Visitor(server, "operator")
    page = visitor.page(f"/review/{own}")
    assert (refs(page), page.select_one(".count").text, page.select("[name=verdict]")) == ([own], "1", [])
    assert visitor.client.get(f"/review/{other}").status_code == 404


def test_a_reviewer_reads_the_chat_behind_a_draft_and_cannot_write_in_it(server):
    page = Visitor(server, "reviewer").page(f"/chat/{server.pending().conversation}")
    assert "Only operator can write here" in page.text
    assert page.select("[name=text]") == []


def test_approvals_so_far_and_expiry_are_shown_and_what_waits_for_others_is_passed_over():
    with served(worker=False, review={"approvals": 2, "expiry_hours": 48}) as server:
        older, newer = server.pending().ref, server.pending().ref
        visitor = Visitor(server, "reviewer")
        landed = [
            visitor.submit(f"/review/{ref}/decision", "/review", verdict="approve").url.path
            for ref in (older, newer)
        ]
        page = visitor.page(f"/review/{older}")
    assert landed == [f"/review/{newer}", "/review"]
    assert "1 of 2 approvals: reviewer" in page.text
    assert "Expires in 2 days" in page.text
    assert page.select("[name=verdict]") == []


def test_under_four_eyes_an_author_is_told_why_they_cannot_approve_and_is_not_led_to_their_own():
    with served(worker=False, review={"four_eyes": True}) as server:
        own, other = server.pending("admin"), server.pending()
        visitor = Visitor(server, "admin")
        for page in map(visitor.page, (f"/review/{own.ref}", f"/chat/{own.conversation}")):
            assert [button["value"] for button in page.select("[name=verdict]")] == ["revise", "reject"]
            assert "someone else must approve" in page.text
        landed = visitor.submit(f"/review/{other.ref}/decision", "/review", verdict="approve")
    assert landed.url.path == "/review"


def test_a_bare_id_leads_to_the_newest_version_and_its_changes(server):
    first = server.pending()
    second = server.desk.edit(server.user("operator"), first.ref, body=first.text.replace("short", "quick"))
    visitor = Visitor(server, "reviewer")
    response = visitor.client.get(f"/review/{first.id}")
    assert response.url.path == f"/review/{second.ref}"
    changes = follow(visitor, parsed(response), "Show changes")
    assert [(run.name, run.text) for run in changes.select("del, ins")] == [
        ("del", "short"),
        ("ins", "quick"),
    ]


def test_the_letter_shows_exactly_the_text_that_would_be_sent(server):
    body = f"Hello,\n\n  {script.FACT} You have 900 vans.\nYou have 900 vans."
    draft = server.desk.edit(server.user("operator"), server.pending().ref, subject="Save 45%", body=body)
    page = Visitor(server, "reviewer").page(f"/review/{draft.ref}")
    for number in page.select("sup"):
        number.decompose()
    assert f"{page.select_one('.prose').text}\n\n{page.select_one('.footer').text}" == draft.body
    assert [sentence.text for sentence in page.select(".sentence.flagged")] == [
        "Save 45%",
        *["You have 900 vans."] * 2,
    ]
    assert len(page.select(".flag")) == len(draft.flags)


def test_a_refused_edit_comes_back_with_all_that_was_typed(server):
    typed = {"to": "not an address", "subject": "A <new> subject", "body": "Two\n\nparagraphs."}
    response = Visitor(server, "reviewer").submit(f"/review/{server.pending().ref}/edit", **typed)
    assert (response.status_code, "is not an email address" in problem(response)) == (422, True)
    fields = parsed(response).select("[name=to], [name=subject], [name=body]")
    assert {field["name"]: field.get("value", field.text) for field in fields} == typed


def test_a_withdrawn_draft_can_be_reopened_as_a_new_version(server):
    draft, visitor = server.pending(), Visitor(server, "operator")
    assert "was withdrawn" in visitor.submit(f"/review/{draft.ref}/withdraw", "/review").text
    assert visitor.submit(f"/review/{draft.ref}/reopen", "/review").url.path == f"/review/{draft.id}@2"


@pytest.mark.parametrize(("outcome", "state"), [("sent", "sent"), ("not-sent", "cancelled")])
def test_a_person_says_what_became_of_an_uncertain_delivery(server, outcome, state):
    ref = server.desk.approve(server.user("reviewer"), server.pending().ref).ref
    with server.desk._store.write() as session:
        states.change(session, drafts.find(session, ref, lock=True), "uncertain", "The connection was lost.")
    visitor = Visitor(server, "reviewer")
    page = visitor.page("/deliveries")
    assert page.select_one(".count.urgent").text == "1"
    assert "The connection was lost." in page.select_one(f"form:has([value={outcome}])").text
    assert (
        "No delivery needs you" in visitor.submit(f"/deliveries/{ref}", "/deliveries", outcome=outcome).text
    )
    assert server.desk.show(server.user("admin"), ref).delivery.state == state


def test_conversations_and_their_turns_are_paged(database, server, monkeypatch):
    monkeypatch.setattr(conversations, "CONVERSATIONS_A_PAGE", 1)
    monkeypatch.setattr(chat, "TURNS_A_PAGE", 2)
    operator, visitor = server.user("operator"), Visitor(server, "operator")
    long = server.desk.chat(operator, "/help").conversation
    server.desk.chat(operator, "/inbox")
    server.desk.chat(server.user("admin"), "/facts")
    for message in ("/show a", "/show b"):
        server.desk.chat(operator, message, long)

    latest = visitor.page(f"/chat/{long}")
    assert [said.text for said in latest.select(".message p")] == ["/show a", "/show b"]
    assert [said.text for said in follow(visitor, latest, "Earlier").select(".message p")] == ["/help"]
    pages = (latest, follow(visitor, latest, "Older"))
    assert [[one.text for one in page.select(".rail .to")] for page in pages] == [["/help"], ["/inbox"]]


def test_every_page_and_refusal_is_html_under_the_content_security_policy(server):
    visitor = Visitor(server, "admin")
    statuses = {"/chat": 200, "/review": 200, "/timeline": 200, "/deliveries": 200, "/signin": 200}
    statuses |= {"/review/none@1": 404, "/chat/none": 404, "/static/none.js": 404, "/review?status=odd": 422}
    for path, status in statuses.items():
        response = visitor.client.get(path)
        assert (response.status_code, response.headers["content-type"][:9]) == (status, "text/html"), path
        policy = response.headers["content-security-policy"]
        assert policy.startswith("default-src 'none'")
        assert "unsafe" not in policy
