"""Fills a store with copies of the rows that real turns and decisions have left in it."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import cycle, islice
from types import SimpleNamespace
from typing import Any

from sqlalchemy import Column, Insert, Integer, MetaData, Table, Text, case, insert, select, text
from sqlalchemy.orm import Session

from baton.delivery import message
from baton.persistence import drafts, tables
from baton.persistence.store import Store
from baton.records import now

FIRST_ID = 1_000_000
SPAN = timedelta(days=100)
# The agents' own steps would make filling several times slower, and no inbox or decision reads them.
EVENTS = ("message", "human_approval", "delivery", "turn_end")

COPIES = Table(
    "copies",
    MetaData(),
    *(Column(name, Text) for name in ("of_conversation", "name", "recipient", "recipient_domain", "hash")),
    *(Column(name, Integer) for name in ("of_version", "number", "author")),
    Column("moment", tables.Utc),
    prefixes=["TEMPORARY"],
)
OWN = {
    **dict.fromkeys(("conversation_id", "turn_id", "draft_id"), COPIES.c.name),
    **dict.fromkeys(("owner_id", "user_id", "author_id"), COPIES.c.author),
    **dict.fromkeys(("created_at", "closed_at", "at", "claimed_at"), COPIES.c.moment),
    **{name: COPIES.c[name] for name in ("recipient", "recipient_domain", "hash")},
    "version_id": COPIES.c.number,
}
# Each table, by the column that leads to the rows of an original.
ORIGINALS = [
    (tables.ConversationRow.id, COPIES.c.of_conversation),
    (tables.TurnRow.conversation_id, COPIES.c.of_conversation),
    (tables.EventRow.conversation_id, COPIES.c.of_conversation),
    (tables.DraftRow.conversation_id, COPIES.c.of_conversation),
    (tables.VersionRow.id, COPIES.c.of_version),
    (tables.SearchRow.version_id, COPIES.c.of_version),
    (tables.ReviewRow.version_id, COPIES.c.of_version),
    (tables.DecisionRow.version_id, COPIES.c.of_version),
    (tables.DeliveryRow.version_id, COPIES.c.of_version),
]


def fill(store: Store, originals: Sequence[str], authors: Sequence[int]) -> None:
    """One draft for each of `authors`, oldest first, evenly over SPAN. Each copies one of `originals`."""
    with store.write() as session:
        COPIES.create(session.connection())
        copies = _copies(session, originals, authors)
        # In parts, as PostgreSQL ends a transaction of Baton's that stands idle.
        while some := list(islice(copies, 2_000)):
            session.execute(insert(COPIES), some)
        for key, original in ORIGINALS:
            session.execute(_copying(key.class_.__table__, key == original))
        if not store.is_sqlite:
            # Autovacuum would have done it by the time that a store held so much.
            session.execute(text("ANALYZE"))


def _copies(session: Session, originals: Sequence[str], authors: Sequence[int]) -> Iterator[dict[str, Any]]:
    versions = cycle([drafts.find(session, ref) for ref in originals])
    for place, (author, version) in enumerate(zip(authors, versions, strict=False)):
        number, domain = FIRST_ID + place, f"company{place}.example"
        address = {"recipient": f"hello@{domain}", "recipient_domain": domain}
        yield address | {
            "of_conversation": version.draft.conversation_id,
            "of_version": version.id,
            "number": number,
            "name": f"{number:x}",
            "author": author,
            "moment": now() - SPAN * (1 - place / len(authors)),
            "hash": message.digest(SimpleNamespace(**vars(version) | address)),
        }


def _copying(table: Table, matching: Any) -> Insert:
    values = [_value(column) for column in table.columns]
    rows = select(*values).select_from(COPIES.join(table, matching)).order_by(COPIES.c.number)
    if table is tables.EventRow.__table__:
        rows = rows.where(table.c.type.in_(EVENTS))
    return insert(table).from_select(list(table.columns), rows)


def _value(column: Column[Any]) -> Any:
    if column.name == "id":
        return COPIES.c.number if isinstance(column.type, Integer) else COPIES.c.name
    if column.table is tables.SearchRow.__table__ and column.name != "version_id":
        return COPIES.c.recipient + " " + column
    return case((column.is_not(None), OWN[column.name])) if column.name in OWN else column
