"""Slack allows no slash commands in a thread, so `@Baton approve REF` stands for `/approve REF`."""

import re

from baton.text import plain

_WITH_REF = "show|approve|reject|revise|withdraw|reopen"
_ALONE = "inbox|facts|preferences|help"
_ON_A_VERSION = re.compile(rf"({_WITH_REF})\s+`?([a-z0-9]+@\d+)`?[.!:]?(\s.*)?", re.IGNORECASE | re.DOTALL)
# A digit tells a bare id from a word, as in "approve this".
_BARE = re.compile(
    rf"{_ALONE}|({_WITH_REF})\s+(?=[a-z]*\d)[a-z0-9]+|strike\s[\d\s,]+"
    r"|preferences(\s+delete\s+\w+|(\s+(sender|company)=\S+){1,2})",
    re.IGNORECASE,
)
_NAMED = re.compile(rf"(?<!\S)/(?:({_WITH_REF}|{_ALONE}|strike)|correct|add|paste|remember)(?![\w/])")


def slashed(text: str) -> str:
    """The message as the desk reads it. Only an exact command becomes one; a question never does.

    "add", "correct", "paste" and "remember" begin too many requests to the writer, so they keep their slash.
    """
    text = plain(text)
    if match := _ON_A_VERSION.fullmatch(text):
        verb, ref, note = match[1].lower(), match[2], match[3] or ""
        if verb == "revise" or not note.endswith(("?", "？")):
            return f"/{verb} {ref}{note}"
    return f"/{text}" if _BARE.fullmatch(text) else text or "/help"


def approved_ref(message: str) -> str | None:
    match message.split(maxsplit=2):
        case [command, ref, *_] if command.lower() == "/approve":
            return ref
    return None


def respelled(reply: str) -> str:
    """A reply, with the commands that it offers as they are typed in Slack."""
    return _NAMED.sub(lambda command: f"@Baton {command[1] or command[0]}", reply)
