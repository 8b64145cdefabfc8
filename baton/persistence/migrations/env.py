"""Alembic's entry point. `schema.upgrade` passes in a connection that already holds the lock."""

from alembic import context

from baton.persistence.schema import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE.name)
context.run_migrations()
