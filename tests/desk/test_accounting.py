import json
from datetime import UTC, datetime

import pytest
from sqlalchemy import update
from typer.testing import CliRunner

from baton.errors import InvalidInput, NotFound
from baton.fronts.cli import output, whole_app
from baton.persistence import events, turns
from baton.persistence.events import Entry
from baton.persistence.tables import BatchRow, EventRow
from baton.records import Request
from tests.support.script import TO
from tests.support.team import hire


def spend(desk, user, agent, model, cost, at=None, batch=None):
    data = {"model": model, "attempts": 2, "cost_usd": cost}
    with desk._store.write() as session:
        conversation = turns.start_conversation(session, user)
        turn = turns.add(session, user, conversation, Request(text=f"To {TO}"), "handoff", model, batch=batch)
        used = {"agent": agent, "input_tokens": 100, "output_tokens": 10, "data": data}
        events.append(session, conversation, Entry(step_id="call", turn_id=turn.id, type="llm_call", **used))
        turns.end(session, turn, turns.Ending(reply="Done."))
        if at:
            session.execute(update(EventRow).filter_by(turn_id=turn.id).values(created_at=at))


@pytest.fixture
def ada(desk, user):
    ada = hire(desk, "ada", "operator")
    with desk._store.write() as session:
        session.add(BatchRow(id="b1", owner_id=ada.id, key="b1", name="leads.csv", options={}))
    spend(desk, ada, "writer", "large", 0.5, datetime(2020, 1, 1, 23, 59, 59, tzinfo=UTC), batch="b1")
    spend(desk, ada, "approver", "large", 0.25, datetime(2020, 1, 2, tzinfo=UTC))
    spend(desk, user, "writer", "own", None)
    return ada


def costs(report, by):
    return {share.name: share.cost_usd for share in report.by[by]}


def test_usage_is_summed_four_ways_and_outlives_forgetting(database, desk, user, ada):
    report = desk.usage(user)
    assert costs(report, "agent") == {"approver": 0.25, "writer": None}
    assert costs(report, "model") == {"large": 0.75, "own": None}
    assert costs(report, "user") == {"ada": 0.75, user.name: None}
    assert costs(desk.usage(user, "day", until="2020-01-01"), "day") == {"2020-01-01": 0.5}
    assert costs(desk.usage(ada, "day", since="2020-01-02"), "day") == {"2020-01-02": 0.25}
    assert desk.usage(ada, batch="b1").total.cost_usd == 0.5
    total = report.total
    assert (total.calls, total.input_tokens, total.unpriced_calls, total.known_cost_usd) == (6, 300, 2, 0.75)
    assert desk.forget(user, TO).conversations
    assert desk.usage(user) == report


def test_an_operator_sees_nothing_of_anothers(desk, ada):
    bob = hire(desk, "bob", "operator")
    assert desk.usage(bob).total.calls == 0
    with pytest.raises(NotFound):
        desk.usage(bob, batch="b1")


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        ({"by": "week"}, "day, agent, model, user"),
        ({"since": "yesterday"}, "is not a day"),
        ({"since": "2020-02-01", "until": "2020-01-01"}, "after the last"),
    ],
)
def test_a_wrong_question_is_explained(desk, user, wrong, said):
    with pytest.raises(InvalidInput, match=said):
        desk.usage(user, **wrong)


def test_the_command_shows_unknown_costs_and_what_is_left_today(ada, monkeypatch):
    monkeypatch.setenv("BATON_BUDGETS__DAY_TOKENS", "1000")
    monkeypatch.setattr(output.mode, "json", False)
    shown = CliRunner().invoke(whole_app(), ["usage"]).output
    assert all(f"By {name}" in shown for name in ("day", "agent", "model", "user"))
    assert "$0.7500 + unknown" in shown
    assert "890 tokens left of 1,000 tokens (budgets.day_tokens)" in shown
    report = json.loads(CliRunner().invoke(whole_app(), ["usage", "--by", "model", "--json"]).output)
    assert (list(report["by"]), report["total"]["cost_usd"]) == (["model"], None)
