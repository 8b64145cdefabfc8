"""What every rule is given: a `Statement` from a draft, and the `Support` that may back it."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from baton.evidence.checks import quantities
from baton.evidence.checks.sentences import split
from baton.evidence.checks.words import CJK, IDEOGRAPH, content, language, memoized, we_phrases
from baton.records import Flag, Source
from baton.text import addresses_in, fold, one_line, sites_in

# Every address and site has a dot inside it, or a colon.
_SIGN_OF_LINK = re.compile(r"\.\S|:")
_TOKEN = re.compile(rf"[^\s，。{CJK}]+")


class Links(NamedTuple):
    addresses: list[str]
    sites: list[str]


def links_in(text: str) -> Links:
    """Addresses and sites, also where Chinese or Japanese runs up to them without a space."""
    if not _SIGN_OF_LINK.search(text):
        return Links([], [])
    spaced = IDEOGRAPH.sub(" ", text)
    return Links(addresses_in(spaced), sites_in(spaced))


@memoized
def prose(text: str) -> str:
    """The text without its addresses and sites, whose letters and digits are not words and numbers."""
    if not _SIGN_OF_LINK.search(text):
        return text
    return _TOKEN.sub(
        lambda token: " ; " if "." in token[0][:-1] and any(links_in(token[0])) else token[0], text
    )


@dataclass
class Line:
    """One sentence of the evidence."""

    text: str

    @cached_property
    def folded(self) -> str:
        return fold(self.text)

    @cached_property
    def content(self) -> tuple[str, ...]:
        return content(self.text)

    @cached_property
    def figures(self) -> quantities.Figures:
        return quantities.read(prose(self.text))


@dataclass(eq=False)
class Support:
    """A fact's quotes, a point of the profile, or something that the operator said."""

    text: str
    sources: list[Source]
    default_language: str = "en"

    @cached_property
    def lines(self) -> list[Line]:
        return [Line(sentence) for sentence in split(self.text)]

    @cached_property
    def stems(self) -> set[str]:
        return {stem for line in self.lines for stem in line.content}

    @cached_property
    def marks(self) -> set[str]:
        """The stems and figures by which it can be recognised in a sentence."""
        return self.stems | {amount.mark for line in self.lines for amount in line.figures.amounts}

    @cached_property
    def we_phrases(self) -> set[str]:
        return we_phrases(self.text)

    @cached_property
    def language(self) -> str:
        return language(self.text, self.default_language)

    @cached_property
    def links(self) -> Links:
        return links_in(self.text)


def lines_of(supports: list[Support]) -> list[Line]:
    return [line for support in supports for line in support.lines]


def marks_of(supports: list[Support]) -> set[str]:
    return set[str]().union(*(support.marks for support in supports))


def stems_of(supports: list[Support]) -> set[str]:
    return set[str]().union(*(support.stems for support in supports))


@dataclass(frozen=True)
class Statement:
    """The part of a `sentence` that a rule checks. `basis` names the evidence in a flag."""

    text: str
    sentence: str
    evidence: list[Support]
    basis: str = "the evidence"
    language: str = "en"
    asks_for_call: bool = False
    is_subject: bool = False

    @property
    def translated(self) -> bool:
        return any(support.language != self.language for support in self.evidence if support.sources)

    def flag(self, kind: str, words: str, problem: str) -> Flag:
        as_written = re.search(re.escape(words), self.sentence, re.IGNORECASE)
        return flag(kind, as_written[0] if as_written else words, problem, self.sentence)

    def unbacked(self, kind: str, words: str) -> Flag:
        return self.flag(kind, words, f"is not in {self.basis}")


def flag(kind: str, words: str, problem: str, sentence: str) -> Flag:
    shown = one_line(words)
    shown = shown if len(shown) <= 80 else f"{shown[:79]}…"
    return Flag(kind=kind, text=f"“{shown}” {problem}.", sentence=sentence)


def words_of(raised: Flag) -> str:
    """The words that a flag names, or its whole sentence where they were cut short."""
    shown = raised.text.partition("“")[2].rpartition("”")[0]
    return shown if shown and not shown.endswith("…") else raised.sentence or ""
