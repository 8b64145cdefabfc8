"""Separate what the author wrote from what they quote, our own footer above all."""

import re
from collections.abc import Iterable

_LINE_CHARS = 300
_MARK = re.compile(r"\s{0,8}[>|｜＞]")
_YEAR = re.compile(r"(?<!\d)20\d\d(?!\d)|\d\d?[./-]\d\d?[./-]\d\d")
_TIME = re.compile(r"\d[:.h]\d\d")
_NAMED_ADDRESS = re.compile(r"<\s?[^\s<>@]+@[^\s<>]+")
_FIELD = re.compile(r"\*?([^\W\d][^:：*]{0,19}?)\s?\*?[:：](?!//)")
_FROM = re.compile(r"from|von|de|da|van|från|fra|od|от|від|lähettäjä|kimden|差出人|发件人|寄件者|보낸 ?사람")
_RULE = re.compile(r"[-_=*\s]*|-{2,}[^-]{3,40}-{2,}")
_LINK = r"[\s>|:<(\[]{0,20}https?://\S+"
# A shorter footer, such as "Unsubscribe", is also what a person would write.
_MIN_FOOTER_BYTES = 16


def new_text(text: str, footers: Iterable[str]) -> str:
    """The text without quotes and without our footers. Answers between and below quotes are kept."""
    ours = _any_of(footers)
    lines = text.split("\n")
    kept: list[str] = []
    while (start := _quote_start(lines)) is not None:
        kept += lines[:start]
        marked = next((at for at, line in enumerate(lines[start : start + 5]) if _MARK.match(line)), None)
        if marked is None:
            # Nothing marks where this quote ends, but our footer does: an answer may stand below it.
            pieces = ours.split("\n".join(lines[start:]))
            wrote_above = any(line.strip() and not _MARK.match(line) for line in kept)
            lines = pieces[-1].split("\n") if len(pieces) > 1 and not wrote_above else []
            break
        lines = lines[start + max(marked, 1) :]
    # The footer goes first, as a mail program that wraps a quoted line may leave its end unmarked.
    unquoted = [line for line in ours.sub("", "\n".join(kept + lines)).split("\n") if not _MARK.match(line)]
    while unquoted and _RULE.fullmatch(unquoted[-1][:_LINE_CHARS]):
        unquoted.pop()
    return re.sub(r"\n{3,}", "\n\n", "\n".join(unquoted)).strip()


def answers_footer(text: str, footers: Iterable[str]) -> bool:
    """Whether the author cut the quote down to our footer, and so is answering that."""
    quoted = "\n".join(line for line in text.split("\n") if _MARK.match(line))
    rest, found = _any_of(footers).subn("", quoted)
    return bool(found) and not re.search(r"\w", rest) and bool(_MARK.match(text.lstrip()))


def _any_of(footers: Iterable[str]) -> re.Pattern[str]:
    """Matches a footer however it was wrapped, marked or punctuated, with the link that may follow it."""
    patterns = []
    for footer in sorted(set(footers), key=len, reverse=True):
        if letters := re.findall(r"[^\W_]", footer):
            optional = "?" if len("".join(letters).encode()) >= _MIN_FOOTER_BYTES else ""
            patterns.append(r"[\W_]{0,20}".join(letters) + rf"[.!。]?(?:{_LINK}){optional}")
    return re.compile("|".join(patterns) or "(?!)", re.IGNORECASE)


def _quote_start(lines: list[str]) -> int | None:
    """The first line that introduces a quote: "On Monday, Sam wrote:", or a block of headers."""
    import quotequail

    short = [line[:_LINE_CHARS].strip() for line in lines]
    own = next((at for at in range(len(short)) if _introduces(short, at)), None)
    # quotequail would join a marked line to the next one.
    before = ["" if _MARK.match(line) else line for line in short[: None if own is None else own + 2]]
    top, *quote = quotequail.quote("\n".join(["", *before]), limit=len(lines) + 2, quote_intro_line=True)
    if not quote:
        return own
    known: int = top[1].count("\n")
    return known if own is None else min(known, own)


def _introduces(lines: list[str], at: int) -> bool:
    """Go by the shape, for the languages that quotequail lacks."""
    line = lines[at]
    if not line or _MARK.match(line):
        return False
    if field := _FIELD.match(line):
        block = [below for below in lines[at : at + 8] if below][:4]
        fields = [below for below in block if _FIELD.match(below)]
        dated = any(_YEAR.search(below) and _TIME.search(below) for below in fields[1:])
        if _FROM.fullmatch(field[1].lower()):
            return len(fields) > 1 and (dated or "@" in " ".join(fields))
        if "@" in line and len(fields) == 4 and dated:
            return True
    if not _YEAR.search(line):
        return False
    following = lines[at + 1] if at + 1 < len(lines) else ""
    if not line.endswith((":", "：")) and _TIME.search(line) and not _YEAR.search(following):
        line = f"{line} {following}"
    above_mark = any(map(_MARK.match, lines[at + 1 : at + 3])) and _TIME.search(line)
    return line.endswith((":", "：")) and bool(_NAMED_ADDRESS.search(line) or above_mark)
