"""A read-only connection to a sender's mailbox. Nothing here can set a flag, or move or delete mail."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date
from typing import NamedTuple
from urllib.parse import urlsplit

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError

from baton.delivery import log_ins, mailboxes
from baton.delivery.log_ins import MailError
from baton.settings import Settings
from baton.settings.mail import IMAP_PORTS
from baton.text import ascii_domain, one_line

MAX_HEADER_BYTES = 64_000
MAX_REPLY_CHARS = 300
# A filter or the mailbox's owner may move a reply to one of these before Baton has seen it (RFC 6154).
_ALSO_READ = {b"\\all", b"\\archive", b"\\junk", b"\\trash"}


class Folder(NamedTuple):
    name: str
    # When this changes, the folder was rebuilt and its UIDs mean other messages.
    validity: int
    last_uid: int


class Connection:
    """Logs in when it is first used, and again after a fault. Every fault is raised as `MailError`."""

    def __init__(self, settings: Settings, sender: str) -> None:
        url = mailboxes.imap_url(settings, sender)
        assert url
        self._url = urlsplit(url.get_secret_value())
        self._port = self._url.port or IMAP_PORTS[self._url.scheme]
        self._user, self._mail = (
            mailboxes.imap_user(settings, sender),
            mailboxes.imap_log_in(settings, sender),
        )
        self._client: IMAPClient | None = None
        self._folder: Folder | None = None
        self.name = f"{self._user} at {self._url.hostname}:{self._port}"

    def folders(self) -> list[str]:
        with self._logged_in() as client:
            listed = client.list_folders()
        wanted = (name for flags, _, name in listed if _ALSO_READ & {flag.lower() for flag in flags})
        return ["INBOX", *map(str, wanted)]

    def open(self, name: str) -> Folder:
        self._folder = None
        with self._logged_in() as client:
            found = client.select_folder(name, readonly=True)
            last = found[b"UIDNEXT"] - 1 if b"UIDNEXT" in found else max(client.search("UID *"), default=0)
            self._folder = Folder(name, found.get(b"UIDVALIDITY", 0), last)
        return self._folder

    def since(self, day: date) -> list[int]:
        with self._logged_in() as client:
            return sorted(client.search(["SINCE", day]))

    def between(self, first: int, last: int) -> list[int]:
        with self._logged_in() as client:
            return sorted(client.search(f"UID {first}:{last}"))

    def headers(self, uids: list[int]) -> dict[int, bytes]:
        """A message that has been deleted meanwhile is left out."""
        return self._fetch(uids, f"BODY.PEEK[HEADER]<0.{MAX_HEADER_BYTES}>")

    def start_of(self, uid: int, size: int) -> bytes | None:
        return self._fetch([uid], f"BODY.PEEK[]<0.{size}>").get(uid)

    def check(self) -> None:
        with self._logged_in() as client:
            client.noop()

    def close(self) -> None:
        if client := self._client:
            with suppress(OSError, IMAPClientError):
                client.logout()
        self._drop()

    def _fetch(self, uids: list[int], section: str) -> dict[int, bytes]:
        with self._logged_in() as client:
            found = client.fetch(uids, [section])
        return {
            uid: value
            for uid, items in found.items()
            for item, value in items.items()
            if item.startswith(b"BODY[") and isinstance(value, bytes)
        }

    @contextmanager
    def _logged_in(self) -> Iterator[IMAPClient]:
        try:
            yield self._client or self._connect()
        except (MailError, IMAPClientError, OSError, ValueError) as error:
            self._drop()
            if isinstance(error, MailError):
                raise
            if isinstance(error, ssl.SSLCertVerificationError):
                raise log_ins.untrusted(f"{self._url.hostname}:{self._port}", error) from error
            if isinstance(error, IMAPClientError) and not isinstance(error, IMAPClientAbortError):
                raise MailError(f"The IMAP server of {self.name} said: {_said(error)}") from error
            raise MailError(
                f"The connection to {self.name} failed: {_said(error)}. Check the host and the port, and "
                "that the scheme fits it: imaps:// for 993, imap+starttls:// for 143."
            ) from error

    def _connect(self) -> IMAPClient:
        scheme, host = self._url.scheme, ascii_domain(self._url.hostname or "")
        if scheme == "imap" and not log_ins.is_loopback(host):
            raise MailError("A log-in is never sent unencrypted. Use imaps:// or imap+starttls://.")
        if not (secret := log_ins.secret(self._url, self._mail)):
            raise MailError(f"There is no password for {self.name}. Set password_env or token_command.")
        trust = None if scheme == "imap" else log_ins.trust(self._mail)
        self._client = client = IMAPClient(
            host, self._port, ssl=scheme == "imaps", ssl_context=trust, timeout=self._mail.timeout_seconds
        )
        if scheme == "imap+starttls":
            if not client.has_capability("STARTTLS"):
                raise MailError("The IMAP server does not offer STARTTLS. Check the port, or use imaps://.")
            client.starttls(trust)
        self._log_in(client, secret)
        if folder := self._folder:
            found = client.select_folder(folder.name, readonly=True)
            if found.get(b"UIDVALIDITY", 0) != folder.validity:
                raise MailError(f"The mailbox of {self.name} was rebuilt while it was read. Read it again.")
        return client

    def _log_in(self, client: IMAPClient, secret: str) -> None:
        try:
            if self._mail.token_command:
                # After a refused token the server explains itself, and waits for an empty line.
                answers = iter([f"user={self._user}\1auth=Bearer {secret}\1\1"])
                client.sasl_login("XOAUTH2", lambda _: next(answers, ""))
            elif client.has_capability("AUTH=PLAIN"):
                client.plain_login(self._user, secret)
            else:
                client.login(self._user, secret)
        except (IMAPClientError, UnicodeError) as error:
            said = _said(str(error).replace(secret, "***"))
            advice = "token_command" if self._mail.token_command else "the password, or use an app password"
            raise MailError(
                f"The IMAP server refused the log-in of {self.name}: {said}. Check {advice}."
            ) from None

    def _drop(self) -> None:
        client, self._client = self._client, None
        if client:
            with suppress(OSError):
                client.shutdown()


def _said(error: object) -> str:
    return one_line(str(error))[:MAX_REPLY_CHARS].rstrip(".")
