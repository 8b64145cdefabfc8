"""What SMTP and IMAP share: the password or token, and whose certificate is trusted."""

import os
import ssl
import subprocess
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import SplitResult, unquote

from baton.errors import BatonError
from baton.settings.mail import Mail


class MailError(BatonError):
    """The mail server cannot be used, or has turned the message down. Nothing was sent."""

    code = "mail_failed"


def secret(url: SplitResult, mail: Mail) -> str:
    if mail.token_command:
        return _token(mail)
    if mail.password_env and not os.environ.get(mail.password_env):
        raise MailError("The variable that password_env names is not set. Put the mail password in it.")
    password = os.environ[mail.password_env] if mail.password_env else unquote(url.password or "")
    if url.username and not password:
        raise MailError("The mail URL has a user but no password. Set password_env or token_command.")
    return password


def _token(mail: Mail) -> str:
    """Run `token_command`, each time, as tokens expire. Its output may be secret, so no error quotes it."""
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


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


def trust(mail: Mail) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=mail.ca_file)
    except OSError as error:
        raise MailError(f"ca_file {mail.ca_file} cannot be read as PEM certificates: {error}") from error


def untrusted(server: str, error: ssl.SSLCertVerificationError) -> MailError:
    return MailError(
        f"The certificate of {server} is not trusted: {error.verify_message.rstrip('.')}. "
        "Check the host's name, or name a private authority in ca_file under [mail]."
    )
