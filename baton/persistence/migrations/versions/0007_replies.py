"""Mail that came in about ours, and the words to search by."""

from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa
from alembic import op

from baton.text import searchable

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    _link_drafts()
    _create_received()
    _index_versions()
    _index_turns_and_research()


def _create_received() -> None:
    users = ("pasted_by_id", "read_by_id", "undone_by_id")
    op.create_table(
        "baton_received",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("version_id", sa.Integer(), nullable=False),
        sa.Column("matched_by", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("contact", sa.Text(), nullable=True),
        sa.Column("from_address", sa.Text(), nullable=True),
        sa.Column("addresses", sa.JSON(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("message_id", sa.Text(), nullable=True),
        sa.Column("note", sa.Text(), nullable=True),
        sa.Column("away_until", sa.DateTime(timezone=True), nullable=True),
        sa.Column("suppressed", sa.JSON(), nullable=False),
        sa.Column("holds_mail", sa.Boolean(), nullable=False),
        *(sa.Column(user, sa.Integer(), nullable=True) for user in users),
        sa.Column("read_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("dismissed_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("undone_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("received_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["version_id"], ["baton_versions.id"], name="baton_received_version_id_fk"),
        *(
            sa.ForeignKeyConstraint([user], ["baton_users.id"], name=f"baton_received_{user}_fk")
            for user in users
        ),
        sa.PrimaryKeyConstraint("id", name="baton_received_pk"),
        sa.UniqueConstraint("key", name="baton_received_key_uq"),
    )
    for column in ("version_id", "contact", "from_address", "message_id", "received_at"):
        op.create_index(f"baton_received_{column}_ix", "baton_received", [column])


def _link_drafts() -> None:
    op.add_column("baton_drafts", sa.Column("kind", sa.Text(), nullable=False, server_default="email"))
    for column in ("thread_id", "follows", "answers_id", "open_after"):
        op.add_column(
            "baton_drafts", sa.Column(column, sa.Integer() if column == "answers_id" else sa.Text())
        )
        op.create_index(f"baton_drafts_{column}_ix", "baton_drafts", [column], unique=column == "open_after")
    for column in ("in_reply_to", "references"):
        op.add_column("baton_versions", sa.Column(column, sa.Text()))


def _index_versions() -> None:
    search = op.create_table(
        "baton_search",
        sa.Column("version_id", sa.Integer(), nullable=False),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("company", "person", "words")),
        sa.ForeignKeyConstraint(["version_id"], ["baton_versions.id"], name="baton_search_version_id_fk"),
        sa.PrimaryKeyConstraint("version_id", name="baton_search_pk"),
    )
    versions, drafts, research = map(_reflected, ("baton_versions", "baton_drafts", "baton_research"))
    own = ("id", "draft_id", "number", "recipient", "recipient_domain", "subject", "body", "footer")
    query = (
        sa.select(*versions.c[own], drafts.c.kind, drafts.c.assignment, research.c.company, research.c.source)
        .join(drafts, drafts.c.id == versions.c.draft_id)
        .join(research, research.c.id == drafts.c.research_id)
    )
    for rows in _in_parts(query, versions.c.id):
        op.bulk_insert(search, [_words_of(row) for row in rows])


def _words_of(row: Any) -> dict[str, object]:
    contact = row.assignment.get("contact") or {}
    company = searchable(row.company, row.source, contact.get("company"), row.recipient_domain)
    person = searchable(row.recipient, contact.get("name"))
    text = row.body.removesuffix(row.footer)
    words = searchable(company, person, f"{row.draft_id}@{row.number}", row.kind, row.subject, text)
    return {"version_id": row.id, "company": company, "person": person, "words": words}


def _index_turns_and_research() -> None:
    for name in ("baton_turns", "baton_research"):
        op.add_column(name, sa.Column("words", sa.Text(), nullable=False, server_default=""))
    turns, research = _reflected("baton_turns"), _reflected("baton_research")
    message = turns.c.request["text"].as_string()
    for table, texts in ((turns, [message]), (research, [research.c.company, research.c.source])):
        change = table.update().where(table.c.id == sa.bindparam("row"))
        for rows in _in_parts(sa.select(table.c.id, *texts), table.c.id):
            op.get_bind().execute(change, [{"row": row.id, "words": searchable(*row[1:])} for row in rows])


def _reflected(name: str) -> sa.Table:
    return sa.Table(name, sa.MetaData(), autoload_with=op.get_bind(), resolve_fks=False)


def _in_parts(query: sa.Select[*tuple[Any, ...]], key: sa.ColumnElement[Any]) -> Iterator[Sequence[Any]]:
    """So that a large store need not fit in memory. Each row's first value is its key."""
    part = query = query.order_by(key).limit(1_000)
    while rows := op.get_bind().execute(part).all():
        yield rows
        part = query.where(key > rows[-1][0])
