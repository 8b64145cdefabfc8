"""A connection to a sender's mail server, secured and logged in."""

import os
import smtplib
import ssl
import subprocess
from base64 import b64encode
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from ipaddress import ip_address
from urllib.parse import SplitResult, unquote, urlsplit

from baton.delivery import mailboxes, refusals
from baton.delivery.addresses import ascii_domain, on_the_wire
from baton.errors import BatonError
from baton.settings import Settings
from baton.settings.sections import SMTP_PORTS, Mail
from baton.text import one_line

MAX_REPLY_CHARS = 500
QUIT_SECONDS = 2


class MailError(BatonError):
    """The mail server cannot be used, or has turned the message down. Nothing was sent."""

    code = "mail_failed"


class AccountRefused(MailError):
    """The fault is the sending account's, so any other message would meet it too."""

    def __init__(self, refusal: str, advice: str) -> None:
        super().__init__(f"{refusal}. {advice}")
        self.refusal, self.advice = refusal, advice


@contextmanager
def logged_in(settings: Settings, sender: str) -> Iterator[smtplib.SMTP]:
    """Any failure of the network, here or in the caller's block, is raised as `MailError`."""
    url, mail = _url(settings, sender), mailboxes.of(settings, sender)
    address = settings.senders[sender].address
    secret = _secret(url, mail)
    if secret and url.scheme == "smtp" and not _is_loopback(url.hostname or ""):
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


def reply(code: int, text: bytes | str) -> str:
    words = text.decode(errors="replace") if isinstance(text, bytes) else text
    return one_line(f"{code} {words}")[:MAX_REPLY_CHARS]


def _url(settings: Settings, sender: str) -> SplitResult:
    url = mailboxes.url(settings, sender)
    assert url
    return urlsplit(url.get_secret_value())


def _secret(url: SplitResult, mail: Mail) -> str:
    if mail.token_command:
        return _token(mail)
    if mail.password_env and not os.environ.get(mail.password_env):
        raise MailError("The variable that password_env names is not set. Put the mail password in it.")
    password = os.environ[mail.password_env] if mail.password_env else unquote(url.password or "")
    if url.username and not password:
        raise MailError("The mail URL has a user but no password. Set password_env or token_command.")
    return password


def _token(mail: Mail) -> str:
    """Asked for afresh each time, as tokens expire. Whatever the command prints may be secret."""
    try:
        done = subprocess.run(
            mail.token_command, stdin=subprocess.DEVNULL, capture_output=True, timeout=mail.timeout_seconds
        )
    except OSError as error:
        raise MailError(f"token_command cannot be started: {error.strerror}. Check its first word.") from None
    except subprocess.TimeoutExpired:
        raise MailError(f"token_command took more than {mail.timeout_seconds:g} seconds.") from None
    if done.returncode or len(done.stdout.split()) != 1:
        raise MailError(
            f"token_command must print one token and exit with 0 (it exited with {done.returncode}). "
            "Run it yourself to see why."
        )
    return done.stdout.decode(errors="replace").strip()


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


def _connect(url: SplitResult, mail: Mail, address: str) -> smtplib.SMTP:
    host, port = ascii_domain(url.hostname or ""), url.port or SMTP_PORTS[url.scheme]
    # Left to itself, smtplib looks up this machine's name, and the recipient gets to read it.
    greeting = ascii_domain(address.rpartition("@")[2])
    if url.scheme == "smtps":
        return smtplib.SMTP_SSL(host, port, greeting, timeout=mail.timeout_seconds, context=_trust(mail))
    return smtplib.SMTP(host, port, greeting, timeout=mail.timeout_seconds)


def _trust(mail: Mail) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=mail.ca_file)
    except OSError as error:
        raise MailError(f"ca_file {mail.ca_file} cannot be read as PEM certificates: {error}") from error


def _start_tls(client: smtplib.SMTP, mail: Mail) -> None:
    if not client.has_extn("starttls"):
        raise MailError("The mail server does not offer STARTTLS. Check the port, or use smtps://.")
    client.starttls(context=_trust(mail))
    client.ehlo_or_helo_if_needed()


def _log_in(client: smtplib.SMTP, user: str, secret: str, *, bearer: bool) -> None:
    """By hand, as smtplib knows neither XOAUTH2 nor passwords beyond ASCII."""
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
        said = reply(code, text)
        advice = refusals.log_in_advice(said, by_token=bearer)
        raise AccountRefused(f"The mail server refused the log-in: {said}", advice)


def _quit(client: smtplib.SMTP) -> None:
    """A courtesy. Whatever the server has taken, it keeps."""
    if client.sock:
        with suppress(OSError):
            client.sock.settimeout(QUIT_SECONDS)
            client.quit()


@contextmanager
def _explained(server: str) -> Iterator[None]:
    try:
        yield
    except ssl.SSLCertVerificationError as error:
        raise MailError(
            f"The certificate of {server} is not trusted: {error.verify_message.rstrip('.')}. "
            "Check the host's name, or name a private authority in ca_file under [mail]."
        ) from error
    except smtplib.SMTPResponseException as error:
        raise MailError(
            f"The mail server {server} said: {reply(error.smtp_code, error.smtp_error)}"
        ) from error
    except (OSError, UnicodeError) as error:
        raise MailError(
            f"The connection to {server} failed: {error}. Check the host and the port, and that the scheme "
            "fits it: smtps:// for 465, smtp+starttls:// for 587."
        ) from error
