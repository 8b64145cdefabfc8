"""The database connection, and the two kinds of transaction."""

import asyncio
import json
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, IntegrityError
from sqlalchemy.orm import Session

from baton.errors import InvalidInput, StoreError
from baton.persistence import schema
from baton.persistence.events import Appended
from baton.persistence.store_session import StoreSession
from baton.settings import Settings
from baton.text import one_line

WAIT_SECONDS = 60
STALL_SECONDS = 10
POSTGRESQL_DISK_FULL = "53100"
SQLITE_FILE = "baton.sqlite"

# Entered around each writing transaction, with the list that will hold the events that it appends.
Watcher = Callable[[list[Appended]], AbstractContextManager[object]]
T = TypeVar("T")


class Store:
    """One database, brought up to date on opening, and the transactions on it."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.watcher: Watcher = nullcontext
        self.url = _database_url(settings)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self._reader = _engine(self.url)
        self._writer = _writing(self._reader, max(settings.workers.dead_after_seconds, STALL_SECONDS))
        # SQLite's writers wait by sleeping and trying again, so a process's own stand in line here.
        self._write_lock = threading.RLock() if self.is_sqlite else nullcontext()
        try:
            with explained(self.url):
                schema.prepare(self._reader, self._writer)
        except StoreError:
            self.close()
            raise

    @contextmanager
    def read(self) -> Iterator[Session]:
        with explained(self.url), StoreSession(self._reader, self.settings) as session:
            yield session

    @contextmanager
    def snapshot(self) -> Iterator[Session]:
        """Reads that all see the store as it was at the first of them. On SQLite any `read` does."""
        with self.read() as session:
            if not self.is_sqlite:
                session.connection(execution_options={"isolation_level": "REPEATABLE READ"})
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction: all of it is committed at the end, or none."""
        session = StoreSession(self._writer, self.settings)
        with self.watcher(session.appended), self._write_lock, explained(self.url), session, session.begin():
            yield session

    @contextmanager
    def write_alone(self) -> Iterator[Session]:
        """A transaction that no other process is in at the same time, for work with no row to lock."""
        with self.write() as session:
            schema.lock(session.connection())
            yield session

    async def aread(self, query: Callable[[Session], T]) -> T:
        """`read`, in a thread, for code on an event loop."""
        return await asyncio.to_thread(_within, self.read, query)

    async def awrite(self, change: Callable[[Session], T]) -> T:
        return await asyncio.to_thread(_within, self.write, change)

    def compact(self) -> None:
        schema.compact(self._reader)

    def close(self) -> None:
        self._reader.dispose()
        self._writer.dispose()


@contextmanager
def explained(url: URL) -> Iterator[None]:
    """Turns a fault of the database into a `StoreError`. A broken constraint is left to the caller."""
    try:
        yield
    except IntegrityError:
        raise
    except DBAPIError as error:
        cause = one_line(str(error.orig).partition("\n")[0])
        raise StoreError(f"The database at {url} cannot be used: {cause}") from error


def _within(transaction: Callable[[], AbstractContextManager[Session]], work: Callable[[Session], T]) -> T:
    with transaction() as session:
        return work(session)


def is_disk_full(error: StoreError) -> bool:
    """SQLite reports a quota, or no room for its shared memory, as an I/O error."""
    cause = getattr(error.__cause__, "orig", None)
    on_sqlite = getattr(cause, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR"))
    return on_sqlite or getattr(cause, "sqlstate", None) == POSTGRESQL_DISK_FULL


def _database_url(settings: Settings) -> URL:
    if settings.database_url is None:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        return URL.create("sqlite", database=str(settings.home / SQLITE_FILE))
    try:
        url = make_url(settings.database_url)
    except (ArgumentError, ValueError) as error:
        raise InvalidInput(
            "BATON_DATABASE_URL is not a SQLAlchemy URL, such as postgresql://host/baton."
        ) from error
    if url.get_backend_name() in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url.set(drivername="sqlite")
    raise InvalidInput("BATON_DATABASE_URL must name a SQLite file or a PostgreSQL database.")


def _engine(url: URL) -> Engine:
    compact_json = partial(json.dumps, separators=(",", ":"))
    create = partial(create_engine, url, json_serializer=compact_json, pool_timeout=WAIT_SECONDS)
    if url.get_backend_name() == "postgresql":
        return create(pool_size=5, max_overflow=4, pool_pre_ping=True, connect_args={"connect_timeout": 10})
    engine = create(connect_args={"timeout": WAIT_SECONDS})
    event.listen(engine, "connect", _configure_sqlite)
    event.listen(engine, "begin", _begin_sqlite)
    return engine


def _writing(reader: Engine, stall_seconds: float) -> Engine:
    if reader.dialect.name == "sqlite":
        return reader.execution_options(writes=True)
    engine = _engine(reader.url)

    @event.listens_for(engine, "connect")
    def limit_stalls(connection: Any, _: object) -> None:
        # A process that stalls with a row locked would keep its turns from whoever takes them over.
        connection.execute(f"SET idle_in_transaction_session_timeout = {round(stall_seconds * 1000)}")
        connection.commit()

    return engine


def _configure_sqlite(connection: Any, _: object) -> None:
    connection.isolation_level = None
    connection.execute("PRAGMA foreign_keys = ON")


def _begin_sqlite(connection: Connection) -> None:
    # SQLite has no row locks. A writer takes the one write lock before it reads, which is as good.
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")
