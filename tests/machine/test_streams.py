"""Whichever end of a stream is lost, the turn goes on and the client resumes with no gap or repeat."""

import httpx
import pytest

from tests.machine.world import WRITER, once
from tests.support.streams import numbers, post, start, stream, until


@pytest.fixture
def connect(fleet):
    token = fleet.desk.add_user(fleet.user, "ana", ["operator"]).token
    headers = {"Authorization": f"Bearer {token}"}
    return lambda url: httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False)


def assert_whole(fleet, conversation, frames):
    logged = fleet.desk.timeline(fleet.user, conversation)
    assert [frame.data for frame in frames if frame.id] == [event.model_dump(mode="json") for event in logged]
    fleet.assert_done_once(fleet.desk.turn(fleet.user, logged[0].turn))


def test_a_turn_goes_on_without_its_client_who_then_misses_nothing(fleet, world, connect):
    writing = world.hold(job := world.job(), WRITER)
    _, url = fleet.serve()
    with connect(url) as client, stream(client, conversation := start(client)) as frames:
        post(client, conversation, world.request(job))
        before = until(frames, "handoff")
    writing.wait()
    writing.release()
    fleet.reports("let go")

    with connect(url) as client, stream(client, conversation, numbers(before)[-1]) as frames:
        assert_whole(fleet, conversation, before + until(frames, "turn_end"))
    assert world.asked[job] == once()


def test_a_client_whose_server_is_killed_resumes_on_another(fleet, world, connect):
    writing = world.hold(job := world.job(), WRITER)
    server, url = fleet.serve()
    with connect(url) as client, stream(client, conversation := start(client)) as frames:
        post(client, conversation, world.request(job))
        before = until(frames, "step_start", agent="writer")
        writing.wait()
        fleet.kill(server)
        with pytest.raises(httpx.TransportError):
            before.extend(frames)

    _, url = fleet.serve()
    with connect(url) as client, stream(client, conversation, numbers(before)[-1]) as frames:
        assert_whole(fleet, conversation, before + until(frames, "turn_end"))
    assert world.asked[job] == once(but_twice=WRITER)
