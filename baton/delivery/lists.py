"""Reading an address or a domain as people type it."""

import re
from contextlib import suppress

from baton.errors import InvalidInput
from baton.text import address, listed_addresses, one_line

_DOMAIN = re.compile(r"(?:https?://|\*?@|\*?\.)?(?:www\.(?=[^.]+\.))?([^\s@/]+?)\.?/?", re.IGNORECASE)
MAX_DOMAIN_CHARS = 300


def entry(text: str) -> str:
    """One address or domain, in the form that is stored."""
    addresses = list(listed_addresses(text))
    if len(addresses) > 1 or not (found := addresses[0] if addresses else domain_in(text)):
        raise InvalidInput(f"{one_line(text)[:80]!r} is neither an email address nor a domain.")
    return found


def domain_in(text: str) -> str | None:
    """The domain, if the text is nothing else but for a comment after it."""
    name = text.partition(" #")[0].strip()
    if "." in name and len(name) <= MAX_DOMAIN_CHARS and (match := _DOMAIN.fullmatch(name)):
        with suppress(InvalidInput):
            return address(f"x@{match[1]}").partition("@")[2]
    return None
