from playwright.sync_api import expect

from baton.fronts.console import inbox
from tests.support.drivers.console import Visitor, parsed, problem
from tests.support.server import served


def refs(page):
    return [ref.text for ref in page.select(".entries .ref")]


def several(server, count):
    """Drafts to Acme, newest first, with one to another company after each."""
    companies = ["Ácme", "Other"] * count
    made = [server.pending(to=f"a@c{n}.example", company=name) for n, name in enumerate(companies)]
    return [draft.ref for draft in made[::2]][::-1]


def walk(visitor, page, key):
    seen = [page.select_one(".toolbar .ref").text]
    while link := page.select_one(f"[data-key={key}]"):
        page = visitor.page(link["href"])
        seen.append(page.select_one(".toolbar .ref").text)
        assert page.select_one(".rail [aria-current] .ref").text == seen[-1]
    return seen, page


def test_a_search_looks_in_every_status_until_one_is_chosen_and_pages_keep_it(server, monkeypatch):
    monkeypatch.setattr(inbox, "DRAFTS_A_PAGE", 2)
    acme, visitor = several(server, 3), Visitor(server, "reviewer")
    server.desk.reject(server.user("reviewer"), acme[0])
    first = visitor.page("/review?search=ACME")
    assert refs(first) + refs(visitor.page(first.select_one(".pager a")["href"])) == acme
    assert refs(visitor.page(first.find("a", string="Waiting")["href"])) == acme[1:]
    listed = server.client("reviewer").get("/api/drafts?search=acme&needs_me=true&limit=1").json()
    assert ([draft["ref"] for draft in listed["items"]], listed["next"]) == ([acme[1]], acme[1])


def test_j_and_k_walk_a_filtered_list_from_end_to_end_across_its_pages(server, monkeypatch):
    monkeypatch.setattr(inbox, "DRAFTS_A_PAGE", 2)
    monkeypatch.setattr(inbox, "DRAFTS_ABOVE", 1)
    acme, visitor = several(server, 5), Visitor(server, "reviewer")
    down, last = walk(visitor, visitor.page(f"/review/{acme[0]}?company=acme"), "j")
    assert (down, walk(visitor, last, "k")[0]) == (acme, acme[::-1])


def test_an_edit_and_a_decision_keep_the_filter_and_the_place_in_it(server):
    top, middle, bottom = several(server, 3)
    visitor = Visitor(server, "reviewer")
    editor = visitor.page(visitor.page(f"/review/{middle}?search=acme").select_one("[data-key=e]")["href"])
    typed = {"to": "a@c2.example", "subject": "Hello", "body": "Would a call help?"}
    response = visitor.submit(editor.select_one("form.letter")["action"], "/review", **typed)
    landed = []
    for _ in range(3):
        action = parsed(response).select_one("form.decision")["action"]
        response = visitor.submit(action, "/review", verdict="reject")
        landed.append((response.url.path, response.url.params["search"]))
    assert landed == [(f"/review/{bottom}", "acme"), (f"/review/{top}", "acme"), ("/review", "acme")]


def test_a_row_counts_its_approvals():
    with served(worker=False, review={"approvals": 2}) as server:
        server.desk.approve(server.user("reviewer"), server.pending().ref)
        visitor = Visitor(server, "reviewer")
        assert "1 of 2 approvals" in visitor.page("/review").select_one(".entries").text
        assert "No draft matches" in visitor.page("/review?needs_me=1").text


def test_a_bad_filter_gets_a_sentence_and_what_was_typed_stays(server):
    visitor = Visitor(server, "reviewer")
    for name, value in {"status": "x", "sender": "x", "batch": "x", "after": "x@1"}.items():
        response = visitor.client.get("/review", params={name: value, "search": "<acme>"})
        assert problem(response).startswith("There is no "), name
        assert parsed(response).select_one("[name=search]")["value"] == "<acme>"


def test_the_list_of_conversations_keeps_up_with_the_chat_and_is_searched_on_a_phone(server, page):
    draft, other = server.pending("admin"), server.pending("admin", to="a@b.example", company="Ácme")
    page.goto(f"{server.url}/signin")
    page.fill("[name=token]", server.tokens["admin"])
    page.keyboard.press("Enter")
    page.wait_for_url("**/review/*")
    page.goto(f"{server.url}/chat/{draft.conversation}")
    server.desk.approve(server.user("reviewer"), draft.ref)
    expect(page.locator("#conversations li").first).to_contain_text("Northwind")
    expect(page.locator("#conversations [aria-current] .status")).to_have_text("Sent")

    page.set_viewport_size({"width": 390, "height": 800})
    expect(page.locator(".to-conversations")).to_be_in_viewport()
    page.click(".to-conversations")
    page.fill("[name=search]", "acme")
    page.keyboard.press("Enter")
    expect(page.locator(".entries li")).to_have_count(1)
    page.click(".entries a")
    expect(page).to_have_url(f"{server.url}/chat/{other.conversation}")
