"""A real SMTP server on loopback, which can be told to misbehave at any stage of the dialogue."""

import asyncio
import email
import email.policy
import logging
import ssl
import threading
from dataclasses import dataclass

import trustme
from aiosmtpd.smtp import SMTP, AuthResult

from baton import BlockingDesk, Settings
from tests.support.script import SENDER

USER, PASSWORD, TOKEN = "sam@waymark.example", "pässword/1", "token-for-sam"
RECEIPT = "250 2.0.0 Queued as 4F2A"
# Each stage is named for the reply that the server is about to give. By "accepted" it has the message.
STAGES = ["greeting", "ehlo", "starttls", "auth", "mail", "rcpt", "data", "body", "accepted", "quit"]

logging.getLogger("mail.log").disabled = True


@dataclass
class Received:
    sender: str
    recipients: list
    content: bytes
    encrypted: bool

    @property
    def message(self):
        return email.message_from_string(self.content.decode(), policy=email.policy.SMTPUTF8)


class MailServer:
    """`faults[stage]` is used once: "cut", another reply, or a function that may return either."""

    def __init__(self, folder, scheme="smtp", *, log_in=False, certified="127.0.0.1", **options):
        self.scheme, self.faults, self.received, self.log_ins, self.connections = scheme, {}, [], [], 0
        self.ca_file, self._tls = None, None
        if scheme != "smtp":
            authority, self.ca_file = trustme.CA(), folder / "ca.pem"
            authority.cert_pem.write_to_path(self.ca_file)
            self._tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            authority.issue_cert(certified).configure_cert(self._tls)
        self._log_in = log_in
        self._options = options | {"tls_context": self._tls if scheme == "smtp+starttls" else None}

    def __enter__(self):
        listening = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=(self._serve(listening),), daemon=True)
        self._thread.start()
        assert listening.wait(30)
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join(30)

    @property
    def url(self):
        log_in = "sam%40waymark.example:p%C3%A4ssword%2F1@" if self._log_in else ""
        return f"{self.scheme}://{log_in}127.0.0.1:{self.port}"

    def settings(self, **mail):
        return {"smtp_url": self.url, "mail": {"ca_file": self.ca_file} | mail}

    async def _serve(self, listening):
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        tls = self._tls if self.scheme == "smtps" else None
        server = await self._loop.create_server(self._dialogue, "127.0.0.1", 0, ssl=tls)
        self.port = server.sockets[0].getsockname()[1]
        listening.set()
        await self._stop.wait()
        server.close()

    def _dialogue(self):
        self.connections += 1
        return _Dialogue(
            self, hostname="mail.test", authenticator=self._password, auth_require_tls=False, **self._options
        )

    def _password(self, dialogue, session, envelope, way, given):
        self.log_ins.append(way)
        return AuthResult(
            success=(given.login, given.password) == (USER.encode(), PASSWORD.encode()), handled=False
        )

    async def auth_XOAUTH2(self, dialogue, _):
        self.log_ins.append("XOAUTH2")
        if await dialogue.challenge_auth("") == f"user={USER}\1auth=Bearer {TOKEN}\1\1".encode():
            return AuthResult(success=True)
        await dialogue.challenge_auth('{"status":"401"}')
        return AuthResult(success=False, handled=False)

    async def handle_MAIL(self, dialogue, session, envelope, address, options):
        if self._log_in and not session.authenticated:
            return "530 5.7.0 Authentication required"
        envelope.mail_from = address
        return "250 OK"

    async def handle_DATA(self, dialogue, session, envelope):
        if instead := await dialogue.meet("body"):
            return instead
        encrypted = dialogue.transport.get_extra_info("ssl_object") is not None
        self.received.append(Received(envelope.mail_from, envelope.rcpt_tos, envelope.content, encrypted))
        return await dialogue.meet("accepted") or RECEIPT


def approve(settings, ref):
    """What a sender in a process of its own does."""
    with BlockingDesk(Settings(senders={"default": SENDER}, **settings)) as desk:
        desk.approve(desk.identify(), ref)


class _Dialogue(SMTP):
    greeted = False

    async def meet(self, stage):
        fault = self.event_handler.faults.pop(stage, None)
        if callable(fault):
            fault = await asyncio.to_thread(fault)
        if fault == "cut":
            if self.transport:
                self.transport.abort()
            raise asyncio.CancelledError
        return fault

    async def push(self, status):
        if not self.greeted:
            self.greeted, status = True, await self.meet("greeting") or status
        await super().push(status)


def _meeting(verb):
    async def command(self, argument):
        if instead := await self.meet(verb.lower()):
            return await self.push(instead)
        return await getattr(SMTP, f"smtp_{verb}")(self, argument)

    return command


for _verb in ("EHLO", "STARTTLS", "AUTH", "MAIL", "RCPT", "DATA", "QUIT"):
    setattr(_Dialogue, f"smtp_{_verb}", _meeting(_verb))
