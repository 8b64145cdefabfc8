"""Cut text into numbered passages, each short enough to quote whole."""

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

from baton.text import one_line

if TYPE_CHECKING:
    from baton.records import Passage

MAX_CHARS = 300

# Chinese, Japanese and Korean: a character says about as much as a short word.
DENSE = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"

_DENSE = re.compile(f"[{DENSE}]")
# A full stop after an initial, a short abbreviation or a German ordinal ends no sentence.
_SENTENCE_END = re.compile(
    r"(?:(?<!\b\w)(?<!\b\d\d)(?<!\b[A-Z][a-z])(?<!\b(?:Inc|Ltd|Mrs|bzw|Nos))\.|[!?।؟])[\"'”’»)]?(?= [^a-z])"
    r"|[。！？][”」』）]?"
)
_CLAUSE_END = re.compile(r"[,;:–—](?= )|[，；、]")
_WORD_END = re.compile(r"\S(?= )")


class Block(NamedTuple):
    """A paragraph, list item, table row or heading."""

    text: str
    kind: Literal["text", "heading", "metadata"] = "text"


def passages_of(blocks: Iterable[Block]) -> "list[Passage]":
    # Imported late: the parser's process uses this module, and records would double its time to start.
    from baton.records import Passage

    passages: dict[str, Passage] = {}
    for block in blocks:
        for text in _pieces(one_line(block.text)):
            if (key := text.casefold()) not in passages and any(map(str.isalnum, text)):
                passages[key] = Passage(number=len(passages) + 1, text=text, kind=block.kind)
    return list(passages.values())


def paragraphs_of(text: str) -> list[Block]:
    """Plain text as blocks. A line that was only wrapped is joined to the next."""
    paragraphs: list[list[str]] = []
    previous = ""
    for line in map(str.strip, text.splitlines()):
        if _runs_on(previous, line):
            paragraphs[-1].append(line)
        else:
            paragraphs.append([line])
        previous = line
    return [Block(" ".join(lines)) for lines in paragraphs]


def weight(text: str) -> int:
    """How much the text says, in characters of English."""
    return len(text) if text.isascii() else len(text) + 2 * len(_DENSE.findall(text))


def _runs_on(previous: str, line: str) -> bool:
    if not previous or not line or line.startswith(("- ", "* ", "•", "#")):
        return False
    return line[0].islower() or (50 <= len(previous) <= 120 and previous[-1] not in ".!?:。！？")


def _pieces(text: str) -> Iterator[str]:
    start = 0
    while len(text) - start > MAX_CHARS:
        end = start + _cut(text[start : start + MAX_CHARS + 2])
        yield text[start:end].strip()
        start = end
    yield text[start:].strip()


def _cut(window: str) -> int:
    """The last end of a sentence that fits, or failing that of a clause, or of a word."""
    for boundary, earliest in ((_SENTENCE_END, 20), (_CLAUSE_END, 100), (_WORD_END, 100)):
        if ends := [found.end() for found in boundary.finditer(window, earliest) if found.end() <= MAX_CHARS]:
            return ends[-1]
    return MAX_CHARS
