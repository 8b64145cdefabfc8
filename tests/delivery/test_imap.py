"""Reading a mailbox, against a real Dovecot."""

import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from email.message import EmailMessage
from email.utils import format_datetime, make_msgid

import pytest

from baton.delivery import mailboxes
from baton.delivery.inbound import intake, polling
from baton.delivery.log_ins import MailError
from baton.errors import Refused
from baton.records import now
from tests.support import dovecot
from tests.support.script import SENDER, TO


@pytest.fixture(scope="module")
def imap():
    if not dovecot.PROGRAM:
        pytest.skip("Dovecot is not installed")
    with dovecot.Dovecot() as server:
        yield server


@pytest.fixture
def box(imap):
    return imap.mailbox()


@pytest.fixture
def desk(open_desk, server, box):
    return open_desk(**server.settings(), imap_url=box.url())


@pytest.fixture
def note(desk, send, server):
    send(desk)
    return server.received[-1].message


def mail(text, to=None, author=TO, **headers):
    message = EmailMessage()
    message["From"], message["To"], message["Date"] = author, SENDER["address"], format_datetime(now())
    message["Message-ID"] = make_msgid(domain="mail.example")
    message["Subject"] = f"Re: {to['Subject']}" if to else "Lunch"
    if to:
        message["In-Reply-To"] = to["Message-ID"]
        text += "\n\n" + "".join(f"> {line}\n" for line in to.get_content().splitlines())
    for name, value in headers.items():
        del message[name.replace("_", "-")]
        message[name.replace("_", "-")] = value
    message.set_content(text)
    return message.as_bytes()


def poll(desk, **options):
    return [one.text for one in desk.receive(desk.identify(), **options)]


def stored(desk):
    return sorted(one.text for one in desk.received(desk.identify(), everything=True))


def last_read(desk, sender="default"):
    with desk._store.read() as session:
        return mailboxes.last_read(session, desk.settings, sender)


def test_a_poll_changes_nothing_and_fetches_no_body_of_other_mail(desk, box, note):
    private = mail("The results are in.", author="doctor@clinic.example")
    box.add(private, mail("Tell me more.", note), mail("Sent by hand.", note, author=SENDER["address"]))
    box.add(mail("And the price?", note), flags=[b"\\Seen"])
    before = box.flags()

    assert poll(desk) == ["Tell me more.", "And the price?"]
    assert poll(desk) == []
    assert box.flags() == before
    assert box.fetched() == (4, 2)
    assert stored(desk) == ["And the price?", "Tell me more."]


def test_a_first_poll_reads_nothing_older_than_the_first_send(desk, box, note):
    box.add(*[mail("From last year.")] * 3, at=now() - timedelta(days=400))
    box.add(mail("Before the first poll.", note))

    assert poll(desk) == ["Before the first poll."]
    assert box.fetched() == (1, 1)


def test_before_any_send_nothing_is_fetched_and_later_replies_are_found(desk, box, send, server):
    box.add(mail("Unrelated."))
    assert (poll(desk), box.fetched()) == ([], (0, 0))
    send(desk)
    box.add(mail("Yes.", server.received[0].message))
    assert poll(desk) == ["Yes."]


def test_a_bounce_and_an_opt_out_in_the_junk_folder_are_found(desk, box, note):
    notice = f"<{TO}>: 550 5.1.1 User unknown\n\nOriginal message\n\nMessage-ID: {note['Message-ID']}"
    box.add(mail(notice, author="MAILER-DAEMON@mx.example"))
    box.add(mail("Please remove me from your list.", note), folder="Junk")

    found = desk.receive(desk.identify())

    assert [(one.kind, one.addresses) for one in found] == [("dead_address", [TO]), ("opt_out", [TO])]


def test_a_rebuilt_mailbox_doubles_nothing_and_loses_nothing(desk, box, note):
    box.add(mail("One.", note))
    assert poll(desk) == ["One."]
    box.add(mail("Two.", note))
    box.rebuild()

    assert poll(desk) == ["Two."]
    assert stored(desk) == ["One.", "Two."]
    assert box.fetched() == (3, 3)


def test_workers_that_poll_at_once_take_in_each_message_once(database, desk, box, note):
    texts = [f"Question {number}." for number in range(5)]
    box.add(*(mail(text, note) for text in texts))

    with ThreadPoolExecutor(3) as pool:
        found = [text for one in pool.map(poll, [desk] * 3) for text in one]

    assert sorted(found) == stored(desk) == texts


def test_a_poll_that_is_cut_short_is_finished_by_the_next(desk, box, note, monkeypatch):
    box.add(mail("One.", note), mail("Two.", note))
    receive = intake.receive

    def dies_after_storing(*arguments):
        receive(*arguments)
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):  # noqa: PT012
        patch.setattr(intake, "receive", dies_after_storing)
        poll(desk)

    assert last_read(desk) is None
    assert poll(desk) == ["Two."]
    assert stored(desk) == ["One.", "Two."]


def test_a_dry_run_keeps_its_place(desk, box, note):
    box.add(mail("One.", note))
    assert poll(desk, dry_run=True) == ["One."]
    assert (stored(desk), last_read(desk)) == ([], None)
    assert poll(desk) == ["One."]


def test_oversized_and_broken_mail_does_not_block_the_rest(desk, box, note):
    huge = mail("See the attachment.", note) + (b"> " + b"x" * 900 + b"\n") * 3_000
    box.add(b"\x01\x02 no mail at all\n", huge, mail("After it.", note))

    large, after = desk.receive(desk.identify())

    assert (large.text, after.text) == ("See the attachment.", "After it.")
    assert "read in part" in large.note


def test_a_message_that_the_server_cannot_give_is_reported_and_tried_again(desk, box, note):
    box.add(mail("Locked.", note), mail("After it.", note))
    (file,) = (file for file in box.folder.glob("[cn]*/*") if b"Locked." in file.read_bytes())
    file.chmod(0)

    passed, after = desk.receive(desk.identify())

    assert "Message 1 of" in passed.note
    assert (after.text, last_read(desk)) == ("After it.", None)
    assert poll(desk) == []
    assert last_read(desk)
    file.chmod(0o600)
    assert poll(desk) == ["Locked."]


def test_a_failing_mailbox_is_reported_and_the_others_are_read(open_desk, imap, box, note):
    broken = SENDER | {"address": "kim@waymark.example", "imap_url": imap.mailbox().url(password="wrong-one")}
    desk = open_desk(imap_url=box.url(), senders={"kim": broken, "default": SENDER})
    box.add(mail("Yes.", note))

    with pytest.raises(MailError, match=r"mailbox of kim .* refused the log-in") as raised:
        poll(desk)

    assert "wrong-one" not in str(raised.value)
    assert (stored(desk), last_read(desk, "kim")) == (["Yes."], None)
    assert last_read(desk)


def test_senders_who_share_a_mailbox_have_it_read_once(open_desk, server, box, send):
    senders = {"default": SENDER, "kim": SENDER | {"address": "kim@waymark.example"}}
    desk = open_desk(**server.settings(), imap_url=box.url(), senders=senders)
    sent = send(desk, sender="kim")
    box.add(mail("Yes.", server.received[0].message))

    assert [one.ref for one in desk.receive(desk.identify())] == [sent.ref]
    assert box.fetched() == (1, 1)
    assert last_read(desk, "kim") == last_read(desk) is not None


def test_a_worker_polls_once_in_each_period(desk, box, note):
    box.add(mail("Yes.", note))
    worker = threading.Thread(target=desk.work, args=(stop := threading.Event(),))
    worker.start()
    deadline = time.monotonic() + 30
    while not last_read(desk) and time.monotonic() < deadline:
        time.sleep(0.02)
    stop.set()
    worker.join()
    box.add(mail("Too soon.", note))

    polling.read_if_due(desk._store, desk.settings, ["default"], threading.Event())

    assert stored(desk) == ["Yes."]


def inbox_finding(desk):
    return next(one for one in desk.doctor(desk.identify()) if one.check == "inbox default")


def printing(token):
    return {"token_command": [sys.executable, "-c", f"print({token!r})"]}


@pytest.mark.parametrize(
    ("scheme", "log_in"),
    [("imaps", {"password_env": "MAIL_PASSWORD"}), ("imap+starttls", printing(dovecot.TOKEN))],
)
def test_doctor_logs_in_as_smtp_does(open_desk, imap, box, monkeypatch, scheme, log_in):
    monkeypatch.setenv("MAIL_PASSWORD", dovecot.PASSWORD)
    url = box.url(scheme, password=None)

    assert "is not trusted" in inbox_finding(open_desk(imap_url=url, mail=log_in)).detail
    trusting = inbox_finding(open_desk(imap_url=url, mail=log_in | {"ca_file": imap.ca_file}))
    assert trusting.ok, trusting.detail
    assert "INBOX, Junk" in trusting.detail


def test_doctor_says_what_is_wrong_with_a_log_in(open_desk, box, monkeypatch):
    url = box.url(password=None)
    assert "Check token_command" in inbox_finding(open_desk(imap_url=url, mail=printing("stale"))).detail

    monkeypatch.setenv("MAIL_PASSWORD", dovecot.PASSWORD)
    own_server = open_desk(
        senders={"default": SENDER | {"imap_url": url}}, mail={"password_env": "MAIL_PASSWORD"}
    )
    assert "no password" in inbox_finding(own_server).detail


def test_a_log_in_is_sent_unencrypted_only_on_loopback(desk, monkeypatch):
    monkeypatch.setattr("baton.delivery.log_ins.is_loopback", lambda host: False)
    assert "never sent unencrypted" in inbox_finding(desk).detail


def test_the_whole_loop_from_a_note_to_an_opt_out(desk, user, server, box, note, one_pass):
    def arrives(text, to, **headers):
        box.add(mail(text, to, **headers))
        (found,) = desk.receive(user)
        return found.kind, desk.contacts(user)[0].status

    assert arrives("I am away.", note, Auto_Submitted="auto-replied") == ("auto_reply", "away")

    (draft,) = desk.follow_up(user, TO).drafts
    assert (draft.kind, len(server.received)) == ("follow_up", 1)
    assert desk.approve(user, draft.ref).delivery.state == "sent"
    follow_up = server.received[1].message
    assert follow_up["In-Reply-To"] == note["Message-ID"]

    question = "Thanks. How does it work for 40 vans?"
    assert arrives(question, follow_up, Message_ID="<question@northwind.example>") == ("reply", "replied")

    (draft,) = desk.answer(user, TO, note="It plans for any number of vans.").drafts
    assert desk.approve(user, draft.ref).delivery.state == "sent"
    answer = server.received[2].message
    assert answer["In-Reply-To"] == "<question@northwind.example>"
    assert note["Message-ID"] in answer["References"]

    assert arrives("Please do not write to me again.", answer) == ("opt_out", "opted_out")
    with pytest.raises(Refused, match=r"suppress|opted out"):
        desk.follow_up(user, TO)
    one_pass(desk)

    assert [sent.recipients for sent in server.received] == [[TO]] * 3
    assert [one.direction for one in desk.thread(user, TO).messages] == ["out", "in"] * 3
    assert all(b"\\Seen" not in flags for flags in box.flags().values())
