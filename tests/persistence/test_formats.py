"""Each file in formats/ holds every row of a store that an earlier Baton made, and the drafts it showed.

`work`, where there is one, is DBOS's SQLite file as SQL.
"""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
from sqlalchemy import JSON, Boolean, DateTime, MetaData, create_engine, text

from baton.persistence import schema
from baton.records import WARNINGS
from tests.support.script import behave, outbox

FORMATS = Path(__file__).with_name("formats")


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


@pytest.mark.parametrize("file", sorted(FORMATS.glob("*.json")), ids=lambda file: file.stem)
def test_an_earlier_store_opens_whole_and_its_work_carries_on(database, open_desk, model, file):
    saved = json.loads(file.read_text("utf-8"))
    restore(database, file.stem, saved["rows"])
    desk = open_desk(**model.settings())
    user = desk.identify()

    for draft in saved["drafts"]:
        fields = dict.fromkeys(draft, True) | {"delivery": {"state", "receipt"}}
        shown = desk.show(user, draft["ref"]).model_dump(mode="json", include=fields)
        if draft["status"] == "pending":
            # An open review has today's warnings, in place of any that were stored.
            for one in (shown, draft):
                one["flags"] = [flag for flag in one["flags"] if flag["kind"] not in WARNINGS]
        assert shown == draft
    conversations = [row["id"] for row in saved["rows"]["baton_conversations"]]
    assert sum(len(desk.timeline(user, one)) for one in conversations) == len(saved["rows"]["baton_events"])

    (waiting,) = desk.inbox(user)
    assert desk.inbox(user, search=f"{waiting.ref} {waiting.subject.upper()}") == [waiting]
    for listed in desk.conversations(user):
        assert listed in desk.conversations(user, search=listed.opening.upper()[:400])
    model.fallback = behave
    desk.lift_pause(user)
    revised = desk.revise(user, waiting.ref, "Shorter").drafts[0]
    assert desk.approve(user, revised.ref).delivery.state == "sent"


def test_a_turn_that_an_earlier_baton_left_running_is_finished(database, open_desk, model):
    rows = json.loads((FORMATS / "0002.json").read_text("utf-8"))["rows"]
    revision = next(turn for turn in rows["baton_turns"] if "revise" in turn["request"])
    revision["status"], ref = "running", json.loads(revision["request"])["revise"]
    # Everything from that turn's first model call on is left out.
    events = [row for row in rows["baton_events"] if row["conversation_id"] == revision["conversation_id"]]
    rows["baton_events"] = [row for row in events if row["seq"] <= revision["seq"] + 1]
    rows["baton_versions"], rows["baton_drafts"] = rows["baton_versions"][:1], rows["baton_drafts"][:1]
    rows["baton_drafts"][0]["newest"], rows["baton_deliveries"] = 1, []
    rows["baton_reviews"], rows["baton_decisions"] = rows["baton_reviews"][:1], rows["baton_decisions"][:1]
    restore(database, "0002", rows)

    model.fallback, desk = behave, open_desk(**model.settings())
    (turn,) = desk.resume(desk.identify()).turns
    assert (turn.status, turn.drafts[0].ref) == ("done", ref.replace("@1", "@2"))


def test_held_mail_and_a_turn_in_flight_go_on_from_where_format_0005_left_them(open_desk, model, tmp_path):
    saved, store = json.loads((FORMATS / "0005.json").read_text("utf-8")), tmp_path / "store.sqlite"
    restore(f"sqlite:///{store}", "0005", saved["rows"])
    with closing(sqlite3.connect(f"{store}.work")) as work:
        work.executescript(saved["work"])
    model.fallback, desk = behave, open_desk(database_url=f"sqlite:///{store}", **model.settings())
    user = desk.identify()

    desk.lift_pause(user)
    resumed = desk.resume(user)

    (turn,) = resumed.turns
    assert (turn.status, turn.drafts[0].to, turn.drafts[0].flags) == ("done", "maria@forthea.example", [])
    assert [request.role for request in model.requests] == ["approver"]
    assert [(sent.to, sent.delivery.state) for sent in resumed.deliveries] == [
        ("ines@kranich.example", "sent")
    ]
    assert len(outbox(desk)) == 1
