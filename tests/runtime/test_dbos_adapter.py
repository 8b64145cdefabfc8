"""These fail when an upgrade of DBOS moves a private part that Baton uses."""

import inspect

from dbos import _queue
from dbos import error as dbos_error
from sqlalchemy import select

from baton.runtime import dbos_adapter, workflows
from tests.support.script import behave


def test_a_replay_that_meets_another_step_tells_its_number():
    error = dbos_error.DBOSUnexpectedStepError("turn", 7, "facts", "findings")
    assert dbos_adapter.step_of(error) == 7


def test_the_queue_thread_reads_the_list_that_the_adapter_sets(desk):
    desk.warm_up()
    dbos = desk._engine._dbos
    assert vars(dbos)["_listening_queues"] == []
    assert "._listening_queues" in inspect.getsource(_queue)


def test_the_tables_of_workflows_and_steps_are_as_declared(desk, user, model, site):
    model.fallback = behave
    turn = desk.draft(user, site.url)
    with workflows._opened(desk._store.url) as engine, engine.connect() as connection:
        assert connection.scalars(select(dbos_adapter.workflows_table(None))).all() == [turn.id]
        steps = connection.execute(select(dbos_adapter.steps_table(None))).all()
    assert {step.workflow_uuid for step in steps} == {turn.id}
    assert any("Northwind" in step.output for step in steps)
