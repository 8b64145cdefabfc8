from concurrent.futures import ThreadPoolExecutor

import pytest

from baton.errors import AlreadyDecided, InvalidInput, NotFound, NotPermitted
from baton.records import Assignment
from baton.review import preferences
from tests.support.script import SENDER, TO, outbox, pending
from tests.support.team import hire

PLAINLY = "Never open with a compliment."


@pytest.fixture
def desk(open_desk):
    return open_desk(senders={"default": SENDER, "chief": SENDER | {"users": ["ada"]}})


def kept(desk, user):
    return [(one.text, one.sender, one.company) for one in desk.preferences(user)]


def test_a_note_gets_its_senders_preferences_and_then_its_companys(database, desk, user):
    desk.remember(user, "company", company="https://www.Northwind.example/about")
    desk.remember(user, "both", sender="chief", company="northwind.example")
    desk.remember(user, "default")
    desk.remember(user, "chief", sender="chief")

    def applying(**assignment):
        with desk._store.read() as session:
            return preferences.applying(session, Assignment(**assignment))

    assert applying(to=TO) == ["default", "company"]
    assert applying(source="https://uk.northwind.example/", sender="chief") == ["chief", "company", "both"]
    assert applying(to="jo@notnorthwind.example", source="file:///northwind.example") == ["default"]


@pytest.mark.parametrize(
    "company", ["gmail.com", "linkedin.com/company/x", TO, "Northwind", "a.example b", ""]
)
def test_a_company_is_named_by_a_domain_of_its_own(desk, user, company):
    with pytest.raises(InvalidInput, match="not a company's own domain"):
        desk.remember(user, PLAINLY, company=company)


def test_an_operator_has_no_say_on_a_sender_who_is_closed_to_them(desk):
    ada, bob = hire(desk, "ada", "operator"), hire(desk, "bob", "operator")
    rita, front = hire(desk, "rita", "reviewer"), hire(desk, "webui", "front")
    for who, scope in ((bob, {"sender": "chief"}), (bob, {"company": "northwind.example"}), (front, {})):
        with pytest.raises(NotPermitted):
            desk.remember(who, PLAINLY, **scope)
    bobs = desk.remember(bob, PLAINLY, sender="default", company="northwind.example")
    adas, ritas = desk.remember(ada, PLAINLY, sender="chief"), desk.remember(rita, "Be brief", sender="chief")
    assert desk.preferences(bob) == [bobs]
    assert desk.preferences(ada, sender="chief") == [ritas, adas]

    with pytest.raises(NotPermitted, match="Only they or a reviewer"):
        desk.delete_preference(ada, ritas.id)
    assert [desk.delete_preference(bob, bobs.id), desk.delete_preference(rita, adas.id)] == [bobs, adas]
    with pytest.raises(NotFound):
        desk.delete_preference(rita, adas.id)


def test_racing_people_neither_double_a_preference_nor_pass_the_limit(database, desk, user, monkeypatch):
    monkeypatch.setattr(preferences, "MAX_PER_SCOPE", 2)
    with ThreadPoolExecutor(4) as pool:
        same = set(pool.map(lambda text: desk.remember(user, text).id, ["Be brief.", "be  brief"] * 2))
        others = [pool.submit(desk.remember, user, f"Rule {letter}") for letter in "abcd"]
    assert len(same) == 1
    assert sum("Delete one first" in str(other.exception()) for other in others) == 3
    assert len(desk.preferences(user)) == 2


def test_a_note_is_kept_with_its_decision_and_a_free_mail_recipient_names_no_company(database, desk, user):
    first, second = pending(desk, user, "jo@fleet.example"), pending(desk, user, "jo@gmail.com")
    desk.approve(user, first.ref, "Be formal", keep="company")
    desk.reject(user, second.ref, PLAINLY, keep="company")
    desk.reject(user, second.ref, PLAINLY, keep="company")
    assert kept(desk, user) == [(PLAINLY, None, "northwind.example"), ("Be formal", None, "fleet.example")]


def test_a_decision_and_its_kept_note_stand_or_fall_together(database, desk, user):
    ref = pending(desk, user).ref
    for note, keep, why in (
        ("x" * 501, "sender", "at most 500"),
        (" ", "sender", "no note"),
        ("x", True, "one of"),
    ):
        with pytest.raises(InvalidInput, match=why):
            desk.approve(user, ref, note, keep=keep)
    assert (desk.show(user, ref).decisions, outbox(desk)) == ([], [])
    desk.reject(user, ref)
    with pytest.raises(AlreadyDecided):
        desk.approve(user, ref, PLAINLY, keep="sender")
    assert kept(desk, user) == []


def test_forgetting_a_person_takes_their_address_out_of_preferences(desk, user):
    desk.chat(user, f"/remember Never mention {TO.upper()} by name")
    assert desk.forget(user, TO).conversations
    assert kept(desk, user) == [("Never mention [forgotten] by name", "default", None)]
