"""The database itself refuses a write just after a tool ran. The tool's effect is not repeated."""

from contextlib import contextmanager

import pytest
from sqlalchemy import text

from baton.persistence.tables import PageRow, ResearchRow
from tests.machine.world import once
from tests.support.commands import run_json

WRITES = {
    "while storing the page": ("baton_pages", "true"),
    "after reading the page": ("baton_events", "NEW.type = 'tool_call'"),
    "after storing the facts": ("baton_events", "NEW.agent = 'writer'"),
    "after the approver forwards": ("baton_versions", "true"),
}
# SQLite's own RAISE would look like a broken constraint.
ON_SQLITE = ["CREATE TRIGGER refuse BEFORE INSERT ON {table} WHEN {when} BEGIN SELECT json('full'); END"]
ON_POSTGRESQL = [
    "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE io_error; END'",
    "CREATE TRIGGER refuse BEFORE INSERT ON {table} FOR EACH ROW WHEN ({when}) EXECUTE FUNCTION refuse()",
]


@contextmanager
def refusing(store, table, when):
    with store.write() as session:
        for statement in ON_SQLITE if store.is_sqlite else ON_POSTGRESQL:
            session.execute(text(statement.format(table=table, when=when)))
    yield
    with store.write() as session:
        session.execute(text("DROP TRIGGER refuse" if store.is_sqlite else "DROP FUNCTION refuse CASCADE"))


@pytest.mark.parametrize(
    ("write", "control"), list(zip(WRITES, ["graph", "handoff", "graph", "handoff"], strict=True))
)
def test_a_turn_whose_write_fails_says_so_and_resume_finishes_it(fleet, world, write, control):
    job = world.job()
    with refusing(fleet.desk._store, *WRITES[write]):
        failed = run_json("chat", world.request(job), "--control", control, code=1)
    assert (failed["error"]["code"], failed["drafts"]) == ("store_failed", [])

    assert [turn["id"] for turn in run_json("resume")["turns"]] == [failed["id"]]
    fleet.assert_done_once(fleet.only_turn(), endings=2)
    assert (world.asked[job], fleet.count(PageRow), fleet.count(ResearchRow)) == (once(), 1, 1)
