"""How well a sentence would serve, quoted alone, as a fact about the company that wrote it."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

from baton.models.extractive.cues import CUES
from baton.models.extractive.prose import sentences, stems, words

FEWEST_WORDS = 6
MOST_WORDS = 45
EASY_WORDS = 28

_WHOLE = re.compile(r"[^\W_].*(?<!\.)[.。।!！]")
_FIGURE = re.compile(r"(?<![\w.-])\d|[\u3400-\u9fff]\d")


@dataclass(frozen=True)
class Statement:
    """The best sentence of the passage or fact that has this number."""

    number: int
    text: str
    worth: float


def best_statements(passages: Mapping[int, str], company: str, goal: str, offer: str) -> list[Statement]:
    """One for each passage, in the passages' order. A worth of 0 means that it is unfit to quote."""
    found = []
    for number, passage in passages.items():
        rated = [
            Statement(number, text, worth(text, company) * _relevance(text, company, goal, offer))
            for text in sentences(passage)
        ]
        found.append(max(rated, key=lambda statement: statement.worth))
    return found


def worth(sentence: str, company: str) -> float:
    named, count = names(sentence, company), len(words(sentence))
    if not FEWEST_WORDS <= count <= MOST_WORDS or not _is_prose(sentence) or _is_unfit(sentence):
        return 0
    ours = bool(CUES["ourselves"].search(sentence))
    factors = (
        (named, 2.0),
        (ours and not named, 1.8),
        (_FIGURE.search(sentence), 1.4),
        (CUES["milestone"].search(sentence), 1.4),
        (CUES["business"].search(sentence), 1.2),
        (CUES["reader"].search(sentence), 0.6),
        (CUES["puffery"].search(sentence), 0.75),
        (CUES["leans_back"].match(sentence), 0.4),
        (sentence.endswith(("!", "！")), 0.6),
        (count < 10, 0.7),
        (count > EASY_WORDS, 0.75),
    )
    return math.prod(factor for applies, factor in factors if applies)


def names(sentence: str, company: str) -> bool:
    """Whether the sentence has the company's name, or the first word of it."""
    lead = next((word for word in re.findall(r"\w+", company) if len(word) > 3), company)
    return bool(lead) and lead.casefold() in sentence.casefold()


def _is_prose(sentence: str) -> bool:
    """A whole sentence, and not a headline, a list of labels or the tail of something longer."""
    found = sentence.split()
    capitals = sum(word[0].isupper() for word in found)
    return (
        bool(_WHOLE.fullmatch(sentence))
        and not found[0].islower()
        and (len(found) < 4 or capitals < 0.7 * len(found))
        and sentence.count("(") == sentence.count(")")
    )


def _is_unfit(sentence: str) -> bool:
    kinds = ("small_print", "testimonial", "instruction", "debris")
    return bool(CUES["command"].match(sentence)) or any(CUES[kind].search(sentence) for kind in kinds)


def _relevance(sentence: str, company: str, goal: str, offer: str) -> float:
    own = stems(sentence) - stems(company)
    return 1 + 0.8 * min(len(own & stems(goal)), 3) + 0.25 * min(len(own & stems(offer)), 3)
