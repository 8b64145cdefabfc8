"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "baton_executors",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("seen_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("baton_executors_pk")),
    )
    op.create_table(
        "baton_pages",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("content", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("fetched_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("baton_pages_pk")),
    )
    op.create_index(op.f("baton_pages_source_ix"), "baton_pages", ["source"], unique=False)
    op.create_table(
        "baton_users",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("baton_users_pk")),
        sa.UniqueConstraint("name", name=op.f("baton_users_name_uq")),
    )
    op.create_table(
        "baton_conversations",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("owner_id", sa.Integer(), nullable=False),
        sa.Column("last_seq", sa.Integer(), nullable=False),
        sa.Column("assignment", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("question", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["owner_id"], ["baton_users.id"], name=op.f("baton_conversations_owner_id_fk")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("baton_conversations_pk")),
    )
    op.create_index(
        op.f("baton_conversations_owner_id_ix"), "baton_conversations", ["owner_id"], unique=False
    )
    op.create_table(
        "baton_turns",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("conversation_id", sa.Text(), nullable=False),
        sa.Column("seq", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("request", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("control", sa.Text(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("executor", sa.Text(), nullable=True),
        sa.Column("reply", sa.Text(), nullable=False),
        sa.Column("gist", sa.Text(), nullable=True),
        sa.Column("refs", sa.JSON(), nullable=False),
        sa.Column("error", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["conversation_id"], ["baton_conversations.id"], name=op.f("baton_turns_conversation_id_fk")
        ),
        sa.ForeignKeyConstraint(["user_id"], ["baton_users.id"], name=op.f("baton_turns_user_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("baton_turns_pk")),
        sa.UniqueConstraint("conversation_id", "seq", name=op.f("baton_turns_conversation_id_seq_uq")),
    )
    op.create_index(op.f("baton_turns_status_ix"), "baton_turns", ["status"], unique=False)
    op.create_table(
        "baton_events",
        sa.Column("conversation_id", sa.Text(), nullable=False),
        sa.Column("seq", sa.Integer(), nullable=False),
        sa.Column("turn_id", sa.Text(), nullable=True),
        sa.Column("step_id", sa.Text(), nullable=False),
        sa.Column("parent_step_id", sa.Text(), nullable=True),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=True),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("input_tokens", sa.Integer(), nullable=False),
        sa.Column("output_tokens", sa.Integer(), nullable=False),
        sa.Column("elapsed_ms", sa.Integer(), nullable=False),
        sa.Column("data", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("detail", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["conversation_id"], ["baton_conversations.id"], name=op.f("baton_events_conversation_id_fk")
        ),
        sa.ForeignKeyConstraint(["turn_id"], ["baton_turns.id"], name=op.f("baton_events_turn_id_fk")),
        sa.PrimaryKeyConstraint("conversation_id", "seq", name=op.f("baton_events_pk")),
        sa.UniqueConstraint(
            "conversation_id", "step_id", name=op.f("baton_events_conversation_id_step_id_uq")
        ),
    )
    op.create_index(op.f("baton_events_turn_id_ix"), "baton_events", ["turn_id"], unique=False)
    op.create_table(
        "baton_research",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("turn_id", sa.Text(), nullable=True),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("purpose", sa.Text(), nullable=True),
        sa.Column("amended_by_id", sa.Integer(), nullable=True),
        sa.Column("company", sa.Text(), nullable=False),
        sa.Column("facts", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["amended_by_id"], ["baton_users.id"], name=op.f("baton_research_amended_by_id_fk")
        ),
        sa.ForeignKeyConstraint(["turn_id"], ["baton_turns.id"], name=op.f("baton_research_turn_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("baton_research_pk")),
        sa.UniqueConstraint("turn_id", name=op.f("baton_research_turn_id_uq")),
    )
    op.create_index(op.f("baton_research_source_ix"), "baton_research", ["source"], unique=False)
    op.create_table(
        "baton_drafts",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("conversation_id", sa.Text(), nullable=False),
        sa.Column("author_id", sa.Integer(), nullable=False),
        sa.Column("research_id", sa.Integer(), nullable=False),
        sa.Column("assignment", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("newest", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["author_id"], ["baton_users.id"], name=op.f("baton_drafts_author_id_fk")),
        sa.ForeignKeyConstraint(
            ["conversation_id"], ["baton_conversations.id"], name=op.f("baton_drafts_conversation_id_fk")
        ),
        sa.ForeignKeyConstraint(
            ["research_id"], ["baton_research.id"], name=op.f("baton_drafts_research_id_fk")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("baton_drafts_pk")),
    )
    op.create_index(
        op.f("baton_drafts_conversation_id_ix"), "baton_drafts", ["conversation_id"], unique=False
    )
    op.create_table(
        "baton_versions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("draft_id", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("parent_id", sa.Integer(), nullable=True),
        sa.Column("turn_id", sa.Text(), nullable=True),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("sender", sa.Text(), nullable=False),
        sa.Column("sender_name", sa.Text(), nullable=False),
        sa.Column("sender_address", sa.Text(), nullable=False),
        sa.Column("recipient", sa.Text(), nullable=True),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.Column("footer", sa.Text(), nullable=False),
        sa.Column("claims", sa.JSON(), nullable=False),
        sa.Column("sender_claims", sa.JSON(), nullable=False),
        sa.Column("flags", sa.JSON(), nullable=False),
        sa.Column("risk", sa.Text(), nullable=True),
        sa.Column("model", sa.Text(), nullable=True),
        sa.Column("prompt_hash", sa.Text(), nullable=True),
        sa.Column("hash", sa.Text(), nullable=False),
        sa.Column("hash_scheme", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["draft_id"], ["baton_drafts.id"], name=op.f("baton_versions_draft_id_fk")),
        sa.ForeignKeyConstraint(
            ["parent_id"], ["baton_versions.id"], name=op.f("baton_versions_parent_id_fk")
        ),
        sa.ForeignKeyConstraint(["turn_id"], ["baton_turns.id"], name=op.f("baton_versions_turn_id_fk")),
        sa.ForeignKeyConstraint(["user_id"], ["baton_users.id"], name=op.f("baton_versions_user_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("baton_versions_pk")),
        sa.UniqueConstraint("draft_id", "number", name=op.f("baton_versions_draft_id_number_uq")),
        sa.UniqueConstraint("turn_id", name=op.f("baton_versions_turn_id_uq")),
    )
    op.create_index(op.f("baton_versions_recipient_ix"), "baton_versions", ["recipient"], unique=False)
    op.create_table(
        "baton_decisions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("version_id", sa.Integer(), nullable=False),
        sa.Column("reviewer_id", sa.Integer(), nullable=False),
        sa.Column("auth", sa.Text(), nullable=False),
        sa.Column("verdict", sa.Text(), nullable=False),
        sa.Column("note", sa.Text(), nullable=True),
        sa.Column("hash", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["reviewer_id"], ["baton_users.id"], name=op.f("baton_decisions_reviewer_id_fk")
        ),
        sa.ForeignKeyConstraint(
            ["version_id"], ["baton_versions.id"], name=op.f("baton_decisions_version_id_fk")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("baton_decisions_pk")),
        sa.UniqueConstraint(
            "version_id", "reviewer_id", name=op.f("baton_decisions_version_id_reviewer_id_uq")
        ),
    )
    op.create_table(
        "baton_deliveries",
        sa.Column("version_id", sa.Integer(), nullable=False),
        sa.Column("draft_id", sa.Text(), nullable=False),
        sa.Column("transport", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("receipt", sa.Text(), nullable=True),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("claimed_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(["draft_id"], ["baton_drafts.id"], name=op.f("baton_deliveries_draft_id_fk")),
        sa.ForeignKeyConstraint(
            ["version_id"], ["baton_versions.id"], name=op.f("baton_deliveries_version_id_fk")
        ),
        sa.PrimaryKeyConstraint("version_id", name=op.f("baton_deliveries_pk")),
    )
    op.create_index(
        "baton_deliveries_once",
        "baton_deliveries",
        ["draft_id"],
        unique=True,
        sqlite_where=sa.text("state IN ('sending', 'sent', 'uncertain')"),
        postgresql_where=sa.text("state IN ('sending', 'sent', 'uncertain')"),
    )
    op.create_index(op.f("baton_deliveries_state_ix"), "baton_deliveries", ["state"], unique=False)
    op.create_table(
        "baton_reviews",
        sa.Column("version_id", sa.Integer(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("four_eyes", sa.Boolean(), nullable=False),
        sa.Column("approvals", sa.Integer(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("closed_by_id", sa.Integer(), nullable=True),
        sa.Column("closed_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(
            ["closed_by_id"], ["baton_users.id"], name=op.f("baton_reviews_closed_by_id_fk")
        ),
        sa.ForeignKeyConstraint(
            ["version_id"], ["baton_versions.id"], name=op.f("baton_reviews_version_id_fk")
        ),
        sa.PrimaryKeyConstraint("version_id", name=op.f("baton_reviews_pk")),
    )
    op.create_index(
        op.f("baton_reviews_status_version_id_ix"), "baton_reviews", ["status", "version_id"], unique=False
    )
