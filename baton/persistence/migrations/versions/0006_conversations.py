"""A turn's suggestions, the topic of its question (once read from its gist), and research's notes."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

TOPICS = {
    "Which address should it go to?": "address",
    "Which draft do you mean?": "draft",
    "Whom is it from?": "sender",
}


def upgrade() -> None:
    op.add_column("baton_research", sa.Column("notes", sa.JSON(), nullable=False, server_default="{}"))
    op.add_column("baton_research", sa.Column("repeat_key", sa.Text(), nullable=True))
    op.create_index(op.f("baton_research_repeat_key_ix"), "baton_research", ["repeat_key"], unique=True)
    op.add_column("baton_turns", sa.Column("suggestions", sa.JSON(), nullable=False, server_default="[]"))
    op.add_column("baton_turns", sa.Column("asked", sa.Text(), nullable=True))
    turns = sa.table("baton_turns", sa.column("gist", sa.Text()), sa.column("asked", sa.Text()))
    topic = sa.case(TOPICS, value=turns.c.gist, else_="other")
    op.execute(turns.update().where(turns.c.gist.endswith("?")).values(asked=topic))

    for column in ("conversation_id", "turn_id"):
        op.add_column("baton_batches", sa.Column(column, sa.Text(), nullable=True))
        op.create_index(f"baton_batches_{column}_ix", "baton_batches", [column])
    op.create_table(
        "baton_adopted_drafts",
        sa.Column("conversation_id", sa.Text(), nullable=False),
        sa.Column("draft_id", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["conversation_id"], ["baton_conversations.id"], name="baton_adopted_drafts_conversation_id_fk"
        ),
        sa.ForeignKeyConstraint(["draft_id"], ["baton_drafts.id"], name="baton_adopted_drafts_draft_id_fk"),
        sa.PrimaryKeyConstraint("conversation_id", "draft_id", name="baton_adopted_drafts_pk"),
    )
