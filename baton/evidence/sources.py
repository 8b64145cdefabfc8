"""What an operator may name as a source, and which site it belongs to. Nothing here uses the network."""

import re
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from baton.errors import InvalidInput
from baton.text import one_line

MAX_URL_CHARS = 2000

_DEFAULT_PORTS = {"http": 80, "https": 443}
_SCHEME = re.compile(r"([a-z][a-z0-9+-]+):(?!\d+(?:[/?#]|$))", re.IGNORECASE)
_CREDENTIALS = re.compile(r"\w+://[^/?#]*@")
_HOST = re.compile(r"(?:[\w-]{1,63}\.)*[\w-]{1,63}\.?|[0-9a-f]*:[0-9a-f:.]+", re.ASCII)
# Endings that are not top-level domains, so that a mistyped file name is not looked up as a site.
_FILE_NAME = re.compile(r"\.(?:x?html?|txt|pdf|docx?|xlsx?|csv|json|eml|log)$", re.IGNORECASE)


def locate(source: str, *, files: bool) -> str:
    """The canonical URL of a URL, a bare domain or, where `files` allows it, a file."""
    source = source.strip()
    if len(source) > MAX_URL_CHARS:
        raise InvalidInput(f"A source has at most {MAX_URL_CHARS:,} characters. Give a URL or a domain.")
    if _CREDENTIALS.match(source):
        raise InvalidInput("A source cannot hold a user name or password. Give the site's address alone.")
    scheme = found[1].lower() if (found := _SCHEME.match(source)) else ""
    if scheme in _DEFAULT_PORTS:
        return _web_url(source)
    if files and (file := _existing_file(source, scheme)):
        return file.as_uri()
    if not scheme and (guess := _scheme_for(source)):
        return _web_url(f"{guess}://{source}")
    kinds = "a web address or a file that exists" if files else "a web address"
    raise InvalidInput(f"{one_line(source)[:120]!r} is not {kinds}. Give a site such as northwind.example.")


def host_of(url_or_domain: str) -> str:
    """The host in lower-case ASCII and without "www.", or "" where there is none."""
    text = url_or_domain.strip()
    try:
        host = urlsplit(text if _SCHEME.match(text) else f"//{text}").hostname or ""
        return host.encode("idna").decode().rstrip(".").removeprefix("www.")
    except ValueError:
        return ""


def same_site(url: str, other: str) -> bool:
    """Whether two results of `locate` share a host and a port. Moving to https or to "www." is no change."""
    return host_of(url) == host_of(other) != "" and urlsplit(url).port == urlsplit(other).port


def path_of(file_url: str) -> Path:
    # Imported late: it loads an HTTP client, and most sources are not files.
    from urllib.request import url2pathname

    return Path(url2pathname(urlsplit(file_url).path))


def _existing_file(source: str, scheme: str) -> Path | None:
    try:
        if scheme == "file" and host_of(source) not in ("", "localhost"):
            return None
        path = path_of(source) if scheme == "file" else Path(source).expanduser()
        return path.resolve() if path.is_file() else None
    except (OSError, ValueError, RuntimeError):
        return None


def _scheme_for(bare: str) -> str | None:
    """The scheme that a bare domain or address implies, or None if the text is neither."""
    host = host_of(bare)
    try:
        return "http" if host == "localhost" or ip_address(host).is_loopback else "https"
    except ValueError:
        return "https" if "." in host and not _FILE_NAME.search(host) else None


def _web_url(url: str) -> str:
    # Imported late: it is slow to load, and reviewing a draft does not need it.
    from w3lib.url import safe_url_string

    try:
        parts = urlsplit(safe_url_string(url))
        host, port = parts.hostname or "", parts.port
        if "@" in parts.netloc or not _HOST.fullmatch(host):
            raise ValueError("it names no valid host")
    except ValueError as error:
        raise InvalidInput(f"{one_line(url)[:120]!r} is not a valid URL: {error}.") from error
    authority = f"[{host}]" if ":" in host else host.rstrip(".")
    if port not in (None, _DEFAULT_PORTS[parts.scheme]):
        authority += f":{port}"
    canonical = parts._replace(netloc=authority, path=parts.path or "/", fragment="").geturl()
    if len(canonical) > MAX_URL_CHARS:
        raise InvalidInput(f"A URL has at most {MAX_URL_CHARS:,} characters once it is encoded.")
    return canonical
