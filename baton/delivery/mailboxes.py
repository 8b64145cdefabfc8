"""A sender's mail settings, with what it does not set taken from `[mail]`."""

from pydantic import SecretStr

from baton.settings import Settings
from baton.settings.mail import Mail, Mailbox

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
