from datetime import UTC, datetime

import pytest
from sqlalchemy import update

from baton.persistence.tables import BatchRow, EventRow, PreferenceRow, SuppressionRow
from tests.support.incoming import QUESTION, reply
from tests.support.streams import post, start


def leads(site, count, name="lead"):
    return [{"email": f"{name}{n}@northwind.example", "website": site} for n in range(count)]


def pages(client, path, **filters):
    """The items of each page."""
    cursor = ""
    while cursor is not None:
        answer = client.get(path, params=filters | {"cursor": cursor})
        assert answer.status_code == 200, answer.text
        yield answer.json()["items"]
        cursor = answer.json()["next"]


def fill(server, admin):
    """Five or more of everything. Gives each list's path and filters."""
    server.add_user("provider", "inbound")
    for n in range(5):
        draft = server.desk.approve(
            server.user("admin"), server.pending("admin", to=f"{n}@kestrel.example").ref
        )
        server.desk.receive(server.user("provider"), reply(draft, QUESTION))
        batch = admin.post("/api/batches", json={"rows": leads(server.site, 5, f"list{n}."), "limit": 1})
        admin.post("/api/preferences", json={"text": f"Rule {n}"})
        admin.post("/api/suppressions", json={"entries": [f"{n}.example"]})
    return {
        "/api/batches": {},
        f"/api/batches/{batch.json()['id']}/rows": {},
        "/api/contacts": {},
        "/api/conversations": {},
        f"/api/conversations/{draft.conversation}/timeline": {},
        "/api/deliveries": {"finished": True},
        "/api/drafts": {"status": "all"},
        "/api/preferences": {},
        "/api/received": {"everything": True},
        "/api/received/needs-attention": {},
        "/api/suppressions": {},
    }


def test_every_list_gives_each_item_once_in_pages_although_their_times_are_equal(database, server):
    admin = server.client("admin")
    lists = fill(server, admin)
    paths = admin.get("/openapi.json").json()["paths"].values()
    parameters = [one for path in paths for one in path.get("get", {}).get("parameters", [])]
    assert len(lists) == sum(one["name"] == "cursor" for one in parameters)

    for equal_times in (False, True):
        with server.desk._store.write() as session:
            for table in (BatchRow, EventRow, PreferenceRow, SuppressionRow) if equal_times else ():
                session.execute(update(table).values(created_at=datetime(2026, 1, 1, tzinfo=UTC)))
        for path, filters in lists.items():
            (whole,) = pages(admin, path, **filters, limit=200)
            assert len(whole) >= 5, path
            in_twos = [whole[first : first + 2] for first in range(0, len(whole), 2)]
            assert list(pages(admin, path, **filters, limit=2)) == in_twos, path
            assert list(pages(admin, path, **filters, limit=len(whole))) == [whole], path


def test_every_list_refuses_a_bad_cursor_or_limit(database, server):
    admin = server.client("admin")
    wrong = [{"cursor": text} for text in ("no such", "\0", "-1", "9" * 30, f"{'9' * 30}-a", "1-\0", "²")]
    for path in fill(server, admin):
        for query in (*wrong, {"limit": 0}, {"limit": 201}):
            answer = admin.get(path, params=query)
            by_ref = path in ("/api/drafts", "/api/deliveries")
            assert answer.status_code in ((404, 422) if by_ref else (422,)), (path, query)


@pytest.mark.parametrize("deleted", ["preferences", "suppressions"])
def test_a_cursor_outlives_its_own_item(server, deleted):
    admin = server.client("admin")
    for n in range(3):
        admin.post("/api/preferences", json={"text": f"Rule {n}"})
        admin.post("/api/suppressions", json={"entries": [f"{n}.example"]})
    (whole,) = pages(admin, f"/api/{deleted}")
    paged = pages(admin, f"/api/{deleted}", limit=2)
    _, last = next(paged)
    if deleted == "preferences":
        admin.post(f"/api/preferences/{last['id']}/delete").raise_for_status()
    else:
        admin.post("/api/suppressions/remove", json={"entry": last["entry"]}).raise_for_status()
    assert list(paged) == [whole[2:]]


def test_nothing_comes_twice_when_the_last_item_seen_moves_to_the_top(server, operator):
    drafts = [server.pending(to=f"{n}@kestrel.example") for n in range(3)]
    contacts, chats = (pages(operator, f"/api/{name}", limit=2) for name in ("contacts", "conversations"))
    assert (next(contacts)[-1]["address"], next(chats)[-1]["id"]) == (drafts[1].to, drafts[1].conversation)
    server.pending(to=drafts[1].to)
    post(operator, drafts[1].conversation, "Hello")
    assert [one["address"] for one in next(contacts)] == [drafts[0].to]
    assert [one["id"] for one in next(chats)] == [drafts[0].conversation]


def test_all_but_the_first_releases_routes_refuse_an_unknown_filter(server):
    admin, lenient = server.client("admin"), set()
    for path, methods in admin.get("/openapi.json").json()["paths"].items():
        for method in methods if path.startswith("/api/") else ():
            answer = admin.request(method, path, params={"dry_run": 1})
            if (answer.status_code, "no filter 'dry_run'" in answer.text) != (422, True):
                lenient.add(f"{method} {path.removeprefix('/api/')}")
    assert lenient == {
        "post conversations",
        "post conversations/{id}/messages",
        "get conversations/{id}/events",
        "get turns/{id}",
        "post turns/{id}/cancel",
        "get drafts",
        "get drafts/{ref}",
        "post drafts/{ref}/edits",
        "post drafts/{ref}/decision",
        "post drafts/{ref}/withdraw",
        "post inbound",
    }
    assert not admin.get("/api/pause").json()["paused"]
    assert "cursor, limit, finished" in admin.get("/api/deliveries?state=failed").text
    assert admin.get(f"/api/conversations/{start(admin)}/timeline?full=true").status_code == 200
