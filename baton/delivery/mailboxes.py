"""A sender's mail settings, with what it does not set taken from `[mail]`."""

from collections import defaultdict
from datetime import datetime
from hashlib import sha256
from urllib.parse import unquote, urlsplit

from pydantic import SecretStr
from sqlalchemy.orm import Session

from baton.persistence import state
from baton.settings import Settings
from baton.settings.mail import IMAP_PORTS, Mail, Mailbox

_LOG_IN = ("password_env", "token_command")


def url(settings: Settings, sender: str) -> SecretStr | None:
    own = settings.senders.get(sender)
    return (own and own.smtp_url) or settings.smtp_url


def of(settings: Settings, sender: str) -> Mail:
    if (own := settings.senders.get(sender)) is None:
        return settings.mail
    names = own.model_fields_set & Mailbox.model_fields.keys()
    # The shared secret is never shown to a sender's own server, nor used in place of its own secret.
    if own.smtp_url or names.intersection(_LOG_IN):
        names.update(_LOG_IN)
    return settings.mail.model_copy(update={name: getattr(own, name) for name in names})


def transport(settings: Settings, sender: str) -> str:
    """The name of the sender's transport. Its own settings come before the shared ones."""
    own = settings.senders.get(sender)
    if own and (own.transport or own.smtp_url):
        return own.transport or "smtp"
    return settings.mail.transport or ("smtp" if settings.smtp_url else "outbox")


def has_transport(settings: Settings, sender: str, wanted: str) -> bool:
    """Whether this process can send by it. One that lacks the sender lacks its log-in and cap too."""
    return wanted == "outbox" or (sender in settings.senders and wanted == transport(settings, sender))


def imap_url(settings: Settings, sender: str) -> SecretStr | None:
    """Where the sender's replies arrive, or None if Baton does not read them."""
    own = settings.senders.get(sender)
    return (own and own.imap_url) or settings.imap_url


def imap_user(settings: Settings, sender: str) -> str:
    found = imap_url(settings, sender)
    assert found
    return unquote(urlsplit(found.get_secret_value()).username or "") or settings.senders[sender].address


def imap_log_in(settings: Settings, sender: str) -> Mail:
    """`[mail]`, with the `password_env` and `token_command` that are meant for the sender's inbox."""
    own, found = settings.senders[sender], imap_url(settings, sender)
    assert found
    parts, shared = urlsplit(found.get_secret_value()), settings.mail
    source: Mailbox = shared
    if parts.password:
        source = Mailbox()
    elif own.imap_url:
        # As with SMTP, the shared secret is never shown to a sender's own server.
        source = own
    elif own.password_env or own.token_command:
        source = shared if parts.username and (shared.password_env or shared.token_command) else own
    return shared.model_copy(update={name: getattr(source, name) for name in _LOG_IN})


def inbox_key(settings: Settings, sender: str) -> str | None:
    """The name of the state row of the sender's inbox. Senders who share an inbox get the same."""
    if sender not in settings.senders or not (found := imap_url(settings, sender)):
        return None
    parts = urlsplit(found.get_secret_value())
    place = f"{imap_user(settings, sender)} {parts.hostname} {parts.port or IMAP_PORTS[parts.scheme]}"
    return f"inbox {sha256(place.lower().encode()).hexdigest()[:16]}"


def inboxes(settings: Settings) -> list[list[str]]:
    """The senders of each mailbox."""
    sharing = defaultdict(list)
    for sender in settings.senders:
        if key := inbox_key(settings, sender):
            sharing[key].append(sender)
    return list(sharing.values())


def last_read(session: Session, settings: Settings, sender: str) -> datetime | None:
    """The time up to which all mail in the sender's inbox has been taken in, or None if it never was."""
    key = inbox_key(settings, sender)
    read_at = state.get(session, key).get("read_at") if key else None
    return datetime.fromisoformat(read_at) if read_at else None
