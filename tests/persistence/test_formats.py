"""Each file in formats/ holds every row of a store that an earlier Baton made, and the drafts it showed."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest
from sqlalchemy import JSON, Boolean, DateTime, MetaData, create_engine, text

from baton.persistence import schema
from tests.support.script import behave


def restored(column, value):
    if value is not None and isinstance(column.type, DateTime):
        return datetime.fromisoformat(value).replace(tzinfo=UTC)
    if value is not None and isinstance(column.type, JSON):
        return json.loads(value)
    return bool(value) if isinstance(column.type, Boolean) else value


def restore(database, revision, rows):
    engine, tables = create_engine(database), MetaData()
    with engine.begin() as connection:
        schema.upgrade(connection, revision)
        tables.reflect(connection)
        for name in filter(rows.get, rows):
            table = tables.tables[name]
            for row in rows[name]:
                values = {
                    key: restored(table.c[key], value) for key, value in row.items() if value is not None
                }
                connection.execute(table.insert().values(values))
            if engine.dialect.name == "postgresql" and isinstance(rows[name][0].get("id"), int):
                connection.execute(text(f"SELECT setval('{name}_id_seq', max(id)) FROM {name}"))
    engine.dispose()


@pytest.mark.parametrize(
    "file", sorted(Path(__file__).with_name("formats").glob("*.json")), ids=lambda file: file.stem
)
def test_an_earlier_store_opens_whole_and_its_work_carries_on(database, open_desk, model, file):
    saved = json.loads(file.read_text("utf-8"))
    restore(database, file.stem, saved["rows"])
    desk = open_desk(**model.settings())
    user = desk.identify()

    for draft in saved["drafts"]:
        assert desk.show(user, draft["ref"]).model_dump(mode="json", include=set(draft)) == draft
    conversations = [row["id"] for row in saved["rows"]["baton_conversations"]]
    assert sum(len(desk.timeline(user, one)) for one in conversations) == len(saved["rows"]["baton_events"])

    (waiting,) = desk.inbox(user)
    model.fallback = behave
    revised = desk.revise(user, waiting.ref, "Shorter").drafts[0]
    assert desk.approve(user, revised.ref).delivery.state == "sent"
