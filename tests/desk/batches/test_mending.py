import pytest

from baton.errors import InvalidInput, Refused
from tests.support.leads import lead_list
from tests.support.script import PAGES, TO
from tests.support.web import serve

pytestmark = pytest.mark.durable

NOWHERE = "http://127.0.0.1:9/"
ABOUT = "Northwind runs 40 refrigerated trucks out of Leeds, and opened a second depot in Hull this spring."


def test_each_skipped_row_names_its_cause(clerk, user):
    clerk.suppress(user, ["barred.example"])
    leads = lead_list((TO, NOWHERE), (TO, NOWHERE), ("a@eu.barred.example", NOWHERE))

    batch = clerk.batch(user, leads)

    _, duplicate, suppressed = (line.why for line in clerk.batch_rows(user, batch.id))
    assert "line 2 has the same address" in duplicate
    assert "the entry is barred.example" in suppressed
    assert clerk.preview_batch(user, leads).rows[2].why == suppressed
    clerk.unsuppress(user, "barred.example")
    assert clerk.mend_row(user, batch.id, 3).counts.queued == 2


def test_a_mended_address_is_held_to_the_lists_rules(database, clerk, user):
    clerk.suppress(user, ["barred.example"])
    gone = ("gone@northwind.example", NOWHERE, "", "", "do not contact")
    batch = clerk.batch(user, lead_list(("ann@@x", NOWHERE), (TO, NOWHERE), gone)).id

    for email, words in ((TO, "in row 2"), (gone[0], "opted out"), ("a@barred.example", "suppression")):
        with pytest.raises(Refused, match=words):
            clerk.mend_row(user, batch, 1, email=email)
    with pytest.raises(InvalidInput, match="skipped again"):
        clerk.mend_row(user, batch, 1)
    with pytest.raises(Refused, match="cannot be changed"):
        clerk.mend_row(user, batch, 3, anyway=True)

    assert clerk.mend_row(user, batch, 1, email="Ann@northwind.example").counts.queued == 2
    assert clerk.batch_rows(user, batch)[0].email == "ann@northwind.example"


def test_a_thin_page_is_not_counted_to_carry_on_and_is_read_again_or_pasted(database, desk, user, agents):
    pages = {"/": "<p>Soon.</p>"}
    with serve(pages) as site:
        batch = desk.batch(user, lead_list((TO, site.url), ("ann@northwind.example", site.url)))
        assert (batch.counts.failed, batch.to_continue) == (2, 0)
        assert desk.batch_rows(user, batch.id)[0].remedies == ["read_again", "email", "website", "text"]

        site.requests.clear()
        assert desk.mend_row(user, batch.id, 1, text=ABOUT).counts.drafted == 1
        assert site.requests == []
        pages.update(PAGES)
        assert desk.mend_row(user, batch.id, 2).counts.drafted == 2

    pasted, read = (desk.facts(user, ref=line.ref).facts for line in desk.batch_rows(user, batch.id))
    assert [(fact.text, fact.origin) for fact in pasted] == [(ABOUT, "operator")]
    assert {fact.origin for fact in read} == {"page"}
