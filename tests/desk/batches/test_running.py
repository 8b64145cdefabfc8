from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select

from baton.batches import intake, queue
from baton.batches.leads import Lead
from baton.errors import InvalidInput, NotFound, NotPermitted
from baton.persistence.tables import BatchRow, LeadRow, TurnRow
from tests.support.leads import lead_list, people
from tests.support.script import PAGES, TO
from tests.support.team import hire
from tests.support.web import serve

pytestmark = pytest.mark.durable

NOWHERE = "http://127.0.0.1:9/"


def count(desk, table):
    with desk._store.read() as session:
        return session.scalar(select(func.count()).select_from(table))


def outcomes(desk, user, batch):
    return [(line.outcome, line.reason) for line in desk.batch_rows(user, batch.id)]


def test_contacts_at_one_company_share_research_even_when_it_must_be_fresh(
    database, desk, user, agents, site
):
    batch = desk.batch(user, lead_list(*people(site.url, 3)), fresh=True)

    assert (batch.ended, batch.counts.drafted) == (True, 3)
    assert site.requests.count("/") == 1
    assert sum("read_links" in request.tools for request in agents.requests) == 1
    assert [desk.show(user, line.ref).to for line in desk.batch_rows(user, batch.id)] == [
        email for email, _ in people(site.url, 3)
    ]


def test_a_bad_row_stops_nothing_and_a_mended_list_does_only_that_row(desk, user, agents, site):
    good, other = (TO, site.url), "ann@northwind.example"
    first = desk.batch(user, lead_list((other, f"{site.url}/gone"), good))
    assert [outcome for outcome, _ in outcomes(desk, user, first)] == ["failed", "drafted"]
    assert "404" in outcomes(desk, user, first)[0][1]

    second = desk.batch(user, lead_list((other, site.url), good, name="leads (2).csv"))
    old = desk.continue_batch(user, first.id)

    assert second.counts.drafted == old.counts.drafted == 2
    assert sorted(draft.to for draft in desk.inbox(user)) == [other, TO]


def test_a_row_whose_site_was_down_is_tried_again_in_the_same_turn(desk, user, agents):
    pages = {}
    with serve(pages) as site:
        leads = lead_list((TO, site.url))
        assert desk.batch(user, leads).counts.failed == 1
        pages.update(PAGES)
        assert desk.batch(user, leads).counts.drafted == 1
    assert count(desk, TurnRow) == 1


def test_a_limit_leaves_the_rest_for_the_same_list_saved_another_way(clerk, user):
    rows = people(NOWHERE, 5)
    first = clerk.batch(user, lead_list(*rows), limit=2)
    assert (first.counts.queued, first.counts.waiting, first.ended) == (2, 3, False)
    assert clerk.batch(user, lead_list(*rows), limit=2) == first

    second = clerk.batch(user, lead_list(*rows, name="copy.csv", delimiter=";"))

    assert (second.id, second.counts.queued, count(clerk, TurnRow)) == (first.id, 5, 5)


def test_runs_at_once_of_lists_that_overlap_queue_each_person_once(database, clerk, user, monkeypatch):
    monkeypatch.setattr(intake, "CHUNK_ROWS", 4)
    monkeypatch.setattr(queue, "CHUNK_ROWS", 3)
    rows = people(NOWHERE, 12)
    lists = [lead_list(*rows), lead_list(*rows), lead_list(*reversed(rows[3:]))]

    with ThreadPoolExecutor(3) as pool:
        started = list(pool.map(lambda leads: clerk.batch(user, leads), lists))

    assert [batch.counts.queued for batch in started] == [12, 12, 9]
    assert (count(clerk, BatchRow), count(clerk, TurnRow)) == (2, 12)


def test_another_goal_or_user_is_another_note(clerk, user):
    leads = lead_list((TO, NOWHERE))
    for who, goal in (
        (user, "A call"),
        (user, "a CALL"),
        (user, "A visit"),
        (hire(clerk, "ada", "operator"), ""),
    ):
        clerk.batch(who, leads, goal=goal)
    assert count(clerk, TurnRow) == 3


def test_rows_that_cannot_be_written_to_say_why(database, clerk, user, tmp_path):
    (page := tmp_path / "page.html").write_text(PAGES["/"])
    clerk.suppress(user, ["barred.example"])
    free = [
        (f"invented.lead.{n}@gmail.com", str(source))
        for n, source in enumerate((page, page.as_uri(), "/inbox"))
    ]
    leads = lead_list(
        ("a@barred.example", NOWHERE), (TO, NOWHERE), (TO, NOWHERE), ("", NOWHERE, "Ann"), *free
    )

    batch = clerk.batch(user, leads)

    reasons = [reason for _, reason in outcomes(clerk, user, batch)]
    assert reasons == ["suppressed", None, "duplicate", "no email", *["no website"] * 3]
    clerk.unsuppress(user, "barred.example")
    assert clerk.batch(user, leads).counts.queued == 2


def test_cancelled_rows_can_be_taken_up_again(database, clerk, user):
    batch = clerk.batch(user, lead_list(*people(NOWHERE, 2)))

    cancelled = clerk.cancel_batch(user, batch.id)

    assert (cancelled.counts.cancelled, cancelled.ended) == (2, True)
    assert clerk.continue_batch(user, batch.id).counts.queued == 2


def test_operators_see_their_own_batches_and_reviewers_all(clerk):
    ada, bob, rae = (
        hire(clerk, "ada", "operator"),
        hire(clerk, "bob", "operator"),
        hire(clerk, "rae", "reviewer"),
    )
    batch = clerk.batch(ada, leads := lead_list((TO, NOWHERE)))

    assert [len(clerk.batches(who)) for who in (ada, bob, rae)] == [1, 0, 1]
    for method in (clerk.show_batch, clerk.batch_rows, clerk.withdraw_batch, clerk.cancel_batch):
        with pytest.raises(NotFound):
            method(bob, batch.id)
    for method, who, what in (
        (clerk.batch, rae, leads),
        (clerk.continue_batch, rae, batch.id),
        (clerk.reject_batch, ada, batch.id),
    ):
        with pytest.raises(NotPermitted):
            method(who, what)


@pytest.mark.parametrize(
    "wrong", [{"limit": 0}, {"sender": "nobody"}, {"control": "x"}, {"goal": "x" * 5000}]
)
def test_a_wrong_option_stores_nothing(clerk, user, wrong):
    with pytest.raises(InvalidInput):
        clerk.batch(user, lead_list((TO, NOWHERE)), **wrong)
    assert clerk.batches(user) == []


def test_forgetting_blanks_a_persons_rows_and_an_old_list_does_not_bring_them_back(database, clerk, user):
    theirs = (TO, NOWHERE, "Ines Calloway", "Head of Fleet", "Keeps bees.")
    colleague = ("dev@northwind.example", NOWHERE, "Dev", "", f"Reports to {TO}")
    clerk.batch(user, lead_list(theirs, theirs, colleague), limit=1)

    clerk.forget(user, TO)
    clerk.batch(user, lead_list(theirs, theirs))

    with clerk._store.read() as session:
        kept = str([(row.email, row.content) for row in session.scalars(select(LeadRow))])
        kept += str(session.scalars(select(TurnRow.request)).all())
    assert not any(word in kept for word in (TO, "Ines", "Fleet", "bees"))
    assert "dev@northwind.example" in kept


def test_a_preview_stores_and_fetches_nothing_and_learns_from_the_turns_so_far(desk, user, agents, site):

    leads = lead_list(*people(site.url, 4))

    before = desk.preview_batch(user, leads)
    assert (before.to_write, before.to_research, before.estimate.calls, before.measured_on) == (4, 1, 13, 0)
    assert desk.preview_batch(user, leads, control="graph", limit=2).estimate.calls == 5
    assert (site.requests, count(desk, BatchRow)) == ([], 0)

    batch = desk.batch(user, leads, limit=2)
    after = desk.preview_batch(user, leads)
    second = desk.timeline(user, desk.batch_rows(user, batch.id, after=1, limit=1)[0].conversation)

    assert (after.already, after.to_write, after.to_research, after.measured_on) == (2, 2, 0, 2)
    assert after.estimate.input_tokens == pytest.approx(
        2 * sum(event.input_tokens for event in second), rel=0.02
    )


def test_a_batch_starts_from_leads_in_memory_and_only_once(desk, user, agents, site):
    leads = [Lead(line=1, email=TO, source=site.url), Lead(line=2, email="ann@northwind.example")]
    options = intake.checked_options(desk._store, desk.settings, user, None, None, None, False, None)

    stored = (intake.store_batch(desk._store, user, "Chat", leads, options) for _ in range(2))
    first, again = (queue.resume(desk._store, desk.settings, user, batch) for batch in stored)

    assert (again, count(desk, TurnRow)) == (first, 1)
    *_, batch = desk.follow_batch(user, first)
    assert outcomes(desk, user, batch) == [("drafted", None), ("skipped", "no website")]
