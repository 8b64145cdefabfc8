"""The message that a version stands for, and the hash that binds a decision to it."""

import hashlib
import hmac
import json
from email.header import Header
from email.headerregistry import Address
from email.message import EmailMessage
from email.policy import SMTPUTF8
from email.utils import format_datetime
from urllib.parse import quote
from uuid import UUID

from sqlalchemy.orm import Session

from baton.delivery import suppression
from baton.delivery.transports import Message
from baton.errors import Refused
from baton.persistence import state
from baton.persistence.deliveries import message_id
from baton.persistence.tables import VersionRow
from baton.records import OUTREACH, now
from baton.settings import Settings
from baton.settings.kinds import Kind
from baton.settings.mail import Sender
from baton.text import on_the_wire

# The scheme under which new versions are hashed.
HASH_SCHEME = 2
# Headers are written as given. Python's own folding breaks a long List-Unsubscribe, and its parser
# would decode a subject that looks like =?utf-8?q?...?= into something that nobody reviewed.
_POLICY = SMTPUTF8.clone(refold_source="none", max_line_length=76)


def footer(session: Session, settings: Settings, kind: Kind, sender: Sender, recipient: str | None) -> str:
    if not kind.opt_out:
        return kind.footer
    signature = sender.signature or "\n".join(filter(None, (sender.name, sender.company)))
    way_out = [sender.opt_out]
    if settings.public_url and recipient:
        way_out += [
            sender.opt_out_link,
            suppression.unsubscribe_link(session, settings.public_url, recipient),
        ]
    small_print = "\n".join(filter(None, (sender.postal_address, " ".join(filter(None, way_out)))))
    return f"{kind.footer}\n\n{signature}\n\n{small_print}".lstrip("\n")


def digest(version: VersionRow) -> str:
    """The version's hash under its own scheme, so that a later scheme leaves its approvals standing."""
    if (scheme := _HASH_SCHEMES.get(version.hash_scheme)) is None:
        raise Refused(
            f"It was hashed under scheme {version.hash_scheme}, which this Baton does not know. "
            "Upgrade Baton, then edit the draft and approve it again."
        )
    return scheme(version)


def is_same(version: VersionRow, other: VersionRow) -> bool:
    """Whether two versions of a draft would send the same message, whatever their schemes."""
    return _content(version) == _content(other)


def _hash_1(version: VersionRow) -> str:
    if any(_link(version)) or version.draft.kind != "email":
        raise Refused(
            "It names earlier mail or a kind, which its hash does not cover. The database was changed."
        )
    return _sha256(_content(version))


def _hash_2(version: VersionRow) -> str:
    return _sha256((*_content(version), version.draft.kind, *_link(version)))


def _link(version: VersionRow) -> tuple[str | None, ...]:
    return version.draft.follows, version.in_reply_to, version.references


def _content(version: VersionRow) -> tuple[str | None, ...]:
    return (
        version.action,
        version.sender_name,
        version.sender_address,
        version.recipient,
        version.subject,
        version.body,
    )


def _sha256(covered: tuple[str | None, ...]) -> str:
    return hashlib.sha256(json.dumps(covered).encode()).hexdigest()


# A scheme never changes once versions are stored under it. Add another, and raise `HASH_SCHEME`.
_HASH_SCHEMES = {1: _hash_1, 2: _hash_2}


def of(session: Session, version: VersionRow) -> Message:
    sender = on_the_wire(version.sender_address)
    recipient = on_the_wire(version.recipient) if version.recipient else ""
    return Message(
        id=_id(session, version),
        ref=version.ref,
        hash=version.hash,
        sender=version.sender,
        from_name=version.sender_name,
        from_address=sender,
        to=recipient,
        subject=version.subject,
        body=version.body,
        mime=compose(version, sender, recipient) if version.does == "email" else b"",
        kind=version.draft.kind,
    )


def _id(session: Session, version: VersionRow) -> str:
    """A UUID for the version. A ref is unique only in its store, so the store's secret is mixed in."""
    mixed = hmac.digest(
        state.secret(session, "message id"), f"{version.ref} {version.hash}".encode(), "sha256"
    )
    return str(UUID(bytes=mixed[:16], version=4))


def compose(version: VersionRow, sender: str, recipient: str) -> bytes:
    """The MIME message, made only of what the hash covers and the date."""
    local, _, domain = sender.rpartition("@")
    name, subject = version.sender_name, version.subject
    headers = {
        "From": str(Address(name, local, domain)) if _is_literal(name) else f"{_encoded(name)} <{sender}>",
        "To": recipient,
        "Subject": subject if _is_literal(subject) else _encoded(subject),
        "Date": format_datetime(now()),
        "Message-ID": message_id(version),
        **_thread_headers(version),
        **_unsubscribe_headers(version, sender),
    }
    message = EmailMessage(_POLICY)
    for header, value in headers.items():
        message.set_raw(header, value)
    message.set_content(version.body, cte="quoted-printable")
    return message.as_bytes()


def _thread_headers(version: VersionRow) -> dict[str, str]:
    named = {"In-Reply-To": version.in_reply_to, "References": version.references}
    return {header: "\n ".join(ids.split()) for header, ids in named.items() if ids}


def _unsubscribe_headers(version: VersionRow, sender: str) -> dict[str, str]:
    if link := suppression.unsubscribe_link_in(version.body):
        return {"List-Unsubscribe": f"<{link}>", "List-Unsubscribe-Post": "List-Unsubscribe=One-Click"}
    if version.draft.kind not in OUTREACH:
        return {}
    return {"List-Unsubscribe": f"<mailto:{quote(sender, safe='@')}?subject=unsubscribe>"}


def _is_literal(text: str) -> bool:
    return text.isascii() and text.isprintable() and "=?" not in text


def _encoded(text: str) -> str:
    return Header(text, "utf-8", header_name="Subject").encode(maxlinelen=76)
