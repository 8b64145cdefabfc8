"""`INSERT … ON CONFLICT`, which each database's dialect spells for itself."""

from importlib import import_module
from typing import TYPE_CHECKING, cast

from sqlalchemy.orm import Session

from baton.persistence.tables import Row

if TYPE_CHECKING:
    from sqlalchemy.dialects.sqlite import Insert


def insert(session: Session, table: type[Row]) -> "Insert":
    # By name, so that a command on SQLite does not load PostgreSQL's.
    dialect = import_module(f"sqlalchemy.dialects.{session.get_bind().dialect.name}")
    return cast("Insert", dialect.insert(table))
