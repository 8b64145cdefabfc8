import pytest

from baton import NotPermitted, Refused
from tests.support.script import outbox, pending
from tests.support.team import age, hire

pytestmark = pytest.mark.usefixtures("database")


def test_under_four_eyes_whoever_asked_cannot_approve(open_desk):
    desk = open_desk(review={"four_eyes": True})
    ada, bo = hire(desk, "ada", "operator", "reviewer"), hire(desk, "bo", "reviewer")
    ref = pending(desk, ada).ref
    with pytest.raises(NotPermitted, match="someone else must approve"):
        desk.approve(ada, ref)
    assert [(made.reviewer, made.auth) for made in desk.approve(bo, ref).decisions] == [("bo", "token")]


def test_under_four_eyes_whoever_changed_the_recipient_cannot_approve_any_later_version(open_desk):
    desk = open_desk(review={"four_eyes": True})
    ada, bo, cy = hire(desk, "ada", "operator"), hire(desk, "bo", "reviewer"), hire(desk, "cy", "reviewer")
    moved = desk.edit(bo, pending(desk, ada).ref, to="friend@elsewhere.example")
    reworded = desk.edit(cy, moved.ref, subject="Reworded")
    with pytest.raises(NotPermitted):
        desk.approve(bo, reworded.ref)
    assert desk.approve(cy, reworded.ref).status == "approved"


def test_a_token_in_the_system_users_name_is_still_the_same_person(open_desk):
    desk = open_desk(review={"four_eyes": True})
    ref = pending(desk, desk.identify()).ref
    with pytest.raises(NotPermitted, match="someone else"):
        desk.approve(hire(desk, desk.identify().name.upper(), "reviewer"), ref)


@pytest.mark.parametrize("policy", [{"four_eyes": True}, {"approvals": 2}])
@pytest.mark.parametrize("verdict", ["approve", "reject"])
def test_with_more_than_one_person_deciding_needs_a_token(open_desk, policy, verdict):
    desk = open_desk(review=policy)
    ref = pending(desk, hire(desk, "ada", "operator")).ref
    with pytest.raises(NotPermitted, match="BATON_TOKEN"):
        getattr(desk, verdict)(desk.identify(), ref)


def test_two_approvals_need_two_people_and_each_decides_once(open_desk):
    desk = open_desk(review={"approvals": 2})
    bo, cy = hire(desk, "bo", "reviewer"), hire(desk, "cy", "reviewer")
    ref = pending(desk, desk.identify()).ref
    first = desk.approve(bo, ref)
    assert (first.status, desk.approve(bo, ref), outbox(desk)) == ("pending", first, [])
    with pytest.raises(Refused, match="bo already approved"):
        desk.reject(bo, ref)
    assert desk.approve(cy, ref).delivery.state == "sent"


def test_one_rejection_ends_a_review(open_desk):
    desk = open_desk(review={"approvals": 2})
    bo, cy, di = (hire(desk, name, "reviewer") for name in ("bo", "cy", "di"))
    ref = pending(desk, desk.identify()).ref
    desk.approve(bo, ref)
    assert desk.reject(cy, ref).status == "rejected"
    with pytest.raises(Refused, match="rejected by cy"):
        desk.approve(di, ref)


def test_a_flagged_version_needs_more_approvals_until_it_is_mended(open_desk):
    desk = open_desk(review={"flagged_approvals": 2})
    clean = pending(desk, user := desk.identify())
    flagged = desk.edit(user, clean.ref, body=f"{clean.text} Take 20% off.")
    mended = desk.edit(user, flagged.ref, body=clean.text)
    assert [draft.approvals_needed for draft in (clean, flagged, mended)] == [1, 2, 1]


def test_a_looser_setting_frees_neither_an_open_review_nor_an_edit_of_it(open_desk):
    desk = open_desk(review={"four_eyes": True, "approvals": 2})
    ada, bo = hire(desk, "ada", "operator", "reviewer"), hire(desk, "bo", "reviewer")
    ref = pending(desk, ada).ref
    desk = open_desk()
    for _ in range(2):
        with pytest.raises(NotPermitted):
            desk.approve(ada, ref)
        assert desk.approve(bo, ref).status == "pending"
        ref = desk.edit(ada, ref, subject=f"After {ref}").ref


def test_a_stricter_setting_applies_to_an_open_review_and_discounts_the_authors_approval(open_desk):
    desk = open_desk(review={"approvals": 2})
    ada, bo, cy = (hire(desk, name, "operator", "reviewer") for name in ("ada", "bo", "cy"))
    ref = desk.approve(ada, pending(desk, ada).ref).ref
    desk = open_desk(review={"four_eyes": True})
    assert [desk.approve(user, ref).status for user in (bo, cy)] == ["pending", "approved"]


def test_a_kinds_stricter_expiry_closes_a_review_that_opened_before_it(open_desk):
    kind = {"description": "A post", "research": False}
    desk = open_desk(kinds={"post": kind})
    user = desk.identify()
    post, note = desk.submit(user, "", "Would a call help?", kind="post"), pending(desk, user)
    age(desk, hours=2)
    desk = open_desk(kinds={"post": kind | {"review": {"expiry_hours": 1}}})
    assert [desk.show(user, one.ref).status for one in (post, note)] == ["expired", "pending"]


@pytest.mark.parametrize(("then", "today"), [({"expiry_hours": 1}, {}), ({}, {"expiry_hours": 1})])
def test_an_expired_review_never_approves_and_can_be_reopened(open_desk, then, today):
    desk = open_desk(review=then)
    draft = pending(desk, user := desk.identify())
    age(desk, hours=2)
    desk = open_desk(review=today)
    with pytest.raises(Refused, match="baton reopen"):
        desk.approve(user, draft.ref)
    assert (desk.inbox(user), desk.show(user, draft.ref).status) == ([], "expired")
    reopened = desk.reopen(user, draft.ref)
    assert (reopened.version, reopened.hash) == (2, draft.hash)
    assert desk.approve(user, reopened.ref).delivery.state == "sent"
