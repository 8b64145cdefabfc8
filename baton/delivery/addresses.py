"""Addresses and domains: read as people type them, and put in the ASCII form that is sent and compared."""

import re
from collections.abc import Iterable
from contextlib import suppress

from baton.errors import InvalidInput
from baton.text import address, ascii_domain, listed_addresses, one_line

_DOMAIN = re.compile(r"(?:https?://|\*?@|\*?\.)?(?:www\.(?=[^.]+\.))?([^\s@/]+?)\.?/?", re.IGNORECASE)
MAX_DOMAIN_CHARS = 300


def address_or_domain(text: str) -> str:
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


def spellings(entries: Iterable[str]) -> set[str]:
    """Each address or domain in lower case, in both its ASCII and its Unicode form, as either is stored."""
    import idna

    found = set()
    for entry in filter(None, entries):
        local, at, domain = entry.lower().rpartition("@")
        found.add(entry.lower())
        with suppress(UnicodeError):
            found |= {f"{local}{at}{form}" for form in (ascii_domain(domain), idna.decode(domain))}
    return {one_line(entry) for entry in found}
