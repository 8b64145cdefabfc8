import socket
import sys

import pytest

from baton import Settings
from baton.errors import InvalidInput
from tests.support.mail_server import PASSWORD, RECEIPT, TOKEN
from tests.support.script import SENDER, TO, outbox


@pytest.mark.parametrize("scheme", ["smtp", "smtp+starttls", "smtps"])
def test_mail_is_sent_under_a_log_in_and_the_reply_is_its_receipt(open_desk, serve_mail, send, scheme):
    server = serve_mail(scheme, log_in=True)
    desk = open_desk(**server.settings())
    draft = send(desk)
    (mail,) = server.received
    assert (draft.delivery.state, draft.delivery.receipt, outbox(desk)) == ("sent", RECEIPT, [])
    assert (mail.sender, mail.recipients, mail.encrypted) == (SENDER["address"], [TO], scheme != "smtp")


def test_a_server_without_plain_is_logged_in_to_by_login(open_desk, serve_mail, send):
    server = serve_mail(log_in=True, auth_exclude_mechanism=["PLAIN"])
    assert (send(open_desk(**server.settings())).delivery.state, server.log_ins) == ("sent", ["LOGIN"])


@pytest.mark.parametrize("scheme", ["smtp+starttls", "smtps"])
@pytest.mark.parametrize("wrong", ["authority", "name"])
def test_an_untrusted_certificate_gets_neither_password_nor_mail(open_desk, serve_mail, send, scheme, wrong):
    server = serve_mail(scheme, log_in=True, certified="other.example" if wrong == "name" else "127.0.0.1")
    delivery = send(
        open_desk(**server.settings(ca_file=server.ca_file if wrong == "name" else None))
    ).delivery
    assert (delivery.state, server.log_ins, server.received) == ("failed", [], [])
    assert "not trusted" in delivery.receipt


def test_starttls_is_never_skipped(open_desk, serve_mail, send):
    server = serve_mail(log_in=True)
    delivery = send(open_desk(smtp_url=server.url.replace("smtp:", "smtp+starttls:"))).delivery
    assert (delivery.state, server.log_ins, server.received) == ("failed", [], [])
    assert "does not offer STARTTLS" in delivery.receipt


def test_a_password_does_not_leave_the_machine_unencrypted(open_desk, send, monkeypatch):
    monkeypatch.setattr(socket, "create_connection", lambda *_: pytest.fail("A connection was opened."))
    assert "never sent unencrypted" in send(open_desk(smtp_url="smtp://sam:x@mail.example")).delivery.receipt


def test_a_refused_password_is_not_repeated_even_if_the_server_does(open_desk, serve_mail, send):
    server = serve_mail(log_in=True)
    server.faults["auth"] = "535 hunter2 is wrong"
    desk = open_desk(smtp_url=f"smtp://sam:hunter2@127.0.0.1:{server.port}")
    receipt = send(desk).delivery.receipt
    assert "refused the log-in: 535" in receipt
    assert "hunter2" not in receipt + repr(desk.settings) + desk.settings.model_dump_json()


def test_the_token_command_is_asked_again_for_each_attempt(open_desk, serve_mail, send, one_pass, tmp_path):
    server, file = serve_mail("smtps", log_in=True), tmp_path / "token"
    command = [sys.executable, "-Sc", f"print(open({str(file)!r}).read())"]
    desk = open_desk(**server.settings(token_command=command, retry_seconds=0))
    draft = send(desk)
    assert "token_command must print one token" in draft.delivery.receipt
    file.write_text("expired")
    one_pass(desk)
    assert "refused the log-in" in desk.show(desk.identify(), draft.ref).delivery.receipt
    file.write_text(TOKEN)
    one_pass(desk)
    assert (server.log_ins, len(server.received)) == (["XOAUTH2", "XOAUTH2"], 1)


def test_each_sender_uses_its_own_server_and_never_shows_it_the_shared_password(
    open_desk, serve_mail, send, monkeypatch
):
    shared, own = serve_mail(log_in=True), serve_mail()
    monkeypatch.setenv("MAIL_PASSWORD", PASSWORD)
    desk = open_desk(
        smtp_url=f"smtp://127.0.0.1:{shared.port}",
        mail={"password_env": "MAIL_PASSWORD"},
        senders={"default": SENDER, "other": SENDER | {"smtp_url": own.url}},
    )
    send(desk)
    send(desk, sender="other")
    assert (len(shared.received), shared.log_ins, len(own.received), own.log_ins) == (1, ["PLAIN"], 1, [])


@pytest.mark.parametrize(
    "url", ["http://sam:hunter2@host", "smtps://sam:hunter2/x@host", "smtps://sam:hunter2@", "hunter2"]
)
def test_a_wrong_url_is_refused_without_being_repeated(monkeypatch, url):
    monkeypatch.setenv("BATON_SMTP_URL", url)
    with pytest.raises(InvalidInput, match="smtp_url: it should look like") as raised:
        Settings()
    assert "hunter2" not in f"{raised.value} {raised.value.__cause__}"
