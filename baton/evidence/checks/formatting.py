"""Mend what a model leaves in a plain-text mail: markup, escapes, a subject line and a sign-off.

Patterns are used rather than a Markdown renderer, which would also reflow text that was right.
"""

import html
import re
from collections.abc import Callable, Iterator

from baton.evidence.checks.sentences import split
from baton.evidence.checks.statement import flag
from baton.records import Flag
from baton.text import fold

_SIGNATURE_LINES = 10
_SIGNATURE_WORDS = 10
_LINK = r"https?://[^\s()]{1,500}|mailto:[^\s()]{1,300}|www\.[^\s()]{1,500}"


def _spelled_out(link: re.Match[str]) -> str:
    label, target = link["label"].strip(), link["target"].removeprefix("mailto:")
    return target if label in target else f"{label} ({target})"


def _unescaped(found: re.Match[str]) -> str:
    if found["code"]:
        return chr(int(found["code"], 16))
    return found["path"] or found["sign"] or {"n": "\n", "t": " ", "r": ""}[found["control"]]


_MENDS: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (
        r"(?P<path>\b[A-Z]:\\\S+)|\\{1,2}(?:(?P<control>[nrt])|u(?P<code>(?![dD][89a-fA-F])[0-9a-fA-F]{4})"
        r"|(?P<sign>[\"'*_$%&#.!-]))",
        _unescaped,
    ),
    (r"&(?:[a-zA-Z]{2,8}|#\d{1,6}|#x[0-9a-fA-F]{1,5});", lambda entity: html.unescape(entity[0])),
    (r"^ *(?:```|~~~)[\w-]* *$\n?|^ *(?:[-*_=] ?){3,}$\n?|^ *#{1,6} +(?!\d)", ""),
    (r"(?i)<a [^<>]{0,200}?href=[\"'](?P<target>[^\"'<>]+)[\"'][^<>]*>(?P<label>[^<>]*)</a>", _spelled_out),
    (rf"!?\[(?P<label>[^\[\]\n]{{1,200}})\]\((?P<target>{_LINK})\)", _spelled_out),
    (r"(?i)<br ?/?>\n?|</li>\n?", "\n"),
    (r"(?i)</?(?:p|div|h[1-6]|ul|ol|html|body)(?: [^<>=]{1,30}=[^<>]{0,200})?>", "\n\n"),
    (r"(?i)</?(?:b|strong|i|em|u|span|font|code)(?: [^<>=]{1,30}=[^<>]{0,200})?>", ""),
    (r"(?i)<li>|^\* +", "- "),
    (r"(?<![A-Za-z0-9*])(\*{2,3})(?=[^\s*])([^\n]{1,600}?)(?<=[^\s*])\1(?![0-9*])", r"\2"),
    (r"(?<![A-Za-z0-9*/])\*(?=[^\s*.,)])([^*\n]{1,600})(?<=\S)\*(?![A-Za-z0-9*])", r"\1"),
    (r"(?<![^\s(])(?!__[a-z]+__)(_{1,2})(?=[^\s_])([^_\n]{1,600})(?<=\S)\1(?![\w@/]|\.\w)", r"\2"),
    (r"(?<![\w`])`([^`\n]{1,600})`(?![\w`])", r"\1"),
    (r"\n\s*\n\s*\n", "\n\n"),
]
_SUBJECT = r"(?:subject(?: line)?|betreff|objet|asunto|件名|主题) ?[:：]"
_HEADERS = re.compile(
    rf"\A(?:here(?: is|['’]s) [^\n]{{0,60}}:\s*(?={_SUBJECT}))?"
    rf"(?:{_SUBJECT}[^\n]{{0,200}}\n\s*|(?:to|from): [^\n]*@[^\n]*\n\s*|body:\s*)+",
    re.IGNORECASE,
)
_LEFT_OVER = re.compile(
    r"(?<![\d ])\*\*|\*\*(?![\d ])|~~|```|(?<!\w)__[^\W_]+__|\]\([^\s()]*\)"
    r"|</[a-z]\w*>|<[a-z]+ [a-z-]+=|\\u[0-9a-f]{4}"
    rf"|&(?:amp|lt|gt|quot|nbsp|#\d+);|^\|.*\|$|^> |^{_SUBJECT}",
    re.IGNORECASE,
)
_FAREWELL = (
    r"(?:with )?(?:(?:best|kind|kindest|warm|warmest) )?(?:regards|wishes)|(?:all the )?(?:very )?best"
    r"|(?:yours )?(?:sincerely|faithfully|truly)(?: yours)?|yours|cheers|warmly|respectfully|cordially"
    r"|(?:talk|speak) soon|take care|(?:mit )?(?:\w+ )?gr(?:ü|ue|u)(?:ß|ss)(?:en?)?|(?:bien )?cordialement"
    r"|bien à vous|(?:un )?(?:cordial )?saludos?(?: cordiales)?|atentamente|此致|敬礼|敬具"
)
_THANKS = r"(?:many )?thanks(?: again)?|thank you|danke|vielen dank|merci|gracias"
_CLOSING = re.compile(rf"(?:{_FAREWELL}|(?P<thanks>{_THANKS}))(?:[,.!，]|$)\s*(?P<rest>.*)", re.IGNORECASE)
_CLOSING_AFTER_SENTENCE = re.compile(
    rf"(?<=[.!?]) +(?=(?:{_FAREWELL}|{_THANKS}),(?: (?-i:[A-Z])[^.!?\n]*)?$)", re.IGNORECASE | re.MULTILINE
)
_POSTSCRIPT = re.compile(r"\n+(?=P\.? ?S\b)")
_PROSE = re.compile(r"^(?:[-•]|\d+[.)]) |[?？。]$| [a-z]+(?: [a-z]+ .*)?[.!]$|^[a-z]+ [a-z]+ ")


def plain_subject(subject: str) -> str:
    return re.sub(rf"(?i)^{_SUBJECT}\s*", "", _without_markup(subject))


def plain_body(body: str, signers: list[str]) -> str:
    """The body as plain text with no sign-off, since code adds one.

    `signers` are the sender's names. With none, code adds no sign-off, and so the text keeps its own.
    """
    text = _HEADERS.sub("", _without_markup(body))
    if not signers:
        return text
    letter, *postscripts = _POSTSCRIPT.split(text)
    return "\n\n".join([_unsigned(letter, signers), *postscripts])


def check_formatting(subject: str, body: str, signers: list[str]) -> Iterator[Flag]:
    """Flag what could not be mended safely."""
    for sentence in (subject, *split(body)):
        if found := _LEFT_OVER.search(sentence):
            yield flag("formatting", found[0], "is markup, and would be sent as it stands", sentence)
    for line in map(str.strip, body.splitlines()[1:] if signers else ()):
        closing = _CLOSING.fullmatch(line)
        if _signs(line, signers[:1]) or (closing and not closing["thanks"] and not closing["rest"]):
            yield flag("formatting", line, "looks like a sign-off, and Baton adds the signature", line)


def _without_markup(text: str) -> str:
    for pattern, mended in _MENDS:
        text = re.sub(pattern, mended, text, flags=re.MULTILINE)
    return text.strip()


def _unsigned(letter: str, signers: list[str]) -> str:
    """Cut at the first closing or sender's name after which no line is prose."""
    lines = _CLOSING_AFTER_SENTENCE.sub("\n", letter).splitlines()
    filled = [at for at, line in enumerate(lines) if line.strip()]
    cut = None
    # The line after a greeting is the note itself, whatever it looks like.
    opening = 2 if filled and lines[filled[0]].rstrip().endswith(",") else 1
    for at in reversed(filled[opening:][-_SIGNATURE_LINES:]):
        line = lines[at].strip()
        if _signs(line, signers) or _closes(line, is_last=at == filled[-1], is_signed=cut is not None):
            cut = at
        elif _is_prose(line):
            break
    return letter if cut is None else "\n".join(lines[:cut]).rstrip()


def _closes(line: str, is_last: bool, is_signed: bool) -> bool:
    if closing := _CLOSING.fullmatch(line):
        if closing["rest"]:
            return closing["rest"][0].isupper() and not _is_prose(closing["rest"]) and not closing["thanks"]
        # A last "Thanks!" is a sentence of the note.
        return not (closing["thanks"] and is_last and line[-1] in ".!")
    return line == "--" or (line.endswith(",") and (len(line.split()) <= 4 or is_signed))


def _signs(line: str, signers: list[str]) -> bool:
    """Whether the line is one of the sender's names, alone or before a title or company."""
    closing = _CLOSING.fullmatch(line)
    signed = fold(closing["rest"] if closing else line).strip("-–—~ .")
    names = {fold(signer).strip(" .") for signer in signers if signer.strip(" .")}
    first = re.split(r",| [|·•/–—-] | \(| from | at ", signed)[0].removeprefix("the ").removesuffix(" team")
    return signed in names or (first in names and not _is_prose(line))


def _is_prose(line: str) -> bool:
    return len(line.split()) > _SIGNATURE_WORDS or bool(_PROSE.search(line))
