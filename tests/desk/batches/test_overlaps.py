import pytest

from tests.support import script
from tests.support.leads import lead_list, people

pytestmark = pytest.mark.durable

NOWHERE = "http://127.0.0.1:9/"


def colleague(desk):
    return desk.authenticate(desk.add_user(desk.identify(), "ada", ["operator"]).token)


def test_whoever_has_a_mail_or_a_live_draft_from_anyone_is_skipped_on_request(database, clerk, user):
    rows = people(NOWHERE, 5)
    sent, waiting, rejected = (script.pending(clerk, user, to=email) for email, _ in rows[:3])
    clerk.approve(user, sent.ref)
    clerk.reject(user, rejected.ref)
    queued, ada = clerk.batch(user, lead_list(rows[3])), colleague(clerk)

    plan = clerk.preview_batch(ada, lead_list(*rows), goal="Other", skip_contacted=True)
    batch = clerk.batch(ada, lead_list(*rows), goal="Other", skip_contacted=True)

    lines = clerk.batch_rows(ada, batch.id)
    assert (plan.contacted, plan.to_write, batch.counts.queued, batch.warning) == (3, 2, 2, None)
    assert [line.why for line in lines] == [row.why for row in plan.rows]
    assert f"{sent.ref} was sent" in lines[0].why
    assert waiting.ref in lines[1].why
    assert queued.id in lines[3].why
    assert clerk.mend_row(ada, batch.id, 2, anyway=True).counts.queued == 3

    default = clerk.batch(ada, lead_list(*rows), goal="Other")
    assert (default.id, default.counts.queued) == (batch.id, 5)
    assert default.warning.startswith("2 rows are for people who already have")


def test_a_row_is_skipped_if_another_list_got_to_it_while_it_waited(clerk, user):
    rows = people(NOWHERE, 3)
    first = clerk.batch(user, lead_list(*rows), limit=1, skip_contacted=True)
    clerk.batch(user, lead_list(rows[2]), goal="Other", skip_contacted=True)

    counts = clerk.continue_batch(user, first.id).counts

    assert (counts.queued, counts.skipped) == (2, 1)


def test_a_sweep_says_what_it_shares_with_another_list_and_can_spare_it(database, desk, user, agents, site):
    rows = people(site.url, 3)
    first = desk.batch(user, lead_list(*rows[:2], name="first.csv"))
    second = desk.batch(user, lead_list(*rows[1:]))

    reach = desk.preview_sweep(user, second.id, "reject")

    assert (first.borrowed, second.borrowed, reach.drafts, reach.borrowed) == (0, 1, 2, 1)
    assert [(one.name, one.drafts, one.wrote) for one in reach.overlaps] == [("first.csv", 1, 1)]
    assert [one.wrote for one in desk.preview_sweep(user, first.id, "reject").overlaps] == [0]
    assert len(desk.reject_batch(user, second.id, scope="own").done) == 1
    assert [line.status for line in desk.batch_rows(user, first.id)] == ["pending"] * 2
    assert len(desk.reject_batch(user, second.id).borrowed) == 1


def test_a_failed_revision_is_reported_and_can_be_asked_for_again(database, desk, user, agents, site):
    batch = desk.batch(user, lead_list(*people(site.url, 2)))
    agents.fallback = lambda _: script.call("no_such_tool")

    failed = desk.revise_batch(user, batch.id, "Shorter.").batch.unrevised

    first, second = desk.batch_rows(user, batch.id)
    assert (failed.drafts, failed.note) == (2, "Shorter.")
    assert first.revision_error == failed.reason != ""
    desk.withdraw(user, second.ref)
    agents.fallback = script.behave
    again = desk.revise_batch(user, batch.id, failed.note, scope="unrevised")
    assert (again.done, again.refused, again.batch.unrevised) == ([first.ref], [], None)
