"""A text that was written elsewhere."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from baton import InvalidInput, NotPermitted, Refused
from baton.desk import submissions
from tests.support.script import FACT, TO, outbox
from tests.support.team import hire

SHIPPED = "Order A-1042 left our Bristol warehouse on 3 March."


def sources(draft):
    return {(one.url, one.origin) for claim in (*draft.claims, *draft.sender_claims) for one in claim.sources}


def test_a_text_is_checked_as_it_stands_and_sent_once_approved(desk, user, model):
    body = f"Hello,\n\n{SHIPPED} See note [1]. You get £25 off."
    draft = desk.submit(user, "Your order", body, to=TO, evidence=[SHIPPED])
    assert (draft.text, draft.submitted_by, draft.model, model.requests) == (body, user.name, None, [])
    assert sources(draft) == {(f"supplied:{user.name}", "operator")}
    assert [flag.sentence for flag in draft.flags if flag.kind == "money"] == ["You get £25 off."]
    assert SHIPPED not in [flag.sentence for flag in draft.flags]
    assert outbox(desk) == []
    desk.approve(user, draft.ref)
    assert len(outbox(desk)) == 1


def test_only_a_web_page_counts_as_fetched(desk, user, site, tmp_path):
    (record := tmp_path / "order.txt").write_text(SHIPPED)
    draft = desk.submit(user, "", f"{FACT} {SHIPPED}", kind="text", sources=[f"{site.url}/", str(record)])
    assert sources(draft) == {(f"{site.url}/", "page"), (f"supplied:{user.name}", "operator")}
    assert draft.flags == []


@pytest.mark.parametrize("name", ["order.md", "Order.MD", "order.eml", "orders.xlsx"])
def test_a_missing_evidence_file_is_not_taken_for_a_site(desk, user, name):
    with pytest.raises(InvalidInput, match="a file that exists"):
        submissions.checked(desk.settings, user, "Hi", "Hello.", TO, None, None, [], [name])


def test_a_key_gives_one_draft_and_is_refused_for_another_text(database, desk, user):
    with ThreadPoolExecutor(4) as pool:
        refs = set(pool.map(lambda _: desk.submit(user, "Hi", "Hello.", to=TO, key="k").ref, range(4)))
    assert refs == {draft.ref for draft in desk.inbox(user)}
    assert len(refs) == 1
    with pytest.raises(InvalidInput, match="another request"):
        desk.submit(user, "Hi", "Goodbye.", to=TO, key="k")


def test_whoever_submits_needs_the_role_and_cannot_approve_under_four_eyes(open_desk):
    desk = open_desk(review={"four_eyes": True})
    with pytest.raises(NotPermitted):
        desk.submit(hire(desk, "bob", "reviewer"), "Hi", "Hello.", to=TO)
    both = hire(desk, "ann", "operator", "reviewer")
    with pytest.raises(Refused):
        desk.approve(both, desk.submit(both, "Hi", "Hello.", to=TO).ref)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"body": " "}, "is empty"),
        ({"kind": "text"}, "has no recipient"),
        ({"subject": ""}, "subject"),
        ({"body": "x" * 100_000}, "long|characters"),
        ({"evidence": ["x" * 600_000]}, "evidence is longer"),
        ({"to": "gone@northwind.example"}, "suppress"),
    ],
)
def test_a_text_that_cannot_be_reviewed_is_refused_and_nothing_is_stored(desk, user, given, cause):
    desk.suppress(user, ["gone@northwind.example"])
    with pytest.raises((InvalidInput, Refused), match=cause):
        desk.submit(user, **{"subject": "Hi", "body": "Hello.", "to": TO} | given)
    assert (desk.inbox(user, None), desk.conversations(user)) == ([], [])


@pytest.mark.parametrize(
    ("sentence", "is_flagged"),
    [
        ("I’m sorry, but I can't confirm the arrangement you describe.", False),
        ("I don't have any information on gift wrapping, so I can't say whether it is possible.", False),
        ("Unfortunately we cannot promise a delivery date.", False),
        ("We cannot promise a date, but our couriers deliver on Sundays.", True),
        ("I can't tell you how many hospitals rely on our couriers.", True),
    ],
)
def test_saying_only_that_we_do_not_know_needs_no_source(desk, user, sentence, is_flagged):
    assert bool(desk.submit(user, "", sentence, kind="text").flags) == is_flagged
