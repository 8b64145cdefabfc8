import pytest
from sqlalchemy import select

from baton.errors import InvalidInput
from baton.persistence.tables import TurnRow
from tests.support.leads import lead_list, people

pytestmark = pytest.mark.durable


@pytest.fixture
def batch(desk, user, agents, site):
    """Three drafts, of which the first has been sent."""
    batch = desk.batch(user, lead_list(*people(site.url, 3)), control="graph")
    desk.approve(user, desk.batch_rows(user, batch.id)[0].ref)
    return batch


def statuses(desk, user, batch):
    return [(line.ref[-2:], line.status) for line in desk.batch_rows(user, batch.id)]


def test_one_refusal_does_not_stop_the_rest_being_rejected(desk, user, batch):
    sweep = desk.reject_batch(user, batch.id, "Wrong offer.")

    assert (len(sweep.done), len(sweep.refused)) == (2, 1)
    assert statuses(desk, user, batch) == [("@1", "approved"), ("@1", "rejected"), ("@1", "rejected")]
    assert desk.show(user, sweep.done[0]).decisions[0].note == "Wrong offer."


def test_withdrawing_leaves_what_was_sent(desk, user, batch):
    sweep = desk.withdraw_batch(user, batch.id)

    assert [refusal.code for refusal in sweep.refused] == ["already_sent"]
    assert [status for _, status in statuses(desk, user, batch)] == ["approved", "withdrawn", "withdrawn"]


def test_revisions_go_through_the_queue_once_and_are_not_rows(database, desk, user, batch):
    with pytest.raises(InvalidInput, match="Say what"):
        desk.revise_batch(user, batch.id, " ")

    sweep = desk.revise_batch(user, batch.id, "Shorter.")

    assert (len(sweep.done), sweep.batch.total, sweep.batch.ended) == (2, 3, True)
    assert desk.revise_batch(user, batch.id, "Shorter.").done == []
    assert statuses(desk, user, batch) == [("@1", "approved"), ("@2", "pending"), ("@2", "pending")]
    with desk._store.read() as session:
        assert session.scalars(select(TurnRow.batch_id)).all() == [batch.id] * 5
