"""Mail that came in about ours."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    _link_drafts()
    _create_received()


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
