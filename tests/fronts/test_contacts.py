"""Contacts and threads in the terminal and the API."""

from tests.support.commands import run, run_json
from tests.support.script import TO, pending
from tests.support.server import served
from tests.support.threads import came_in, sent


def test_the_terminal_shows_a_reply_as_text_in_each_place(open_desk):
    desk = open_desk()
    user = desk.identify()
    note = sent(desk, user)
    pending(desk, user, "new@larkspur.example")
    came_in(desk, note, text="[red]What does it cost?\x1b[2J", subject="Re: \x1b]0;title")

    (contact,) = run_json("contacts", "--status", "replied", "--search", "northwind")
    assert (contact["address"], contact["company"], contact["status"]) == (TO, "Northwind", "replied")
    assert "new@larkspur.example" in run("contacts").stdout
    assert [one["direction"] for one in run_json("thread", TO)["messages"]] == ["out", "in"]
    for command in (("thread", TO), ("inbox",), ("show", note.ref)):
        shown = run(*command).stdout
        assert ("[red]What does it cost?" in shown, "\x1b" in shown) == (True, False), command
    assert [draft["to"] for draft in run_json("inbox")] == ["new@larkspur.example"]
    assert "1 (100%)" in run("usage").stdout
    assert run_json("thread", "nobody@northwind.example", code=2)["error"]["code"] == "not_found"


def test_the_api_pages_contacts_refuses_unknown_filters_and_keeps_threads_to_their_authors():
    with served(worker=False) as server:
        odd = "a/b+c@larkspur.example"
        came_in(server.desk, sent(server.desk, server.user("admin"), odd))
        server.pending()
        reviewer, operator = server.client("reviewer"), server.client("operator")
        first = reviewer.get("/api/contacts?limit=1").json()
        second = reviewer.get("/api/contacts", params={"cursor": first["next"]}).json()
        assert [one["address"] for one in first["items"] + second["items"]] == [TO, odd]
        assert second["next"] is None
        for wrong in (
            "?state=replied",
            "?status=answered",
            "?cursor=%00",
            f"/{TO}/thread?since=1",
            "/x/thread",
        ):
            assert reviewer.get(f"/api/contacts{wrong}").status_code == 422, wrong
        assert len(reviewer.get(f"/api/contacts/{odd}/thread").json()["messages"]) == 2
        theirs = operator.get(f"/api/contacts/{odd}/thread").json()
        assert (theirs["contact"]["status"], theirs["messages"]) == ("replied", [])
        assert server.client().get("/api/contacts").status_code == 401
