"""Where DBOS keeps its records, and how to be rid of them. The store is the truth; these are scratch."""

from dbos import DBOSClient, DBOSPortableJSONSerializer
from sqlalchemy import URL, create_engine, inspect

from baton.persistence import schema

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


def erase(store_url: URL, turns: list[str]) -> None:
    url = database(store_url)
    engine = create_engine(url)
    on_sqlite = engine.dialect.name == "sqlite"
    if inspect(engine).has_table("workflow_status", None if on_sqlite else SCHEMA):
        client = DBOSClient(
            system_database_url=url.render_as_string(hide_password=False),
            dbos_system_schema=SCHEMA,
            serializer=DBOSPortableJSONSerializer(),
        )
        for start in range(0, len(turns), 500):
            client.delete_workflows(turns[start : start + 500])
        client.destroy()
        schema.compact(engine)
    engine.dispose()
