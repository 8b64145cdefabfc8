"""Where DBOS keeps its records, and how to be rid of them. The store is the truth; these are scratch."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

from dbos import DBOSClient, DBOSPortableJSONSerializer
from sqlalchemy import URL, Engine, create_engine, func, inspect, select
from sqlalchemy.orm import Session

from baton.persistence import events, schema, turns
from baton.persistence.pruning import CHUNK, Dropped
from baton.persistence.store import WAIT_SECONDS, Store
from baton.persistence.tables import TurnRow
from baton.records import now
from baton.runtime.dbos_adapter import steps_table, workflows_table

SCHEMA = "baton_dbos"


def database(store_url: URL) -> URL:
    """On SQLite DBOS gets a file of its own, so that its writes do not queue behind the store's."""
    if store_url.get_backend_name() != "sqlite":
        return store_url
    own = store_url.set(database=f"{store_url.database}.work")
    engine = create_engine(own)
    schema.use_wal(engine)
    engine.dispose()
    return own


def drop_finished(store: Store, *, retryable_before: datetime, dry_run: bool = False) -> Dropped:
    """Drop the workflows of ended turns. A turn that can be retried keeps its own until it is that old."""
    dropped = Dropped()
    with _opened(store.url) as engine:
        if not inspect(engine).has_table(workflows_table(None).name, _schema(engine)):
            return dropped
        client = DBOSClient(
            system_database_url=engine.url.render_as_string(hide_password=False),
            dbos_system_schema=SCHEMA,
            serializer=DBOSPortableJSONSerializer(),
        )
        for ids in _chunks(engine):
            with store.read() if dry_run else store.write_alone() as session:
                finished = _finished(session, ids, retryable_before, lock=not dry_run)
                dropped += Dropped(count=len(finished), bytes=_size(engine, finished))
                if not dry_run:
                    client.delete_workflows(finished)
        client.destroy()
    return dropped


def erase(store: Store) -> None:
    """Drop every ended turn's workflow, and leave none of their text in the file."""
    drop_finished(store, retryable_before=now())
    with _opened(store.url) as engine:
        schema.compact(engine)


def _finished(session: Session, ids: Sequence[str], retryable_before: datetime, *, lock: bool) -> list[str]:
    among = TurnRow.id.in_(ids)
    if lock:
        # A retry takes the same lock, so none begins on a workflow that is about to go.
        failed = select(TurnRow.conversation_id).filter_by(status="failed").where(among)
        events.lock_conversations(session, *session.scalars(failed))
    needed = TurnRow.status.in_(turns.OPEN) | (turns.can_retry() & (TurnRow.created_at > retryable_before))
    # A turn is stored before its workflow is, so a workflow with no turn is another store's.
    kept = set(session.scalars(select(TurnRow.id).where(among, needed)))
    return [workflow for workflow in ids if workflow not in kept]


def _chunks(engine: Engine) -> Iterator[Sequence[str]]:
    """The ids that DBOS still holds, so that what was pruned before costs nothing."""
    key = workflows_table(_schema(engine)).c.workflow_uuid
    last = ""
    while True:
        with engine.connect() as connection:
            ids = connection.scalars(select(key).where(key > last).order_by(key).limit(CHUNK)).all()
        if not ids:
            return
        yield ids
        last = ids[-1]


def _size(engine: Engine, ids: Sequence[str]) -> int:
    steps = steps_table(_schema(engine)).c
    with engine.connect() as connection:
        total = select(func.sum(func.length(steps.output))).where(steps.workflow_uuid.in_(ids))
        return connection.scalar(total) or 0


def _schema(engine: Engine) -> str | None:
    return None if engine.dialect.name == "sqlite" else SCHEMA


@contextmanager
def _opened(store_url: URL) -> Iterator[Engine]:
    url = database(store_url)
    on_sqlite = url.get_backend_name() == "sqlite"
    engine = create_engine(url, connect_args={"timeout": WAIT_SECONDS} if on_sqlite else {})
    try:
        yield engine
    finally:
        engine.dispose()
