"""Unsubscribe links. A token is the recipient's suppression key, signed, so it needs no stored address."""

import hmac
import re

from sqlalchemy import select
from sqlalchemy.orm import Session

from baton.delivery import suppression
from baton.errors import NotFound
from baton.persistence import state
from baton.persistence.tables import SuppressionRow, VersionRow

SIGNATURE_CHARS = 20
_TOKEN = f"[0-9a-f]{{{suppression.KEY_CHARS + SIGNATURE_CHARS}}}"


def link(session: Session, public_url: str, recipient: str) -> str:
    (key,) = suppression.keys(session, [recipient])
    return f"{public_url}/unsubscribe/{_signed(session, key)}"


def link_in(body: str) -> str | None:
    """The link that ends a reviewed text."""
    last = body.split()[-1]
    return last if re.fullmatch(f"https?://[!-~]+/unsubscribe/{_TOKEN}", last) else None


def key_of(session: Session, token: str) -> str:
    key = token[: suppression.KEY_CHARS]
    if not (re.fullmatch(_TOKEN, token) and hmac.compare_digest(token, _signed(session, key))):
        raise NotFound("This unsubscribe link is not valid. Copy all of it, or reply to the message instead.")
    return key


def unsubscribe(session: Session, token: str) -> None:
    key = key_of(session, token)
    recipient = session.scalar(select(VersionRow.recipient).where(VersionRow.footer.endswith(token)).limit(1))
    suppression.insert(session, {key: recipient}, suppression.UNSUBSCRIBED)
    # An entry that an operator made could be removed again. The person's own wish cannot.
    if (row := session.get_one(SuppressionRow, key)).entry:
        row.reason = suppression.UNSUBSCRIBED


def _signed(session: Session, key: str) -> str:
    signature = hmac.digest(state.secret(session, "unsubscribe"), key.encode(), "sha256")
    return key + signature.hex()[:SIGNATURE_CHARS]
