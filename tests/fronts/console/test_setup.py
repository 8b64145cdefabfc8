import threading
import tomllib
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from baton import Settings
from baton.delivery import suppression
from baton.desk import setup
from baton.errors import InvalidInput, NotPermitted, Refused
from baton.fronts.console import suppressions
from tests.support.drivers.console import Visitor, parsed, problem
from tests.support.mail_server import MailServer
from tests.support.script import SENDER, behave
from tests.support.server import eventually, served

LIST = "/setup/suppressions"
AWKWARD = SENDER | {"name": 'Sam "O\\" <b>', "offer": 'Maps.\n"""\n[mail]\ndaily_cap = 1 # SENDER'}


def write(text):
    file = Settings().file
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(text.encode())
    return file


def entries(page):
    return [entry.text for entry in page.select(".rows strong")]


def test_an_admin_sets_the_sender_on_an_empty_home_and_the_next_draft_is_from_them(page, complaints):
    with served(senders={}) as server:
        page.goto(f"{server.url}/signin?code={server.desk.sign_in_code(server.user('admin'))}")
        for key, value in (SENDER | {"address": "sam"}).items():
            page.get_by_label(setup.QUESTIONS[key]).fill(value)
        page.get_by_role("button", name="Save the sender").click()
        expect(page.get_by_role("alert")).to_contain_text("is not an email address")
        assert "status of 4" in complaints.pop()
        page.get_by_label("Your email address").fill(SENDER["address"])
        page.get_by_role("button", name="Save the sender").click()
        expect(page.locator(".outcome")).to_contain_text("Saved")

        (draft,) = server.desk.chat(server.user("operator"), server.request).drafts
        assert (draft.from_header, draft.flags) == ("Sam Okafor <sam@waymark.example>", [])
        assert Settings().senders == server.desk.settings.senders
        page.close()


@pytest.mark.parametrize(
    "before", ["", '\ufeffcontrol = "graph"\r\n[senders]\r\n[mail]\r\ndaily_cap = 7 # ours', "template"]
)
def test_typed_text_stays_text_and_the_file_keeps_every_line(open_desk, before):
    file = write(before)
    if before == "template":
        file.unlink()
        setup.write_settings(file, {}, "extractive")
    old, desk = file.read_bytes(), open_desk(senders={})
    was = Settings().model_dump(exclude={"senders"})
    desk.set_first_sender(desk.identify(), **AWKWARD)

    assert tomllib.loads(file.read_text("utf-8-sig"))["senders"] == {"default": AWKWARD}
    assert Settings().model_dump(exclude={"senders"}) == was
    remaining = iter(file.read_bytes().splitlines())
    assert all(line in remaining for line in old.splitlines())


@pytest.mark.parametrize(
    ("before", "change", "cause"),
    [
        ("senders = {}", {}, "has an empty"),
        ("model = ", {}, "cannot be read"),
        ("# ours", {"company": " \u200b"}, "company cannot be blank"),
        ("# ours", {"offer": "x" * 2_001}, "offer is longer"),
    ],
)
def test_a_sender_that_cannot_be_saved_changes_nothing(open_desk, before, change, cause):
    desk, file = open_desk(senders={}), write(before)
    with pytest.raises(InvalidInput, match=cause):
        desk.set_first_sender(desk.identify(), **SENDER | change)
    assert (file.read_text(), desk.settings.senders) == (before, {})


def test_of_admins_who_submit_at_once_one_sets_the_sender_for_every_desk(database, open_desk):
    desks, together = [open_desk(senders={}) for _ in range(4)], threading.Barrier(4)
    admin = desks[0].identify()
    reviewer = desks[0].authenticate(desks[0].add_user(admin, "rita", ["operator", "reviewer"]).token)
    with pytest.raises(NotPermitted):
        desks[0].set_first_sender(reviewer, **SENDER)

    def submit(number):
        together.wait(30)
        try:
            return desks[number].set_first_sender(admin, **SENDER | {"name": f"Sam {number}"})
        except Refused:
            return None

    with ThreadPoolExecutor(4) as pool:
        (won,) = filter(None, pool.map(submit, range(4)))
    assert all(one.senders == {"default": won} for one in (Settings(), *(desk.settings for desk in desks)))


def test_another_worker_takes_up_the_sender_and_starts_to_read_its_mailbox(open_desk, monkeypatch):
    polled = []
    monkeypatch.setattr("baton.delivery.inbound.polling.read_if_due", lambda *given: polled.append(given[2]))
    with served(worker=False, senders={}, imap_url="imap://127.0.0.1:1") as server:
        desk = open_desk(senders={})
        desk.set_first_sender(desk.identify(), **SENDER)
        assert list(eventually(lambda: polled)[0]) == list(server.desk.settings.senders) == ["default"]


def test_nobody_but_an_admin_is_offered_setup_or_let_in(server):
    reviewer = Visitor(server, "reviewer")
    assert not reviewer.page("/review").select("[href='/setup']")
    for path in ("/setup", "/setup/checks", LIST, f"{LIST}/import"):
        assert reviewer.client.get(path).status_code == reviewer.submit(path, "/review").status_code == 403
    admin = Visitor(server, "admin")
    assert not admin.page("/setup").select("[name=offer]")
    assert "A sender is set already" in problem(admin.submit("/setup", **SENDER | {"name": "Other"}))
    assert not server.desk.settings.file.exists()


def test_the_checks_run_only_on_the_button_and_show_no_secret(model, tmp_path):
    model.fallback = behave
    with MailServer(tmp_path) as mail:
        mail.faults["greeting"] = "554 Nobody logs in with hunter2hunter2"
        url = f"smtp://sam:hunter2hunter2@127.0.0.1:{mail.port}"
        with served(worker=False, smtp_url=url, **model.settings()) as server:
            admin = Visitor(server, "admin")
            admin.page("/setup/checks")
            assert (model.requests, mail.connections) == ([], 0)
            page = parsed(admin.submit("/setup/checks"))
    assert "1 of 5 checks failed" in page.text
    assert "Nobody logs in with [secret]" in page.select_one(".finding").text
    assert "It worked as" in page.text


def test_the_suppression_list_is_added_to_paged_and_searched(database, server, monkeypatch):
    monkeypatch.setattr(suppressions, "ENTRIES_A_PAGE", 2)
    admin = Visitor(server, "admin")
    refused = admin.submit(LIST, entries="a@one.example\nnonsense", reason="")
    assert "'nonsense' is neither" in problem(refused)
    assert (parsed(refused).textarea.text, entries(parsed(refused))) == ("a@one.example\nnonsense", [])

    admin.submit(LIST, entries="a@one.example\r\nb@one.example, c@one.example")
    first = parsed(admin.submit(LIST, entries="two.example\na@one.example", reason="<b>Rival</b>"))
    assert "Added 1; 1 on the list already." in first.text
    assert "Added by admin: <b>Rival</b>" in first.select_one(".rows li").text
    second = admin.page(first.select(".pager a")[-1]["href"])
    assert len({*entries(first), *entries(second)}) == 4
    assert entries(admin.page(f"{LIST}?search=two")) == ["two.example"]


def test_an_import_says_what_it_left_out_and_can_take_every_row(server):
    admin = Visitor(server, "admin")
    file = ("crm.csv", b"email,opted out\na@one.example,yes\nb@one.example,no\nnonsense,yes\n")
    proof = {"csrf": admin.page(LIST).select_one("[name=csrf]")["value"]}

    def imported(**fields):
        return parsed(admin.client.post(f"{LIST}/import", data=proof | fields, files={"file": file}))

    skipped, unmarked = (line.text for line in imported().select(".outcome p")[1:])
    assert "line 4" in skipped
    assert "line 3" in unmarked
    assert entries(imported(all="on")) == ["b@one.example", "a@one.example"]
    assert "Choose a file" in problem(admin.submit(f"{LIST}/import"))


def test_an_entry_is_removed_unless_it_is_the_persons_own_wish(server):
    server.desk.suppress(server.user("admin"), ["a@one.example"])
    with server.desk._store.write() as session:
        suppression.add(session, ["left@one.example"], suppression.UNSUBSCRIBED)
    admin = Visitor(server, "admin")
    assert [field["value"] for field in admin.page(LIST).select("[name=entry]")] == ["a@one.example"]
    assert "They unsubscribed" in problem(admin.submit(f"{LIST}/remove", LIST, entry="left@one.example"))
    assert entries(parsed(admin.submit(f"{LIST}/remove", LIST, entry="a@one.example"))) == [
        "left@one.example"
    ]
    assert "is not on the" in problem(admin.submit(f"{LIST}/remove", LIST, entry="a@one.example"))
