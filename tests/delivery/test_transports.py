import asyncio
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from email import message_from_bytes
from uuid import UUID

import pytest

from baton import InvalidInput, Settings
from baton.delivery import mailboxes
from baton.delivery.transports import NotSent
from tests.support.script import SENDER, TO, outbox, pending
from tests.support.server import eventually

SMTP = "smtp://127.0.0.1:1"


@pytest.fixture
def sending_by(open_desk):
    return lambda transport, **mail: open_desk(
        transports={"ours": transport}, mail={"transport": "ours", "retry_seconds": 0, **mail}
    )


def delivery(desk, draft):
    return desk.show(desk.identify(), draft.ref).delivery


def raising(error):
    def transport(message):
        raise error

    return transport


async def awaited(message):
    await asyncio.sleep(0)
    return "Queued as 7"


async def hanging(message):
    await asyncio.sleep(60)


async def declining(message):
    raise NotSent("Full.", retry=False)


def test_it_is_given_the_approved_message_once_and_after_the_claim_is_committed(
    database, sending_by, one_pass
):
    given = []
    desk = sending_by(lambda message: given.append((message, delivery(desk, message).state)))
    user = desk.identify()
    draft = pending(desk, user)
    assert (one_pass(desk), given) == ([], [])
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: (desk.approve(user, draft.ref), one_pass(desk)), range(4)))
    ((message, state),) = given
    assert (state, delivery(desk, draft).state, outbox(desk)) == ("sending", "sent", [])
    assert (message.ref, message.hash, message.to) == (draft.ref, draft.hash, TO)
    assert (message.from_address, message.subject, message.body) == (
        SENDER["address"],
        draft.subject,
        draft.body,
    )
    assert message_from_bytes(message.mime)["To"] == TO
    with pytest.raises(ValueError, match="frozen"):
        message.to = "other@elsewhere.example"


@pytest.mark.parametrize(
    ("transport", "state", "receipt"),
    [
        (awaited, "sent", "Queued as 7"),
        (lambda message: "\x1b[2Ja\x00\n" * 9_999, "sent", "a " * 250),
        (declining, "failed", "Full."),
        (raising(OSError("key=hush")), "uncertain", "The transport raised OSError at test_transports.py:"),
        (raising(TimeoutError()), "uncertain", "The transport raised TimeoutError"),
        (lambda message: sys.exit(1), "uncertain", "The transport raised SystemExit"),
        (lambda message: False, "uncertain", "The transport returned bool"),
    ],
    ids=["async", "long", "declined", "error", "timeout", "exit", "false"],
)
def test_what_it_does_settles_the_delivery_for_good(sending_by, send, one_pass, transport, state, receipt):
    desk = sending_by(transport)
    settled = send(desk).delivery
    assert (settled.state, one_pass(desk)) == (state, [])
    assert settled.receipt.startswith(receipt)
    assert len(settled.receipt) <= 500
    assert "hush" not in settled.receipt


def test_what_did_not_leave_is_tried_again_under_the_same_id(sending_by, send, one_pass):
    ids = []

    def second_time_lucky(message):
        ids.append(UUID(message.id))
        if len(ids) == 1:
            raise NotSent("Busy.")

    draft = send(sending_by(second_time_lucky))
    desk = sending_by(second_time_lucky)
    assert (draft.delivery.state, one_pass(desk), delivery(desk, draft).state) == (
        "failed",
        [draft.ref],
        "sent",
    )
    send(desk)
    assert ids[0] == ids[1] != ids[2]


def test_two_stores_give_the_same_ref_and_text_different_ids(open_desk, send, tmp_path, monkeypatch):
    monkeypatch.setattr("baton.persistence.ids.random_id", lambda length: "a" * length)
    given = []
    for home in ("one", "two"):
        send(open_desk(home=tmp_path / home, transports={"ours": given.append}, mail={"transport": "ours"}))
    one, two = given
    assert (one.ref, one.hash) == (two.ref, two.hash)
    assert one.id != two.id


def test_a_coroutine_that_hangs_is_uncertain(sending_by, send, one_pass):
    desk = sending_by(hanging, timeout_seconds=0.05)
    settled = send(desk).delivery
    assert (settled.state, one_pass(desk)) == ("uncertain", [])
    assert settled.receipt == "The transport did not return within 0.05 seconds."


def test_a_function_that_hangs_is_uncertain_until_it_returns(sending_by, send, one_pass):
    go_on = threading.Event()
    desk = sending_by(lambda message: go_on.wait(60) and "At last.", timeout_seconds=0.05)
    draft = send(desk)
    assert (draft.delivery.state, one_pass(desk)) == ("uncertain", [])
    go_on.set()
    eventually(lambda: delivery(desk, draft).state == "sent")
    assert delivery(desk, draft).receipt == "At last."


def test_only_a_process_that_has_the_transport_may_claim(sending_by, open_desk, send, one_pass):
    given = []
    desk = sending_by(given.append, daily_cap=0)
    draft = send(desk)
    other = open_desk(transports={"theirs": given.append}, mail={"transport": "theirs"})
    assert one_pass(other) == []
    assert "the transport ours" in other.approve(other.identify(), draft.ref).delivery.receipt
    assert given == []
    assert one_pass(sending_by(given.append)) == [draft.ref]


def test_the_pause_suppression_and_the_default_cap_hold(sending_by, send, one_pass, monkeypatch):
    monkeypatch.setattr("baton.delivery.holds.DAILY_CAP", 1)
    given = []
    desk = sending_by(given.append)
    user = desk.identify()
    desk.pause(user)
    drafts = [send(desk, f"{name}@{name}.example") for name in "abc"]
    assert given == []
    desk.suppress(user, ["a.example"])
    desk.lift_pause(user)
    one_pass(desk)
    assert [delivery(desk, draft).state for draft in drafts] == ["cancelled", "sent", "queued"]
    assert [message.to for message in given] == ["b@b.example"]


def test_a_change_of_transport_does_not_lift_the_cap(sending_by, open_desk, send):
    send(sending_by(awaited, daily_cap=1))
    desk = open_desk(transports={"theirs": awaited}, mail={"transport": "theirs", "daily_cap": 1})
    assert "reached its cap" in send(desk).delivery.receipt


def test_a_draft_with_no_sender_is_never_handed_over(open_desk, send):
    given = []
    desk = open_desk(senders={}, transports={"ours": given.append}, mail={"transport": "ours"})
    assert (send(desk).delivery.state, given) == ("cancelled", [])


def test_what_a_sender_sets_comes_first():
    senders = {"own": SENDER | {"transport": "b"}, "server": SENDER | {"smtp_url": SMTP}, "plain": SENDER}
    transports = {"a": awaited, "b": awaited}
    settings = Settings(senders=senders, smtp_url=SMTP, transports=transports, mail={"transport": "a"})
    assert [mailboxes.transport(settings, sender) for sender in senders] == ["b", "smtp", "a"]


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        (
            {"mail": {"transport": "typo"}},
            r"mail.transport: 'typo' is not in \[transports\] \(it has: ours\)",
        ),
        ({"senders": {"sales": SENDER | {"transport": "outbox"}}}, "senders.sales.transport"),
        ({"senders": {"sales": SENDER | {"transport": "ours", "smtp_url": SMTP}}}, "Keep one"),
        ({"transports": {"smtp": awaited}}, "reserved"),
        ({"transports": {"ours": lambda to, body: None}}, "must take one argument"),
    ],
)
def test_a_wrong_transport_is_refused_at_start(settings, problem):
    with pytest.raises(InvalidInput, match=problem):
        Settings(**{"transports": {"ours": awaited}} | settings)
