from datetime import timedelta

import pytest

from baton.accounts import sessions, users
from baton.errors import NotIdentified
from baton.records import now
from tests.support.drivers.console import Visitor, problem
from tests.support.server import served


def is_signed_in(visitor):
    return visitor.client.get("/review").url.path == "/review"


def link(server, user=None):
    return f"/signin?code={server.desk.sign_in_code(user or server.desk.identify())}"


def test_a_link_signs_in_one_browser_and_its_decisions_say_so(server):
    address, ref = link(server), server.pending().ref
    first, second = Visitor(server), Visitor(server)
    assert first.client.get(address).url.path == f"/review/{ref}"
    assert "has been used" in problem(second.client.get(address))
    assert not is_signed_in(second)
    assert first.client.get(address).url.path == f"/review/{ref}"

    first.submit(f"/review/{ref}/decision", "/review", verdict="approve")
    assert server.desk.show(server.user("admin"), ref).decisions[0].auth == "link"


def test_a_link_gives_a_token_holder_no_more_than_their_roles(server):
    visitor = Visitor(server)
    visitor.client.get(link(server, server.user("operator")))
    assert is_signed_in(visitor)
    assert visitor.client.get("/deliveries").status_code == 403


def test_codes_and_sessions_run_out_and_neither_passes_for_the_other(database, open_desk, monkeypatch):
    desk = open_desk()
    used, unused = (desk.sign_in_code(desk.identify()) for _ in range(2))
    key = desk.sign_in(code=used)
    for wrong in (used, key, "1.short", "9" * 40):
        with pytest.raises(NotIdentified):
            desk.sign_in(code=wrong)
    with pytest.raises(NotIdentified):
        desk.signed_in(unused)

    monkeypatch.setattr(sessions, "now", lambda: now() + timedelta(minutes=16))
    with pytest.raises(NotIdentified):
        desk.sign_in(code=unused)
    assert desk.signed_in(key).auth == "link"
    monkeypatch.setattr(sessions, "now", lambda: now() + timedelta(days=15))
    with pytest.raises(NotIdentified):
        desk.signed_in(key)


@pytest.mark.parametrize("change", ["disable_user", "rotate_token"])
def test_a_session_ends_with_its_user_or_token(server, change):
    visitor = Visitor(server, "reviewer")
    assert is_signed_in(visitor)
    getattr(server.desk, change)(server.user("admin"), "reviewer")
    assert not is_signed_in(visitor)


def test_a_session_ends_when_its_token_expires(server, monkeypatch):
    server.tokens["guest"] = server.desk.add_user(
        server.user("admin"), "guest", ["reviewer"], expires_days=1
    ).token
    visitor = Visitor(server, "guest")
    assert is_signed_in(visitor)
    monkeypatch.setattr(users, "now", lambda: now() + timedelta(days=2))
    assert not is_signed_in(visitor)


def test_signing_out_ends_that_session_even_for_a_copy_of_its_cookie(server):
    visitor, elsewhere, copy = Visitor(server, "reviewer"), Visitor(server, "reviewer"), Visitor(server)
    copy.client.cookies.update(visitor.client.cookies)
    assert is_signed_in(copy)
    visitor.submit("/signout", "/review")
    assert [is_signed_in(one) for one in (visitor, copy, elsewhere)] == [False, False, True]


def test_a_wrong_token_and_a_fronts_token_are_refused_with_the_reason(server):
    visitor = Visitor(server)
    assert "not known" in problem(visitor.submit("/signin", token="baton_wrong"))
    assert "needs the role" in problem(visitor.submit("/signin", token=server.tokens["front"]))
    assert not is_signed_in(visitor)


def test_signing_in_leads_back_to_the_page_asked_for_and_never_to_another_site(server):
    path, visitor = f"/review/{server.pending().ref}", Visitor(server)
    assert visitor.page(path).select_one("[name=next]")["value"] == path
    visitor.client.follow_redirects = False
    for wanted, reached in ((path, path), ("//other.example", "/"), ("/\\other.example", "/")):
        response = visitor.submit("/signin", token=server.tokens["reviewer"], next=wanted)
        assert response.headers["location"] == reached


def test_nothing_is_changed_by_a_request_without_its_pages_csrf_token(server):
    ref, visitor = server.pending().ref, Visitor(server, "admin")
    someone_elses = Visitor(server, "reviewer").page("/review").select_one("[name=csrf]")["value"]
    fields = {"verdict": "approve", "text": f"/approve {ref}", "token": server.tokens["reviewer"]}
    paths = [f"/review/{ref}/{action}" for action in ("decision", "edit", "withdraw", "reopen")]
    for path in (*paths, f"/deliveries/{ref}", "/chat", "/turns/any/cancel", "/signin", "/signout"):
        for proof in ({}, {"csrf": someone_elses}):
            assert visitor.client.post(path, data=fields | proof).status_code == 403, path
    assert visitor.client.post(f"/api/drafts/{ref}/decision", json={"verdict": "approve"}).status_code == 403
    assert visitor.client.get(f"/api/drafts/{ref}").json()["status"] == "pending"


def test_the_cookie_and_the_links_follow_the_public_url():
    with served(worker=False, public_url="https://desk.example/baton") as server:
        response = server.client().get(link(server))
    assert response.headers["location"] == "/baton/"
    assert {"HttpOnly", "Path=/baton", "SameSite=lax", "Secure"} < set(
        response.headers["set-cookie"].split("; ")
    )
