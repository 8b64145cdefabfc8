"""What counts as plain text, an address and a mention of a site, wherever they come from."""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, NewType
from urllib.parse import urlsplit

from baton.errors import InvalidInput

if TYPE_CHECKING:
    from pydantic import ValidationError

# An operator's message less what it quotes. Only such text may name a site, a recipient or a sender.
OwnWords = NewType("OwnWords", str)

# Controls could drive a terminal; direction overrides and zero-width marks hide text from a reviewer.
_UNSEEN = re.compile(
    "\x1b\\[[0-9;]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u200b\u202a-\u202e\u2060\u2066-\u2069\ufeff"
    "\ud800-\udfff\U000e0000-\U000e007f]"
)
_ACCENT = re.compile("[\u0300-\u036f]")
# Unicode does not take these apart into a letter and an accent.
_BARE_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe"}
)
# A keyboard or a word processor puts these in place of the apostrophe and the hyphen.
_AS_TYPED = str.maketrans("’‘ʼ´′‐‑", "'''''--")
# Each run of what a local part may hold is matched whole, so the tail of an address is never one itself.
_ADDRESS_OR_WORD = re.compile(
    r"(?P<local>[\w.!#$%&'*+/=?^`{}~’‘ʼ´′‐‑–\u0300-\u036f\u0900-\u0eff-]++)"
    r"(?:@(?P<domain>(?>(?:[\w-]{1,63}\.){1,8}[\w-]{1,62}[^\W_]))(?!_*[^\W_]|@))?"
)
# Punctuation, emphasis or a label such as "to=" before an address.
_BEFORE_ADDRESS = re.compile(r"(?:\W|\w+\.{3}|(?:to|e-?mail|address|recipient)=)*+", re.IGNORECASE)
_PART_OF_URL = re.compile(r"//|[\w.-]+\.[a-z]{2,24}/|\d+/", re.IGNORECASE)
_BETWEEN_ADDRESSES = re.compile(r"[\s,;:|<>()\[\]\"]+")
_SITE = re.compile(
    r"https?://[^\s<>\"“”，。]+"
    r"|(?<![\w@./-])(?:(?:[\w-]{1,63}\.){1,8}[^\W\d_]{2,24}|\d{1,3}(?:\.\d{1,3}){3}|localhost(?=:))"
    r"(?::\d{1,5})?(?![\w@-])(?:/[^\s<>\"“”，。]*)?",
    re.IGNORECASE,
)
_COUNTRY_ENDING = re.compile(r"com|net|(?:(?:com?|net|ne)\.)?[a-z]{2}")
# A file's name, Node.js, or two sentences with no space between them.
_NOT_A_SITE = re.compile(
    r"[^/]+\.(?:js|ts|pdf|docx?|xlsx?|csv|txt|png|jpe?g|toml|json|html?"
    r"|(?!(?:Com|Org|Net|Io|Ai|Co|De|Example)$)[A-Z][a-z]+)"
)
_URL = re.compile(
    r"(?:https?://(?:localhost|\[[\da-f:]+\])"
    r"|(?:https?://)?(?:(?:[\w-]{1,63}\.){1,8}(?:[^\W\d_]{2,24}|xn--[\w-]+)\.?|\d{1,3}(?:\.\d{1,3}){3})"
    r"|localhost(?=:))(?::\d{1,5})?(?:[/?#]\S*)?",
    re.IGNORECASE,
)
_BETWEEN_SITES = re.compile(r"[\s|<>\"]+|[,;](?=\s|$|www\.|https?:)")
_PROFILE_HOST = re.compile(
    r"(?:^|\.)(?:linkedin|facebook|instagram|twitter|xing|tiktok|youtube|crunchbase)\.(?:com?\.)?[a-z]+$"
    r"|^(?:x\.com|fb\.com|lnkd\.in|linktr\.ee|app\.apollo\.io|app(?:-\w+)?\.hubspot\.com)$"
    r"|\.(?:force|my\.salesforce)\.com$"
)

_ASKING = (
    r"\b(?:write|draft|make|turn|give|do|need|want|like|prepare|compose|create|now|also|and)"
    r"(?: (?:me|us|them|him|her|it|this|that|up|into|\S+@\S+)){0,2} (?:an?|another|one more)"
    r"(?: (?!(?:note|e-?mail|mail|about|on|to|for|that|which|their|his|her|from|with)\b)[\w-]+){0,3}? "
)
_TEXTS = (
    r"(?:linked-?in|xing|slack|whatsapp|text|direct|connection) (?:connection )?"
    r"(?:note|message|dm|invit\w+|request|comment)|post|tweet|sms|dm|inmail|blurb|bio|caption"
)

# A version of a draft, in running text.
REF = re.compile(r"(?<![\w.+@-])([a-z0-9]{4,32}@[0-9]{1,6})(?![\w@-]|\.\w)")


class Site(NamedTuple):
    host: str
    source: str


def plain(text: str) -> str:
    """The text with Unix line ends, and without characters that a reader would not see."""
    lines = (_UNSEEN.sub("", line).rstrip() for line in text.splitlines())
    return unicodedata.normalize("NFC", "\n".join(lines)).strip()


def visible(text: str) -> str:
    """The text with a JSON escape in place of each character that a reader would not see. Lines stay."""
    return "".join(char if char.isprintable() or char == "\n" else json.dumps(char)[1:-1] for char in text)


def one_line(text: str) -> str:
    return " ".join(plain(text).split())


def fold(text: str) -> str:
    """The text without case, accents or full-width forms."""
    if text.isascii():
        return text.lower()
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text.casefold().replace("’", "'")))
    return unicodedata.normalize("NFC", bare)


def searchable(*texts: str | None) -> str:
    """The texts' words, each once and folded. What is stored and what is looked for both pass through it."""
    folded = fold(plain(" ".join(filter(None, texts)))).translate(_BARE_LETTERS).translate(_AS_TYPED)
    return " ".join(dict.fromkeys(folded.split()))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def address(text: str) -> str:
    """A valid email address in the lower-case form that Baton stores and compares."""
    # Imported late: it is slow to load, and reading the inbox does not need it.
    from email_validator import EmailNotValidError, validate_email

    try:
        typed = text.strip().translate(_AS_TYPED)
        checked = validate_email(typed, check_deliverability=False, test_environment=True)
        if "–" in typed:
            raise EmailNotValidError("It has a dash where only a hyphen can stand.")
    except EmailNotValidError as error:
        raise InvalidInput(f"{one_line(text)[:80]!r} is not an email address. {error}") from error
    return checked.normalized.lower()


def ascii_domain(domain: str) -> str:
    """The domain in lower-case ASCII (IDNA). Raises `UnicodeError` if there is no such form."""
    if domain.isascii():
        return domain.lower()
    # Python's own codec follows IDNA 2003, which would send mail for straße.de to strasse.de.
    import idna

    return idna.encode(domain, uts46=True).decode()


def on_the_wire(address: str) -> str:
    """An address or a bare domain as it is sent. The part before the @ has no ASCII form, and stays."""
    local, at, domain = address.rpartition("@")
    return f"{local}{at}{ascii_domain(domain)}"


def addresses_in(text: str) -> list[str]:
    """What looks like an address in prose, whole and in order of mention. It may still be invalid."""
    return list(dict.fromkeys(filter(None, map(_address_of, _ADDRESS_OR_WORD.finditer(text)))))


def without_addresses(text: str, mark: str = " ") -> str:
    return _ADDRESS_OR_WORD.sub(lambda found: mark if _address_of(found) else found[0], text)


def _address_of(found: re.Match[str]) -> str | None:
    after_another = found.string.endswith("@", 0, found.start())
    if not found["domain"] or after_another or _PART_OF_URL.match(found["local"]):
        return None
    local = _BEFORE_ADDRESS.sub("", found["local"].translate(_AS_TYPED), count=1)
    if found.string.startswith("_", found.end()):
        local = local.lstrip("_")
    return f"{local}@{found['domain']}".lower() if local else None


def listed_addresses(cell: str) -> Iterator[str]:
    """The valid addresses in a cell of a list. Unlike in prose, no part of a mistyped one counts."""
    for word in _BETWEEN_ADDRESSES.split(cell):
        if "@" in word.lstrip("*@"):
            with suppress(InvalidInput):
                yield address(word.strip("'.‘’“”"))


def company_domain(email: str | None) -> str | None:
    """The domain of an address, unless it is a free-mail provider's and so names no company."""
    domain = (email or "").rpartition("@")[2]
    return domain if domain and not is_free_mail(domain) else None


def is_free_mail(domain: str) -> bool:
    """Whether the people at this domain have nothing to do with each other."""
    provider, _, ending = domain.lower().partition(".")
    return domain.lower() in _free_mail() or (
        f"{provider}.*" in _free_mail() and _COUNTRY_ENDING.fullmatch(ending) is not None
    )


@cache
def _free_mail() -> frozenset[str]:
    return frozenset(Path(__file__).with_name("free_mail.txt").read_text("utf-8").split())


def sites_in(text: str) -> list[str]:
    """URLs and bare domains in order of mention, leaving out those that are part of an address."""
    found = _SITE.findall(without_addresses(text))
    sites = dict.fromkeys(site.rstrip(".,;:!?)]'") for site in found)
    return [site for site in sites if not _NOT_A_SITE.fullmatch(site)]


def kind_asked_for(words: str, own_kinds: Iterable[str] = ()) -> str | None:
    """The kind of which the words ask for a new one: "write a short post" asks for a `text`."""
    nouns = {name: name.replace("_", "[ _-]") for name in own_kinds} | {"text": _TEXTS, "email": "e-?mail"}
    said = one_line(words).casefold()
    found = {kind: re.search(rf"{_ASKING}(?:{noun})(?![\w-])", said) for kind, noun in nouns.items()}
    starts = {kind: one.start() for kind, one in found.items() if one}
    return min(starts, key=starts.__getitem__, default=None)


def company_site(cell: str) -> Site | None:
    """The first URL or domain that could be a company's own, which a profile on a network is not."""
    for word in _BETWEEN_SITES.split(cell):
        url = word.lstrip("'(").rstrip(").,;")
        host = _host(url) if _URL.fullmatch(url) else None
        if host and not (_PROFILE_HOST.search(host) or is_free_mail(host)):
            return Site(host, url)
    return None


def _host(url: str) -> str | None:
    try:
        host = urlsplit(url if url.lower().startswith(("http://", "https://")) else f"//{url}").hostname
    except ValueError:
        return None
    return host and host.rstrip(".").removeprefix("www.")


def explain(error: "ValidationError") -> str:
    """One line that names each wrong field."""
    problems = (
        f"{'.'.join(map(str, problem['loc']))}: {problem['msg'].removeprefix('Value error, ')}".lstrip(": ")
        for problem in error.errors()[:5]
    )
    return "; ".join(problems)


def read_utf8(path: Path, max_bytes: int) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
        if len(data) > max_bytes:
            raise InvalidInput(f"{path} is larger than {max_bytes // 1_000_000} MB. Split it.")
        return data.decode("utf-8-sig")
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InvalidInput(f"{path}, line {line} is not UTF-8. Save the file as UTF-8.") from error
