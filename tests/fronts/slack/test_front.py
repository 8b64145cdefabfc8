import json
import sys
from importlib.resources import files

import pytest
import yaml

from baton import Desk, InvalidInput, Settings, create_app
from tests.support import commands
from tests.support.script import outbox, pending
from tests.support.server import eventually, served
from tests.support.slack_server import BOT_TOKEN, REVIEWS, SECRET, SlackServer, signed


@pytest.fixture
def slack():
    with SlackServer() as slack:
        yield slack


def app_with(slack_settings):
    desk = Desk(Settings(slack=slack_settings), worker=False)
    with desk.blocking:
        return create_app(desk)


def test_baton_serve_starts_both_ways_in_and_stops_cleanly(slack, open_desk):
    desk = open_desk()
    desk.add_user(desk.identify(), "ria", ["reviewer"], slack_id="URIA")
    settings = slack.settings(socket=True, signing_secret=SECRET, review_channel=REVIEWS)
    env = {f"BATON_SLACK__{name.upper()}": str(value) for name, value in settings.items()}
    process = commands.start("serve", "--port", 0, "--json", env=env)
    try:
        url = json.loads("".join(iter(process.stdout.readline, "}\n")) + "}")["url"]
        card = slack.card(pending(desk, desk.identify()).ref)
        slack.press("URIA", card, "Approve")
        eventually(lambda: "Delivered" in card.text)
        slack.url = url
        slack.mention("URIA", "inbox")
        slack.said("Nothing is waiting")
    finally:
        process.terminate()
        done = commands.finish(process)
    assert (done.returncode, done.stderr, len(outbox(desk))) == (0, "", 1)


def test_only_a_fresh_signature_over_the_same_body_gets_in(start):
    slack, server = start()
    assert slack.send({"type": "url_verification", "challenge": "echo"}) == {"challenge": "echo"}
    event = {"type": "app_mention", "user": "UREVIEWER", "channel": "C1", "ts": "1.1"}
    event["text"] = f"approve {server.pending().ref}"
    body, client = json.dumps({"type": "event_callback", "event": event}).encode(), server.client()
    for headers in ({}, signed(body, "another"), signed(body, age=600), signed(b"{}")):
        assert client.post("/slack/events", content=body, headers=headers).status_code == 401
    assert client.post("/slack/events", content=b"\xff{").status_code == 401
    assert client.post("/slack/events", content=b"{", headers=signed(b"{")).status_code == 422
    assert server.outbox() == []


def test_socket_mode_opens_no_route_and_reconnects(start):
    slack, server = start(socket=True)
    assert server.client().post("/slack/events", content=b"{}", headers=signed(b"{}", "")).status_code == 404
    old = eventually(lambda: slack.sockets)[0]
    old.send(json.dumps({"type": "disconnect", "reason": "refresh_requested"}))
    eventually(lambda: slack.sockets and old not in slack.sockets)
    slack.mention("UREVIEWER", "inbox")
    assert slack.said("Nothing is waiting")


@pytest.mark.parametrize(
    ("wrong", "named"),
    [
        ({"bot_token": None}, "needs bot_token"),
        ({"signing_secret": " "}, "signing_secret"),
        ({"bot_token": "xoxb-wrong"}, "slack.bot_token: invalid_auth"),
        ({"app_token": "xapp-wrong"}, "slack.app_token: invalid_auth"),
    ],
)
def test_a_wrong_setting_is_named_before_the_server_starts(slack, wrong, named):
    with pytest.raises(InvalidInput, match=named):
        app_with(slack.settings(**wrong))


def test_a_missing_extra_is_named(slack, monkeypatch):
    monkeypatch.setitem(sys.modules, "slack_bolt", None)
    with pytest.raises(InvalidInput, match=r"pip install '\.\[slack\]'"):
        app_with(slack.settings())


def test_an_outage_at_slack_does_not_stop_the_server_from_starting(slack):
    slack.faults["auth.test"] = ["service_unavailable"]
    with served(worker=False, slack=slack.settings()) as server:
        slack.url = server.url
        slack.mention("UREVIEWER", "inbox")
        assert slack.said("Nothing is waiting")


def test_secrets_are_not_shown(slack):
    shown = repr(Settings(slack=slack.settings()))
    assert BOT_TOKEN not in shown
    assert SECRET not in shown


def test_the_manifest_asks_for_the_events_that_are_handled_and_their_scopes():
    manifest = yaml.safe_load(files("baton.fronts.slack").joinpath("manifest.yaml").read_text())
    assert manifest["settings"]["event_subscriptions"]["bot_events"] == ["app_mention", "message.im"]
    assert manifest["oauth_config"]["scopes"]["bot"] == ["app_mentions:read", "chat:write", "im:history"]
