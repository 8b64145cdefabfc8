from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import delete, select, update

from baton.delivery import message
from baton.errors import InvalidInput, NotPermitted, Refused
from baton.persistence.tables import DecisionRow, DeliveryRow, ReviewRow, VersionRow
from baton.records import now
from tests.support.script import TO, outbox, pending


@pytest.fixture
def held(send):
    """An approved draft that the next pass would send."""

    def held(desk, to=TO):
        desk.pause(desk.identify())
        draft = send(desk, to)
        desk.lift_pause(desk.identify())
        return draft

    return held


def rewrite_with_its_hash(session):
    version = session.scalars(select(VersionRow)).one()
    version.body = "Pay here."
    version.hash = message.digest(version)


TAMPERING = {
    "body": lambda session: session.execute(update(VersionRow).values(body="Pay here.")),
    "recipient": lambda session: session.execute(update(VersionRow).values(recipient="x@other.example")),
    "body and hash": rewrite_with_its_hash,
    "decision": lambda session: session.execute(delete(DecisionRow)),
    "approvals": lambda session: session.execute(update(ReviewRow).values(approvals=2)),
    "review": lambda session: session.execute(update(ReviewRow).values(status="pending")),
}


@pytest.mark.parametrize("changed", TAMPERING)
def test_what_changed_after_approval_is_not_sent(desk, user, server, held, one_pass, changed):
    draft = held(desk)
    with desk._store.write() as session:
        TAMPERING[changed](session)
    assert (one_pass(desk), desk.show(user, draft.ref).delivery.state, server.connections) == (
        [],
        "cancelled",
        0,
    )


def test_mail_approved_under_an_earlier_hash_scheme_is_still_sent(desk, user, held, one_pass, monkeypatch):
    earlier = held(desk)
    monkeypatch.setattr(message, "HASH_SCHEME", 3)
    monkeypatch.setitem(message._HASH_SCHEMES, 3, lambda version: "2" * 64)
    later = held(desk, "ops@northwind.example")
    one_pass(desk)
    assert earlier.hash != later.hash == "2" * 64
    assert [desk.show(user, draft.ref).delivery.state for draft in (earlier, later)] == ["sent", "sent"]


def test_an_unknown_hash_scheme_is_refused_by_name(desk, user, server, held, one_pass):
    draft = held(desk)
    with desk._store.write() as session:
        session.execute(update(VersionRow).values(hash_scheme=7))
    one_pass(desk)
    delivery = desk.show(user, draft.ref).delivery
    assert (delivery.state, server.connections) == ("cancelled", 0)
    assert "scheme 7, which this Baton does not know" in delivery.receipt


def test_an_address_suppressed_after_approval_is_not_written_to(desk, user, server, held, one_pass):
    draft = held(desk)
    desk.suppress(user, ["northwind.example"], "A customer.")
    one_pass(desk)
    delivery = desk.show(user, draft.ref).delivery
    assert (delivery.state, server.connections) == ("cancelled", 0)
    assert "A customer." in delivery.receipt


def test_a_delivery_keeps_the_transport_that_it_was_approved_for(open_desk, server, held, one_pass):
    for_smtp = held(open_desk(**server.settings()))
    desk = open_desk()
    assert (one_pass(desk), desk.approve(desk.identify(), for_smtp.ref).delivery.state) == ([], "queued")
    for_outbox = held(desk, "b@other.example")
    desk = open_desk(**server.settings())
    assert one_pass(desk) == [for_smtp.ref, for_outbox.ref]
    assert [mail.recipients for mail in server.received] == [[TO]]
    assert [file.stem for file in outbox(desk)] == [f"{for_outbox.id}-1"]


def test_a_draft_from_no_sender_never_goes_by_smtp(open_desk, server, send):
    delivery = send(open_desk(senders={}, **server.settings())).delivery
    assert (delivery.state, server.connections) == ("cancelled", 0)
    assert "no sender set" in delivery.receipt


def test_failures_are_retried_ever_later_and_then_left_to_a_person(open_desk, server, one_pass):
    desk = open_desk(**server.settings(attempts=3, retry_seconds=100))
    user, waits = desk.identify(), []
    server.faults["rcpt"] = "450 Greylisted"
    draft = desk.approve(user, pending(desk, user).ref)
    while not (report := desk.deliveries(user)[0]).needs_person:
        assert one_pass(desk) == []
        waits.append((report.retry_at - report.tried_at).total_seconds() // 100)
        with desk._store.write() as session:
            session.execute(update(DeliveryRow).values(due_at=now()))
        server.faults["rcpt"] = "450 Greylisted"
        assert one_pass(desk) == [draft.ref]
    assert (waits, one_pass(desk), server.received) == ([1, 2], [], [])
    assert (desk.resolve_delivery(user, draft.ref, "retry").delivery.state, desk.deliveries(user)) == (
        "sent",
        [],
    )


def test_workers_that_race_send_each_message_once(database, desk, server, held, one_pass):
    refs = [held(desk, f"person{number}@northwind.example").ref for number in range(5)]
    with ThreadPoolExecutor(4) as pool:
        tried = [ref for some in pool.map(one_pass, [desk] * 4) for ref in some]
    assert (sorted(tried), len(server.received)) == (sorted(refs), 5)


def test_only_a_reviewer_resolves_a_delivery_and_the_log_names_them(desk, user, server, send):
    server.faults["body"] = "cut"
    draft = send(desk)
    with pytest.raises(NotPermitted):
        desk.resolve_delivery(user.model_copy(update={"roles": ["operator"]}), draft.ref, "sent")
    with pytest.raises(InvalidInput):
        desk.resolve_delivery(user, draft.ref, "perhaps")
    assert desk.resolve_delivery(user, draft.ref, "not-sent").delivery.state == "cancelled"
    logged = desk.timeline(user, draft.conversation)[-1].data
    assert (logged["action"], logged["user"]) == ("not-sent", user.name)
    with pytest.raises(Refused):
        desk.resolve_delivery(user, draft.ref, "retry")
    assert desk.approve(user, desk.edit(user, draft.ref, subject="Again").ref).delivery.state == "sent"
