"""One message through an SMTP dialogue, with a true account of how far it got."""

import smtplib
from collections.abc import Callable

from baton.delivery.addresses import on_the_wire
from baton.delivery.connection import MailError, logged_in, reply, server_name
from baton.delivery.records import Message, Outcome
from baton.errors import StoreError
from baton.settings import Settings


def send(settings: Settings, message: Message, still_claimed: Callable[[], bool]) -> Outcome:
    try:
        with logged_in(settings, message.sender) as client:
            declined = _address(client, message.from_address, message.to) or _open_data(client, still_claimed)
            return declined or _data(client, message.mime)
    except (MailError, StoreError) as error:
        return Outcome(state="failed", receipt=str(error), passing=True)


def check(settings: Settings, sender: str) -> str:
    """Log in and name the sender, but send nothing. Raises `MailError`."""
    address = settings.senders[sender].address
    with logged_in(settings, sender) as client:
        wire = on_the_wire(address)
        if declined := _address(client, wire, wire):
            raise MailError(f"{declined.receipt} (for mail from {address} to itself)")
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
        # The fault is the account's and not the message's, so it is worth trying again once that is mended.
        raise MailError(
            f"The mail server said: {reply(code, text)}. Check that the log-in may send as {sender}."
        )
    code, text = client.docmd(f"RCPT TO:<{recipient}>")
    return None if code // 100 == 2 else _declined(code, text)


def _open_data(client: smtplib.SMTP, still_claimed: Callable[[], bool]) -> Outcome | None:
    # A process that slept through its claim must not send what a person has since sent again.
    if not still_claimed():
        raise MailError("The process that was sending it stalled, and stopped before the message left.")
    code, text = client.docmd("DATA")
    return None if code == 354 else _declined(code, text)


def _data(client: smtplib.SMTP, mime: bytes) -> Outcome:
    """From here on, only the server's answer can tell whether it took the message."""
    try:
        client.send(mime.replace(b"\n.", b"\n..") + b".\r\n")
        code, text = client.getreply()
    except OSError as error:
        client.close()
        return Outcome(state="uncertain", receipt=f"The mail server did not answer the message: {error}.")
    match code // 100:
        case 2:
            return Outcome(state="sent", receipt=reply(code, text))
        case 4 | 5:
            return _declined(code, text)
    return Outcome(state="uncertain", receipt=f"The mail server's answer makes no sense: {reply(code, text)}")


def _declined(code: int, text: bytes) -> Outcome:
    return Outcome(
        state="failed", receipt=f"The mail server said: {reply(code, text)}", passing=code // 100 != 5
    )
