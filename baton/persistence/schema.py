"""Bringing a database up to date at start, safely when several processes start at once."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

from sqlalchemy import Column, Connection, Engine, MetaData, String, Table, func, inspect, select
from sqlalchemy.orm import Session

from baton.errors import StoreError
from baton.persistence import state
from baton.persistence.tables import Row

MIGRATIONS = Path(__file__).with_name("migrations")
# A migration's file name starts with its revision, so the usual start need not import Alembic.
REVISIONS = sorted(file.name[:4] for file in MIGRATIONS.glob("versions/[0-9]*.py"))
VERSION_TABLE = Table(
    "baton_alembic_version", MetaData(), Column("version_num", String(32), primary_key=True)
)
_ADVISORY_LOCK = int.from_bytes(b"baton")


def prepare(reader: Engine, writer: Engine) -> None:
    with reader.connect() as connection:
        if _revision(connection) == REVISIONS[-1]:
            return
    if reader.dialect.name == "sqlite":
        use_wal(reader)
    with writer.begin() as connection:
        lock(connection)
        revision = _revision(connection)
        if revision is None:
            _create(connection)
        elif revision != REVISIONS[-1]:
            upgrade(connection)
        with Session(connection) as session:
            state.make_secret(session)


def lock(connection: Connection) -> None:
    """Exclude other processes until this transaction ends. On SQLite a writer already does."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(_ADVISORY_LOCK)))


def upgrade(connection: Connection, revision: str = "head") -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, revision)


def use_wal(engine: Engine) -> None:
    # SQLite does not wait for the lock that this switch needs, so wait here.
    with closing(engine.raw_connection()) as connection:
        for _ in range(500):
            try:
                connection.cursor().execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise StoreError(f"The database at {engine.url} cannot be used: {error}") from error
                time.sleep(0.02)
    raise StoreError(f"The database at {engine.url} is locked by another program.")


def compact(engine: Engine) -> None:
    """Rewrite a SQLite file and its log, which otherwise keep deleted text."""
    if engine.dialect.name == "sqlite":
        with closing(engine.raw_connection()) as connection:
            connection.cursor().execute("VACUUM")
            connection.cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table(VERSION_TABLE.name):
        return None
    revision: str | None = connection.scalar(select(VERSION_TABLE.c.version_num))
    if revision is not None and revision not in REVISIONS:
        raise StoreError(
            f"This database was written by a newer Baton (format {revision}; this one reads up to "
            f"{REVISIONS[-1]}). It was left untouched. Upgrade Baton to open it.",
            code="newer_database",
        )
    return revision


def _create(connection: Connection) -> None:
    Row.metadata.create_all(connection)
    VERSION_TABLE.create(connection, checkfirst=True)
    connection.execute(VERSION_TABLE.insert().values(version_num=REVISIONS[-1]))
