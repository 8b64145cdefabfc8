"""The promises on follow-ups and answers. `extractive` writes them, and a real SMTP server takes them."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from sqlalchemy import select, update
from sqlalchemy.exc import IntegrityError

from baton import InvalidInput, NotFound, NotPermitted, Refused
from baton.delivery import mailboxes, message
from baton.desk import follow_ups
from baton.persistence import drafts, state
from baton.persistence.tables import DeliveryRow, DraftRow, ReceivedRow, VersionRow
from baton.records import Assignment, now
from baton.review import versions
from baton.review.wording import Wording
from tests.support import incoming
from tests.support.script import SENDER, TO, pending
from tests.support.server import eventually
from tests.support.team import hire
from tests.support.threads import came_in, sent

on_both = pytest.mark.usefixtures("database")
CAME_BACK = {
    "reply": incoming.reply,
    "opt-out": lambda note: incoming.reply(note, incoming.OPT_OUT),
    "bounce": lambda note: incoming.bounce(note, "5.2.2"),
}


@pytest.fixture
def note(desk, user):
    return sent(desk, user)


def follow_up(desk, user, to=TO):
    return desk.follow_up(user, to).drafts[0]


def kinds(draft):
    return [flag.kind for flag in draft.flags]


def pass_days(desk, days):
    with desk._store.write() as session:
        for delivery in session.scalars(select(DeliveryRow)):
            delivery.claimed_at -= timedelta(days=days)
        for mail in session.scalars(select(ReceivedRow)):
            mail.received_at -= timedelta(days=days)


def away(note):
    return incoming.reply(note, "I am out of the office.", Auto_Submitted="auto-replied")


@on_both
def test_a_thread_keeps_its_sender_address_and_subject_and_names_the_mail_before(desk, user, note, server):
    second = follow_up(desk, user)
    assert (second.kind, second.follows, kinds(second), len(server.received)) == (
        "follow_up",
        note.ref,
        ["no_mailbox"],
        1,
    )
    second = desk.approve(user, second.ref)
    desk.receive(user, incoming.reply(second, Message_ID="<theirs@northwind.example>"))
    answer = desk.answer(user, TO, note="It costs £40 a month.").drafts[0]
    assert (answer.kind, answer.flags) == ("reply", [])
    desk.approve(user, answer.ref)

    first, second, third = mails = [one.message for one in server.received]
    assert len({(mail["From"], mail["To"], mail["Subject"]) for mail in mails}) == 1
    assert (first["In-Reply-To"], second["In-Reply-To"]) == (None, first["Message-ID"])
    assert third["In-Reply-To"] == "<theirs@northwind.example>"
    assert third["References"].split() == [first["Message-ID"], second["Message-ID"], third["In-Reply-To"]]


@pytest.mark.parametrize(
    "change",
    [
        update(VersionRow).values(in_reply_to="<other@elsewhere.example>"),
        update(VersionRow).values(references=None),
        update(VersionRow).values(hash_scheme=1),
        update(DraftRow).values(kind="email"),
    ],
    ids=["in_reply_to", "references", "scheme", "kind"],
)
def test_the_hash_covers_the_link(desk, user, note, server, one_pass, change):
    desk.pause(user)
    ref = desk.approve(user, follow_up(desk, user).ref).ref
    with desk._store.write() as session:
        session.execute(change)
    desk.lift_pause(user)
    one_pass(desk)
    assert "The database was changed" in desk.show(user, ref).delivery.receipt
    assert len(server.received) == 1


def test_a_note_under_the_first_hash_scheme_is_sent_and_followed_up(desk, user, server, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(message, "HASH_SCHEME", 1)
        old = pending(desk, user)
    with pytest.raises(InvalidInput, match="changes nothing"):
        desk.edit(user, old.ref)
    desk.approve(user, old.ref)
    desk.approve(user, follow_up(desk, user).ref)
    assert server.received[1].message["In-Reply-To"] == incoming.message_id(old)


def test_every_later_version_keeps_the_link(desk, user, note, server):
    ref = desk.edit(user, follow_up(desk, user).ref, body="Hello,\n\nWorth a call?").ref
    ref = desk.revise(user, ref, "Go back to version 1").drafts[0].ref
    ref = desk.revise(user, ref, "Make it warmer").drafts[0].ref
    ref = desk.reopen(user, desk.reject(user, ref).ref).ref
    with pytest.raises(InvalidInput, match="keeps its subject"):
        desk.edit(user, ref, subject="Another")
    last = desk.approve(user, desk.edit(user, ref, to="ops@northwind.example").ref)
    mail = server.received[1].message
    assert (last.version, last.kind, mail["To"]) == (6, "follow_up", "ops@northwind.example")
    assert (mail["Subject"], mail["In-Reply-To"]) == (note.subject, incoming.message_id(note))


@on_both
@pytest.mark.parametrize("came", CAME_BACK)
def test_what_comes_back_stops_a_follow_up_that_waits_or_is_held(desk, user, server, one_pass, came):
    notes = [sent(desk, user, to) for to in (TO, "ops@tidewell.example")]
    desk.pause(user)
    waiting, held = (follow_up(desk, user, note.to) for note in notes)
    desk.approve(user, held.ref)
    desk.receive(user, [CAME_BACK[came](note) for note in notes])
    desk.lift_pause(user)
    one_pass(desk)

    assert desk.show(user, held.ref).delivery.state == "cancelled"
    waiting = desk.show(user, waiting.ref)
    assert (waiting.status, kinds(waiting)) == ("withdrawn", ["thread_moved_on"])
    for again in (lambda: desk.reopen(user, waiting.ref), lambda: desk.follow_up(user, TO)):
        with pytest.raises(Refused, match=r"no follow-up goes|suppress"):
            again()
    assert len(server.received) == 2


@on_both
def test_approving_and_sending_each_look_for_a_reply_themselves(desk, user, server, one_pass):
    notes = [sent(desk, user, to) for to in (TO, "ops@tidewell.example")]
    desk.pause(user)
    waiting, held = (follow_up(desk, user, note.to) for note in notes)
    desk.approve(user, held.ref)
    for note in notes:
        came_in(desk, note)
    desk.lift_pause(user)
    one_pass(desk)
    assert "They replied" in desk.show(user, held.ref).delivery.receipt
    with pytest.raises(Refused, match="They replied"):
        desk.approve(user, waiting.ref)
    assert len(server.received) == 2


@on_both
def test_a_mail_has_one_open_follow_up_however_many_race(desk, user, note):
    first = desk.reject(user, follow_up(desk, user).ref)
    with desk._store.read() as session:
        assignment = Assignment.model_validate(drafts.find(session, first.ref).draft.assignment)

    def add(_):
        words = Wording(subject=note.subject, text="Worth a call?", claims=[], sender_claims=[], flags=[])
        with desk._store.write() as session:
            draft = versions.start_draft(session, user, note.conversation, assignment)
            try:
                return versions.add(session, desk.settings, user, draft, assignment, words).ref
            except Refused:
                return None

    with ThreadPoolExecutor(4) as pool:
        (second,) = filter(None, pool.map(add, range(4)))
    for again in (lambda: desk.reopen(user, first.ref), lambda: desk.follow_up(user, TO)):
        with pytest.raises(Refused, match=second):
            again()
    with pytest.raises(IntegrityError), desk._store.write() as session:
        session.execute(update(DraftRow).filter_by(id=first.id).values(open_after=note.ref))


@on_both
@pytest.mark.durable
def test_each_falls_due_once_as_the_first_notes_authors(open_desk, server):
    desk = open_desk(**server.settings(follow_up_days=[4, 10]), review={"four_eyes": True})
    ada, bo = hire(desk, "ada", "operator", "reviewer"), hire(desk, "bo", "reviewer")
    desk.approve(bo, pending(desk, ada).ref)
    (contact,) = desk.contacts(ada)
    assert contact.follow_up_due_at - contact.last_sent_at == timedelta(days=4)
    assert desk.follow_up_due(bo) == []

    pass_days(desk, 4)
    assert desk.follow_up_due(hire(desk, "cy", "operator")) == []
    with ThreadPoolExecutor(4) as pool:
        queued = pool.map(lambda _: follow_ups.queue_due(desk._store, desk.settings), range(4))
        (turn,) = [turn for some in queued for turn in some]
    (draft,) = desk.resume(ada, [turn]).turns[0].drafts
    assert (draft.author, draft.status, desk.follow_up_due(bo)) == ("ada", "pending", [])
    with pytest.raises(NotPermitted, match="someone else"):
        desk.approve(ada, draft.ref)
    desk.approve(bo, draft.ref)

    pass_days(desk, 9)
    assert desk.follow_up_due(bo) == []
    pass_days(desk, 1)
    (last,) = desk.follow_up_due(bo)
    assert (last.drafts[0].author, last.drafts[0].follows) == ("ada", draft.ref)
    desk.approve(bo, last.drafts[0].ref)
    pass_days(desk, 20)
    assert (desk.follow_up_due(bo), desk.contacts(ada)[0].follow_up_due_at) == ([], None)


@pytest.mark.durable
def test_a_reply_stops_a_queued_follow_up_before_any_model_is_called(open_desk, server):
    desk = open_desk(**server.settings(follow_up_days=[0]))
    note = sent(desk, user := desk.identify())
    (queued,) = desk.follow_up_due(user, wait=False)
    desk.receive(user, incoming.reply(note))
    (turn,) = desk.resume(user, [queued.id]).turns
    assert (turn.drafts, turn.usage.calls) == ([], 0)
    assert "They replied" in turn.reply


@pytest.mark.durable
def test_a_worker_writes_what_falls_due_and_sends_none_of_it(open_desk, server):
    desk = open_desk(**server.settings(follow_up_days=[0]))
    sent(desk, user := desk.identify())
    worker = threading.Thread(target=desk.work, args=[stop := threading.Event()])
    worker.start()
    try:
        (draft,) = eventually(lambda: desk.inbox(user), 120, 0.2)
    finally:
        stop.set()
        worker.join()
    assert (draft.kind, len(server.received)) == ("follow_up", 1)


def test_old_mail_and_a_disabled_authors_mail_do_not_fall_due(open_desk, server):
    desk = open_desk(**server.settings(follow_up_days=[4]))
    sent(desk, admin := desk.identify(), "old@tidewell.example")
    pass_days(desk, 35)
    sent(desk, hire(desk, "ada", "operator"))
    pass_days(desk, 5)
    desk.disable_user(admin, "ada")
    assert desk.follow_up_due(admin, wait=False) == []


def test_a_follow_up_waits_until_the_mailbox_has_been_read(open_desk, server, one_pass):
    desk = open_desk(**server.settings(follow_up_days=[0]), imap_url="imap://127.0.0.1:1")
    sent(desk, user := desk.identify())
    assert follow_ups.queue_due(desk._store, desk.settings) == []
    draft = desk.approve(user, follow_up(desk, user).ref)
    assert (draft.flags, draft.delivery.state) == ([], "queued")
    assert "not been read lately" in draft.delivery.receipt
    for minutes, tried in ((16, []), (1, [draft.ref])):
        with desk._store.write() as session:
            read_at = (now() - timedelta(minutes=minutes)).isoformat()
            state.lock(session, mailboxes.inbox_key(desk.settings, "default")).value = {"read_at": read_at}
        assert one_pass(desk) == tried


def test_an_auto_reply_postpones_the_due_date_and_an_approved_follow_up(open_desk, server, one_pass):
    desk = open_desk(**server.settings(follow_up_days=[4]))
    user = desk.identify()
    early, late = (sent(desk, user, to) for to in (TO, "ops@tidewell.example"))
    desk.pause(user)
    held = desk.approve(user, follow_up(desk, user).ref)
    desk.receive(user, [away(early), away(late)])
    desk.lift_pause(user)
    assert one_pass(desk) == []
    assert "auto-reply" in desk.show(user, held.ref).delivery.receipt
    assert desk.contacts(user, search=late.to)[0].follow_up_due_at > now() + timedelta(days=6)
    assert "away" in kinds(follow_up(desk, user, late.to))
    with pytest.raises(NotFound, match="No reply"):
        desk.answer(user, TO)
    with desk._store.write() as session:
        session.execute(update(ReceivedRow).values(away_until=now() - timedelta(days=2)))
    assert one_pass(desk) == [held.ref]


def test_only_mail_outside_its_thread_is_recent_contact(desk, user, note):
    ref = follow_up(desk, user).ref
    assert "recent_contact" in kinds(pending(desk, user))
    assert "recent_contact" not in kinds(desk.show(user, ref))
    other = sent(desk, user, "ops@northwind.example")
    assert other.ref in " ".join(desk.show(user, ref).warnings)


def test_an_answer_warns_once_they_have_written_again(desk, user, note):
    desk.receive(user, incoming.reply(note))
    answer = desk.answer(user, TO, note="It costs £40 a month.").drafts[0]
    with pytest.raises(Refused, match=answer.ref):
        desk.answer(user, TO)
    desk.receive(user, incoming.reply(note, "Make that ninety trucks."))
    with pytest.raises(Refused, match="They wrote again"):
        desk.approve(user, answer.ref, seen=answer.warnings)


def test_a_colleague_who_replied_is_written_to_only_if_named(desk, user, note):
    desk.receive(user, incoming.reply(note, author="bo@northwind.example"))
    turn = desk.answer(user, TO)
    assert turn.drafts[0].to == TO
    assert f"baton edit {turn.drafts[0].ref} --to bo@northwind.example" in turn.reply
    desk.withdraw(user, turn.drafts[0].ref)
    assert desk.answer(user, "bo@northwind.example").drafts[0].to == "bo@northwind.example"


def test_only_its_operator_or_a_reviewer_continues_a_thread(open_desk, server):
    desk = open_desk(**server.settings(), senders={"default": SENDER | {"users": ["ada", "bo", "cy"]}})
    sent(desk, hire(desk, "ada", "operator"))
    other = hire(desk, "bo", "operator")
    for ask in (desk.follow_up, desk.answer):
        with pytest.raises(NotFound, match="No mail of bo's"):
            ask(other, TO)
    with pytest.raises(NotPermitted, match="may not write as"):
        desk.follow_up(hire(desk, "di", "reviewer"), TO)
    assert follow_up(desk, hire(desk, "cy", "reviewer")).author == "cy"
