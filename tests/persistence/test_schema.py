import re
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine, inspect, text

from baton import BatonError, InvalidInput, Settings
from baton.persistence import schema
from baton.persistence.store import Store
from baton.persistence.tables import Row
from tests.support import commands


@pytest.fixture
def engine(database):
    engine = create_engine(database)
    yield engine
    engine.dispose()


def test_the_migrations_build_exactly_the_tables(engine):
    with engine.begin() as connection:
        schema.upgrade(connection)
        context = MigrationContext.configure(connection, opts={"version_table": schema.VERSION_TABLE.name})
        assert compare_metadata(context, Row.metadata) == []
        assert context.get_current_revision() == schema.REVISIONS[-1]


def test_processes_that_start_at_once_share_one_new_database(engine):
    with engine.begin() as connection:
        connection.execute(text("CREATE TABLE someone_elses (id INTEGER)"))
    started = [commands.start("inbox", "--json") for _ in range(6)]
    assert [commands.finish(process).stdout.strip() for process in started] == ["[]"] * 6
    assert [name for name in inspect(engine).get_table_names() if not name.startswith("baton_")] == [
        "someone_elses"
    ]


def test_a_database_from_a_newer_baton_is_refused_untouched(engine):
    with engine.begin() as connection:
        schema.VERSION_TABLE.create(connection)
        connection.execute(schema.VERSION_TABLE.insert().values(version_num="9999"))
    file = Path(engine.url.database)
    before = file.read_bytes() if file.exists() else None
    with pytest.raises(BatonError, match="newer Baton"):
        Store(Settings())
    assert inspect(engine).get_table_names() == [schema.VERSION_TABLE.name]
    assert before == (file.read_bytes() if file.exists() else None)


def test_sqlite_is_in_wal_mode(desk):
    with desk._store.read() as session:
        assert session.scalar(text("PRAGMA journal_mode")) == "wal"


@pytest.mark.parametrize("url", ["nonsense", "mysql://localhost/baton", "sqlite://"])
def test_a_url_that_baton_cannot_use_is_named(url):
    with pytest.raises(InvalidInput, match="BATON_DATABASE_URL"):
        Store(Settings(database_url=url))


def test_a_file_that_is_no_database_gives_one_line(tmp_path):
    (file := tmp_path / "notes.txt").write_text("Not a database. " * 100)
    with pytest.raises(BatonError, match="file is not a database"):
        Store(Settings(database_url=f"sqlite:///{file}"))


@pytest.mark.parametrize("migrated", [False, True])
def test_the_database_itself_allows_one_delivery_that_has_left(engine, migrated):
    with engine.begin() as connection:
        schema.upgrade(connection) if migrated else Row.metadata.create_all(connection)
        indexes = {index["name"]: index for index in inspect(connection).get_indexes("baton_deliveries")}
    once = indexes["baton_deliveries_once"]
    where = str(once["dialect_options"][f"{engine.dialect.name}_where"])
    assert once["unique"]
    assert re.findall(r"'(\w+)'", where) == ["sending", "sent", "uncertain"]
