"""The `[transports]` table of `baton.toml`, and the mailboxes that name its entries."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress

from baton.settings.sections import Mail, Sender

BUILT_IN = ("smtp", "outbox")


def check_transports(
    transports: Mapping[str, Callable[..., object]], mail: Mail, senders: Mapping[str, Sender]
) -> None:
    for name, transport in transports.items():
        if name in BUILT_IN:
            raise ValueError(f"transports.{name}: that name is reserved. Choose another")
        if not _takes_one_argument(transport):
            raise ValueError(f"transports.{name} must take one argument, the message")
    for place, mailbox in {"mail": mail, **{f"senders.{key}": own for key, own in senders.items()}}.items():
        if mailbox.transport is not None and mailbox.transport not in transports:
            raise ValueError(
                f"{place}.transport: {mailbox.transport[:40]!r} is not in [transports] (it has: "
                f"{', '.join(transports) or 'none'}). For SMTP or the outbox, leave transport out"
            )
    for key, sender in senders.items():
        if sender.transport and sender.smtp_url:
            raise ValueError(f"senders.{key} has both transport and smtp_url. Keep one")


def _takes_one_argument(transport: Callable[..., object]) -> bool:
    """Found out at the first call instead, it would make every delivery uncertain."""
    try:
        # A function that is not written in Python may have no signature to read.
        with suppress(ValueError):
            inspect.signature(transport).bind(None)
    except TypeError:
        return False
    return True
