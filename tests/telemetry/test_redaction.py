import json
from base64 import b64encode
from urllib.parse import quote

import jwt
import pytest

from baton import Settings
from baton.telemetry.redaction import Redactor
from tests.support.script import SENDER

OLD_KEY, NEW_KEY = (f"whsec_{b64encode(letter * 24).decode()}" for letter in (b"o", b"n"))
AWKWARD = 'pä"ss\\word/1'


def knowing(**settings):
    redactor = Redactor()
    redactor.learn(Settings(**settings))
    return redactor


@pytest.mark.parametrize(
    ("settings", "secret"),
    [
        ({"openai_api_key": "sk-first-of-all\n"}, "sk-first-of-all"),
        ({"slack": {"bot_token": "xoxb-12-abc"}}, "xoxb-12-abc"),
        ({"server": {"signing_secrets": {"chat": "s" * 32}}}, "s" * 32),
        ({"database_url": "postgresql://sam:a/b%23c-d@127.0.0.1/desk"}, "a/b#c-d"),
        ({"database_url": "postgresql://127.0.0.1/desk?sslpassword=opens-the-key"}, "opens-the-key"),
        ({"senders": {"sam": SENDER | {"smtp_url": "smtp://sam:p%40ss@127.0.0.1"}}}, "p@ss"),
        ({"senders": {"sam": SENDER | {"password_env": "GIVEN"}}}, AWKWARD),
        ({"mcp": {"crm": {"tools": ["find"], "command": ["crm"], "secret_env": ["GIVEN"]}}}, AWKWARD),
        ({"mcp": {"crm": {"tools": ["find"], "command": ["crm"], "env": {"KEY": "crm-key"}}}}, "crm-key"),
        ({"webhooks": {"team": {"url": "http://127.0.0.1/", "secret": f"{NEW_KEY} {OLD_KEY}"}}}, OLD_KEY),
        ({"webhooks": {"team": {"url": "http://127.0.0.1/T01/x9y8z7", "secret": NEW_KEY}}}, "T01/x9y8z7"),
        ({}, "collector-key"),
    ],
)
def test_a_secret_of_the_settings_is_taken_out_however_it_is_spelt(monkeypatch, settings, secret):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "a=b,authorization=Api%20collector-key")
    redactor = knowing(**settings)
    monkeypatch.setenv("GIVEN", AWKWARD)
    said = f"{secret} {secret!r} {json.dumps(secret)} {secret.encode()} {quote(secret, safe='')}"

    assert redactor.text(said) == """[secret] '[secret]' "[secret]" b'[secret]' [secret]"""


@pytest.mark.parametrize(
    "line",
    [
        "Authorization: Bearer {}",
        "{{'authorization': 'Basic {}'}}",
        "GET /desk/signin?next=/&code={} HTTP/1.1",
        "POST /unsubscribe/{} HTTP/1.1",
        "GET /signin?next=%2Funsubscribe%2F{}",
        "Cannot reach smtps://sam@waymark.example:{}@mail.example:465",
        "GET https://search.example/?q=trucks&api_key={}&page=2",
    ],
)
def test_an_unknown_secret_is_known_by_where_it_stands(line):
    assert knowing().text(line.format("0a1b2c")) == line.format("[secret]")


def test_batons_own_tokens_and_codes_are_known_by_their_shape(open_desk):
    desk = open_desk()
    token = desk.add_user(user := desk.identify(), "ana", ["reviewer"]).token
    signed = jwt.encode({"email": "ana@waymark.example"}, "k" * 32)

    assert knowing().text(f"{token}, {desk.sign_in_code(user)}, {signed}") == "[secret], [secret], [secret]"


def test_short_values_leave_other_words_and_refs_whole():
    server = {"tools": ["find"], "command": ["crm"], "env": {"DEBUG": "1", "PASSWORD": "view"}}
    said = "Review of 7k2m@1 at http://127.0.0.1:8000/review/7k2m@1 in baton_events, by "

    assert knowing(mcp={"crm": server}).text(f"{said}view") == f"{said}[secret]"
