"""The session that a `Store` hands out, and the one statement that depends on its dialect."""

from importlib import import_module
from typing import TYPE_CHECKING, Self, cast

from sqlalchemy import Engine
from sqlalchemy.orm import Session

from baton.persistence.tables import Row
from baton.settings import Settings

if TYPE_CHECKING:
    from sqlalchemy.dialects.sqlite import Insert

    from baton.persistence.events import Appended


class StoreSession(Session):
    """A session with the store's settings, and what its transaction has to remember.

    `appended` holds the events that it has logged, for the store's watcher. `secret` caches the store's
    secret for no longer than the session, as a restore replaces it under running processes.
    """

    def __init__(self, engine: Engine, settings: Settings) -> None:
        super().__init__(engine, expire_on_commit=False)
        self.settings = settings
        self.appended: list[Appended] = []
        self.secret: bytes | None = None

    @classmethod
    def of(cls, session: Session) -> Self:
        """Narrow the type of a session that came from a `Store`."""
        if not isinstance(session, cls):
            raise TypeError("This needs a session from Store.read() or Store.write().")
        return session


def upsert(session: Session, table: type[Row]) -> "Insert":
    """An `INSERT` that takes `ON CONFLICT`, which each dialect spells for itself."""
    # By name, so that a command on SQLite does not load PostgreSQL's.
    dialect = import_module(f"sqlalchemy.dialects.{session.get_bind().dialect.name}")
    return cast("Insert", dialect.insert(table))
