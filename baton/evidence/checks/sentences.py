"""A draft's sentences, and the facts that its markers cite."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field

from baton.records import MAX_SENTENCE_CHARS

_MARKER = r"[\[【](?:facts? ?)?\d{1,3}(?: ?[,;，、] ?\d{1,3}){0,20}[\]】]"
# A run of markers goes with one space beside it, so that no gap is left before the full stop.
_RUN = rf"{_MARKER}(?:,? ?{_MARKER})*"
_MARKERS = re.compile(rf"^{_RUN} ?| {_RUN}(?!\w)|{_RUN}", re.IGNORECASE | re.MULTILINE)
QUOTATION = re.compile(
    r'"[^"\n]{1,600}"|“[^“”\n]{1,600}”|„[^„“\n]{1,600}“|«[^«»\n]{1,600}»|「[^「」\n]{1,600}」'
)
_END = re.compile(
    rf"(?P<quoted>{QUOTATION.pattern})|[.!?…][)'’]?(?=\s)|[。！？]|(?P<line>\n)",
)
_ABBREVIATION = re.compile(
    r"(?:\b(?:Mr|Mrs|Ms|Dr|Prof|St|Sr|Sra|Mme|Nr|Mio|Mrd|vs|ca|bzw|approx|[A-Za-z])|^\s*\d{1,2})\.$"
)
_CARRIES_ON = re.compile(r" ?[a-zà-ÿ(]|(?<=\d\.) (?:Jan|Feb|Mär|Apr|Mai|Ju[nl]i|Aug|Sep|Okt|Nov|Dez)")
_NUMBER_FOLLOWS = re.compile(r"(?<=\b(?:Jan|Feb|Mar|Apr|Aug|Sep|Oct|Nov|Dec)\.) \d|(?<=\bNo\.) \d")
_PIECE = re.compile(rf".{{1,{MAX_SENTENCE_CHARS}}}(?!\S)|.{{1,{MAX_SENTENCE_CHARS}}}", re.DOTALL)


@dataclass
class Sentence:
    text: str
    cited: list[int] = field(default_factory=list)


def read_markers(marked: str) -> tuple[str, list[Sentence]]:
    """The text without its markers, and its sentences with the fact numbers that each cites."""
    text = _MARKERS.sub("", marked)
    places = list(spans(text))
    sentences = [Sentence(text[start:end].strip()) for start, end in places]
    ends = [end for _, end in places]
    removed = 0
    for marker in _MARKERS.finditer(marked) if sentences else ():
        index = min(bisect_left(ends, marker.start() - removed), len(ends) - 1)
        sentences[index].cited += map(int, re.findall(r"\d+", marker[0]))
        removed += len(marker[0])
    return text, sentences


def split(text: str) -> list[str]:
    return [text[start:end].strip() for start, end in spans(text)]


def spans(text: str) -> Iterator[tuple[int, int]]:
    """Where each sentence starts and ends. One that runs on is cut, as rules read it once for each word."""
    start = 0
    for end in [*(stop.end() for stop in _END.finditer(text) if _ends(stop, text)), len(text)]:
        for piece in _PIECE.finditer(text, start, end):
            if length := len(piece[0].rstrip()):
                yield piece.start(), piece.start() + length
        start = end


def _ends(stop: re.Match[str], text: str) -> bool:
    before = text[max(0, stop.end() - 8) : stop.end()]
    if stop["line"]:
        wrapped = before[-2:-1].isalnum() and text[stop.end() : stop.end() + 1].islower()
        return not wrapped or bool(re.match(r"\S*[@./]\w", text[stop.end() : stop.end() + 60]))
    if _CARRIES_ON.match(text, stop.end()) or _NUMBER_FOLLOWS.match(text, stop.end()):
        return False
    if stop["quoted"]:
        return before[-2] in ".!?" and text[stop.end() : stop.end() + 1].isspace()
    return not _ABBREVIATION.search(before.rpartition("\n")[2])
