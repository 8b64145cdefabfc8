"""A whole store as one file that either database can load.

The file is gzipped JSON lines: a `Header`, then for each table `{"table", "columns"}` and an array for each
row. Gzip's own length and checksum show whether it is whole.
"""

import gzip
import json
import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from pydantic import ValidationError
from sqlalchemy import (
    JSON,
    URL,
    Column,
    Connection,
    DateTime,
    LargeBinary,
    MetaData,
    NullPool,
    Table,
    create_engine,
    delete,
    func,
    inspect,
    select,
    text,
)
from sqlalchemy.exc import DBAPIError, IntegrityError, OperationalError, StatementError
from sqlalchemy.orm import Session

from baton.errors import InvalidInput, Refused, StoreError
from baton.files import atomic_write
from baton.persistence import schema, state
from baton.persistence.store import Store, explained
from baton.persistence.tables import ExecutorRow, PaceRow, Row, StateRow, UserRow, Utc
from baton.records import Record, now

ROWS_AT_ONCE = 200
BYTES_AT_ONCE = 1_000_000
MAX_HEADER_BYTES = 1_000

# What opening a store and looking at it leaves there. Users with roles are counted separately.
_IN_AN_EMPTY_STORE = {row.__tablename__ for row in (UserRow, StateRow, PaceRow)}


class Header(Record):
    """`revision` is the format of the tables, and `store` tells one store's backups from another's."""

    baton_backup: Literal[1]
    revision: str
    store: str
    at: datetime


class LastChange(Record):
    store: str
    at: datetime


def save(store: Store, file: Path) -> tuple[Header, int]:
    """Write the store as it is at one moment, while others go on writing. Returns the number of rows too."""
    with store.snapshot() as session:
        header = Header(
            baton_backup=1, revision=schema.REVISIONS[-1], at=now(), store=state.store_id(session)
        )
        _require_replaceable(file, header)
        return header, _dump(session.connection(), header, file)


def header_of(file: Path) -> Header:
    with _opened(file) as (header, _):
        return header


def require_empty(session: Session) -> None:
    tables = [table for table in _tables() if table.name not in _IN_AN_EMPTY_STORE]
    held = [table.name for table in tables if session.execute(select(table).limit(1)).first()]
    if any(session.scalars(select(UserRow.roles))):
        held.append(UserRow.__tablename__)
    if held:
        raise Refused(
            f"This store already holds {', '.join(name.removeprefix('baton_') for name in held)}. "
            "Restore into an empty one: set BATON_HOME to a new folder, or BATON_DATABASE_URL to a new "
            "database.",
            code="store_not_empty",
        )


@contextmanager
def in_current_format(file: Path) -> Iterator[Path]:
    """The file itself, or a copy of an older one that has been migrated in a scratch database."""
    header = header_of(file)
    if header.revision == schema.REVISIONS[-1]:
        yield file
        return
    if header.revision not in schema.REVISIONS:
        raise InvalidInput(
            f"{file} was written by a newer Baton (format {header.revision}; this one reads up to "
            f"{schema.REVISIONS[-1]}). Upgrade Baton to restore it.",
            code="newer_backup",
        )
    with TemporaryDirectory(prefix="baton-") as folder:
        _migrate(file, header, migrated := Path(folder, file.name), Path(folder, f"{file.name}.sqlite"))
        yield migrated


def load(session: Session, file: Path) -> int:
    """Put a backup of the current format in place of an empty store. Returns the number of rows."""
    connection, tables = session.connection(), _tables()
    on_postgresql = connection.dialect.name == "postgresql"
    if on_postgresql:
        session.execute(text(f"LOCK {', '.join(table.name for table in tables)} IN EXCLUSIVE MODE"))
    require_empty(session)
    for table in reversed(tables):
        session.execute(delete(table))
    count = _insert(connection, tables, file)
    state.make_secret(session)  # The oldest format had none.
    for table in tables if on_postgresql else []:
        if (key := table.autoincrement_column) is not None:
            sequence = func.pg_get_serial_sequence(table.name, key.name)
            session.execute(select(func.setval(sequence, func.max(key))))
    return count


def last_change(file: Path) -> LastChange | None:
    """When a SQLite store last gained a dated row, or None if it never has. It is not migrated."""
    engine = create_engine(url := URL.create("sqlite", database=str(file)), poolclass=NullPool)
    with explained(url), Session(engine) as session:
        there = set(inspect(session.connection()).get_table_names()) - _IN_AN_EMPTY_STORE
        dates = [table.c.created_at for table in _tables() if table.name in there and "created_at" in table.c]
        newest = list(filter(None, (session.scalar(select(func.max(date))) for date in dates)))
        return LastChange(store=state.store_id(session), at=max(newest)) if newest else None


def _tables(metadata: MetaData = Row.metadata) -> list[Table]:
    """The tables to back up, in foreign-key order, without the heartbeats of running processes."""
    left_out = (ExecutorRow.__tablename__, schema.VERSION_TABLE.name)
    return [table for table in metadata.sorted_tables if table.name not in left_out]


def _require_replaceable(file: Path, header: Header) -> None:
    """Refuse to overwrite anything but a backup of this store, such as the store's own file."""
    if not file.is_file() or not file.stat().st_size:
        return
    try:
        replaceable = header_of(file).store == header.store
    except InvalidInput:
        replaceable = False
    if not replaceable:
        raise InvalidInput(f"{file} exists and is not a backup of this store. Name another file.")


def _dump(connection: Connection, header: Header, file: Path) -> int:
    count = 0
    with atomic_write(file, private=True) as stream, gzip.GzipFile("", "wb", 6, stream) as lines:
        lines.write(_line(header.model_dump()))
        for table in _tables():
            lines.write(_line({"table": table.name, "columns": table.columns.keys()}))
            # In this order a version comes after its parent.
            rows = select(table).order_by(*table.primary_key).execution_options(yield_per=ROWS_AT_ONCE)
            for row in connection.execute(rows):
                lines.write(_line(tuple(row)))
                count += 1
    return count


def _line(value: object) -> bytes:
    return f"{json.dumps(value, separators=(',', ':'), default=_as_text)}\n".encode()


def _as_text(value: datetime | bytes) -> str:
    return value.isoformat() if isinstance(value, datetime) else b64encode(value).decode()


def _decoder(column: Column[Any]) -> Callable[[Any], object]:
    if isinstance(column.type, Utc | DateTime):
        return lambda value: value and datetime.fromisoformat(value).astimezone(UTC)
    if isinstance(column.type, LargeBinary):
        return lambda value: None if value is None else b64decode(value)
    return lambda value: value


@contextmanager
def _opened(file: Path) -> Iterator[tuple[Header, gzip.GzipFile]]:
    try:
        with gzip.open(file) as lines:
            try:
                header = Header.model_validate_json(lines.readline(MAX_HEADER_BYTES))
            except (gzip.BadGzipFile, ValidationError) as error:
                raise InvalidInput(
                    f"{file} is not a Baton backup. Make one with: baton backup FILE", code="not_a_backup"
                ) from error
            yield header, lines
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise _damaged(file) from error
    except OSError as error:
        raise InvalidInput(f"{file} cannot be read: {error.strerror}.") from error


def _damaged(file: Path) -> InvalidInput:
    message = f"{file} is cut short or damaged, so nothing was restored. Use another copy."
    return InvalidInput(message, code="damaged_backup")


def _insert(connection: Connection, tables: list[Table], file: Path) -> int:
    count = 0
    with _opened(file) as (_, lines):
        try:
            for table, rows in _chunks(iter(lines), tables):
                connection.execute(table.insert(), rows)
                count += len(rows)
        except (ValueError, LookupError, TypeError, StatementError) as error:
            if isinstance(error, DBAPIError) and not isinstance(error, IntegrityError):
                raise
            raise _damaged(file) from error
    return count


def _chunks(lines: Iterator[bytes], tables: list[Table]) -> Iterator[tuple[Table, list[dict[str, object]]]]:
    """Rows to insert together. Raises `LookupError` unless the file has exactly these tables."""
    unread, line = {table.name: table for table in tables}, next(lines, b"")
    while line:
        heading = json.loads(line)
        table = unread.pop(heading["table"])
        decoders = {name: _decoder(table.c[name]) for name in heading["columns"]}
        rows, size = [], 0
        while (line := next(lines, b"")).startswith(b"["):
            values = zip(decoders.items(), json.loads(line), strict=True)
            rows.append({name: decode(value) for (name, decode), value in values})
            size += len(line)
            if len(rows) == ROWS_AT_ONCE or size > BYTES_AT_ONCE:
                yield table, rows
                rows, size = [], 0
        if rows:
            yield table, rows
    if unread:
        raise LookupError(*unread)


def _migrate(file: Path, header: Header, migrated: Path, scratch: Path) -> None:
    engine, then = create_engine(URL.create("sqlite", database=str(scratch))), MetaData()
    try:
        with engine.begin() as connection:
            schema.upgrade(connection, header.revision)
            then.reflect(connection)
            for table in then.tables.values():
                for column in table.columns:
                    if isinstance(column.type, JSON):
                        column.type = JSON(none_as_null=True)
            _insert(connection, _tables(then), file)
            schema.upgrade(connection)
            _dump(connection, header.model_copy(update={"revision": schema.REVISIONS[-1]}), migrated)
    except OperationalError as error:
        raise StoreError(f"{file} could not be migrated in {scratch.parent}: {error.orig}") from error
    finally:
        engine.dispose()
