import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

import pytest
from sqlalchemy import event

from baton import BlockingDesk, Refused, replies
from baton.delivery import history
from baton.persistence import drafts, state
from baton.records import now
from baton.review import warnings
from tests.support import script
from tests.support.leads import lead_list
from tests.support.script import TO, outbox, pending
from tests.support.team import hire

COLLEAGUE = "ops@northwind.example"
STRICT = {"review": {"flagged_approvals": 2}}

both_databases = pytest.mark.usefixtures("database")


@pytest.fixture
def idle(desk):
    """A desk that runs no turns, so they stay queued."""
    with BlockingDesk(desk.settings, worker=False) as idle:
        yield idle


def kinds(desk, draft):
    """The inbox's filter for flags must agree, whatever the cause."""
    user = desk.identify()
    shown = desk.show(user, draft.ref)
    assert (shown in desk.inbox(user, shown.status, flagged=True)) == bool(shown.flags)
    return [flag.kind for flag in shown.flags]


def reviewers(desk):
    return hire(desk, "bo", "reviewer"), hire(desk, "cy", "reviewer")


@both_databases
def test_two_drafts_to_one_address_warn_of_each_other_until_one_is_closed(desk, user):
    first, second, apart = pending(desk, user), pending(desk, user), pending(desk, user, COLLEAGUE)
    said = "Another draft to this recipient is waiting for review ({})."
    assert {draft.ref: draft.warnings for draft in desk.inbox(user)} == {
        first.ref: [said.format(second.ref)],
        second.ref: [said.format(first.ref)],
        apart.ref: [],
    }
    desk.withdraw(user, second.ref)
    assert kinds(desk, first) == kinds(desk, desk.edit(user, first.ref, subject="Other")) == []


@both_databases
def test_mail_that_left_after_a_draft_was_written_warns_and_names_no_address(desk, user):
    sent, same, colleague = pending(desk, user), pending(desk, user), pending(desk, user, COLLEAGUE)
    desk.approve(user, sent.ref)
    when = f"was written to on {now():%Y-%m-%d} ({sent.ref})."
    assert desk.show(user, same.ref).warnings == [f"This recipient {when}"]
    assert desk.show(user, colleague.ref).warnings == [f"Someone else at this company {when}"]
    assert kinds(desk, same) == kinds(desk, colleague) == ["recent_contact"]
    with desk._store.write() as session:
        drafts.find(session, sent.ref).delivery.claimed_at = now() - timedelta(days=31)
    assert kinds(desk, same) == []


@both_databases
def test_held_mail_warns_until_it_is_withdrawn_and_free_mail_has_no_colleagues(desk, user):
    held, same, stranger = (pending(desk, user, f"{name}@gmail.com") for name in ("al", "al", "di"))
    desk.pause(user)
    desk.approve(user, held.ref)
    assert "approved message waiting to go" in desk.show(user, same.ref).warnings[0]
    assert kinds(desk, stranger) == []
    desk.withdraw(user, held.ref)
    assert kinds(desk, same) == []


@pytest.mark.parametrize("entry", [TO, "northwind.example"])
def test_a_suppression_warns_while_it_stands(desk, user, entry):
    draft = pending(desk, user)
    desk.suppress(user, [entry])
    assert kinds(desk, draft) == ["suppressed"]
    desk.unsuppress(user, entry)
    assert kinds(desk, draft) == []


@pytest.mark.durable
@both_databases
def test_an_opt_out_on_anyones_later_list_warns_whatever_lists_follow(idle):
    desk = idle
    user, ada = desk.identify(), hire(desk, "ada", "operator")
    draft, colleague = pending(desk, user), pending(desk, user, COLLEAGUE)
    desk.batch(ada, lead_list((TO, "", "", "", "Unsubscribed"), (COLLEAGUE, "")), wait=False)
    assert (kinds(desk, draft), kinds(desk, colleague)) == (["opted_out"], [])
    desk.batch(user, lead_list((TO, "http://127.0.0.1:9/")), wait=False)
    assert kinds(desk, draft) == ["opted_out"]


@both_databases
@pytest.mark.parametrize("change", [{"strike": [1]}, {"correct": {1: "Northwind runs 90 trucks."}}])
def test_a_quoted_fact_that_is_struck_or_corrected_warns_at_its_sentence(desk, user, change):
    draft = pending(desk, user)
    desk.facts(user, ref=draft.ref, add=["They are hiring.", "They are in Hull."])
    desk.facts(user, ref=draft.ref, strike=[3])
    assert kinds(desk, draft) == []
    desk.facts(user, ref=draft.ref, **change)
    (flag,) = desk.show(user, draft.ref).flags
    assert (flag.kind, flag.sentence) == ("struck_fact", draft.claims[0].text)
    assert desk.edit(user, draft.ref, body=f"Hello,\n\n{script.OFFER}").flags == []


def test_a_revision_under_way_warns_on_the_draft_that_it_is_of(open_desk, model, site):
    desk = open_desk(**model.settings(), **STRICT)
    user, seen = desk.identify(), []
    model.script(*script.straight(site.url))
    first = desk.chat(user, script.ask_for(site))
    (draft,) = first.drafts
    assert (draft.flags, draft.approvals_needed) == ([], 1)
    assert "approvals" not in first.reply

    def looking(reply):
        return lambda _: seen.append(desk.show(user, draft.ref).warnings) or reply

    model.script(looking(script.to_writer()), looking(script.submit(script.SHORTER)), script.forward())
    assert desk.chat(user, "Make it shorter", first.conversation).drafts[0].flags == []
    assert "may lead to a new version" in seen[0][0]
    assert "is revising this draft" in seen[1][0]


@both_databases
def test_a_message_or_a_note_that_waits_for_the_agents_warns_until_it_is_cancelled(idle):
    desk = idle
    user = desk.identify()
    draft = pending(desk, user)
    for ask in (
        lambda: desk.chat(user, "Shorter", draft.conversation),
        lambda: desk.revise(user, draft.ref, "No"),
    ):
        turn = ask()
        assert kinds(desk, draft) == ["revising"]
        desk.cancel(user, turn.id)
        assert kinds(desk, draft) == []


@both_databases
def test_after_a_restore_a_draft_from_the_backup_warns_through_every_edit(desk, user):
    old = pending(desk, user)
    with desk._store.write() as session:
        state.lock(session, "restored", {"last_version_id": drafts.find(session, old.ref).id})
    new = pending(desk, user, COLLEAGUE)
    assert kinds(desk, old) == kinds(desk, desk.edit(user, old.ref, subject="Other")) == ["restored"]
    assert kinds(desk, new) == []


def test_a_stored_recent_contact_is_not_doubled_and_does_not_outlast_its_cause(open_desk):
    desk = open_desk(**STRICT)
    user, (bo, _) = desk.identify(), reviewers(desk)
    other, draft = pending(desk, user, COLLEAGUE), pending(desk, user)
    with desk._store.write() as session:
        drafts.find(session, draft.ref).flags = [{"kind": "recent_contact", "text": "Long ago."}]
    assert (kinds(desk, draft), desk.show(user, draft.ref).approvals_needed) == ([], 1)
    desk.approve(bo, other.ref)
    assert kinds(desk, draft) == ["recent_contact"]
    assert [flag.kind for flag in desk.reject(bo, draft.ref).flags] == ["recent_contact"]


@both_databases
def test_a_warning_that_arises_raises_the_approvals_and_stays_on_the_record(open_desk):
    desk = open_desk(**STRICT)
    user, (bo, cy) = desk.identify(), reviewers(desk)
    draft, other = pending(desk, user), pending(desk, user)
    assert (draft.approvals_needed, desk.show(user, draft.ref).approvals_needed) == (1, 2)
    assert (desk.approve(bo, draft.ref).status, outbox(desk)) == ("pending", [])
    sent = desk.approve(cy, draft.ref)
    desk.withdraw(user, other.ref)
    entry = next(entry for entry in desk.audit(user) if entry.ref == draft.ref)
    assert (kinds(desk, draft), entry.flags, entry.approvals_needed) == (["other_draft"], sent.flags, 2)
    logged = [
        one.data for one in desk.timeline(user, draft.conversation) if one.data.get("action") == "approve"
    ]
    assert [data["warnings"] for data in logged] == [["other_draft"]] * 2


@both_databases
@pytest.mark.parametrize("closer", [0, 1], ids=["the same reviewer", "another"])
def test_when_a_warning_goes_between_approvals_any_approval_closes_the_review(open_desk, closer):
    desk = open_desk(**STRICT)
    user, team = desk.identify(), reviewers(desk)
    draft, other = pending(desk, user), pending(desk, user)
    desk.approve(team[0], draft.ref)
    assert not desk.choices(team[0], draft.ref).may_approve
    desk.withdraw(user, other.ref)
    waiting = desk.show(user, draft.ref)
    assert (waiting.status, waiting.approvals_needed, waiting.flags, outbox(desk)) == ("pending", 1, [], [])
    assert "approve it again" in replies.state(waiting)
    assert desk.choices(team[closer], draft.ref).may_approve
    sent = desk.approve(team[closer], draft.ref)
    assert (sent.delivery.state, len(sent.decisions), sent.flags) == ("sent", closer + 1, [])


@both_databases
@pytest.mark.parametrize("to", [TO, COLLEAGUE])
def test_of_two_approvals_at_one_moment_the_second_sees_the_first(open_desk, monkeypatch, to):
    desk = open_desk()
    user = desk.identify()
    shown = [desk.show(user, draft.ref) for draft in (pending(desk, user), pending(desk, user, to))]
    together, of = threading.Barrier(2), warnings.of

    def lingering(session, version):
        found = of(session, version)
        with suppress(threading.BrokenBarrierError):
            together.wait(0.3)
        return found

    monkeypatch.setattr(warnings, "of", lingering)
    with ThreadPoolExecutor(2) as pool:
        tries = [pool.submit(desk.approve, user, draft.ref, seen=draft.warnings) for draft in shown]
    assert [one.exception().code for one in tries if one.exception()] == ["new_warning"]
    assert len(outbox(desk)) == 1


def test_an_approval_is_refused_for_a_warning_that_was_not_shown(desk, user):
    draft = pending(desk, user)
    desk.approve(user, pending(desk, user, COLLEAGUE).ref)
    with pytest.raises(Refused, match="new since it was shown: Someone else at this company"):
        desk.approve(user, draft.ref, seen=draft.warnings)
    again = desk.show(user, draft.ref)
    assert again.decisions == []
    assert desk.approve(user, draft.ref, seen=again.warnings).delivery.state == "sent"


def test_a_chat_lists_warnings_and_says_which_stood_when_it_approved(desk, user):
    draft, other = pending(desk, user), pending(desk, user)
    said = f"Another draft to this recipient is waiting for review ({other.ref})."
    assert desk.chat(user, f"/show {draft.ref}").drafts[0].warnings == [said]
    assert said in desk.chat(user, "/inbox").reply
    assert said in desk.chat(user, f"/approve {draft.ref}").reply


@pytest.mark.durable
def test_a_batchs_rows_show_warnings_and_the_writer_is_not_sent_back_for_them(open_desk, model, site):
    model.fallback, desk = script.behave, open_desk(**model.settings())
    user = desk.identify()
    pending(desk, user)
    batch = desk.batch(user, lead_list((TO, site.url)))
    (line,) = desk.batch_lines(user, batch.id)
    assert [flag.kind for flag in line.flags] == ["other_draft"]
    assert [request.role for request in model.requests].count("writer") == 1


def test_forgetting_a_person_blanks_the_warnings_kept_with_a_decision(desk, user):
    draft = pending(desk, user)
    desk.facts(user, ref=draft.ref, correct={1: "Northwind runs 90 trucks."})
    assert desk.reject(user, draft.ref).warnings
    desk.forget(user, TO)
    assert kinds(desk, draft) == []


def test_a_page_of_drafts_takes_no_more_queries_than_two_drafts_do(desk, user, monkeypatch):
    for number in range(8):
        draft = pending(desk, user, f"p{number // 2}@northwind.example")
        desk.facts(user, ref=draft.ref, correct={1: "Northwind runs 90 trucks."})
    asked = []
    event.listen(desk._store._reader, "before_cursor_execute", lambda *_: asked.append(1))
    desk.inbox(user, limit=2)
    for_two = len(asked)
    whole = desk.inbox(user)
    assert len(asked) <= 2 * for_two
    monkeypatch.setattr(history, "CHUNK_KEYS", 3)
    assert desk.inbox(user) == whole
