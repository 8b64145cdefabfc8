"""Lead lists, budgets, shared rate limits, and turns that are queued, retried or forked."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "baton_paces",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("free_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("baton_paces_pk")),
    )
    op.create_table(
        "baton_spending",
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("tokens", sa.BigInteger(), nullable=False),
        sa.Column("usd", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("scope", name=op.f("baton_spending_pk")),
    )
    op.create_table(
        "baton_batches",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("owner_id", sa.Integer(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("options", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["owner_id"], ["baton_users.id"], name=op.f("baton_batches_owner_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("baton_batches_pk")),
        sa.UniqueConstraint("key", name=op.f("baton_batches_key_uq")),
    )
    op.create_index(op.f("baton_batches_owner_id_ix"), "baton_batches", ["owner_id"], unique=False)
    op.create_table(
        "baton_leads",
        sa.Column("batch_id", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("email", sa.Text(), nullable=True),
        sa.Column("content", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("skip", sa.Text(), nullable=True),
        sa.Column("turn_id", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["batch_id"], ["baton_batches.id"], name=op.f("baton_leads_batch_id_fk")),
        sa.ForeignKeyConstraint(["turn_id"], ["baton_turns.id"], name=op.f("baton_leads_turn_id_fk")),
        sa.PrimaryKeyConstraint("batch_id", "number", name=op.f("baton_leads_pk")),
    )
    op.create_index(op.f("baton_leads_email_ix"), "baton_leads", ["email"], unique=False)
    op.create_index(op.f("baton_leads_turn_id_ix"), "baton_leads", ["turn_id"], unique=False)
    op.drop_index(op.f("baton_deliveries_state_ix"), table_name="baton_deliveries")
    op.create_index(
        op.f("baton_deliveries_state_claimed_at_ix"),
        "baton_deliveries",
        ["state", "claimed_at"],
        unique=False,
    )
    op.create_index(op.f("baton_drafts_author_id_ix"), "baton_drafts", ["author_id"], unique=False)
    op.create_index(
        op.f("baton_events_type_created_at_ix"), "baton_events", ["type", "created_at"], unique=False
    )
    # A turn in flight has had its first run, whose events the next must not log again.
    op.add_column("baton_turns", sa.Column("run", sa.Integer(), server_default="1", nullable=False))
    op.add_column("baton_turns", sa.Column("batch_id", sa.Text(), nullable=True))
    op.add_column("baton_turns", sa.Column("place", sa.Integer(), server_default="0", nullable=False))
    op.add_column("baton_turns", sa.Column("after_id", sa.Text(), nullable=True))
    op.add_column("baton_turns", sa.Column("forked_from_id", sa.Text(), nullable=True))
    op.drop_index(op.f("baton_turns_status_ix"), table_name="baton_turns")
    op.create_index(
        op.f("baton_turns_batch_id_status_ix"), "baton_turns", ["batch_id", "status"], unique=False
    )
    op.create_index(op.f("baton_turns_forked_from_id_ix"), "baton_turns", ["forked_from_id"], unique=False)
    op.create_index(
        op.f("baton_turns_status_executor_place_ix"),
        "baton_turns",
        ["status", "executor", "place"],
        unique=False,
    )
