"""Notifications for webhooks."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "baton_notifications",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("webhook", sa.Text(), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("version_id", sa.Integer(), nullable=False),
        sa.Column("payload", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("problem", sa.Text(), nullable=True),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["version_id"], ["baton_versions.id"], name=op.f("baton_notifications_version_id_fk")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("baton_notifications_pk")),
    )
    op.create_index(
        op.f("baton_notifications_webhook_due_at_ix"), "baton_notifications", ["webhook", "due_at"]
    )
    op.create_index(
        op.f("baton_notifications_version_id_webhook_type_ix"),
        "baton_notifications",
        ["version_id", "webhook", "type"],
    )
