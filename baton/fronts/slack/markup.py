"""Slack's markup: undone in what people write, and kept out of what Baton posts."""

import re
from collections.abc import Iterator
from html import escape as escape_html
from xml.sax.saxutils import unescape

SECTION_CHARS = 3_000

_TAG = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")


def typed(text: str, bot: str) -> str:
    """The message as its author typed it, without mentions of the bot."""
    return unescape(_TAG.sub(lambda tag: _untagged(tag[1], tag[2], bot), text)).strip()


def escape(text: str) -> str:
    return escape_html(text, quote=False)


def size(text: str) -> int:
    """Its length at the strictest: escaped, and in UTF-16 units."""
    return len(escape(text).encode("utf-16-le")) // 2


def clipped(text: str, limit: int) -> str:
    return text if size(text) <= limit else f"{next(pieces(text, limit - 1))}…"


def pieces(text: str, limit: int = SECTION_CHARS) -> Iterator[str]:
    """All of the text in runs that fit, broken after a line or a word where there is one."""
    start = used = 0
    for end, character in enumerate(text):
        if (used := used + size(character)) > limit:
            half = (start + end) // 2
            cut = text.rfind("\n", half, end) + 1 or text.rfind(" ", half, end) + 1 or end
            yield text[start:cut]
            start, used = cut, size(text[cut : end + 1])
    yield text[start:]


def _untagged(target: str, label: str | None, bot: str) -> str:
    if target == f"@{bot}":
        return ""
    if target.startswith(("@", "#", "!")):
        return f"{target[0].replace('!', '@')}{(label or target[1:]).lstrip('@')}"
    # Slack makes a link of a bare domain by putting http:// before it. Any other label hides its target.
    return label if label and target == f"http://{label}" else target.removeprefix("mailto:")
