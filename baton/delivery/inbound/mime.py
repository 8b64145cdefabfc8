"""Take a message apart, within limits that keep a huge or deeply nested one cheap."""

import re
from collections.abc import Iterator
from contextlib import suppress
from email import message_from_bytes
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.policy import Compat32
from email.utils import getaddresses
from itertools import islice

from baton.errors import InvalidInput
from baton.text import address, one_line

# Of a message that passes any of these, only the start is read.
MAX_BYTES = 1_000_000
MAX_HTML_CHARS = 200_000
_MOST = (
    (re.compile(rb"\n"), 20_000),
    (re.compile(rb"\n--"), 1_000),
    (re.compile(rb"^content-type:\s{0,80}(?:multipart|message)/", re.IGNORECASE | re.MULTILINE), 30),
)
_MAX_HEADER_CHARS = 8_000
_MAX_CONTENT_HEADER_CHARS = 1_000
_MAX_SHOWN_CHARS = 1_000

# Mail programs write characters of the wider set under the narrower one's name.
_WIDER = {"gb2312": "gb18030", "gbk": "gb18030", "ks_c_5601-1987": "cp949", "shift_jis": "cp932"}
_WIDER |= {"iso-8859-1": "cp1252", "us-ascii": "utf-8", "iso-8859-8-i": "cp1255", "windows-874": "cp874"}
_SLOW_CODECS = ("punycode", "idna")
_EMBEDDED_IMAGE = re.compile(r"base64,[\w+/=\s]+")
_END_OF_PAGE = re.compile(r"</(?:html|body)>", re.IGNORECASE)
_UNSHOWN = ("style", "script", "title", "template")
_BLOCKS = ("p", "div", "br", "hr", "li", "tr", "table", "blockquote", "pre", "h1", "h2", "h3", "h4")


class _Bounded(Compat32):
    """Headers stay plain strings, as Python's own parser of them is slow or raises on bad ones."""

    def header_source_parse(self, sourcelines: list[str]) -> tuple[str, str]:
        name, value = super().header_source_parse(sourcelines)
        most = _MAX_CONTENT_HEADER_CHARS if name.lower().startswith("content-") else _MAX_HEADER_CHARS
        return name, value[:most]

    def header_fetch_parse(self, name: str, value: str) -> str:
        return _decoded(value.encode(errors="surrogateescape"), None)


def read(raw: bytes) -> tuple[Message, bool]:
    """The message, and whether only its start was read."""
    start = raw[:MAX_BYTES]
    for pattern, most in _MOST:
        if beyond := next(islice(pattern.finditer(start), most, None), None):
            start = start[: beyond.start()]
    try:
        message = message_from_bytes(start.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=_Bounded())
    except (RecursionError, ValueError, TypeError, LookupError) as error:
        raise InvalidInput("The message's MIME structure is too deep or too broken to be read.") from error
    if not any(name in message for name in ("From", "To", "Subject", "Message-ID", "Return-Path")):
        raise InvalidInput("This is not a mail message: it has no headers. Give the raw message, as in .eml.")
    return message, len(start) < len(raw)


def header(message: Message, name: str) -> str:
    value = " ".join(message.get(name, "").split())
    if value.isascii():
        with suppress(HeaderParseError, ValueError):
            words = decode_header(value)
            value = "".join(w if isinstance(w, str) else _decoded(w, charset) for w, charset in words)
    return one_line(value)[:_MAX_SHOWN_CHARS]


def author(message: Message) -> tuple[str, str | None]:
    """The name in `From`, and its address if that is valid."""
    # Split before it is decoded, so that an encoded name cannot pass for the address.
    written = " ".join(message.get("From", "")[:500].split())
    last = re.search(r"<([^<>]*)>[^<>]*$", written)
    with suppress(InvalidInput, IndexError, RecursionError):
        found = address(last[1] if last else getaddresses([written])[0][1])
        return header(message, "From").rpartition("<")[0].strip(' "')[:200], found
    return "", None


def own_parts(message: Message) -> Iterator[Message]:
    """The parts in order, without looking into an enclosed message or a report."""
    if message.get_content_maintype() == "multipart" and message.is_multipart():
        for part in inside(message):
            yield from own_parts(part)
    else:
        yield message


def inside(part: Message) -> list[Message]:
    payload = part.get_payload() if part.is_multipart() else []
    return [inner for inner in payload if isinstance(inner, Message)]


def content(part: Message) -> str:
    data = part.get_payload(decode=True)
    return _decoded(data, part.get_content_charset()) if isinstance(data, bytes) else ""


def body(message: Message) -> tuple[str, bool]:
    """What a reader is shown, as text with `>` before quoted lines, and whether that is only its start."""
    shown = [part for part in own_parts(message) if part.get_content_disposition() != "attachment"]
    # A multipart that is still one part has lost its boundary.
    texts = [
        p for p in shown if p.get_content_type() == "text/plain" or p.get_content_maintype() == "multipart"
    ]
    if (text := "\n".join(map(_plain_text, texts))).strip():
        return text, False
    pages = "".join(content(part) for part in shown if part.get_content_type() == "text/html")
    html = _EMBEDDED_IMAGE.sub("", pages)
    return _html_text(html[:MAX_HTML_CHARS]) if html else "", len(html) > MAX_HTML_CHARS


def _plain_text(part: Message) -> str:
    text = content(part).replace("\r\n", "\n")
    if str(part.get_param("format")).lower() != "flowed":
        return text
    joint = "" if str(part.get_param("delsp")).lower() == "yes" else " "
    lines: list[str] = []
    for line in text.split("\n"):
        if lines and lines[-1].endswith(" ") and lines[-1] != "-- " and ">" not in (line[:1], lines[-1][:1]):
            line = lines.pop()[:-1] + joint + line
        lines.append(line)
    return "\n".join(lines)


def _html_text(html: str) -> str:
    from bs4 import BeautifulSoup, Tag
    from bs4.element import NavigableString, PageElement

    # Python's own parser takes minutes over unclosed tags. The first tag keeps BeautifulSoup from warning
    # of text that looks like a URL or like XML, and lxml would stop at the end tags.
    soup = BeautifulSoup(f"<div>{_END_OF_PAGE.sub('', html)}", "lxml")
    lines = [""]
    # A stack, as a page may nest deeper than Python recurses. None stands for the end of a block.
    todo: list[tuple[PageElement | None, bool]] = [(soup, False)]
    while todo:
        node, quoted = todo.pop()
        name = node.name if isinstance(node, Tag) else ""
        if (node is None or name in _BLOCKS) and (lines[-1] or name in ("br", "p")):
            lines.append("")
        if isinstance(node, Tag) and name not in _UNSHOWN:
            quoted = quoted or name == "blockquote" or "yahoo_quoted" in node.get_attribute_list("class")
            todo += [(None, quoted)] if name in _BLOCKS else []
            todo += [(child, quoted) for child in reversed(node.contents)]
        elif type(node) is NavigableString and (lines[-1] or node.strip()):
            lines[-1] = (lines[-1] or "> " * quoted) + re.sub(r"\s+", " ", node)
    return "\n".join(line.strip() for line in lines)


def _decoded(data: bytes, charset: str | None) -> str:
    charset = "utf-8" if not charset or charset in _SLOW_CODECS else _WIDER.get(charset, charset)
    for attempt in (charset, "utf-8"):
        with suppress(LookupError, ValueError):
            return data.decode(attempt)
    with suppress(LookupError, ValueError):
        text = data.decode(charset, errors="replace")
        # Text that is mostly in its charset keeps it. Otherwise the label is wrong.
        if charset != "utf-8" or re.search("[^\x00-\x7f\ufffd]", text):
            return text
    return data.decode("cp1252", errors="replace")
