import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

from baton.errors import InvalidInput, NotPermitted
from baton.persistence import pruning, research
from baton.persistence.tables import ExecutorRow
from baton.records import Page, Passage, now
from baton.runtime import workflows
from tests.support.model_server import status
from tests.support.script import FACT, TO, UNCITED, behave
from tests.support.team import hire

pytestmark = pytest.mark.durable


def counts(pruned):
    return pruned.workflows, pruned.pages, pruned.inputs, pruned.executors


def store_pages(desk, count, days_old):
    passages = [Passage(number=1, text=UNCITED * 70)]
    with desk._store.write() as session:
        for number in range(count):
            at = now() - timedelta(days=days_old)
            url = f"file:///{number}"
            research.save_page(session, url, Page(url=url, fetched_at=at, passages=passages))


def test_pruning_takes_page_text_and_leaves_every_record(database, desk, user, model, site, monkeypatch):
    monkeypatch.setattr(pruning, "CHUNK", 2)
    monkeypatch.setattr(workflows, "CHUNK", 1)
    model.fallback = behave
    turn = desk.draft(user, site.url, to=TO, control="graph")
    model.script(status(400))
    assert desk.draft(user, site.url, control="graph").status == "failed"
    store_pages(desk, 3, days_old=40)
    with desk._store.write() as session:
        session.add(ExecutorRow(id="dead", seen_at=now() - timedelta(days=2)))
    log, audit = desk.timeline(user, turn.conversation), list(desk.audit(user))

    planned, pruned = desk.prune(user, dry_run=True), desk.prune(user)
    assert counts(planned) == counts(pruned) == (1, 3, 0, 1)
    assert planned.bytes == pruned.bytes > 3 * 70 * len(UNCITED)
    assert UNCITED in str(desk.timeline(user, turn.conversation, full=True))
    assert counts(desk.prune(user, days=0, dry_run=True)) == counts(desk.prune(user, days=0)) == (1, 1, 4, 0)
    assert counts(desk.prune(user, days=0)) == (0, 0, 0, 0)

    assert UNCITED not in str(desk.timeline(user, turn.conversation, full=True))
    assert (desk.turn(user, turn.id), desk.timeline(user, turn.conversation)) == (turn, log)
    assert list(desk.audit(user)) == audit
    edited = desk.edit(user, turn.drafts[0].ref, subject="Empty miles")
    revised = desk.revise(user, edited.ref, "Shorter").drafts[0]
    assert revised.claims[0].sources[0].quote == FACT
    assert desk.approve(user, revised.ref).delivery.state == "sent"
    assert "page is not stored" in desk.fork(user, turn.id).reply


def test_a_turn_in_flight_keeps_its_workflow_and_ends_well(database, desk, user, model, site):
    pruned = []

    def prune_then_answer(request):
        pruned.append(desk.prune(user, days=0))
        return behave(request)

    model.fallback = prune_then_answer
    assert desk.draft(user, site.url, control="graph").drafts[0].status == "pending"
    assert [each.workflows for each in pruned] == [0, 0, 0]


def test_sqlite_gives_the_space_back_once_no_reader_is_in_the_way(desk, user, monkeypatch):
    monkeypatch.setattr(pruning, "BUSY_SECONDS", 0)
    store_pages(desk, 50, days_old=40)
    file = desk.settings.home / "baton.sqlite"
    with closing(sqlite3.connect(file)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM baton_pages").fetchall()
        pruned = desk.prune(user)
    assert pruned.pages == 50
    assert desk.prune(user).freed_bytes > pruned.bytes
    assert UNCITED.encode() not in file.read_bytes()


def test_only_an_admin_prunes_and_only_by_a_real_age(desk, user):
    with pytest.raises(NotPermitted):
        desk.prune(hire(desk, "rae", "operator", "reviewer"))
    for days in (-1, float("nan"), 1e12):
        with pytest.raises(InvalidInput, match="days"):
            desk.prune(user, days=days)
