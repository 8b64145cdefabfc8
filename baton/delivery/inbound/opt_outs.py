"""Whether a person's words ask us to stop writing. The phrases are in `opt_outs.toml`."""

import re
import tomllib
import unicodedata
from functools import cache
from pathlib import Path
from typing import Literal

from baton.text import without_addresses

Certainty = Literal["sure", "unsure"] | None

# In a longer text a clear phrase may be about something else.
_MAX_SURE_CHARS = 700
_MAX_SENTENCE_CHARS = 1_000
_SENTENCE = re.compile(r"[^.!?。؟\n]+[.!?。؟]*")
# A line break inside a sentence, as opposed to one after a greeting or in a signature.
_WRAP = re.compile(r"(?<=[^\n]{45})\n(?!\n)|\n(?=[a-z])")
_LINK = re.compile(r"https?://\S+")
_IN_QUOTATION_MARKS = re.compile(r"[\"“„«][^\"“”«»\n]{1,200}[\"”“»]")
_AS_TYPED = str.maketrans(
    {"’": "'", "‘": "'", "`": "'", "ı": "i", "ł": "l", "đ": "d", "ø": "o", "ß": "ss", "ς": "σ"}
)


def judge(text: str) -> Certainty:
    """Sure only of a plain request. Whatever else hints at one is unsure, and a person reads it."""
    sentences = [
        sentence
        for sentence in _sentences(text)
        if not _phrases("boilerplate").search(sentence) or _phrases("clear").search(sentence)
    ]
    whole = " ".join(sentences)
    bare = any(is_command(sentence) for sentence in sentences[:2])
    clear = [sentence for sentence in sentences if _phrases("clear").search(sentence)]
    if bare or clear:
        plain = [sentence for sentence in clear if _is_plain(sentence)]
        others = [sentence for sentence in sentences if sentence not in clear]
        mixed = _phrases("keen").search(whole) or (bare and any("?" in other for other in others))
        # A lone "Stop." may begin any reply.
        brief = len(whole) <= (_MAX_SURE_CHARS if plain else 100)
        return "sure" if (plain or bare) and brief and not mixed else "unsure"
    hinted = any(_hints(sentence) for sentence in sentences)
    curt = any(_phrases("refusal").fullmatch(_bare(sentence)) for sentence in sentences[:2])
    return "unsure" if hinted or curt or _is_foreign(whole) else None


def is_command(text: str) -> bool:
    """Whether the text is nothing but a word such as "unsubscribe"."""
    return _phrases("command").fullmatch(_bare(_folded(text))) is not None


def has_request(text: str) -> bool:
    """Whether a clear phrase stands in a text that is mostly not a person's own, such as a subject."""
    sentences = (sentence for sentence in _sentences(text) if not _phrases("boilerplate").search(sentence))
    return any(_phrases("clear").search(sentence) for sentence in sentences)


def is_hinted(text: str) -> bool:
    return any(map(_hints, _sentences(text)))


def is_blank(text: str) -> bool:
    """Whether there is nothing but what a phone adds."""
    return not re.sub(r"(?im)^(?:sent from|get outlook for) .{0,40}$|[\s.-]", "", text)


def _is_plain(sentence: str) -> bool:
    """Whether the request is the author's own, and neither denied nor tied to a condition."""
    own = _IN_QUOTATION_MARKS.sub(" ", sentence)
    rest, found = _phrases("clear").subn(" ", own)
    asks = "?" in rest and not _phrases("please").search(rest)
    # "I am not interested, remove me" denies nothing, and "do not remove me" does.
    clauses = re.split(r"[,;:–—]| - | (?:and|so) ", _phrases("clear").sub("\0", own))
    denied = any(_phrases("negation").search(clause) for clause in clauses if "\0" in clause)
    doubtful = _phrases("condition").search(rest) or _phrases("boilerplate").search(sentence)
    return bool(found) and not (asks or denied or doubtful)


def _hints(sentence: str) -> bool:
    sentence = _phrases("harmless").sub(" ", sentence)
    denied = _phrases("negation").search(sentence) and _phrases("writing").search(sentence)
    return bool(denied or _phrases("hint").search(sentence))


def _is_foreign(text: str) -> bool:
    """Whether the text has no common word of any language that has phrases here."""
    words = re.findall(r"[^\W\d_]+", text)
    return (len(words) > 3 or not text.isascii()) and bool(words) and not _phrases("common").search(text)


def _sentences(text: str) -> list[str]:
    joined = _WRAP.sub(" ", without_addresses(_LINK.sub("http", text), "address"))
    found = (" ".join(sentence.split()) for sentence in _SENTENCE.findall(_folded(joined)))
    return [
        sentence[start : start + _MAX_SENTENCE_CHARS]
        for sentence in found
        for start in range(0, len(sentence), _MAX_SENTENCE_CHARS - 100)
    ]


def _bare(sentence: str) -> str:
    return " ".join(re.findall(r"\w+", _phrases("please").sub(" ", sentence)))


def _folded(text: str) -> str:
    """In lower case and without accents, which people often leave out."""
    return _unaccented(text.casefold())


def _unaccented(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.translate(_AS_TYPED))
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f\u064b-\u0655]", "", letters))


@cache
def _languages() -> dict[str, dict[str, list[str]]]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


@cache
def _phrases(name: str) -> re.Pattern[str]:
    """One list of every language, as one pattern. See the head of the file for how a phrase is written."""
    by_words: list[str] = []
    anywhere: list[str] = []
    for language, lists in _languages().items():
        for phrase in lists.get(name, []):
            pattern = _unaccented(phrase.replace("~", r"\w*").replace(" … ", r",? (?:\S+ ){0,4}?"))
            unspaced = language in ("arabic", "chinese", "hebrew", "hindi", "japanese", "korean", "thai")
            (anywhere if unspaced else by_words).append(pattern)
    return re.compile("|".join([rf"(?<!\w)(?:{'|'.join(by_words)})(?!\w)", *anywhere]))
