"""Text between Slack and the desk: Slack's markup and length limits, and commands without a slash.

Slack allows no slash commands in a thread, so `@Baton approve REF` stands for `/approve REF`.
"""

import re
from collections.abc import Iterator
from html import escape as escape_html
from xml.sax.saxutils import unescape

from baton import next_steps
from baton.text import plain

SECTION_CHARS = 3_000

_TAG = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")

_WITH_REF = "show|approve|reject|revise|withdraw|reopen"
_SET = re.compile(r"set\s+`?([a-z0-9]+@\d+)`?(\s+[^\s=]+=.*)", re.IGNORECASE | re.DOTALL)
_ALONE = "inbox|facts|preferences|help"
_ON_A_VERSION = re.compile(rf"({_WITH_REF})\s+`?([a-z0-9]+@\d+)`?[.!:]?(\s.*)?", re.IGNORECASE | re.DOTALL)
# A digit tells a bare id from a word, as in "approve this".
_BARE = re.compile(
    rf"{_ALONE}|({_WITH_REF})\s+(?=[a-z]*\d)[a-z0-9]+|strike\s[\d\s,]+"
    r"|suppress\s+\S+\.[\w-]+|preferences(\s+delete\s+\w+|(\s+(sender|company)=\S+){1,2})",
    re.IGNORECASE,
)
_NAMED = re.compile(
    rf"(?<!\S)/(?:({_WITH_REF}|{_ALONE}|strike|set)|correct|add|paste|remember|suppress|reply|received)(?![\w/])"
)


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


def to_command(text: str) -> str:
    """The message as the desk reads it. Only an exact command becomes one; a question never does.

    "add", "correct", "paste" and "remember" begin too many requests to the writer, so they keep their slash.
    So does "suppress" with a reason.
    """
    text = plain(text)
    if match := _ON_A_VERSION.fullmatch(text):
        verb, ref, note = match[1].lower(), match[2], match[3] or ""
        if verb == "revise" or not note.endswith(("?", "？")):
            return f"/{verb} {ref}{note}"
    if (match := _SET.fullmatch(text)) and not text.endswith(("?", "？")):
        return f"/set {match[1]}{match[2]}"
    return f"/{text}" if _BARE.fullmatch(text) else text or "/help"


def approved_ref(message: str) -> str | None:
    match message.split(maxsplit=2):
        case [command, ref, *_] if command.lower() == "/approve":
            return ref
    return None


def worded(said: str) -> str:
    """What Baton says, with its next steps worded for a chat, and slash commands as they are typed here."""
    return _NAMED.sub(lambda command: f"@Baton {command[1] or command[0]}", next_steps.in_chat(said))
