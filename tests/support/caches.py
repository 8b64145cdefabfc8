"""Work that Baton does once in a process, but a test run would do again for each new desk and database."""

import os
from functools import cache

from httpx2._transports import default as transports
from sqlalchemy import Engine, event
from sqlalchemy.util import LRUCache

from baton.persistence.tables import Row

STATEMENTS = 3_000


def install():
    _share_compiled_sql()
    _replay_the_schema()
    _load_certificates_once()


class _SharedCache(LRUCache):
    """SQLAlchemy keys a statement by its engine's own dialect object. This keys it by the kind of dialect."""

    def get(self, key, default=None):
        return super().get(_shared(key), default)

    def __setitem__(self, key, compiled):
        super().__setitem__(_shared(key), compiled)


def _shared(key):
    dialect, *statement = key
    return type(dialect), dialect._json_serializer is None, *statement


def _share_compiled_sql():
    compiled = _SharedCache(STATEMENTS)

    @event.listens_for(Engine, "engine_connect")
    def use_it(connection):
        if connection.dialect.name == "sqlite":
            connection.execution_options(compiled_cache=compiled)


def _replay_the_schema():
    """The first empty SQLite file gets its tables from the models, and each later one the same statements."""
    create_all, statements = Row.metadata.create_all, []

    def schema_of(connection):
        return connection.exec_driver_sql("SELECT sql FROM sqlite_master WHERE sql NOT NULL").scalars().all()

    def create(connection):
        if connection.dialect.name != "sqlite" or schema_of(connection):
            create_all(connection)
        elif statements:
            for statement in statements:
                connection.connection.execute(statement)
        else:
            create_all(connection)
            statements[:] = [one for one in schema_of(connection) if "sqlite_sequence" not in one]

    Row.metadata.create_all = create


def _load_certificates_once():
    create = transports.create_ssl_context
    loaded = cache(lambda *_, **options: create(**options))
    transports.create_ssl_context = lambda **options: loaded(
        os.getenv("SSL_CERT_FILE"), os.getenv("SSL_CERT_DIR"), **options
    )
