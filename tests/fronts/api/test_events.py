from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import islice

import pytest

from baton import BlockingDesk, NotFound
from baton.errors import StoreError
from baton.fronts.web import streams
from tests.support.server import eventually
from tests.support.streams import numbers, post, start, stream, until


@pytest.fixture
def conversation(operator):
    """It holds four events."""
    conversation = start(operator)
    for _ in range(2):
        post(operator, conversation, "/help")
    return conversation


def test_a_stream_resumes_after_any_event_and_carries_on_live(operator, conversation):
    with ExitStack() as stack:
        resumed = [stack.enter_context(stream(operator, conversation, last)) for last in range(5)]
        post(operator, conversation, "/help")
        for last, frames in enumerate(resumed):
            assert numbers(until(frames, "turn_end", seq=6)) == list(range(last + 1, 7))


@pytest.mark.parametrize(("last", "first"), [(None, "2"), ("", "2"), (3, "4"), (0, "1")])
def test_the_header_of_a_reconnection_overrides_the_query(operator, conversation, last, first):
    with stream(operator, conversation, last, after=1) as frames:
        assert next(frames).id == first


def test_a_position_that_cannot_be_resumed_is_refused_before_the_stream_starts(operator, conversation):
    for last in ("5", "-1", "soon", "9" * 30):
        answer = operator.get(f"/api/conversations/{conversation}/events", headers={"Last-Event-ID": last})
        assert (answer.status_code, answer.json()["error"]["code"]) == (422, "invalid_input")


def test_streams_miss_nothing_while_another_desk_writes_from_many_threads(database, server, operator):
    conversation, user = start(operator), server.user("operator")
    with ExitStack() as stack:
        other = stack.enter_context(BlockingDesk(server.desk.settings, worker=False))
        pool = stack.enter_context(ThreadPoolExecutor(4))
        writes = pool.map(lambda _: other.chat(user, "/help", conversation), range(20))
        opened = [stack.enter_context(stream(operator, conversation)) for _ in range(10)]
        assert len(list(writes)) == 20
        for frames in opened:
            assert numbers(until(frames, "turn_end", seq=40)) == list(range(1, 41))


@pytest.mark.parametrize("change", ["disable_user", "rotate_token", "change_user"])
def test_a_stream_ends_with_its_users_right_to_it(server, operator, conversation, monkeypatch, change):
    monkeypatch.setattr(streams, "RECHECK_SECONDS", 0.05)
    with stream(operator, conversation, 4) as mine, stream(server.client("admin"), conversation, 3) as admins:
        roles = [["reviewer"]] if change == "change_user" else []
        getattr(server.desk, change)(server.user("admin"), "operator", *roles)
        assert list(mine) == []
        assert next(admins).id == "4"


def test_the_poller_stops_once_the_last_client_has_gone(server, operator, conversation):
    with stream(operator, conversation) as frames:
        next(frames)
        assert server.desk._poller._running
    eventually(lambda: not server.desk._poller._running)


def test_a_watcher_outlives_a_fault_of_the_database(server, conversation, monkeypatch, caplog):
    def fail():
        raise StoreError("The database is restarting.")

    user = server.user("operator")
    watching = server.desk.watch(user, conversation, after=3)
    assert next(watching).seq == 4
    with monkeypatch.context() as patch:
        patch.setattr(server.desk._store, "read", fail)
        eventually(lambda: "restarting" in caplog.text)
    server.desk.chat(user, "/help", conversation)
    assert [event.seq for event in islice(watching, 2)] == [5, 6]
    watching.close()


def test_a_blocking_watch_keeps_to_the_rules_of_access(server, conversation):
    with pytest.raises(NotFound):
        next(server.desk.watch(server.user("reviewer"), conversation))
