import time

import pytest

from baton.models.rate_limits import limit_name
from baton.persistence import rate_limiter
from tests.agents.test_pacing import eventually, timed
from tests.support.load import in_two_processes
from tests.support.model_server import status
from tests.support.script import behave


def waits(desk, user, turn):
    return [event for event in desk.timeline(user, turn.conversation) if event.type == "wait"]


def test_a_rate_limit_uses_up_neither_tries_nor_calls_and_shows_once(open_desk, model, site):
    model.script(status(429), status(429, retry_after=0), status(429))
    model.fallback = behave
    desk = open_desk(**model.settings(), limits={"retries": 0, "model_calls": 4})
    user = desk.identify()
    turn = desk.draft(user, site.url)
    assert (turn.status, turn.usage.calls) == ("done", 7)
    [wait] = waits(desk, user, turn)
    assert (wait.agent, wait.data["doing"]) == ("triage", f"Waiting for the rate limit of {model.model}")


def test_a_second_turn_waits_without_asking_and_both_can_be_cancelled(database, open_desk, model, site):
    model.script(status(429, retry_after=500))
    desk = open_desk(**model.settings(), workers={"turns": 2})
    user = desk.identify()
    for _ in range(3):
        turn = desk.draft(user, site.url, wait=False)
        eventually(lambda turn=turn: waits(desk, user, turn))
        assert desk.cancel(user, turn.id).status == "cancelled"
    assert len(model.requests) == 1


@pytest.mark.slow
def test_other_processes_keep_to_the_wait(database, open_desk, model, site):
    desk, arrivals = open_desk(**model.settings()), []
    model.fallback = timed(arrivals, behave)
    name, until = limit_name(desk.settings.endpoint(model.model)), time.time() + 5
    with desk._store.write() as session:
        rate_limiter.hold(session, name, 5)
        rate_limiter.hold(session, name, 0)
    assert in_two_processes([site.url] * 2, model.environment())[1] == ["drafted"] * 2
    assert min(arrivals) >= until - 0.01


def test_a_limit_that_outlasts_the_wait_fails_the_turn_and_names_the_setting(open_desk, model, site):
    model.fallback = lambda request: status(429)
    desk = open_desk(**model.settings(), limits={"rate_limit_seconds": 0.6})
    turn = desk.draft(desk.identify(), site.url)
    assert turn.error.code == "model_rate_limit"
    assert "0.6 seconds (limits.rate_limit_seconds" in turn.reply


def test_a_wait_that_is_too_long_fails_at_once_and_holds_nobody_back(open_desk, model, site):
    model.script(status(429, retry_after=86_400))
    model.fallback = behave
    desk = open_desk(**model.settings())
    user = desk.identify()
    assert "86,400 seconds" in desk.draft(user, site.url).error.message
    assert desk.draft(user, site.url).status == "done"
