import json
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from email import message_from_bytes
from email.utils import format_datetime

import pytest

from baton import Draft, InvalidInput, NotFound, NotPermitted, Refused
from baton.delivery.inbound import absences, intake, parsing, received
from baton.records import now
from baton.turn import suggestions
from baton.turn.outcome import InvalidCall
from tests.persistence.test_formats import FORMATS, restore
from tests.support.incoming import OPT_OUT, QUESTION, bounce, complaint, message_id, reply
from tests.support.script import SENDER, TO, pending
from tests.support.team import hire

COLLEAGUE = "kim@northwind.example"
UNSURE = "No more please"


@pytest.fixture
def take(desk, user):
    return lambda raw, **options: desk.receive(user, raw, **options)[0]


def stored(desk, user):
    return desk.received(user, everything=True)


def listed(desk, user):
    return [one.entry for one in desk.suppressions(user)]


def test_mail_is_matched_by_our_message_id_then_by_address_then_by_domain(database, desk, server, send, take):
    first, second = send(desk), send(desk)
    assert message_from_bytes(server.received[0].content)["Message-ID"] == message_id(first)
    abroad = send(desk, "ines@müller.example")
    found = [
        take(reply(first, author="private@gmail.com")),
        take(reply(first, threaded=False, Subject="A question")),
        take(reply(first, threaded=False, author=COLLEAGUE)),
        take(reply(abroad, threaded=False, author="ines@xn--mller-kva.example")),
    ]
    assert [(one.kind, one.ref, one.matched_by, one.text) for one in found] == [
        ("reply", first.ref, "message_id", QUESTION),
        ("reply", second.ref, "address", QUESTION),
        ("reply", second.ref, "domain", QUESTION),
        ("reply", abroad.ref, "address", QUESTION),
    ]


def test_a_reply_to_mail_of_an_earlier_release_is_matched(database, open_desk):
    saved = json.loads((FORMATS / "0005.json").read_text("utf-8"))
    restore(database, "0005", saved["rows"])
    desk = open_desk()
    sent = next(Draft(**one) for one in saved["drafts"] if (one["delivery"] or {}).get("state") == "sent")
    (found,) = desk.receive(desk.identify(), reply(sent))
    assert (found.ref, found.matched_by) == (sent.ref, "message_id")


def test_nothing_is_stored_that_is_not_about_our_mail(desk, user, server, send, take, monkeypatch):
    sent, free, unsent = send(desk), send(desk, "ada@gmail.com"), pending(desk, user, "new@larkspur.example")
    others = [
        reply(sent, threaded=False, author="friend@elsewhere.example"),
        reply(sent, threaded=False, author=COLLEAGUE, Subject="Your invoice"),
        reply(sent, threaded=False, Date=format_datetime(now() - timedelta(days=3))),
        reply(free, threaded=False, author="bob@gmail.com"),
        reply(unsent, OPT_OUT),
        reply(sent, author=SENDER["address"]),
        server.received[0].content,
        bounce(sent, failed="friend@elsewhere.example", enclosed="<own@waymark.example>"),
        b"\xff\x00 no mail at all",
    ]
    monkeypatch.setattr(desk._store, "write", lambda: pytest.fail("It took the write lock."))
    assert [(one.ref, one.id, bool(one.note)) for one in map(take, others)] == [(None, None, True)] * len(
        others
    )
    assert take(reply(sent, OPT_OUT), dry_run=True).ref == sent.ref
    assert (stored(desk, user), listed(desk, user)) == ([], [])


def test_a_message_is_taken_in_once_however_it_comes(database, desk, user, send, take):
    sent = send(desk)
    raw = reply(sent)
    copies = [raw, raw.replace(b"\n", b"\r\n"), b"Received: by another route\n" + raw] * 2
    with ThreadPoolExecutor(6) as pool:
        assert sorted(one.duplicate for one in pool.map(take, copies)) == [False] + [True] * 5
    for shared in (None, "<same@mail.example>"):
        two = [reply(sent, text, Message_ID=shared) for text in ("Tuesday?", "Or Friday?")]
        assert [one.duplicate for one in map(take, two * 2)] == [False, False, True, True]
    assert len(stored(desk, user)) == 5


def test_a_crash_stores_neither_the_message_nor_its_effects(database, desk, user, send, take, monkeypatch):
    raw = reply(send(desk), OPT_OUT)
    with monkeypatch.context() as patch:
        patch.setattr(received, "log", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            take(raw)
    assert (stored(desk, user), listed(desk, user)) == ([], [])
    assert (take(raw).duplicate, listed(desk, user)) == (False, [TO])


def test_a_large_message_is_read_in_part_with_a_note(desk, send, take):
    found = take(reply(send(desk), QUESTION + "\nAnd so on.\x00" * (parsing.MAX_BYTES // 10)))
    assert found.id
    assert found.text.startswith(QUESTION)
    assert len(found.text) <= intake.MAX_TEXT_CHARS
    assert "in part" in found.note


def test_a_clear_opt_out_suppresses_and_stops_what_waits(database, desk, user, server, send, take, one_pass):
    sent = send(desk)
    desk.pause(user)
    held, waiting = send(desk), pending(desk, user)
    found = take(reply(sent, OPT_OUT, threaded=False))
    assert (found.kind, found.suppressed, found.holds_mail) == ("opt_out", [TO], False)
    assert desk.show(user, held.ref).delivery.state == "cancelled"
    desk.lift_pause(user)
    assert desk.approve(user, waiting.ref).delivery.state == "cancelled"
    assert (one_pass(desk), len(server.received)) == ([], 1)


def test_only_a_report_with_our_message_id_suppresses_and_only_its_recipient(
    database, desk, user, send, take
):
    dead, angry, full, forged, misnamed, bystander = (send(desk, f"{n}@northwind.example") for n in "abcdef")
    guessed = message_id(forged).replace(forged.hash[:16], "0" * 16)
    found = [
        take(bounce(dead)),
        take(complaint(angry)),
        take(bounce(full, "5.2.2")),
        take(bounce(forged, enclosed=guessed)),
        take(complaint(forged, enclosed=guessed)),
        take(bounce(misnamed, failed=bystander.to)),
    ]
    assert [(one.kind, one.holds_mail) for one in found] == [
        ("dead_address", False),
        ("complaint", False),
        ("bounce", False),
        ("dead_address", True),
        ("complaint", True),
        ("dead_address", True),
    ]
    assert listed(desk, user) == [dead.to, angry.to]


@pytest.mark.parametrize(("text", "author"), [(QUESTION, TO), (UNSURE, TO), (OPT_OUT, COLLEAGUE)])
def test_mail_waits_until_someone_has_read_what_came(
    desk, user, send, take, one_pass, monkeypatch, text, author
):
    found = take(reply(send(desk), text, author=author))
    assert (found.holds_mail, desk.received(user), listed(desk, user)) == (True, [found], [])
    waiting = pending(desk, user)
    assert any(f"baton received {found.id}" in warning for warning in waiting.warnings)
    held = desk.approve(user, waiting.ref).delivery
    assert held.state == "queued"
    assert f"baton received {found.id}" in held.receipt
    assert send(desk, "ops@larkspur.example").delivery.state == "sent"
    with monkeypatch.context() as patch:
        patch.setattr(desk._store, "write", lambda: pytest.fail("An idle pass took the write lock."))
        assert one_pass(desk) == []
    read = desk.resolve_received(user, found.id, "read")
    assert (read.kind, read.read_by, one_pass(desk)) == ("reply", user.name, [waiting.ref])


def test_approving_an_answer_reads_a_plain_reply_but_not_an_unsure_opt_out(database, desk, user, send, take):
    sent = send(desk)
    take(reply(sent))
    (answer,) = desk.answer(user, TO, note="It costs 40 pounds a truck.").drafts
    assert "unread_mail" not in [flag.kind for flag in answer.flags]
    unsure = take(reply(sent, UNSURE))
    assert desk.approve(user, answer.ref).delivery.state == "queued"
    assert desk.received(user) == [unsure]


def test_an_auto_reply_is_stored_with_its_date_and_holds_no_mail(desk, send, take):
    back = (now() + timedelta(days=20)).date()
    found = take(reply(send(desk), f"I am out of the office until {back}.", Auto_Submitted="auto-replied"))
    with desk._store.read() as session:
        assert received.find(session, found.id, None).away_until.date() == back
    assert (found.kind, bool(found.id), send(desk).delivery.state) == ("auto_reply", True, "sent")


@pytest.mark.parametrize(
    ("text", "back"),
    [
        ("Away from 21 December until 4th January. Call 0113 496 0000.", "2027-01-04"),
        ("I return on Monday, Jan. 11, 2027 at 9.30.", "2027-01-11"),
        ("Ich bin vom 21.12.2026 bis 08.01.2027 nicht im Büro.", "2027-01-08"),
        ("Vuelvo el 7 de enero de 2027.", "2027-01-07"),
        ("Back on 1/5.", "2027-01-05"),
        ("1月6日に戻ります。", "2027-01-06"),
        ("I left on 2026-12-01, and am away for a while.", None),
    ],
)
def test_an_auto_reply_gives_its_return_date(text, back):
    found = absences.return_date(text, datetime(2026, 12, 29, 12, tzinfo=UTC))
    assert (found and f"{found:%Y-%m-%d}") == back


def test_confirming_an_opt_out_suppresses_and_only_its_own_people_may(database, desk, user, send, take):
    found = take(reply(send(desk), OPT_OUT, author=COLLEAGUE))
    held, stranger = send(desk), hire(desk, "olu", "operator")
    assert desk.received(stranger) == []
    with pytest.raises(NotFound):
        desk.resolve_received(stranger, found.id, "read")
    desk.resolve_received(hire(desk, "rae", "reviewer"), found.id, "opt-out")
    assert (sorted(listed(desk, user)), desk.received(user)) == ([TO, COLLEAGUE], [])
    assert desk.show(user, held.ref).delivery.state == "cancelled"


def test_an_admin_undoes_what_was_inferred_and_nothing_else(database, desk, user, send, take):
    sent, blocked = send(desk), send(desk, COLLEAGUE)
    desk.suppress(user, [COLLEAGUE], "A customer")
    raw = bounce(sent)
    dead, opted, other = take(raw), take(reply(sent, OPT_OUT)), take(bounce(blocked))
    with pytest.raises(NotPermitted):
        desk.resolve_received(hire(desk, "rae", "reviewer"), dead.id, "undo")
    for one in (dead, other):
        assert desk.resolve_received(user, one.id, "undo").undone_by == user.name
    assert sorted(listed(desk, user)) == [TO, COLLEAGUE]
    desk.unsuppress(user, TO)
    assert (desk.show_received(user, opted.id).kind, take(raw).duplicate) == ("reply", True)
    assert (listed(desk, user), send(desk).delivery.state) == ([COLLEAGUE], "sent")


def test_a_sender_over_its_bounce_rate_is_held_and_says_why(database, open_desk, server, send, one_pass):
    desk = open_desk(senders={"default": SENDER, "other": SENDER}, **server.settings(max_bounce_rate=0.5))
    user = desk.identify()
    sent = [send(desk, f"{name}@northwind.example") for name in "abcdef"]
    desk.receive(user, [bounce(one, enclosed="<forged@waymark.example>") for one in sent])
    desk.receive(user, [bounce(one) for one in (*sent[:3], *sent[:3])])
    assert send(desk).delivery.state == "sent"
    (fourth,) = desk.receive(user, bounce(sent[3], "5.2.2"))
    held = send(desk)
    assert held.delivery.state == "queued"
    assert "4 of its last 7 messages bounced" in held.delivery.receipt
    assert send(desk, sender="other").delivery.state == "sent"
    desk.resolve_received(user, fourth.id, "undo")
    assert one_pass(desk) == [held.ref]


def test_a_lifted_hold_counts_only_later_mail(desk, user, send, take, one_pass):
    sent = [send(desk, f"{name}@northwind.example") for name in "abc"]
    desk.receive(user, [complaint(one) for one in sent[:2]])
    held = send(desk)
    assert "max_complaint_rate" in held.delivery.receipt
    desk.lift_pause(user)
    take(complaint(sent[2]))
    assert one_pass(desk) == [held.ref]


def test_nothing_leaves_after_a_reply_was_stored(database, desk, user, server, send, take, one_pass):
    sent = [send(desk, f"{name}@northwind.example") for name in "abcdefgh"]
    desk.pause(user)
    for one in sent:
        send(desk, one.to)
    desk.lift_pause(user)

    def count(to):
        return sum(mail.recipients == [to] for mail in server.received)

    with ThreadPoolExecutor(4) as pool:
        passes = [pool.submit(one_pass, desk) for _ in range(2)]
        when_stored = list(pool.map(lambda one: take(reply(one)) and count(one.to), reversed(sent)))
        for one in passes:
            one.result()
    one_pass(desk)
    assert [count(one.to) for one in reversed(sent)] == when_stored


def test_storing_waits_for_a_message_that_is_leaving(database, desk, server, send, take):
    sent, leaving, go_on = send(desk), threading.Event(), threading.Event()

    def stall():
        leaving.set()
        go_on.wait(30)

    server.faults["data"] = stall
    with ThreadPoolExecutor(2) as pool:
        pool.submit(send, desk)
        assert leaving.wait(30)
        storing = pool.submit(take, reply(sent))
        with pytest.raises(TimeoutError):
            storing.result(0.3)
        go_on.set()
        assert storing.result().id
        assert len(server.received) == 2


def test_an_operator_pastes_a_reply_only_into_their_own_thread(database, desk, user):
    olu, pat = hire(desk, "olu", "operator"), hire(desk, "pat", "operator")
    sent = desk.approve(user, pending(desk, olu).ref)
    assert desk.chat(pat, f"/reply {TO} {OPT_OUT}").error.code == NotFound.code
    assert desk.chat(olu, f"/reply {TO}").error.code == InvalidInput.code
    for _ in range(2):
        desk.chat(olu, f"/reply {TO} {QUESTION}")
    (found,) = stored(desk, olu)
    assert (found.ref, found.text, found.pasted_by, found.holds_mail) == (sent.ref, QUESTION, "olu", False)
    assert "/received 2 read|opt-out" in desk.chat(olu, f"/reply {TO} {UNSURE}").reply
    desk.chat(olu, "/received 2 opt-out")
    assert listed(desk, user) == [TO]


@pytest.mark.parametrize("command", [f"/reply {TO} Stop", "/received 1 read"])
def test_a_model_cannot_suggest_pasting_or_reading_mail(command):
    with pytest.raises(InvalidCall, match="cannot be suggested"):
        suggestions.validated(None, None, command)


@pytest.mark.durable
def test_audit_backup_prune_and_forget_cover_received_mail(
    database, desk, user, send, take, open_desk, tmp_path
):
    sent, other = send(desk), send(desk, "ops@larkspur.example")
    began, raw = now(), reply(sent)
    hers, unread = take(raw), take(reply(other, f"Ask {TO} instead."))
    assert [entry.received for entry in desk.audit(user, since=began)] == [[hers], [unread]]

    desk.backup(user, tmp_path / "backup")
    desk = open_desk(database_url=f"sqlite:///{tmp_path}/copy.sqlite")
    desk.restore(desk.identify(), tmp_path / "backup")
    assert stored(desk, user) == [unread, hers]
    assert desk.receive(user, raw)[0].duplicate

    desk = open_desk()
    desk.resolve_received(user, hers.id, "read")
    assert desk.prune(user).received == 0
    assert desk.prune(user, days=0).received == 1
    assert [one.text for one in stored(desk, user)] == [unread.text, ""]

    (last,) = desk.receive(user, reply(sent, OPT_OUT))
    desk.forget(user, TO)
    desk.receive(user, [raw, reply(sent, "Me again."), reply(other, "Me again.", author=TO)])
    kept = json.dumps([one.model_dump(mode="json") for one in stored(desk, user)])
    assert len(stored(desk, user)) == 3
    assert TO not in kept
    assert OPT_OUT not in kept
    with pytest.raises(Refused):
        desk.resolve_received(user, last.id, "undo")
