"""Read one received message: what kind it is, whom it is about, and what is new in it."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from email import message_from_bytes, policy
from email.utils import parseaddr, parsedate_to_datetime
from typing import Literal

from baton.records import Record
from baton.settings import Settings
from baton.settings.mail import Sender
from baton.text import one_line, plain

Kind = Literal["reply", "opt_out", "auto_reply", "dead_address", "bounce", "delay", "complaint", "other"]

# Of a larger message only the start is read.
MAX_BYTES = 1_000_000

_MESSAGE_ID = re.compile(r"<[^<>\s@]{1,200}@[^<>\s@]{1,200}>")


class Mail(Record):
    """What a received message says of itself. Anyone can forge all of it."""

    kind: Kind
    # False for an opt-out that may be an ordinary reply, which a person must read.
    sure: bool = True
    # Whom it is about: the failed addresses of a bounce, the subject of a complaint, or else its author.
    addresses: list[str] = []
    from_address: str | None = None
    from_name: str = ""
    subject: str = ""
    date: datetime | None = None
    # Message-IDs keep their angle brackets.
    message_id: str | None = None
    # Every Message-ID that it refers to or encloses, the one that it answers first.
    references: list[str] = []
    # The new text, without quotes.
    text: str = ""
    # Whether it was too large or too deeply nested to be read whole.
    partial: bool = False


def footers(settings: Settings) -> list[str]:
    """The senders' own words on opting out, which `parse` must not take for the other side's."""
    return [line for sender in settings.senders.values() for line in (sender.opt_out, sender.opt_out_link)]


def parse(raw: bytes, footers: Iterable[str] = ()) -> Mail:
    """Read a raw message. Raises `InvalidInput` if it is no mail at all."""
    import quotequail  # type: ignore[import-untyped]
    from flufl.bounce import all_failures

    message = message_from_bytes(raw[:MAX_BYTES], policy=policy.default)
    name, author = parseaddr(str(message["From"] or ""))
    body = message.get_body(("plain",))
    said = parse_pasted(
        quotequail.quote(body.get_content(), quote_intro_line=True)[0][1] if body else "", footers
    )
    kind, addresses = said.kind, [author.lower()] if author else []
    delayed, failed = all_failures(message_from_bytes(raw[:MAX_BYTES]))
    if failed or delayed:
        kind = "delay" if not failed else "dead_address" if b"5.1.1" in raw else "bounce"
        addresses = sorted(found.decode(errors="replace").lower() for found in failed or delayed)
    elif str(message["Auto-Submitted"] or "no").lower() != "no":
        kind = "auto_reply"
    date = None
    with suppress(ValueError):
        date = parsedate_to_datetime(str(message["Date"])).astimezone(UTC)
    own = next(iter(_MESSAGE_ID.findall(str(message["Message-ID"]))), None)
    named = _MESSAGE_ID.findall(f"{message['In-Reply-To']} {raw[:MAX_BYTES].decode('latin-1')}")
    return Mail(
        kind=kind,
        sure=kind != "opt_out" or said.sure,
        addresses=addresses,
        from_address=author.lower() or None,
        from_name=one_line(name),
        subject=one_line(str(message["Subject"] or "")),
        date=date,
        message_id=own,
        references=[found for found in dict.fromkeys(named) if found != own],
        text=said.text,
        partial=len(raw) > MAX_BYTES,
    )


def parse_pasted(text: str, footers: Iterable[str] = ()) -> Mail:
    """Read a reply that an operator pasted."""
    new = "\n".join(line for line in plain(text).splitlines() if not line.startswith(">"))
    for footer in (*footers, Sender.model_fields["opt_out"].default):
        new = new.replace(footer, "")
    if re.search(r"unsubscribe|remove me|(?:stop|do not|don't) (?:writ|e-?mail|contact)", new, re.IGNORECASE):
        return Mail(kind="opt_out", text=new.strip())
    if re.search(r"not interested|no thanks", new, re.IGNORECASE):
        return Mail(kind="opt_out", sure=False, text=new.strip())
    return Mail(kind="reply", text=new.strip())
