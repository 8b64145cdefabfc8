"""The commands that a turn suggests, and the topic of its question, which was read from its gist."""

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
    op.add_column("baton_turns", sa.Column("suggestions", sa.JSON(), nullable=False, server_default="[]"))
    op.add_column("baton_turns", sa.Column("asked", sa.Text(), nullable=True))
    turns = sa.table("baton_turns", sa.column("gist", sa.Text()), sa.column("asked", sa.Text()))
    topic = sa.case(TOPICS, value=turns.c.gist, else_="other")
    op.execute(turns.update().where(turns.c.gist.endswith("?")).values(asked=topic))
