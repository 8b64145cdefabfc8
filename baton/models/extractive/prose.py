"""Read text by rules: its sentences, word stems and language, and the patterns in `cues.toml`."""

import re
import tomllib
from pathlib import Path

QUOTATION = re.compile(r'"[^"\n]{1,600}"|“[^“”\n]{1,600}”|„[^„“\n]{1,600}“|«[^«»\n]{1,600}»')

_DENSE = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"[{_DENSE}]{{1,2}}|[^\W_{_DENSE}]+(?:['’.,-][^\W_{_DENSE}]+)*")
_STOP = re.compile(
    rf"(?P<quoted>{QUOTATION.pattern})"
    r"|(?<!\b\w)(?<!\b[A-Z][a-z])(?<!\b(?:Inc|Ltd|Mrs|Mme|Sra|Mio|Mrd|bzw|sog|ggf))"
    r"(?<!\b(?:ca|vs))(?<!\b(?:Prof|inkl))\.(?= )"
    r"|[!?।؟](?= )|[。！？]"
)
_ORDINAL = re.compile(r"(?<=\b\d\d\.) (?:Jan|Feb|Mär|Apr|Mai|Ju[nl]i|Aug|Sep|Okt|Nov|Dez|Jahrh)")
_GRAMMAR = {
    "en": "the and of to is are we our you your with for that this it from has have was by at on in a an",
    "de": "der die das und ist sind wir unser unsere sie ihre mit für von den dem ein eine auf zu im bei in",
    "fr": "le la les et est sont nous notre nos vous votre avec pour des du de un une dans qui au aux à en",
    "es": "el la los las y es son nuestro nuestra su sus con para del de un una en que por al a se",
    "it": "il la le i gli e è sono siamo nostro nostra con per di del della un una in che a al",
    "pt": "o os as e é são nosso nossa com para de do da dos das um uma em que por ao a se",
    "nl": "de het een en is zijn wij we onze uw met voor van in op die dat bij",
}
_SMALL_WORDS = {language: frozenset(words.split()) for language, words in _GRAMMAR.items()}
_FILLERS = "about their they them who what which how into more than can help helps so all any as or"
_EMPTY = frozenset(_FILLERS.split()).union(*_SMALL_WORDS.values())


def words(text: str) -> list[str]:
    """In scripts that have no spaces, two characters count as a word."""
    return _WORD.findall(text)


def stems(text: str) -> set[str]:
    found = (word for word in words(text.casefold().replace("-", " ")) if word not in _EMPTY)
    return {word.removesuffix("ing").removesuffix("ed").rstrip("es")[:6] or word for word in found}


def sentences(text: str) -> list[str]:
    """One line's sentences. A quotation is never split."""
    ends = [stop.end() for stop in _STOP.finditer(text) if _ends(stop)]
    pieces = (text[start:end].strip() for start, end in zip([0, *ends], [*ends, len(text)], strict=True))
    return [piece for piece in pieces if piece]


def unquoted(text: str) -> str:
    return QUOTATION.sub(" ", text)


def language_of(text: str) -> str | None:
    """The language whose small words show most, if any do."""
    found = set(words(text.casefold()))
    best = max(_SMALL_WORDS, key=lambda language: len(found & _SMALL_WORDS[language]))
    return best if found & _SMALL_WORDS[best] else None


def _ends(stop: re.Match[str]) -> bool:
    if stop["quoted"] and stop[0][:-1].rstrip()[-1] not in ".!?。":
        return False
    following = stop.string[stop.end() : stop.end() + 2].strip()
    return not following[:1].islower() and not _ORDINAL.match(stop.string, stop.end())


def _any_line(lines: str) -> re.Pattern[str]:
    return re.compile("|".join(line.strip() for line in lines.strip().splitlines()), re.IGNORECASE)


_CUE_LINES = tomllib.loads(Path(__file__).with_name("cues.toml").read_text("utf-8"))

CUES = {name: _any_line(lines) for name, lines in _CUE_LINES.items()}
