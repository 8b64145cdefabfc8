import email
import email.policy
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from types import SimpleNamespace

import pytest
from sqlalchemy.exc import IntegrityError

from baton import InvalidInput, NotFound, Refused
from baton.persistence import drafts
from baton.persistence.tables import DeliveryRow
from tests.support.refunds import ledger, pending_call, support
from tests.support.script import SENDER, TO, outbox, pending

pytestmark = pytest.mark.usefixtures("database")


@pytest.fixture
def draft(desk, user):
    return pending(desk, user)


@pytest.fixture
def desk(open_desk, model):
    return open_desk(**model.settings(), **support())


@pytest.fixture(params=["mail", "call"])
def either(request, desk, user):
    """How to `make` a draft and to `change` it, and how often one was `done`."""
    if request.param == "mail":
        return SimpleNamespace(
            make=lambda: pending(desk, user),
            change={"subject": "Changed"},
            done=lambda draft: sum(file.name.startswith(draft.id) for file in outbox(desk)),
        )
    orders = map(str, count())
    return SimpleNamespace(
        make=lambda: pending_call(desk, user, order=next(orders), amount=20),
        change={"arguments": {"amount": 900}},
        done=lambda draft: sum(one["order"] == draft.call.arguments["order"] for one in ledger()),
    )


def sent(desk):
    (file,) = outbox(desk)
    return email.message_from_bytes(file.read_bytes(), policy=email.policy.strict)


def test_an_approval_is_recorded_and_its_exact_text_is_written_once(desk, user, draft):
    approved = desk.approve(user, draft.ref, "Good.")
    (decision,) = approved.decisions
    assert (decision.reviewer, decision.auth, decision.note, decision.hash) == (
        user.name,
        "os",
        "Good.",
        draft.hash,
    )
    assert decision.at.utcoffset().total_seconds() == 0
    assert (approved.delivery.state, approved.delivery.receipt) == ("sent", str(outbox(desk)[0]))
    message = sent(desk)
    assert (message["To"], message["From"], message["Subject"]) == (TO, draft.from_header, draft.subject)
    assert message.get_content().splitlines() == draft.body.splitlines()


def test_approving_twice_returns_the_stored_decision(desk, user, draft):
    first = desk.approve(user, draft.ref, "First.")
    outbox(desk)[0].unlink()
    assert (desk.approve(user, draft.ref, "Second."), outbox(desk)) == (first, [])


def test_a_closed_review_refuses_a_contrary_decision_and_names_who_decided(desk, user, either):
    draft = desk.reject(user, either.make().ref)
    with pytest.raises(Refused, match=f"already rejected by {user.name}"):
        desk.approve(user, draft.ref)
    assert either.done(draft) == 0


def test_deciding_editing_and_withdrawing_at_once_never_sends_unapproved_text(desk, user, either):
    def attempt(act):
        try:
            return act()
        except Refused:
            return None

    for _ in range(8):
        ref = either.make().ref
        acts = [
            lambda ref=ref: desk.approve(user, ref),
            lambda ref=ref: desk.edit(user, ref, **either.change),
            lambda ref=ref: desk.withdraw(user, ref),
        ]
        with ThreadPoolExecutor(6) as pool:
            list(pool.map(attempt, acts * 2))
        first, newest = desk.show(user, ref), desk.show(user, ref.partition("@")[0])
        was_sent = either.done(first)
        assert was_sent == (first.status == "approved")
        assert newest.version <= (1 if was_sent else 2)


def test_a_stale_version_is_refused_with_a_pointer_to_the_new_one(desk, user, either):
    draft = either.make()
    desk.edit(user, draft.ref, **either.change)
    with pytest.raises(Refused, match=f"baton show {draft.id}@2"):
        desk.approve(user, draft.ref)
    assert either.done(draft) == 0


def test_a_decision_needs_the_whole_ref(desk, user, draft):
    with pytest.raises(InvalidInput, match=draft.ref):
        desk.approve(user, draft.id)
    with pytest.raises(NotFound):
        desk.approve(user, f"{draft.id}@7")


def test_the_edited_text_is_what_is_sent(desk, user, draft, model):
    edited = desk.edit(
        user, draft.ref, subject="Grüße\r\nBcc: x@evil.example", body="Möchten Sie reden? [1]\n.\nFrom me"
    )
    desk.approve(user, edited.ref)
    message = sent(desk)
    assert (message["Subject"], message["Bcc"]) == ("Grüße Bcc: x@evil.example", None)
    assert message.get_content().splitlines()[:3] == ["Möchten Sie reden? [1]", ".", "From me"]
    assert (edited.edited_by, model.requests) == (user.name, [])


def test_an_edit_is_checked_like_any_text_and_keeps_its_sources(desk, user, draft):
    edited = desk.edit(user, draft.ref, body=draft.body.replace("Would a", "Take 20% off. Would a"))
    assert (edited.claims, edited.body.count(draft.footer)) == (draft.claims, 1)
    assert "20%" in edited.flags[0].text


def test_an_edit_that_changes_nothing_makes_no_version(desk, user, draft):
    with pytest.raises(InvalidInput, match="changes nothing"):
        desk.edit(user, draft.ref, body=draft.body)
    assert desk.show(user, draft.id) == draft


def test_editing_the_recipient_needs_a_new_decision(desk, user):
    approved = desk.approve(user, pending(desk, user, to=None).ref)
    assert (approved.status, approved.delivery) == ("approved", None)
    edited = desk.edit(user, approved.ref, to=TO)
    assert (edited.status, edited.decisions, outbox(desk)) == ("pending", [], [])
    assert edited.hash != approved.hash


@pytest.mark.parametrize(
    "change", [{"name": "Other"}, {"address": "o@waymark.example"}, {"postal_address": "Hull"}]
)
def test_a_version_freezes_its_sender_and_the_hash_covers_it(open_desk, desk, user, draft, change):
    desk = open_desk(senders={"default": SENDER | change})
    assert desk.show(user, draft.ref) == draft
    assert pending(desk, user).hash != draft.hash


def test_a_draft_that_was_sent_cannot_be_changed(desk, user, either):
    draft = desk.approve(user, either.make().ref)
    for act in (
        lambda: desk.edit(user, draft.ref, **either.change),
        lambda: desk.revise(user, draft.ref, "Again"),
        lambda: desk.withdraw(user, draft.ref),
    ):
        with pytest.raises(Refused, match=user.name):
            act()


@pytest.mark.parametrize("act", ["withdraw", "edit"])
def test_mail_that_has_not_left_is_cancelled(desk, user, draft, act):
    desk.settings.outbox.parent.mkdir(exist_ok=True)
    desk.settings.outbox.touch()
    assert desk.approve(user, draft.ref).delivery.state != "sent"
    desk.settings.outbox.unlink()
    getattr(desk, act)(user, draft.ref, **({"subject": "New"} if act == "edit" else {}))
    with pytest.raises(Refused):
        desk.approve(user, draft.ref)
    assert (desk.show(user, draft.ref).delivery.state, outbox(desk)) == ("cancelled", [])


def test_the_database_itself_allows_one_delivery_of_a_draft(desk, user, draft):
    desk.approve(user, desk.edit(user, draft.ref, subject="Second").ref)
    with desk._store.read() as session:
        version = drafts.find(session, draft.ref).id
    with pytest.raises(IntegrityError), desk._store.write() as session:
        session.add(DeliveryRow(version_id=version, draft_id=draft.id, transport="outbox", state="sending"))


def test_the_inbox_lists_each_drafts_newest_version_a_page_at_a_time(desk, user, draft):
    second, third = (pending(desk, user, f"{name}@northwind.example") for name in ("ops", "jo"))
    edited = desk.edit(user, draft.ref, subject="New")
    desk.reject(user, second.ref)
    assert desk.inbox(user) == [edited, third]
    assert desk.inbox(user, limit=1, after=edited.ref) == [third]
    assert [found.ref for found in desk.inbox(user, "superseded")] == [draft.ref]


def test_approving_again_does_not_retry_a_failed_delivery(desk, user, draft):
    desk.settings.outbox.parent.mkdir(exist_ok=True)
    desk.settings.outbox.touch()
    failed = desk.approve(user, draft.ref)
    desk.settings.outbox.unlink()
    assert (failed.delivery.state, desk.approve(user, draft.ref)) == ("failed", failed)


def test_an_edit_cannot_carry_one_recipients_unsubscribe_link_to_another(open_desk, user):
    desk = open_desk(public_url="https://baton.example")
    draft = pending(desk, user)
    with pytest.raises(InvalidInput, match="footer"):
        desk.edit(user, draft.ref, to="ops@contoso.example", body=draft.body.replace("Okafor", "O."))


@pytest.mark.parametrize(("name", "flags"), [("Contoso", ["name"]), ("Waymark", [])])
def test_a_note_cannot_claim_to_be_from_the_recipients_company(desk, user, draft, name, flags):
    edited = desk.edit(user, draft.ref, to="ops@contoso.example", subject=f"Hello from {name}")
    assert [flag.kind for flag in edited.flags] == flags
