"""The message that a version stands for, and the hash that binds a decision to it."""

import hashlib
import json
from email.headerregistry import Address
from email.message import EmailMessage
from email.policy import SMTP

from sqlalchemy.orm import Session

from baton.persistence.tables import VersionRow
from baton.records import now
from baton.settings import Sender, Settings

HASH_SCHEME = 1
# At the usual 78 columns Python encodes a long List-Unsubscribe, which breaks it.
_POLICY = SMTP.clone(max_line_length=998, cte_type="7bit")


def footer(session: Session, settings: Settings, sender: Sender, recipient: str | None) -> str:
    signature = sender.signature or "\n".join(filter(None, (sender.name, sender.company)))
    small_print = "\n".join(filter(None, (sender.postal_address, sender.opt_out)))
    return f"{signature}\n\n{small_print}"


def digest(version: VersionRow) -> str:
    covered = (
        version.action,
        version.sender_name,
        version.sender_address,
        version.recipient,
        version.subject,
        version.body,
    )
    return hashlib.sha256(json.dumps(covered).encode()).hexdigest()


def compose(version: VersionRow) -> EmailMessage:
    local, _, domain = version.sender_address.rpartition("@")
    message = EmailMessage(_POLICY)
    message["From"] = Address(version.sender_name, local, domain)
    message["To"] = version.recipient
    message["Subject"] = version.subject
    message["Date"] = now()
    message["Message-ID"] = f"<{version.draft_id}.{version.number}.{version.hash[:16]}@{domain}>"
    message.set_content(version.body, cte="quoted-printable")
    return message
