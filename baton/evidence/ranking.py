"""Choose the passages worth a model's attention, within a budget of tokens."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from baton.evidence.passages import DENSE, weight
from baton.records import Page, Passage

# A passage is shown with its number, on a line of its own.
_TOKENS_PER_LINE = 3
_STEM_CHARS = 5
_REPEAT_OVERLAP = 0.8

_WORD = re.compile(r"[^\W_]+")
_DENSE = re.compile(f"[{DENSE}]+")
_SENTENCE = re.compile(r"[.。।][\"'”’»)」]?$")
_MARKED_HEADING = re.compile(r"#{1,6} .{1,80}$")
_FIGURE = re.compile(r"\d")
_NAME = re.compile(r"[a-z,] [A-Z][a-z]")
_OURSELVES = re.compile(
    r"\b(?:we|our|wir|unser\w*|nous|notre|nuestr\w+|nostr\w|wij|onze)\b|我们|公司|当社|弊社", re.IGNORECASE
)
_SMALL_PRINT = re.compile(
    r"©|\b(?:(?:use|uses|accept) cookies|cookie (?:policy|settings)|enable javascript|newsletter"
    r"|privacy policy|all rights reserved|terms of (?:use|service)|subscribe"
    r"|sign (?:up|in)|log ?in|click|(?:read|learn) more|(?:contact|call|email) us|add to cart|datenschutz\w*"
    r"|klicken|anmelden|warenkorb|abonn\w+)\b|版权所有|隐私政策|クッキー|プライバシー",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class _Entry:
    order: int
    page: Page
    passage: Passage
    terms: frozenset[str]


def select(pages: Sequence[Page], goal: str, budget_tokens: int) -> list[tuple[Page, Passage]]:
    """The best passages that fit the budget, without repeats, in reading order."""
    chosen: list[_Entry] = []
    for entry in _ranked(_entries(pages), _terms(goal)):
        cost = tokens_in(entry.passage.text) + _TOKENS_PER_LINE
        if cost <= budget_tokens and not any(_repeats(entry, other) for other in chosen):
            chosen.append(entry)
            budget_tokens -= cost
    return [(entry.page, entry.passage) for entry in sorted(chosen, key=lambda entry: entry.order)]


def relevant(pages: Sequence[Page], words: str, most: int) -> list[tuple[Page, Passage]]:
    """The passages that bear most on the words, in reading order. Where there are few, all of them.

    A passage counts with its page's title and its heading. A word counts less each time that a chosen
    passage has it, so that one topic cannot crowd out another.
    """
    entries, wanted = _under_headings(pages), _terms(words)
    counts = Counter(term for entry in entries for term in entry.terms & wanted)
    weights = {
        term: math.log(1 + len(entries) / count) * (1 if len(term) > 3 or _DENSE.match(term) else 0.25)
        for term, count in counts.items()
    }
    left = {entry.order: entry.terms & wanted for entry in entries}
    chosen: list[int] = []
    while left and len(chosen) < most:
        chosen.append(best := max(left, key=lambda order: math.fsum(weights[term] for term in left[order])))
        weights |= {term: weights[term] / 2 for term in left.pop(best)}
    return [(entries[order].page, entries[order].passage) for order in sorted(chosen)]


def _under_headings(pages: Sequence[Page]) -> list[_Entry]:
    entries: dict[str, _Entry] = {}
    for page in pages:
        heading = ""
        for passage in page.passages:
            if passage.kind == "heading" or _MARKED_HEADING.match(passage.text):
                heading = passage.text
            elif passage.text not in entries:
                terms = _terms(f"{page.title} {heading} {passage.text}")
                entries[passage.text] = _Entry(len(entries), page, passage, terms)
    return list(entries.values())


def tokens_in(text: str) -> int:
    """An estimate that needs no tokenizer: four bytes a token, and a token for each dense character."""
    dense = 0 if text.isascii() else sum(map(len, _DENSE.findall(text)))
    return math.ceil((len(text.encode()) + dense) / 4)


def _entries(pages: Sequence[Page]) -> list[_Entry]:
    entries: dict[str, _Entry] = {}
    for page in pages:
        for passage in page.passages:
            entry = _Entry(len(entries), page, passage, _terms(passage.text))
            entries.setdefault(passage.text.casefold(), entry)
    return list(entries.values())


def _terms(text: str) -> frozenset[str]:
    """Word stems, and pairs of characters in the scripts that put no space between words."""
    text = text.casefold()
    runs = [] if text.isascii() else _DENSE.findall(text)
    pairs = [run[start : start + 2] for run in runs for start in range(max(1, len(run) - 1))]
    words = _WORD.findall(_DENSE.sub(" ", text) if runs else text)
    return frozenset(filter(None, map(_stem, words))).union(pairs)


@lru_cache(maxsize=10_000)
def _stem(word: str) -> str:
    """A word's stem, or nothing for a single letter."""
    if word.isdigit():
        return word
    return (word.removesuffix("ing").rstrip("es")[:_STEM_CHARS] or word) if len(word) > 1 else ""


def _ranked(entries: list[_Entry], goal: frozenset[str]) -> list[_Entry]:
    counts = Counter(term for entry in entries for term in entry.terms & goal)
    # Short words are mostly grammar, however rare they are on a small site.
    rarity = {
        term: math.log(1 + len(entries) / count) * (1 if len(term) > 3 or _DENSE.match(term) else 0.25)
        for term, count in counts.items()
    }
    relevance = [math.fsum(rarity[term] for term in entry.terms & goal) for entry in entries]
    best = max([*relevance, math.log(2 + len(entries))])
    return sorted(entries, key=lambda entry: -_worth(entry) * (1 + 3 * relevance[entry.order] / best))


def _worth(entry: _Entry) -> float:
    """How much a passage is likely to say about the company, whatever the goal."""
    page, passage, text = entry.page, entry.passage, entry.passage.text
    names_company = bool(page.site_name) and page.site_name.split()[0].casefold() in text.casefold()
    factors = (
        (page.origin == "operator", 4.0),
        (passage.kind == "metadata", 1.3),
        (passage.kind == "heading", 0.6),
        (_SENTENCE.search(text[-3:]), 1.5),
        (text.endswith(("?", "？", "!", "！", "…", "...")), 0.5),
        (_FIGURE.search(text), 1.4),
        (_NAME.search(text), 1.1),
        (names_company or _OURSELVES.search(text), 1.4),
        (_SMALL_PRINT.search(text), 0.15),
    )
    fullness = min(weight(text), 100) / 100
    # Pages lead with what matters. This also shares the budget between a long page and short ones.
    earliness = 1 + 10 / (10 + passage.number)
    return fullness * earliness * math.prod(factor for applies, factor in factors if applies)


def _repeats(entry: _Entry, other: _Entry) -> bool:
    """Whether `other` already says nearly all that `entry` does, each of its figures included."""
    new = entry.terms - other.terms
    return len(new) < (1 - _REPEAT_OVERLAP) * len(entry.terms) and not any(map(str.isdigit, new))
