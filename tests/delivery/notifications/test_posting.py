import logging
import socket
import ssl
import time
from base64 import b64encode
from datetime import timedelta

import pytest
import trustme

from baton.delivery import webhook_client
from baton.records import now
from tests.support.script import pending
from tests.support.webhooks import PATH, SECRET

pytestmark = pytest.mark.usefixtures("by_hand")


@pytest.fixture
def post_to(open_desk, caplog):
    """Makes one attempt, and gives the notification as it then stands."""
    caplog.set_level(logging.DEBUG)

    def post_to(webhook):
        desk = open_desk(webhooks={"crm": webhook})
        user = desk.identify()
        pending(desk, user)
        desk.resume(user)
        (notification,) = desk.notifications(user, finished=True, limit=1)
        shown = f"{caplog.text} {notification} {desk.settings!r}"
        assert PATH not in shown
        assert SECRET not in shown
        return notification

    return post_to


def endless(stream):
    stream.write(b"HTTP/1.1 200 OK\r\n\r\n")
    while True:
        stream.write(bytes(65_536))


def endless_headers(stream):
    stream.write(b"HTTP/1.1 200 OK\r\n")
    while True:
        stream.write(b"More: " + b"x" * 1_000 + b"\r\n")


def trickle(stream):
    stream.write(b"HTTP/1.1 200 OK\r\nSlow: ")
    while True:
        stream.write(b"x")
        time.sleep(0.02)


@pytest.mark.parametrize(
    ("answer", "state", "problem"),
    [
        (endless, "sent", None),
        (500, "queued", "It answered 500 Internal Server Error."),
        (410, "failed", "It answered 410 Gone."),
        ((503, {"Retry-After": "9" * 5_000}), "queued", "It answered 503 Service Unavailable."),
        (
            (307, {"Location": "/there"}),
            "queued",
            "It answered 307 Temporary Redirect. Redirects are not followed: change the URL.",
        ),
        (endless_headers, "queued", "The request failed (RemoteProtocolError)."),
        (
            lambda stream: stream.write(f"No {PATH}\r\n\r\n".encode()),
            "queued",
            "The request failed (RemoteProtocolError).",
        ),
    ],
    ids=["endless body", "500", "410", "endless wait", "redirect", "endless headers", "not HTTP"],
)
def test_an_answer_is_judged_by_its_status_alone(post_to, receive, caplog, answer, state, problem):
    # At its finest level the HTTP library quotes a malformed answer.
    caplog.set_level(logging.INFO)
    receiver = receive(answer)
    notification = post_to(receiver.webhook())
    assert (notification.state, notification.problem) == (state, problem)
    assert [posted.path for posted in receiver.posted] == [PATH]


def test_the_timeout_is_on_the_whole_answer(post_to, receive):
    assert (
        post_to(receive(trickle).webhook(timeout_seconds=0.3)).problem == "It gave no answer in 0.3 seconds."
    )


def test_retry_after_is_heeded(post_to, receive):
    notification = post_to(receive((429, {"Retry-After": "7200"})).webhook())
    assert timedelta(hours=1.9) < notification.retry_at - now() <= timedelta(hours=2)


def test_a_closed_port_and_an_unknown_host_are_named(post_to, monkeypatch):
    def unknown(*_, **__):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        closed = {
            "url": f"http://127.0.0.1:{unheard.getsockname()[1]}{PATH}",
            "secret": SECRET,
            "attempts": 1,
        }
        assert post_to(closed).problem == "It refused the connection."
    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    assert post_to(closed | {"url": f"http://crm.invalid{PATH}"}).problem == "Its host name was not found."


def test_a_name_is_looked_up_within_the_timeout(post_to, receiver, monkeypatch):
    named, look_up = receiver.url.replace("127.0.0.1", "crm.invalid"), socket.getaddrinfo
    monkeypatch.setattr(
        socket, "getaddrinfo", lambda _, *rest, **options: look_up("127.0.0.1", *rest, **options)
    )
    assert post_to(receiver.webhook(url=named)).state == "sent"

    given_up = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: given_up.append(receiver.closed.wait(60)))
    assert "no answer" in post_to(receiver.webhook(url=named, timeout_seconds=0.3)).problem
    assert given_up == []


def test_a_certificate_must_be_trusted(post_to, receive, tmp_path, monkeypatch):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    receiver = receive(tls=tls)
    assert "certificate is not trusted" in post_to(receiver.webhook(attempts=1)).problem
    assert receiver.posted == []

    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    monkeypatch.setattr(webhook_client, "tls_context", webhook_client.tls_context.__wrapped__)
    assert post_to(receiver.webhook()).state == "sent"


def test_while_a_secret_is_replaced_either_one_verifies(post_to, receiver):
    new = f"whsec_{b64encode(bytes(range(24))).decode()}"
    post_to(receiver.webhook(secret=f"{new} {SECRET}"))
    (posted,) = receiver.posted
    assert posted.verified(new) == posted.verified(SECRET)
