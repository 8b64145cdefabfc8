import pytest

from baton.delivery import suppression
from baton.errors import InvalidInput, NotFound, Refused, Suppressed
from tests.support.script import TO, pending


def allowed(desk, address):
    try:
        with desk._store.read() as session:
            suppression.require_allowed(session, address)
    except Suppressed:
        return False
    return True


def forget(desk, address):
    with desk._store.write() as session:
        suppression.forget(session, address)


def test_an_entry_covers_every_spelling_and_every_subdomain_and_no_more(database, desk, user):
    desk.suppress(user, ["Ann@Acme.example", "bücher.example", "@xn--strae-oqa.example"])
    covered = [
        "ann@acme.example",
        "ann+news@acme.example",
        "a@shop.xn--bcher-kva.example",
        "a@straße.example",
    ]
    others = ["bob@acme.example", "a@meinebücher.example", "a@strasse.example"]
    assert [address for address in covered + others if allowed(desk, address)] == others
    assert desk.suppress(user, ["ann@acme.example", "new.example"]).model_dump() == {
        "added": 1,
        "known": 1,
        "skipped": [],
    }
    desk.unsuppress(user, "ANN@acme.example")
    assert allowed(desk, "ann@acme.example")


def test_one_wrong_entry_adds_nothing(desk, user):
    with pytest.raises(InvalidInput, match="'com' is neither"):
        desk.suppress(user, [TO, "com"])
    assert desk.suppressions(user) == []


def test_a_forgotten_address_stays_suppressed_and_unreadable(database, desk, user):
    desk.suppress(user, [TO], f"{TO} complained")
    forget(desk, TO)
    desk.suppress(user, [TO])
    assert (allowed(desk, TO), "northwind" in repr(desk.suppressions(user))) == (False, False)
    with pytest.raises(Refused):
        desk.unsuppress(user, TO)


def test_an_unsubscribe_link_suppresses_its_recipient_and_cannot_be_forged(database, open_desk):
    desk = open_desk(public_url="https://desk.waymark.example")
    user = desk.identify()
    token, again, other = (pending(desk, user, to).body.rpartition("/")[2] for to in (TO, TO, "b@b.example"))
    assert token == again != other
    for forged in ("", "é" * 44, token[:-1], other[:24] + token[24:]):
        with pytest.raises(NotFound):
            desk.unsubscribe(forged)
    desk.check_unsubscribe(token)
    assert allowed(desk, TO)
    desk.unsubscribe(token)
    assert ([item.entry for item in desk.suppressions(user)], allowed(desk, TO)) == ([TO], False)
    with pytest.raises(Refused):
        desk.unsuppress(user, TO)
    forget(desk, TO)
    desk.unsubscribe(token)
    assert [item.entry for item in desk.suppressions(user)] == [None]


def test_recent_mail_is_flagged_for_a_person_or_a_company_but_not_for_free_mail(database, open_desk, send):
    desk = open_desk()
    sent = send(desk)
    send(desk, "nobody-in-particular@gmail.com")
    user = desk.identify()
    (same,), (colleague,), stranger = (
        pending(desk, user, to).flags for to in (TO, "ann@northwind.example", "someone-else@gmail.com")
    )
    assert desk.show(user, sent.ref).flags == []
    assert (same.text.startswith("This recipient"), stranger) == (True, [])
    assert (sent.ref in colleague.text, TO in colleague.text) == (True, False)
