"""Tokens and roles, mail that is retried or suppressed, and the keys that fronts find their work by."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "baton_state",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("value", sa.JSON(none_as_null=True), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("baton_state_pk")),
    )
    op.create_table(
        "baton_suppressions",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("entry", sa.Text(), nullable=True),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("key", name=op.f("baton_suppressions_pk")),
    )
    op.add_column("baton_conversations", sa.Column("key", sa.Text(), nullable=True))
    op.create_index(op.f("baton_conversations_key_ix"), "baton_conversations", ["key"], unique=True)
    op.add_column("baton_deliveries", sa.Column("due_at", sa.DateTime(timezone=True), nullable=True))
    op.create_index(op.f("baton_deliveries_claimed_at_ix"), "baton_deliveries", ["claimed_at"], unique=False)
    op.add_column("baton_drafts", sa.Column("forgotten_at", sa.DateTime(timezone=True), nullable=True))
    op.add_column("baton_turns", sa.Column("idempotency_key", sa.Text(), nullable=True))
    op.create_index(
        op.f("baton_turns_user_id_idempotency_key_ix"),
        "baton_turns",
        ["user_id", "idempotency_key"],
        unique=True,
    )
    op.add_column("baton_users", sa.Column("roles", sa.JSON(), server_default="[]", nullable=False))
    op.add_column("baton_users", sa.Column("email", sa.Text(), nullable=True))
    op.add_column("baton_users", sa.Column("slack_id", sa.Text(), nullable=True))
    op.add_column("baton_users", sa.Column("token_hash", sa.Text(), nullable=True))
    op.add_column("baton_users", sa.Column("token_expires_at", sa.DateTime(timezone=True), nullable=True))
    op.add_column("baton_users", sa.Column("disabled_at", sa.DateTime(timezone=True), nullable=True))
    op.create_index(op.f("baton_users_email_ix"), "baton_users", ["email"], unique=True)
    op.create_index(op.f("baton_users_slack_id_ix"), "baton_users", ["slack_id"], unique=True)
    op.create_index(op.f("baton_users_token_hash_ix"), "baton_users", ["token_hash"], unique=True)
    op.add_column("baton_versions", sa.Column("recipient_domain", sa.Text(), nullable=True))
    op.create_index(
        op.f("baton_versions_recipient_domain_ix"), "baton_versions", ["recipient_domain"], unique=False
    )
    op.add_column("baton_reviews", sa.Column("policy", sa.JSON(none_as_null=True), nullable=True))
    op.create_index(op.f("baton_reviews_status_expires_at_ix"), "baton_reviews", ["status", "expires_at"])
    op.add_column("baton_research", sa.Column("amended_in", sa.Text(), nullable=True))
    _fill_recipient_domains()


def _fill_recipient_domains() -> None:
    position = "instr" if op.get_bind().dialect.name == "sqlite" else "strpos"
    op.execute(
        f"UPDATE baton_versions SET recipient_domain = substr(recipient, {position}(recipient, '@') + 1)"
    )
