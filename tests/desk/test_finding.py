import pytest
from sqlalchemy import select

from baton import BlockingDesk, InvalidInput, NotFound
from baton.desk import inbox
from baton.persistence import turns
from baton.persistence.tables import SearchRow, TurnRow
from baton.records import Contact, Failure
from tests.support import script
from tests.support.leads import lead_list
from tests.support.script import pending
from tests.support.team import hire

pytestmark = pytest.mark.usefixtures("database")

ZOE = {"to": "z@lodz.example", "company": "MÜLLER Spedition Łódź", "contact": Contact(name="Zoë Ørsted")}


def found(desk, user, *status, **filters):
    return [draft.ref for draft in desk.inbox(user, *status, **filters)]


def test_every_word_is_looked_for_whatever_its_case_and_accents(desk, user):
    zoe, other = pending(desk, user, **ZOE).ref, pending(desk, user).ref
    for words in (
        "muller",
        "Müll",
        "mu\u0308ller LODZ",
        "ZOE orsted",
        "Z@LÓDŹ",
        '"zoë trucks"',
        zoe,
        "zoe\0",
    ):
        assert found(desk, user, search=words) == [zoe], words
    assert found(desk, user, search="empty MILES") == found(desk, user, search=" ") == [other, zoe]
    assert found(desk, user, company="spedition") == found(desk, user, person="zoe") == [zoe]
    for filters in (
        {"company": "zoe"},
        {"person": "müller"},
        {"search": "zoe hello@"},
        {"search": "Lantern"},
    ):
        assert found(desk, user, **filters) == [], filters


def test_wildcards_are_plain_text_and_only_the_newest_version_counts(desk, user):
    pending(desk, user, "axb@one.example")
    old = pending(desk, user, "a_b@two.example")
    new = desk.edit(user, old.ref, subject="Save 45% with a\\b").ref
    for words in ("%", "_", "a_b", "\\", "45%"):
        assert found(desk, user, None, search=words) == [new], words
    assert found(desk, user, None, search="fewer two.example") == []
    assert found(desk, user, "superseded", search="fewer two.example") == [old.ref]


def test_a_search_shows_an_operator_only_their_own_and_nothing_of_someone_forgotten(desk, user):
    ada = hire(desk, "ada", "operator")
    theirs = pending(desk, user, **ZOE)
    desk.edit(user, theirs.ref, subject="For Zoë")
    assert found(desk, ada, search="zoe") == desk.conversations(ada, search="zoe") == []
    desk.forget(user, ZOE["to"])
    with desk._store.read() as session:
        kept = str([*session.execute(select(SearchRow.__table__)), *session.scalars(select(TurnRow.words))])
    assert [word for word in ("zoe", "orsted", ZOE["to"], "trucks") if word in kept] == []


def test_needs_me_lists_exactly_what_this_user_may_approve_and_fills_its_page(open_desk, monkeypatch):
    monkeypatch.setattr(inbox, "DRAFTS_AT_ONCE", 1)
    desk = open_desk(review={"approvals": 2, "four_eyes": True})
    ada, bo, cy = hire(desk, "ada", "operator"), hire(desk, "bo", "admin"), hire(desk, "cy", "reviewer")
    authors = (ada, ada, bo, ada, ada)
    oldest, seen, own, *moved = (pending(desk, one, f"a@c{n}.example").ref for n, one in enumerate(authors))
    desk.approve(bo, seen)
    moved = [desk.edit(bo, ref, to=f"b@{ref[:4]}.example").ref for ref in moved]
    assert found(desk, bo, needs_me=True, limit=1) == [oldest]
    assert found(desk, cy, needs_me=True) == [*moved[::-1], own, seen, oldest]
    assert found(desk, cy, needs_me=True, before=oldest, limit=2) == [own, seen]
    assert found(desk, ada, needs_me=True) == found(desk, desk.identify(), needs_me=True) == []


def test_drafts_are_filtered_by_sender_and_flags_and_a_bad_filter_is_named(open_desk):
    desk = open_desk(senders={"default": script.SENDER, "kim": script.SENDER})
    user = desk.identify()
    kims, other = pending(desk, user, sender="kim").ref, pending(desk, user, "a@other.example").ref
    flagged = desk.edit(user, other, body="You have 900 vans.").ref
    assert found(desk, user, sender="kim") == found(open_desk(), user, sender="kim") == [kims]
    assert found(desk, user, flagged=True) == [flagged]
    assert found(desk, user, flagged=True, sender="kim") == []
    with pytest.raises(InvalidInput, match=r"no sender 'kin'\. Choose from: default, kim"):
        desk.inbox(user, sender="kin")
    with pytest.raises(NotFound, match="no batch 'none'"):
        desk.inbox(user, batch="none")
    with pytest.raises(InvalidInput, match="up to 400 characters"):
        desk.inbox(user, search="a" * 401)


@pytest.mark.durable
def test_a_batchs_drafts_are_found_by_the_batch_and_by_the_lists_names(open_desk, model, site):
    model.fallback = script.behave
    desk = open_desk(**model.settings())
    user = desk.identify()
    pending(desk, user, "a@other.example")
    batch = desk.batch(user, lead_list((script.TO, site.url, "José Núñez")))
    assert list(desk.batch_names(user)) == [batch.id]
    assert [draft.to for draft in desk.inbox(user, batch=batch.id, person="jose")] == [script.TO]
    assert len(desk.inbox(user, batch=batch.id)) == 1


def test_a_conversation_is_titled_by_its_company_and_status_and_found_by_its_words(desk, user):
    sent, zoe = pending(desk, user), pending(desk, user, **ZOE)
    desk.approve(user, sent.ref)
    with BlockingDesk(desk.settings, worker=False) as idle:
        turn = idle.chat(user, "Was läuft?", wait=False)

        def titles(words=""):
            return [(one.title, one.status) for one in idle.conversations(user, search=words)]

        assert titles() == [("Was läuft?", "working"), ("Northwind", "sent"), (ZOE["company"], "pending")]
        assert [one.id for one in idle.conversations(user, search="WRITE muller zoe")] == [zoe.conversation]
        assert titles("%") == []
        with idle._store.write() as session:
            failed = turns.Ending(reply="No.", error=Failure(code="internal", message="No."))
            turns.end(session, turns.find(session, turn.id), failed)
        assert titles("LAUFT") == [("Was läuft?", "turn_failed")]
