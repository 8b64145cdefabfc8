from playwright.sync_api import expect

from baton.fronts.console import contacts
from tests.fronts.console.test_browser import MARKUP, sign_in
from tests.fronts.console.test_pages import follow
from tests.support import incoming
from tests.support.drivers.console import Visitor, parsed
from tests.support.script import TO
from tests.support.server import served
from tests.support.threads import sent


def addresses(page):
    return [one.text for one in page.select(".entries .to")]


def test_contacts_are_paged_filtered_and_kept_from_other_operators(server, monkeypatch):
    monkeypatch.setattr(contacts, "CONTACTS_A_PAGE", 1)
    admin, odd = server.user("admin"), "a/b+c#d@larkspur.example"
    server.desk.receive(admin, incoming.reply(sent(server.desk, admin, odd)))
    server.pending()
    reviewer, operator = Visitor(server, "reviewer"), Visitor(server, "operator")
    first = reviewer.page("/contacts")
    assert addresses(first) + addresses(follow(reviewer, first, "Older")) == [TO, odd]
    replied = follow(reviewer, first, "Replied")
    link = replied.select_one(".entries a")["href"]
    assert incoming.QUESTION in reviewer.page(link).text
    assert "Draft an answer" not in reviewer.page(link).text

    theirs = operator.page(link)
    assert ("Replied" in theirs.text, "trucks" in theirs.text, theirs.select("main form")) == (
        True,
        False,
        [],
    )
    assert "trucks" not in operator.page("/review").text
    assert operator.submit("/received/1", "/review", finding="opt-out").status_code == 404


def test_a_reply_stays_in_the_inbox_once_read_until_it_is_dismissed_or_marked_as_an_opt_out(server):
    desk, visitor = server.desk, Visitor(server, "operator")
    notes = [sent(desk, server.user("operator"), f"{name}@{name}.example") for name in "ab"]
    first, second = desk.receive(server.user("admin"), [incoming.reply(note) for note in notes])

    def resolve(mail, finding):
        return parsed(visitor.submit(f"/received/{mail.id}", "/review", finding=finding))

    assert "Mark as read" not in resolve(first, "read").text
    assert addresses(visitor.page("/review")) == [second.contact, first.contact]
    assert "needs no answer" not in resolve(first, "dismiss").text
    opted_out = resolve(second, "opt-out")
    assert ("Opted out" in opted_out.text, opted_out.select("[name=kind]")) == (True, [])
    assert addresses(visitor.page("/review")) == []
    assert "needs no answer" in visitor.page(f"/timeline/{notes[0].conversation}").text


def test_a_reply_leads_from_the_inbox_to_an_answer_under_its_thread_and_stays_text(page):
    with served() as server:
        admin, text = server.user("admin"), f"Tell me more. {MARKUP} https://example.org/{'long' * 30}"
        note = sent(server.desk, admin)
        server.desk.receive(admin, incoming.reply(note, text))
        page.set_viewport_size({"width": 340, "height": 700})

        def shows_it_as_text():
            expect(page.locator("main")).to_contain_text(MARKUP)
            assert page.locator("img, b, .mail.in a").count() == 0
            assert page.evaluate("document.documentElement.scrollWidth") <= 340

        sign_in(page, server, "admin", "/review")
        shows_it_as_text()
        page.locator(".came-in a").click()
        expect(page.locator(".mail")).to_have_count(2)
        shows_it_as_text()
        page.get_by_label("Note for the writer").fill("Say that a trial is free for a month.")
        page.get_by_role("button", name="Draft an answer").click()
        expect(page.locator(".card")).to_contain_text("A trial is free for a month.")

        (answer,) = server.desk.inbox(admin)
        page.goto(f"{server.url}/review/{answer.ref}")
        assert (answer.kind, answer.follows) == ("reply", note.ref)
        expect(page.locator(".thread-so-far > .thread")).to_contain_text("Tell me more.")
        shows_it_as_text()


def test_the_thread_of_someone_who_has_not_replied_starts_a_follow_up(server):
    sent(server.desk, server.user("operator"))
    visitor, path = Visitor(server, "operator"), f"/contacts/{TO}"
    button = visitor.page(path).select_one("[name=kind]")
    assert button.text == "Draft a follow-up"
    chat = visitor.submit(path, kind=button["value"], note="Mention our new depot.")
    assert chat.url.path.startswith("/chat/")
    assert "Mention our new depot." in parsed(chat).text
