"""Turns and drafts for a chat that renders Markdown. Only what this module writes is markup."""

import re
from collections.abc import Callable, Iterable
from urllib.parse import quote

from baton import replies
from baton.fronts import reply_lines
from baton.records import Claim, Draft, Turn
from baton.text import one_line, plain

Linker = Callable[[str], str]
"""Makes a path on this server into an absolute URL."""

# These become character references. A backslash will not do, as chats read \[ as the start of a formula,
# and nor will a code block, as they look for tags such as <think> before they parse any Markdown.
_INLINE = re.compile(r"[\\`*\[\]<>|~$]|&(?=#|\w{1,32};)|:(?=:)|(?<![^\W_])_|_(?![^\W_])")
_BLOCK = re.compile(r"^(?=[#+=-]|:-)|^\d{1,9}(?=[.)](?:\s|$))")
_LINE_BREAK = "  \n"


def text(words: str) -> str:
    """Markdown that reads as exactly these words, line for line."""
    return _LINE_BREAK.join(map(_line, plain(words).split("\n")))


def turn(ended: Turn, link: Linker) -> str:
    """A draft for review comes before the reply that reports it, and one that an answer shows after."""
    parts = [draft(one, link) for one in ended.for_review]
    parts += [text(_reply(ended)), *(draft(one, link) for one in ended.drafts if one.ref in ended.shown)]
    if ended.suggestions:
        parts += [f"**{reply_lines.SUGGESTED}**", *map(_line, ended.suggestions)]
    return "\n\n".join(parts)


def draft(shown: Draft, link: Linker) -> str:
    """All that would be sent, what it rests on, and where to review it."""
    headers = f"From: {shown.from_header}\nTo: {shown.to or 'nobody yet'}\nSubject: {shown.subject}"
    parts = [
        f"**Draft {shown.ref}** · {shown.status.replace('_', ' ')} · {_line(one_line(_origin(shown)))}",
        _quoted(f"{headers}\n\n{shown.body}"),
        _section("Sources", map(_claim, shown.claims)),
        _section("Flags", (_item(f"{flag.kind}: {flag.text}") for flag in shown.flags)) or "No flags.",
        _section("The approval agent notes", [_item(shown.risk)] if shown.risk else []),
        f"Review: <{review_url(shown, link)}>",
    ]
    return "\n\n".join(filter(None, parts))


def review_url(shown: Draft, link: Linker) -> str:
    return quote(link(f"/review/{shown.ref}"), safe=":/@%[]")


def _reply(ended: Turn) -> str:
    """The turn's reply, with each draft's state brought up to date, as it may be shown again later."""
    lines = []
    for line in ended.reply.split("\n"):
        if stated := reply_lines.state_in(ended, line):
            lines.append(replies.state(stated))
        elif not (offered := reply_lines.decision_in(ended, line)) or offered.status == "pending":
            lines.append(line)
    return "\n".join(lines)


def _origin(shown: Draft) -> str:
    if shown.edited_by:
        return f"edited by {shown.edited_by}"
    return f"written by {replies.model_label(shown.model or 'a model')}"


def _claim(claim: Claim) -> str:
    quotes = (f"  {_item(f'“{source.quote}” {source.url}')}" for source in claim.sources)
    return "\n".join([_item(claim.text), *quotes])


def _section(title: str, items: Iterable[str]) -> str:
    listed = "\n".join(items)
    return listed and f"**{title}**\n\n{listed}"


def _item(words: str) -> str:
    return f"- {_line(one_line(words))}"


def _quoted(words: str) -> str:
    return "\n".join(f"> {line}" for line in text(words).split("\n"))


def _line(words: str) -> str:
    escaped = _INLINE.sub(lambda found: f"&#{ord(found[0])};", words.strip())
    return _BLOCK.sub(r"\g<0>\\", escaped, count=1)
