"""One message through an SMTP dialogue, with a true account of how far it got."""

import re
import smtplib
from collections.abc import Callable

from baton.delivery import mailboxes, refusals
from baton.delivery.addresses import on_the_wire
from baton.delivery.connection import AccountRefused, MailError, logged_in, reply, server_name
from baton.delivery.records import Message, Outcome
from baton.delivery.refusals import Stage
from baton.errors import StoreError
from baton.settings import Settings


class _Declined(Exception):
    """The server answered a command, or the message, with anything but yes."""

    def __init__(self, stage: Stage, code: int, text: bytes) -> None:
        self.stage, self.code, self.reply = stage, code, reply(code, text)


def send(settings: Settings, message: Message, still_claimed: Callable[[], bool]) -> Outcome:
    try:
        with logged_in(settings, message.sender) as client:
            try:
                if unfit := _address(client, message.from_address, message.to):
                    return unfit
                _open_data(client, still_claimed)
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


def _open_data(client: smtplib.SMTP, still_claimed: Callable[[], bool]) -> None:
    # A process that slept through its claim must not send what a person has since sent again.
    if not still_claimed():
        raise MailError("The process that was sending it stalled, and stopped before the message left.")
    code, text = client.docmd("DATA")
    if code != 354:
        raise _Declined("DATA", code, text)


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
            raise _Declined("DATA", code, text)
    return Outcome(state="uncertain", receipt=f"The mail server's answer makes no sense: {reply(code, text)}")


def _outcome(declined: _Declined, settings: Settings, sender: str, recipient: str) -> Outcome:
    # An account's fault is shown on other people's mail, and an address may hold any word.
    general = re.sub(re.escape(recipient), "...", declined.reply, flags=re.IGNORECASE)
    by_token = bool(mailboxes.of(settings, sender).token_command)
    if advice := refusals.account_advice(declined.stage, general, by_token=by_token):
        # As with a refused log-in, whoever approves should see at once that the sender is not accepted.
        at_once = declined.stage == "MAIL" and advice != refusals.LIMIT
        receipt = f"The mail server said: {general}"
        return Outcome(state="failed" if at_once else "queued", receipt=receipt, advice=advice)
    receipt = f"The mail server said: {declined.reply}"
    return Outcome(state="failed", receipt=receipt, passing=declined.code // 100 != 5)
