from datetime import timedelta

import pytest

from baton.persistence import drafts
from baton.records import now
from tests.support.script import pending

pytestmark = pytest.mark.usefixtures("database")


def test_an_operator_sees_the_same_whether_their_drafts_count_as_few_or_many(desk, user, monkeypatch):
    ada = desk.authenticate(desk.add_user(user, "ada", ["operator"]).token)
    older, _, rejected, newer = (pending(desk, author).ref for author in (ada, user, ada, ada))
    desk.reject(user, rejected)
    for few in (1, 100):
        monkeypatch.setattr(drafts, "FEW_DRAFTS", few)
        assert [draft.ref for draft in desk.inbox(ada)] == desk.waiting(ada) == [newer, older]
        assert desk.waiting(ada, after=newer) == [older]
        assert desk.tally(ada).reviews == 2


def test_a_new_expiry_closes_the_old_reviews_and_leaves_the_rest(open_desk):
    desk = open_desk()
    user = desk.identify()
    *old, fresh = (pending(desk, user).ref for _ in range(3))
    with desk._store.write() as session:
        for ref in old:
            drafts.find(session, ref).created_at = now() - timedelta(hours=2)
    assert open_desk(review={"expiry_hours": 1}).waiting(user) == [fresh]
