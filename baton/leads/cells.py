"""What a cell holds: text, addresses or a site."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from urllib.parse import urlsplit

from baton.leads.words import MAX_CELL_CHARS, pattern
from baton.text import is_free_mail, listed_addresses, one_line

_URL = re.compile(
    r"(?:https?://(?:localhost|\[[\da-f:]+\])"
    r"|(?:https?://)?(?:(?:[\w-]{1,63}\.){1,8}(?:[^\W\d_]{2,24}|xn--[\w-]+)\.?|\d{1,3}(?:\.\d{1,3}){3})"
    r"|localhost(?=:))(?::\d{1,5})?(?:[/?#]\S*)?",
    re.IGNORECASE,
)
_BETWEEN_SITES = re.compile(r"[\s|<>\"]+|[,;](?=\s|$|www\.|https?:)")
# A space or a comma in place of a dot leaves a valid address, but it is someone else's.
_BROKEN_ADDRESS = re.compile(
    r"(?:[a-z]+[ ,]|[^\W\d_]+(?:\. | \.))[\w.-]+@[\w.-]+|[\w.+-]+@[\w.-]+(?:,| \.|\. )[a-z]{2,3}"
)
_PLACEHOLDERS = frozenset({"", "-", "--", "–", "—", "n/a", "#n/a", "#nv", "null", "(no value)", "#ref!"})


class Site(NamedTuple):
    host: str
    source: str


def at(cells: list[str], column: int) -> str:
    """One line of bounded length. A short row's last cells are empty."""
    return one_line(cells[column][:MAX_CELL_CHARS]) if column < len(cells) and cells[column] else ""


def first_text(cells: list[str], columns: Iterable[int], limit: int) -> str | None:
    texts = (at(cells, column) for column in columns)
    return next((text[:limit].rstrip() for text in texts if text.lower() not in _PLACEHOLDERS), None)


def whole_addresses(cell: str) -> Iterator[str]:
    return iter(()) if _BROKEN_ADDRESS.fullmatch(cell) else listed_addresses(cell)


def site_in(cell: str) -> Site | None:
    """The first URL or domain that could be a company's own."""
    for word in _BETWEEN_SITES.split(cell):
        url = word.lstrip("'(").rstrip(").,;")
        host = _host(url) if _URL.fullmatch(url) else None
        if host and not (pattern("profile").search(host) or is_free_mail(host)):
            return Site(host, url)
    return None


def site_of(address: str) -> Site | None:
    domain = address.rpartition("@")[2]
    return None if is_free_mail(domain) else Site(domain, domain)


def _host(url: str) -> str | None:
    try:
        host = urlsplit(url if url.lower().startswith(("http://", "https://")) else f"//{url}").hostname
    except ValueError:
        return None
    return host and host.rstrip(".").removeprefix("www.")
