import time

import pytest
from sqlalchemy import text

from baton import InvalidInput, NotFound, NotPermitted, Refused
from baton.errors import NotIdentified
from tests.support.model_server import call
from tests.support.script import SENDER, pending
from tests.support.team import hire

pytestmark = pytest.mark.usefixtures("database")


def test_a_token_is_shown_once_and_stored_hashed(desk, user):
    token = desk.add_user(user, "ada", ["reviewer"]).token
    with desk._store.read() as session:
        assert token not in str(session.execute(text("SELECT * FROM baton_users")).all())
    assert [account.token for account in desk.users(user)] == [None]
    assert desk.authenticate(token).roles == ["reviewer"]


def test_a_rotated_expired_or_empty_token_identifies_nobody(desk, user):
    old = desk.add_user(user, "ada", ["reviewer"]).token
    brief = desk.rotate_token(user, "ada", expires_days=1e-8).token
    time.sleep(0.01)
    for token, reason in ((old, "not known"), (brief, "expired"), ("", "not known")):
        with pytest.raises(Refused, match=reason):
            desk.authenticate(token)


def test_a_disabled_user_is_shut_out_at_once_and_their_decisions_keep_their_name(desk, user):
    ada, first, second = hire(desk, "ada", "reviewer"), pending(desk, user), pending(desk, user)
    desk.reject(ada, first.ref)
    desk.disable_user(user, "ada")
    with pytest.raises(Refused, match="disabled"):
        desk.approve(ada, second.ref)
    assert desk.show(user, first.ref).decisions[0].reviewer == "ada"


def test_operators_see_their_own_work_and_reviewers_every_draft(desk, model):
    ada, bo, cy = hire(desk, "ada", "operator"), hire(desk, "bo", "operator"), hire(desk, "cy", "reviewer")
    draft = pending(desk, ada)
    turn = desk.timeline(cy, draft.conversation)[0].turn
    assert [desk.inbox(user) for user in (ada, bo, cy)] == [[draft], [], [draft]]
    for attempt in (
        lambda: desk.show(bo, draft.ref),
        lambda: desk.edit(bo, draft.ref, subject="Mine"),
        lambda: desk.withdraw(bo, draft.ref),
        lambda: desk.facts(bo, ref=draft.ref),
        lambda: desk.timeline(bo, draft.conversation),
        lambda: desk.chat(bo, "shorter", draft.conversation),
        lambda: desk.chat(bo, "/facts", draft.conversation),
        lambda: desk.turn(bo, turn),
        lambda: desk.cancel(bo, turn),
    ):
        with pytest.raises(NotFound):
            attempt()
    model.script(call("show", what="waiting"))
    assert desk.chat(bo, "what is waiting?").reply == "Nothing is waiting for review."


def test_each_role_does_only_its_own_part(desk, site):
    ada, cy, front = hire(desk, "ada", "operator"), hire(desk, "cy", "reviewer"), hire(desk, "ui", "front")
    ref = pending(desk, ada).ref
    for attempt in (
        lambda: desk.approve(ada, ref),
        lambda: desk.revise(ada, ref, "Shorter"),
        lambda: list(desk.audit(ada)),
        lambda: desk.draft(cy, site.url),
        lambda: desk.add_user(cy, "eve", ["admin"]),
        lambda: desk.forget(cy, "x@y.example"),
        lambda: desk.approve(front, ref),
        lambda: desk.inbox(front),
    ):
        with pytest.raises(NotPermitted):
            attempt()


def test_only_a_front_can_speak_for_a_registered_user(desk, user):
    hire(desk, "ada", "reviewer", email="Ada@waymark.example")
    front, admin = (desk.add_user(user, role, [role]).token for role in ("front", "admin"))
    assert desk.authenticate(front, on_behalf_of="ADA@waymark.example").auth == "front:front"
    for token, email in ((front, "eve@waymark.example"), (admin, "ada@waymark.example")):
        with pytest.raises(NotPermitted):
            desk.authenticate(token, on_behalf_of=email)


def test_a_sender_can_be_kept_for_some_users(open_desk, site):
    desk = open_desk(senders={"default": SENDER | {"users": ["ada"]}})
    bo = hire(desk, "bo", "operator")
    with pytest.raises(NotPermitted, match="may not write as"):
        desk.draft(bo, site.url)
    assert desk.chat(bo, f"Write to {site.url}").error.code == "not_permitted"


def test_a_wrong_registration_is_refused(desk, user):
    hire(desk, "ada", "reviewer", email="ada@waymark.example")
    for name, roles, email in (
        ("ADA", ["operator"], None),
        ("bo", [], None),
        ("bo", ["boss"], None),
        ("bo", ["front", "reviewer"], None),
        ("bo", ["reviewer"], "ada@waymark.example"),
    ):
        with pytest.raises(InvalidInput):
            desk.add_user(user, name, roles, email=email)


def test_a_user_whose_id_has_become_someone_elses_is_refused(desk, user):
    with pytest.raises(NotIdentified):
        desk.inbox(user.model_copy(update={"id": hire(desk, "bo", "reviewer").id}))
