"""Turns and drafts for a chat that renders Markdown. Only what this module writes is markup."""

import re
from collections.abc import Callable, Iterable
from urllib.parse import quote

from baton import next_steps, replies
from baton.fronts import draft_labels, reply_lines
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
    """Markdown for what Baton says, with each next step worded for a chat."""
    return _exactly(next_steps.in_chat(words))


def _exactly(words: str) -> str:
    """Markdown that reads as exactly these words, line for line."""
    return _LINE_BREAK.join(map(_line, plain(words).split("\n")))


def turn(ended: Turn, link: Linker) -> str:
    """A draft for review comes before the reply that reports it, and one that an answer shows after."""
    parts = [draft(one, link) for one in ended.for_review]
    parts += [text(_reply(ended)), *(draft(one, link) for one in ended.drafts if one.ref in ended.shown)]
    if ended.suggestions:
        parts += [f"**{reply_lines.SUGGESTED}**", *map(_line, ended.suggestions)]
    return "\n\n".join(filter(None, parts))


def draft(shown: Draft, link: Linker) -> str:
    """All that would be sent, copied or run, what it rests on, and where to review it."""
    headers = "\n".join(f"{name}: {value}" for name, value in draft_labels.headers(shown).items())
    status, origin = shown.status.replace("_", " "), _line(one_line(draft_labels.origin(shown)))
    flags = _section(
        "Flags", (_item(f"{flag.kind}: {next_steps.in_chat(flag.text)}") for flag in shown.flags)
    )
    parts = [
        f"**{draft_labels.noun(shown)} {shown.ref}** · {status} · {origin}",
        _quoted(f"{headers}\n\n{draft_labels.content(shown)}"),
        _how_to_change(shown),
        _section("Sources", map(_claim, shown.claims)),
        flags or ("" if shown.call else "No flags."),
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
            # A tool's result may run to several lines, of which this is only the first.
            lines.append(
                line if f"{replies.state(stated)}\n" in f"{ended.reply}\n" else replies.state(stated)
            )
        elif not (offered := reply_lines.decision_in(ended, line)) or offered.status == "pending":
            lines.append(line)
    return "\n".join(lines)


def _how_to_change(shown: Draft) -> str:
    if not (shown.call and shown.status == "pending"):
        return ""
    return f"{draft_labels.RUNS_THE_TOOL} To change one: /set {shown.ref} NAME=VALUE"


def _claim(claim: Claim) -> str:
    quotes = (f"  {_item(f'“{source.quote}” {draft_labels.where_from(source)}')}" for source in claim.sources)
    return "\n".join([_item(claim.text), *quotes])


def _section(title: str, items: Iterable[str]) -> str:
    listed = "\n".join(items)
    return listed and f"**{title}**\n\n{listed}"


def _item(words: str) -> str:
    return f"- {_line(one_line(words))}"


def _quoted(words: str) -> str:
    return "\n".join(f"> {line}" for line in _exactly(words).split("\n"))


def _line(words: str) -> str:
    escaped = _INLINE.sub(lambda found: f"&#{ord(found[0])};", words.strip())
    return _BLOCK.sub(r"\g<0>\\", escaped, count=1)
