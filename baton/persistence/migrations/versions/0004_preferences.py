"""Writing preferences."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "baton_preferences",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("sender", sa.Text(), nullable=True),
        sa.Column("company", sa.Text(), nullable=True),
        sa.Column("author_id", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["author_id"], ["baton_users.id"], name=op.f("baton_preferences_author_id_fk")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("baton_preferences_pk")),
    )
    op.create_index(op.f("baton_preferences_sender_ix"), "baton_preferences", ["sender"])
    op.create_index(op.f("baton_preferences_company_ix"), "baton_preferences", ["company"])
