"""Send one message by SMTP: connect, secure, log in, and report exactly how far the message got."""

import re
import smtplib
import ssl
from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from urllib.parse import SplitResult, unquote, urlsplit

from baton.delivery import log_ins, mailboxes, smtp_replies
from baton.delivery.log_ins import MailError
from baton.delivery.smtp_replies import Stage
from baton.delivery.transports import Message, Outcome
from baton.errors import StoreError
from baton.settings import Settings
from baton.settings.mail import SMTP_PORTS, Mail
from baton.text import ascii_domain, on_the_wire, one_line

MAX_REPLY_CHARS = 500
QUIT_SECONDS = 2


class AccountRefused(MailError):
    """The fault is the sending account's, so any other message would meet it too."""

    def __init__(self, refusal: str, advice: str) -> None:
        super().__init__(f"{refusal}. {advice}")
        self.refusal, self.advice = refusal, advice


@contextmanager
def logged_in(settings: Settings, sender: str) -> Iterator[smtplib.SMTP]:
    """Connect and log in. Any network failure, here or in the caller's block, is raised as `MailError`."""
    url, mail = _url(settings, sender), mailboxes.of(settings, sender)
    address = settings.senders[sender].address
    secret = log_ins.secret(url, mail)
    if secret and url.scheme == "smtp" and not log_ins.is_loopback(url.hostname or ""):
        raise MailError(
            "A log-in is never sent unencrypted. Use smtp+starttls:// or smtps:// in the mail URL."
        )
    with _explained(server_name(settings, sender)), closing(_connect(url, mail, address)) as client:
        client.ehlo_or_helo_if_needed()
        if url.scheme == "smtp+starttls":
            _start_tls(client, mail)
        if secret:
            user = unquote(url.username or "") or on_the_wire(address)
            _log_in(client, user, secret, bearer=bool(mail.token_command))
        yield client
        _quit(client)


def server_name(settings: Settings, sender: str) -> str:
    url = _url(settings, sender)
    return f"{url.hostname}:{url.port or SMTP_PORTS[url.scheme]}"


def _reply_text(code: int, text: bytes | str) -> str:
    words = text.decode(errors="replace") if isinstance(text, bytes) else text
    return one_line(f"{code} {words}")[:MAX_REPLY_CHARS]


def _url(settings: Settings, sender: str) -> SplitResult:
    url = mailboxes.url(settings, sender)
    assert url
    return urlsplit(url.get_secret_value())


def _connect(url: SplitResult, mail: Mail, address: str) -> smtplib.SMTP:
    host, port = ascii_domain(url.hostname or ""), url.port or SMTP_PORTS[url.scheme]
    # Left to itself, smtplib looks up this machine's name, and the recipient gets to read it.
    greeting = ascii_domain(address.rpartition("@")[2])
    if url.scheme == "smtps":
        return smtplib.SMTP_SSL(
            host, port, greeting, timeout=mail.timeout_seconds, context=log_ins.trust(mail)
        )
    return smtplib.SMTP(host, port, greeting, timeout=mail.timeout_seconds)


def _start_tls(client: smtplib.SMTP, mail: Mail) -> None:
    if not client.has_extn("starttls"):
        raise MailError("The mail server does not offer STARTTLS. Check the port, or use smtps://.")
    client.starttls(context=log_ins.trust(mail))
    client.ehlo_or_helo_if_needed()


def _log_in(client: smtplib.SMTP, user: str, secret: str, *, bearer: bool) -> None:
    """Authenticate by hand, as smtplib knows neither XOAUTH2 nor passwords beyond ASCII."""
    # After a refused token the server explains itself, and waits for an empty line.
    by_token = {"XOAUTH2": [f"user={user}\1auth=Bearer {secret}\1\1", ""]}
    ways = by_token if bearer else {"PLAIN": [f"\0{user}\0{secret}"], "LOGIN": [user, secret]}
    offered = client.esmtp_features.get("auth", "").upper().split()
    if (way := next((way for way in ways if way in offered), None)) is None:
        raise MailError(
            f"The mail server offers no log-in by {' or '.join(ways)} (it offers: "
            f"{one_line(' '.join(offered))[:80] or 'none'}). Check the mail URL's scheme, and token_command."
        )
    answers = [b64encode(answer.encode(errors="surrogateescape")).decode() for answer in ways[way]]
    code, text = client.docmd("AUTH", way)
    for answer in answers:
        if code == 334:
            code, text = client.docmd(answer)
    if code != 235:
        for private in filter(None, (*answers, secret)):
            text = text.replace(private.encode(errors="surrogateescape"), b"***")
        said = _reply_text(code, text)
        advice = smtp_replies.log_in_advice(said, by_token=bearer)
        raise AccountRefused(f"The mail server refused the log-in: {said}", advice)


def _quit(client: smtplib.SMTP) -> None:
    """Say QUIT, and ignore a failure: the server keeps whatever it has accepted."""
    if client.sock:
        with suppress(OSError):
            client.sock.settimeout(QUIT_SECONDS)
            client.quit()


@contextmanager
def _explained(server: str) -> Iterator[None]:
    try:
        yield
    except ssl.SSLCertVerificationError as error:
        raise log_ins.untrusted(server, error) from error
    except smtplib.SMTPResponseException as error:
        raise MailError(
            f"The mail server {server} said: {_reply_text(error.smtp_code, error.smtp_error)}"
        ) from error
    except (OSError, UnicodeError) as error:
        raise MailError(
            f"The connection to {server} failed: {error}. Check the host and the port, and that the scheme "
            "fits it: smtps:// for 465, smtp+starttls:// for 587."
        ) from error


class _Declined(Exception):
    """The server answered a command, or the message, with anything but yes."""

    def __init__(self, stage: Stage, code: int, text: bytes) -> None:
        self.stage, self.code, self.reply = stage, code, _reply_text(code, text)


def send(settings: Settings, message: Message, still_leased: Callable[[], bool]) -> Outcome:
    try:
        with logged_in(settings, message.sender) as client:
            try:
                if unfit := _address(client, message.from_address, message.to):
                    return unfit
                _open_data(client, still_leased)
                return _data(client, message.mime)
            except _Declined as declined:
                return _outcome(declined, settings, message.sender, message.to)
    except AccountRefused as error:
        return Outcome(state="failed", receipt=error.refusal, advice=error.advice)
    except (MailError, StoreError) as error:
        return Outcome(state="failed", receipt=str(error), passing=True)


def check(settings: Settings, sender: str) -> str:
    """Log in and name the sender, but send nothing. Raises `MailError`."""
    address = settings.senders[sender].address
    with logged_in(settings, sender) as client:
        wire = on_the_wire(address)
        try:
            failure = _address(client, wire, wire)
        except _Declined as declined:
            failure = _outcome(declined, settings, sender, wire)
        if failure:
            words = f"{failure.receipt} (for mail from {address} to itself). {failure.advice or ''}"
            raise MailError(words.rstrip())
    return f"{server_name(settings, sender)} takes mail from {address} by SMTP."


def _address(client: smtplib.SMTP, sender: str, recipient: str) -> Outcome | None:
    options = ""
    if not (sender + recipient).isascii():
        if not client.has_extn("smtputf8"):
            receipt = "An address has letters beyond ASCII before its @, and the mail server lacks SMTPUTF8."
            return Outcome(state="failed", receipt=receipt)
        client.command_encoding, options = "utf-8", " SMTPUTF8"
    code, text = client.docmd(f"MAIL FROM:<{sender}>{options}")
    if code // 100 != 2:
        raise _Declined("MAIL", code, text)
    code, text = client.docmd(f"RCPT TO:<{recipient}>")
    if code // 100 != 2:
        raise _Declined("RCPT", code, text)
    return None


def _open_data(client: smtplib.SMTP, still_leased: Callable[[], bool]) -> None:
    # A process that slept through its lease must not send what a person has since sent again.
    if not still_leased():
        raise MailError("The process that was sending it stalled, and stopped before the message left.")
    code, text = client.docmd("DATA")
    if code != 354:
        raise _Declined("DATA", code, text)


def _data(client: smtplib.SMTP, mime: bytes) -> Outcome:
    """Send the message itself. From here on, only the server's answer tells whether it was accepted."""
    try:
        client.send(mime.replace(b"\n.", b"\n..") + b".\r\n")
        code, text = client.getreply()
    except OSError as error:
        client.close()
        return Outcome(state="uncertain", receipt=f"The mail server did not answer the message: {error}.")
    match code // 100:
        case 2:
            return Outcome(state="sent", receipt=_reply_text(code, text))
        case 4 | 5:
            raise _Declined("DATA", code, text)
    return Outcome(
        state="uncertain", receipt=f"The mail server's answer makes no sense: {_reply_text(code, text)}"
    )


def _outcome(declined: _Declined, settings: Settings, sender: str, recipient: str) -> Outcome:
    # An account's fault is shown on other people's mail, and an address may hold any word.
    general = re.sub(re.escape(recipient), "...", declined.reply, flags=re.IGNORECASE)
    by_token = bool(mailboxes.of(settings, sender).token_command)
    if advice := smtp_replies.account_advice(declined.stage, general, by_token=by_token):
        # As with a refused log-in, whoever approves should see at once that the sender is not accepted.
        at_once = declined.stage == "MAIL" and advice != smtp_replies.LIMIT
        receipt = f"The mail server said: {general}"
        return Outcome(state="failed" if at_once else "queued", receipt=receipt, advice=advice)
    receipt = f"The mail server said: {declined.reply}"
    return Outcome(state="failed", receipt=receipt, passing=declined.code // 100 != 5)
