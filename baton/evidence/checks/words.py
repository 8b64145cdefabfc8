"""Words reduced to a form in which a paraphrase and its source can be compared."""

import re
import tomllib
from collections.abc import Callable, Hashable, Iterable
from functools import lru_cache, wraps
from importlib.resources import files
from itertools import groupby
from typing import TypeVar

from baton.text import fold

_CACHED_TEXTS = 256
_MAX_CACHED_CHARS = 2_000

_Reading = TypeVar("_Reading", bound=Hashable)

LEXICON = tomllib.loads(files(__package__).joinpath("lexicon.toml").read_text(encoding="utf-8"))

CJK = "\u3040-\u30ff\u3400-\u9fff"
LETTER = rf"[^\W\d_{CJK}]"
_WORD = re.compile(rf"{LETTER}+(?:'{LETTER}+)?|[\u30a0-\u30ff]+|[\u3400-\u9fff]+")
IDEOGRAPH = re.compile(f"[{CJK}]")

_CLITIC = re.compile(r"^(?:[cdjlmnst]|qu)'|'\w{1,2}$")
_ENDING = re.compile(r"(?<=\w{3})(?:ations?|ings?|ie[sd]|e[sdn]|ers?|ly|(?<!s)s|e|y)$")
_DOUBLED = re.compile(r"(\w)\1$")


def memoized(read: Callable[[str], _Reading]) -> Callable[[str], _Reading]:
    """Cache the results for the latest short texts, since every rule reads the same few sentences.

    Callers share the results, so they must be immutable.
    """
    cached = lru_cache(maxsize=_CACHED_TEXTS)(read)

    @wraps(read)
    def recall(text: str) -> _Reading:
        return cached(text) if len(text) <= _MAX_CACHED_CHARS else read(text)

    return recall


def listed(entries: str) -> list[str]:
    return fold(entries).split()


def _root(word: str) -> str:
    return _DOUBLED.sub(r"\1", _ENDING.sub("", word))[:7]


_GRAMMAR = {name: frozenset(listed(entries)) for name, entries in LEXICON["grammar"].items()}
GRAMMAR = frozenset[str]().union(*_GRAMMAR.values())
_SAME = {
    _root(word): _root(group.split("/")[0])
    for group in listed(LEXICON["words"]["same"])
    for word in group.split("/")
}


@lru_cache(maxsize=20_000)
def stem(word: str) -> str:
    root = _root(word)
    return _SAME.get(root, root)


OUTREACH = frozenset(map(_root, listed(LEXICON["words"]["outreach"])))


@memoized
def words(text: str) -> tuple[str, ...]:
    """Folded words in order. Chinese and Japanese, which have no spaces, give pairs of characters."""
    found: list[str] = []
    for word in _WORD.findall(fold(text)):
        if not word.isascii() and IDEOGRAPH.match(word):
            found += (word[at : at + 2] for at in range(len(word) - 1))
        elif word.endswith("n't") or word == "cannot":
            found.append("not")
        else:
            found.append(_CLITIC.sub("", word) if "'" in word else word)
    return tuple(found)


@memoized
def content(text: str) -> tuple[str, ...]:
    """The stems of the words that are not grammar, in order."""
    return tuple(stem(word) for word in words(text) if word not in GRAMMAR and len(word) > 1)


@lru_cache(maxsize=20_000)
def is_everyday(word: str) -> bool:
    return word in GRAMMAR or len(word) < 2 or _root(word) in OUTREACH


@memoized
def substance(text: str) -> frozenset[str]:
    """The stems that say more than any letter to a stranger would."""
    return frozenset(stem(word) for word in words(text) if not is_everyday(word))


def we_phrases(text: str) -> set[str]:
    """Each "we" with the words after it: too many for two writers to share by chance."""
    # These vanish from "we'll" and "we're", so they must vanish when written out too.
    found = [word for word in words(text) if word not in ("will", "would", "are", "have")]
    return {" ".join(found[at : at + 8]) for at, word in enumerate(found[:-7]) if word == "we"}


def language(text: str, default: str = "en") -> str:
    """The language whose grammar the text uses most, or `default` where it gives no clear sign."""
    if not text.isascii() and 4 * len(IDEOGRAPH.findall(text)) > len(text):
        return "ja" if re.search("[\u3040-\u30ff]", text) or default == "ja" else "zh"
    found = words(text)
    counts = {name: sum(map(grammar.__contains__, found)) for name, grammar in _GRAMMAR.items()}
    best = max(counts, key=counts.__getitem__)
    return best if counts[best] > counts.get(default, 0) else default


def either(entries: Iterable[str]) -> str:
    """A pattern for any of the folded entries, longest first, that does not end inside a word."""
    return f"(?:{_branches(sorted(entries))}(?!(?<=[a-z]){LETTER}))"


def _branches(entries: list[str]) -> str:
    """Sorted entries as a tree, so that a start that they share is tried once: "t(?:en|wo)"."""
    branches = [
        re.escape(first) + _branches([entry[1:] for entry in alike])
        for first, alike in groupby(filter(None, entries), key=lambda entry: entry[0])
    ]
    if "" in entries:
        branches.append("")
    return branches[0] if len(branches) == 1 else f"(?:{'|'.join(branches)})"
