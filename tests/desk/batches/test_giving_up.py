import pytest

from baton.batches.sheets import Upload
from tests.support.leads import lead_list, people
from tests.support.model_server import call, status
from tests.support.script import TO, behave, pending

pytestmark = pytest.mark.durable


def failing(model, tool):
    model.fallback = lambda request: status(503, retry_after=0) if tool in request.tools else behave(request)


@pytest.mark.parametrize("how", ["cancel", "forget", "opt out"])
def test_a_failed_row_that_was_given_up_is_not_resumed(desk, user, model, site, how):
    failing(model, "submit_draft")
    batch = desk.batch(user, lead_list((TO, site.url)))
    match how:
        case "cancel":
            desk.cancel_batch(user, batch.id)
        case "forget":
            desk.forget(user, TO)
        case "opt out":
            desk.batch(user, Upload("newer.csv", f"Email,Unsubscribed\n{TO},yes\n".encode()))
            assert desk.continue_batch(user, batch.id).counts.skipped == 1
    assert desk.resume(user).turns == []


def test_a_failed_revision_of_a_withdrawn_draft_is_not_resumed(desk, user, model):
    failing(model, "submit_draft")
    desk.revise(user, ref := pending(desk, user).ref, "Shorter")
    desk.withdraw(user, ref)
    assert desk.resume(user).turns == []


def test_a_trial_of_one_list_does_not_run_another_that_is_queued(desk, user, model, site):
    model.fallback, leads = behave, lead_list(*people(site.url, 3))
    desk._worker = False
    queued = desk.batch(user, leads, goal="Wrong")
    desk._worker = True
    assert desk.batch(user, leads, goal="Right", limit=1).counts.drafted == 1
    assert desk.show_batch(user, queued.id).counts.queued == 3


def test_contacts_still_share_research_after_an_outage(desk, user, model, site):
    failing(model, "read_links")
    batch = desk.batch(user, lead_list(*people(site.url, 3)))
    model.fallback, model.requests[:] = behave, []
    assert desk.continue_batch(user, batch.id).counts.drafted == 3
    assert sum("read_links" in request.tools for request in model.requests) == 1


def test_a_row_that_used_up_its_calls_starts_afresh(open_desk, model, site):
    desk = open_desk(**model.settings(), limits={"model_calls": 4})
    user, model.fallback = desk.identify(), lambda _: call("no_such_tool")
    batch = desk.batch(user, lead_list((TO, site.url)))
    model.fallback = behave
    assert (batch.counts.failed, desk.continue_batch(user, batch.id).counts.drafted) == (1, 1)


def test_a_turns_budget_holds_in_a_batch(open_desk, model, site):
    prices = {model.model: {"input": 1, "output": 1}}
    desk = open_desk(**model.settings(), prices=prices, budgets={"turn_usd": 0.0001})
    model.fallback = behave
    assert desk.batch(desk.identify(), lead_list((TO, site.url))).counts.failed == 1
    assert len(model.requests) == 1
