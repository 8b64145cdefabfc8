"""The server has no worker, so each turn stays queued and its stream stays open."""

import json

import openai
import pytest

from baton import create_app
from baton.fronts.web import streams
from tests.support.agui import Run, from_user
from tests.support.chats import client
from tests.support.server import eventually, served


@pytest.fixture
def apps():
    return []


@pytest.fixture
def server(apps, monkeypatch):
    def make_app(desk):
        apps.append(create_app(desk))
        return apps[0]

    monkeypatch.setattr(streams, "RECHECK_SECONDS", 0.05)
    with served(worker=False, make_app=make_app) as server:
        yield server


@pytest.fixture(params=["shutdown", "rotate_token", "disable_user"])
def cut(request, server, apps):
    """Ends the operator's streams, and returns the error codes that may say why."""

    def cut():
        if request.param == "shutdown":
            closing = apps[0].state.closing
            eventually(lambda: closing._loop).call_soon_threadsafe(closing.set)
            return ["shutting_down"]
        getattr(server.desk, request.param)(server.user("admin"), "operator")
        # The turn's own reader may be the first to notice a disabled user.
        return ["access_changed", "not_identified"]

    return cut


def test_the_openai_client_raises_when_its_stream_is_cut(server, cut):
    messages = [{"role": "user", "content": server.request}]
    chunks = client(server, "operator").chat.completions.create(model="baton", messages=messages, stream=True)
    next(chunks)
    codes = cut()
    with pytest.raises(openai.APIError) as raised:
        list(chunks)
    assert raised.value.code in codes


def test_an_agui_run_that_is_cut_ends_in_an_error(server, cut):
    body = {"threadId": "thread", "runId": "run", "messages": [from_user(server.request)]}
    with server.client("operator").stream("POST", "/agui", json=body) as response:
        events = (json.loads(line[6:]) for line in response.iter_lines() if line.startswith("data: "))
        started = next(events)
        codes = cut()
        assert Run([started, *events]).error["code"] in codes
