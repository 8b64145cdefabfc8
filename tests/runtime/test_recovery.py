"""Work files that are not the store's, full disks, and clocks that are ahead."""

import sqlite3
import threading
from contextlib import closing
from datetime import timedelta

import pytest
from dbos._sys_db import SystemDatabase
from sqlalchemy import Engine, event

from baton.persistence import executors, turns
from baton.persistence.tables import ExecutorRow
from baton.records import Request, now
from baton.runtime import dispatch, runs
from tests.support.commands import run
from tests.support.script import FACT, TO, ask_for, behave, pending, straight
from tests.support.server import eventually


def copy_database(source, target):
    with closing(sqlite3.connect(source)) as one, closing(sqlite3.connect(target)) as other:
        one.backup(other)


def held_by(desk, executor, site):
    user, request = desk.identify(), Request(text="Draft", source=f"{site.url}/", to=TO)
    with desk._store.write() as session:
        conversation = turns.start_conversation(session, user)
        return turns.add(session, user, conversation, request, "graph", "", executor).id


@pytest.mark.parametrize("copied_during", ["the wait", "researcher", "writer"])
def test_a_newer_work_file_is_not_replayed_beside_a_store_that_was_copied_back(
    open_desk, model, site, tmp_path, copied_during
):
    desk = open_desk(**model.settings())
    user, store, copy = desk.identify(), desk._store.url.database, tmp_path / "copy.sqlite"
    held_by(desk, None, site)
    copy_database(store, copy)

    def copying(request):
        if request.role == copied_during:
            copy_database(store, copy)
        return behave(request)

    model.fallback = copying
    desk.resume(user)
    asked = len(model.requests)
    desk.close()
    copy_database(copy, store)

    model.fallback, desk = behave, open_desk(**model.settings(), workers={"dead_after_seconds": 1})
    other = pending(desk, user, "other@kranich.example")
    (turn,) = desk.resume(user).turns
    assert turn.status == "done"
    assert [request.role for request in model.requests[asked:]][-2:] == ["writer", "approver"]
    (source,) = turn.drafts[0].claims[0].sources
    assert (source.quote, source.url) == (FACT, f"{site.url}/")
    assert source.url != other.claims[0].sources[0].url


def test_a_restored_store_replays_nothing_that_the_lost_one_recorded(open_desk, model, site, tmp_path):
    def backing_up(request):
        if request.role == "approver":
            desk.backup(user, tmp_path / "saved")
        return behave(request)

    model.fallback, desk = backing_up, open_desk(**model.settings())
    desk.draft(user := desk.identify(), site.url, to=TO)
    asked = len(model.requests)
    desk.close()
    (desk.settings.home / "baton.sqlite").unlink()

    model.fallback, desk = behave, open_desk(**model.settings())
    desk.restore(desk.identify(), tmp_path / "saved")
    assert [turn.status for turn in desk.resume(user).turns] == ["done"]
    assert [request.role for request in model.requests[asked:]][-2:] == ["writer", "approver"]


@pytest.fixture
def disk_full(monkeypatch):
    """While it is set, SQLite refuses every change to the store and to the work file."""
    full, error = threading.Event(), sqlite3.OperationalError("database or disk is full")
    full.refused, error.sqlite_errorname = [], "SQLITE_FULL"

    def refuse(cursor, statement, *_):
        if full.is_set() and statement.lstrip().startswith(("INSERT", "UPDATE", "DELETE")):
            full.refused.append(statement)
            raise error

    monkeypatch.setattr(dispatch, "STRANDED_SECONDS", 0.5)
    monkeypatch.setattr(runs, "WAIT_FOR_ROOM_SECONDS", 0)
    event.listen(Engine, "do_execute", refuse)
    yield full
    full.clear()
    event.remove(Engine, "do_execute", refuse)


@pytest.mark.parametrize("fills_at", ["init_workflow", "record_operation_result"])
def test_a_turn_outlasts_a_full_disk(disk_full, desk, user, model, site, monkeypatch, fills_at):
    original = getattr(SystemDatabase, fills_at)

    def filling(*arguments, **options):
        if not disk_full.refused:
            disk_full.set()
        return original(*arguments, **options)

    monkeypatch.setattr(SystemDatabase, fills_at, filling)
    model.script(*straight(site.url))
    turn = desk.chat(user, ask_for(site), wait=False)
    eventually(lambda: len(disk_full.refused) > runs.MAX_STORE_FAULTS + 1, 60)
    disk_full.clear()
    eventually(lambda: desk.turn(user, turn.id).ended, 60)
    assert (desk.turn(user, turn.id).status, len(desk.inbox(user))) == ("done", 1)


def test_a_turn_goes_on_when_the_end_of_its_broken_run_could_not_be_recorded(
    disk_full, desk, user, model, site, monkeypatch
):
    def only_the_work_file_is_full(name):
        original = getattr(SystemDatabase, name)

        def once(*arguments, **options):
            monkeypatch.setattr(SystemDatabase, name, original)
            disk_full.set()
            try:
                return original(*arguments, **options)
            finally:
                disk_full.clear()

        monkeypatch.setattr(SystemDatabase, name, once)

    only_the_work_file_is_full("record_operation_result")
    only_the_work_file_is_full("update_workflow_outcome")
    model.script(*straight(site.url))
    turn = desk.chat(user, ask_for(site), wait=False)
    eventually(lambda: desk.turn(user, turn.id).ended, 60)
    assert (desk.turn(user, turn.id).status, len(disk_full.refused) >= 2) == ("done", True)


def test_a_heartbeat_dated_in_the_future_does_not_block_takeover(open_desk, model, site, database):
    model.fallback, desk = behave, open_desk(**model.settings(), workers={"dead_after_seconds": 1})
    user, turn = desk.identify(), held_by(desk, "dead", site)
    with desk._store.write() as session:
        session.add(ExecutorRow(id="dead", seen_at=now() + timedelta(days=400)))
    desk._help_out()
    eventually(lambda: desk.turn(user, turn).status == "done", 60)


@pytest.mark.parametrize("alive", [False, True])
def test_resume_finishes_a_dead_processs_turn_and_reports_a_live_ones(open_desk, model, site, alive):
    model.fallback, desk = behave, open_desk(**model.settings(), workers={"dead_after_seconds": 1})
    turn, stop = held_by(desk, "ahead", site), threading.Event()

    def beat_ahead():
        with desk._store.write() as session:
            session.merge(ExecutorRow(id="ahead", seen_at=now() + timedelta(hours=1)))

    def keep_beating():
        while alive and not stop.wait(0.05):
            beat_ahead()

    beat_ahead()
    (heart := threading.Thread(target=keep_beating)).start()
    try:
        if alive:
            assert run("resume").stdout.strip() == "Still open, with a process that is running: 1 turn."
        else:
            resumed = desk.resume(desk.identify())
            assert ([done.id for done in resumed.turns], resumed.still_open) == ([turn], [])
    finally:
        stop.set()
        heart.join()
    with desk._store.read() as session:
        assert executors.any_open(session) == alive
