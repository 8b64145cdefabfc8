"""However the dialogue is broken off, the server never holds two copies and the record is true."""

import multiprocessing
import threading
import time

import pytest
from sqlalchemy import update

from baton.delivery import leases
from baton.errors import AlreadySent
from baton.persistence.tables import DeliveryRow
from baton.records import now
from tests.support.mail_server import RECEIPT, STAGES, approve
from tests.support.script import pending

SAFE = STAGES[: STAGES.index("body")]


@pytest.fixture
def server(serve_mail):
    return serve_mail("smtp+starttls", log_in=True)


def lapse(desk):
    with desk._store.write() as session:
        session.execute(update(DeliveryRow).filter_by(state="sending").values(due_at=now()))


def copies(server, draft):
    return sum(mail.message["Message-ID"].startswith(f"<{draft.id}.") for mail in server.received)


def test_a_connection_cut_at_any_stage_ends_in_one_copy(database, desk, user, server, send, one_pass):
    for stage in STAGES:
        server.faults[stage] = "cut"
        draft = send(desk)
        expected = "failed" if stage in SAFE else "sent" if stage == "quit" else "uncertain"
        assert (stage, draft.delivery.state) == (stage, expected)
        assert one_pass(desk) == ([draft.ref] if stage in SAFE else [])
        desk.approve(user, draft.ref)
        assert copies(server, draft) == (stage != "body")
        if expected == "uncertain":
            desk.resolve_delivery(user, draft.ref, "sent" if copies(server, draft) else "retry")
        assert (desk.show(user, draft.ref).delivery.state, copies(server, draft)) == ("sent", 1)


def test_a_sender_killed_at_any_stage_ends_in_one_copy(database, desk, user, server, one_pass):
    # Each sender is forked from one clean process, which saves importing Baton ten times.
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["tests.support.mail_server", "baton.delivery.smtp", "psycopg"])
    settings = server.settings() | {"home": desk.settings.home, "database_url": database}
    for stage in STAGES:
        draft = pending(desk, user)
        sender = processes.Process(target=approve, args=(settings, draft.ref))
        server.faults[stage] = lambda sender=sender: sender.kill() or "cut"
        sender.start()
        sender.join(120)
        assert (stage, sender.exitcode, one_pass(desk)) == (stage, -9, [])
        lapse(desk)
        assert one_pass(desk) == []
        assert desk.approve(user, draft.ref).delivery.state == "uncertain"
        assert copies(server, draft) == (stage in ("accepted", "quit"))
        resolved = desk.resolve_delivery(user, draft.ref, "sent" if copies(server, draft) else "retry")
        assert (resolved.delivery.state, copies(server, draft)) == ("sent", 1)


@pytest.mark.parametrize(
    ("reply", "state", "retried"),
    [("451 Try later", "failed", True), ("554 Spam", "failed", False), ("what?", "uncertain", False)],
)
def test_the_answer_to_the_message_decides_what_follows(desk, server, send, one_pass, reply, state, retried):
    server.faults["body"] = reply
    delivery = send(desk).delivery
    assert (delivery.state, bool(one_pass(desk)), len(server.received)) == (state, retried, retried)


def test_a_server_that_goes_silent_after_the_message_leaves_it_uncertain(open_desk, serve_mail, send):
    server, released = serve_mail(), threading.Event()
    server.faults["accepted"] = lambda: released.wait(60) and None
    delivery = send(open_desk(**server.settings(timeout_seconds=1))).delivery
    released.set()
    assert (delivery.state, len(server.received)) == ("uncertain", 1)


def test_a_slow_sender_keeps_its_claim(open_desk, server, send, one_pass):
    desk, seen = open_desk(**server.settings(claim_seconds=5)), []

    def dawdle():
        time.sleep(6)
        one_pass(desk)
        seen.extend(report.state for report in desk.deliveries(desk.identify()))

    server.faults["accepted"] = dawdle
    assert (send(desk).delivery.state, seen) == ("sent", ["sending"])


@pytest.mark.parametrize("meanwhile", [None, "not-sent"])
def test_a_sender_given_up_for_lost_still_records_the_truth(database, desk, user, server, meanwhile):
    draft = pending(desk, user)

    def give_up():
        lapse(desk)
        leases.mark_abandoned(desk._store)
        if meanwhile:
            desk.resolve_delivery(user, draft.ref, meanwhile)

    server.faults["accepted"] = give_up
    delivery = desk.approve(user, draft.ref).delivery
    states = [
        event.data["state"] for event in desk.timeline(user, draft.conversation) if event.type == "delivery"
    ]
    assert (delivery.state, delivery.receipt, states[2]) == ("sent", RECEIPT, "uncertain")
    with pytest.raises(AlreadySent):
        desk.resolve_delivery(user, draft.ref, "retry")


def test_a_stalled_sender_does_not_send_what_was_sent_again_meanwhile(database, desk, user, server):
    draft = pending(desk, user)

    def send_again():
        lapse(desk)
        desk.resolve_delivery(user, draft.ref, "retry")

    server.faults["rcpt"] = send_again
    assert (desk.approve(user, draft.ref).delivery.state, len(server.received)) == ("sent", 1)
