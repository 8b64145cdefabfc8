import json
from datetime import timedelta

import pytest

from baton import InvalidInput, NotFound, NotPermitted
from baton.delivery import contacts
from baton.persistence import drafts
from baton.records import now
from tests.persistence.test_formats import FORMATS, restore
from tests.support.script import TO, pending
from tests.support.team import hire
from tests.support.threads import came_in, sent

pytestmark = pytest.mark.usefixtures("database")


def statuses(desk, user, **filters):
    return {one.address.partition("@")[0]: one.status for one in desk.contacts(user, **filters)}


def test_each_status_is_worked_out_and_can_be_filtered_by(desk, user, monkeypatch):
    monkeypatch.setattr(contacts, "CHUNK_ADDRESSES", 2)
    pending(desk, user, "new@a.example")
    names = ["quiet", "talks", "away", "back", "full", "dead", "forged", "undone", "stop+tag", "firm"]
    mail = {name: sent(desk, user, f"{name}@mail.{number}.example") for number, name in enumerate(names)}
    came_in(desk, mail["quiet"], "delay")
    came_in(desk, mail["talks"])
    came_in(desk, mail["talks"], "auto_reply")
    came_in(desk, mail["away"], "auto_reply")
    came_in(desk, mail["back"], "auto_reply", away_until=now() - timedelta(hours=1))
    came_in(desk, mail["full"], "bounce")
    came_in(desk, mail["dead"], "dead_address", suppressed=[mail["dead"].to])
    came_in(desk, mail["forged"], "dead_address", matched_by="address", read_at=now())
    came_in(desk, mail["undone"], undone_at=now())
    desk.suppress(user, [mail["dead"].to, "stop@mail.8.example", "9.example"])
    expected = {
        "drafted": ["new"],
        "sent": ["undone", "forged", "back", "quiet"],
        "replied": ["talks"],
        "away": ["away"],
        "bounced": ["dead", "full"],
        "opted_out": ["firm", "stop+tag"],
    }
    assert statuses(desk, user) == {name: status for status, some in expected.items() for name in some}
    assert {status: list(statuses(desk, user, status=status)) for status in expected} == expected
    with pytest.raises(InvalidInput, match="must be one of: drafted"):
        desk.contacts(user, status="answered")


def test_an_address_is_listed_once_under_its_newest_draft_in_pages_and_by_search(desk, user):
    for name in "abca":
        pending(desk, user, f"{name}@{name}.example")
    desk.edit(user, pending(desk, user, "typo@d.example").ref, to="d_d@d.example")
    assert list(statuses(desk, user, limit=2)) == ["d_d", "a"]
    assert list(statuses(desk, user, after="a@a.example")) == ["c", "b"]
    assert list(statuses(desk, user, search="NORTHWIND b@")) == ["b"]
    assert list(statuses(desk, user, search="_")) == ["d_d"]
    with pytest.raises(NotFound):
        desk.thread(user, "typo@d.example")


def test_a_new_note_after_a_reply_waits_for_a_reply_of_its_own(desk, user):
    came_in(desk, sent(desk, user))
    sent(desk, user)
    assert statuses(desk, user) == {"hello": "sent"}


def test_a_thread_has_what_went_out_and_came_in_oldest_first_and_then_what_waits(desk, user):
    note = sent(desk, user)
    came_in(desk, note, from_address="colleague@northwind.example")
    desk.reject(user, pending(desk, user).ref)
    waiting = pending(desk, user)
    thread = desk.thread(user, TO.upper())
    assert [(one.direction, one.kind, one.ref, one.text) for one in thread.messages] == [
        ("out", "email", note.ref, note.text),
        ("in", "reply", note.ref, "What does it cost?"),
    ]
    assert [(one.ref, one.state) for one in thread.unsent] == [(waiting.ref, "pending")]
    assert thread.contact.last_sent_at == thread.messages[0].at


def test_of_someone_elses_contact_an_operator_learns_only_status_and_date(desk, user):
    ada, bob, rita = hire(desk, "ada", "operator"), hire(desk, "bob", "operator"), hire(desk, "r", "reviewer")
    came_in(desk, sent(desk, ada))
    for allowed in (ada, rita):
        assert [one.company for one in desk.contacts(allowed)] == ["Northwind"]
        assert len(desk.thread(allowed, TO).messages) == 2
        assert len(desk.needs_attention(allowed)) == 1

    assert desk.contacts(bob) == desk.contacts(bob, search="northwind") == desk.needs_attention(bob) == []
    thread = desk.thread(bob, TO)
    assert desk.contacts(bob, search=TO) == [thread.contact]
    assert thread.messages == thread.unsent == []
    told = thread.contact.model_dump(exclude_none=True)
    assert told.keys() == {"address", "status", "last_sent_at", "restricted"}

    own = pending(desk, bob)
    thread = desk.thread(bob, TO)
    assert (thread.messages, [one.ref for one in thread.unsent]) == ([], [own.ref])
    with pytest.raises(NotPermitted):
        desk.contacts(hire(desk, "proxy", "front"))


def test_the_latest_reply_needs_attention_until_an_answer_waits_and_held_mail_until_it_is_read(desk, user):
    note, other, gone = (sent(desk, user, f"{name}@{name}.example") for name in "abc")
    came_in(desk, note)
    latest, held = came_in(desk, note), came_in(desk, other, "bounce", holds_mail=True)
    came_in(desk, other, "auto_reply")
    came_in(desk, gone)
    desk.suppress(user, [gone.to])
    assert [one.id for one in desk.needs_attention(user, limit=2)] == [held, latest]

    answer = pending(desk, user, note.to)
    with desk._store.write() as session:
        drafts.find(session, answer.ref).draft.answers_id = latest
    assert [one.id for one in desk.needs_attention(user)] == [held]
    desk.reject(user, answer.ref)
    assert [one.id for one in desk.needs_attention(user)] == [held, latest]


def test_a_forgotten_person_is_no_contact(desk, user):
    came_in(desk, sent(desk, user))
    desk.forget(user, TO)
    assert desk.contacts(user) == desk.needs_attention(user) == []


def test_mail_that_format_0005_sent_has_its_contacts_and_threads(database, open_desk):
    saved = json.loads((FORMATS / "0005.json").read_text("utf-8"))
    restore(database, "0005", saved["rows"])
    desk = open_desk()
    user = desk.identify()
    gone = [one for one in saved["drafts"] if one["delivery"] and one["delivery"]["state"] == "sent"]
    assert gone
    for draft in gone:
        thread = desk.thread(user, draft["to"])
        assert thread.contact in desk.contacts(user)
        assert thread.contact.status in ("sent", "opted_out")
        assert thread.contact.last_sent_at
        assert (draft["ref"], draft["subject"]) in [(one.ref, one.subject) for one in thread.messages]
