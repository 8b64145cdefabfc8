"""Separates a person's own words from the attached files that a chat front pastes into their message."""

import re

from baton.errors import InvalidInput
from baton.text import plain

NOT_READ = "Attachments are not read. To give evidence, use /paste TEXT."

_TAGS = ("source", "context", "attached_files", "attachment")
_LIBRECHAT = "Attached document(s):"
_OPENING = re.compile(rf"<({'|'.join(_TAGS)})[\s>]|{re.escape(_LIBRECHAT)}")
_OPEN_WEBUI_PROMPT = "### Task:"


def found_in(message: str) -> bool:
    return _OPENING.search(message) is not None


def own_words(message: str) -> str:
    """What the person typed.

    A file can hold a closing tag of its own, so all from the first opening to the last closing goes.
    """
    if not (opening := _OPENING.search(message)):
        return message.strip()
    before, rest = message[: opening.start()].strip(), message[opening.start() :]
    end = _last_closing(rest)
    after = rest[end:].strip().removeprefix("<user_query>").removesuffix("</user_query>") if end else ""
    return f"{'' if before.startswith(_OPEN_WEBUI_PROMPT) else before}\n{after}".strip()


def required_words(message: str) -> str:
    if opening := _unclosed(message):
        raise InvalidInput(
            f"{opening!r} starts an attachment that is never closed, so your own words cannot be found. "
            "Nothing was done. Take it out and send the message again."
        )
    if not (words := plain(own_words(message))):
        raise InvalidInput(f"The message has no words of your own. {NOT_READ}")
    return words


def _last_closing(text: str) -> int:
    """Where the last closing tag ends, or 0."""
    closings = [f"</{tag}>" for tag in _TAGS] + (["\n```"] if _LIBRECHAT in text else [])
    return max((text.rfind(closing) + len(closing) for closing in closings if closing in text), default=0)


def _unclosed(message: str) -> str | None:
    if not (first := _OPENING.search(message)):
        return None
    rest = message[first.start() :]
    # Open WebUI's own prompt names tags that it does not close.
    if first[1] and f"</{first[1]}>" not in rest and not message.lstrip().startswith(_OPEN_WEBUI_PROMPT):
        return first[0].strip()
    last = _OPENING.search(rest, _last_closing(rest))
    return last[0].strip() if last else None
