"""Tell the flags that are surely right from those that a paraphrase or a translation can also raise."""

import re
from math import isclose

from baton.evidence.checks import voice
from baton.evidence.checks.grounds import Grounds, sort_evidence
from baton.evidence.checks.quantities import CURRENCIES, Amount, read
from baton.evidence.checks.rules import OFFERS
from baton.evidence.checks.statement import Support, lines_of, marks_of, words_of
from baton.evidence.checks.words import language
from baton.records import UNLISTED, Flag
from baton.text import fold

_ALWAYS = ("placeholder", "formatting", "length", "link", "address", UNLISTED)


def surely_right(flags: list[Flag], grounds: Grounds) -> list[Flag]:
    """The flags on debris, and on a link, figure or offer that is invented however it is read."""
    evidence = sort_evidence(grounds)
    dates = Support(" ".join(fact.date or "" for fact in grounds.facts), [])
    sources = evidence.facts + evidence.profile + evidence.operators
    return [flag for flag in flags if _is_sure(flag, sources, marks_of([*sources, dates]))]


def _is_sure(flag: Flag, sources: list[Support], known: set[str]) -> bool:
    words, sentence = fold(words_of(flag)), flag.sentence or ""
    if flag.kind == "citation":
        return flag.text.endswith("does not exist.")
    if flag.kind == "offer":
        parts = (fold(part.text) for part in voice.parts(sentence, False, set(), set()))
        is_ours = any(words in part and re.match(r"(?:we|our)\b", part) for part in parts)
        theirs = fold("\n".join(source.text for source in sources))
        is_guess = voice.asserted(sentence) != sentence
        return any(
            offer.search(words) and (is_ours or not (is_guess or offer.search(theirs))) for offer in OFFERS
        )
    if flag.kind in ("number", "money", "date"):
        # A count in words may be a sum or a turn of phrase, and another language may spell a number out.
        is_translated = any(source.language != language(sentence) for source in sources)
        return any(
            amount.mark not in known and (amount.unit == "%" or flag.kind == "money" or not is_translated)
            for amount in read(words).amounts
            if re.search(r"\d(?!\d*(?:st|nd|rd|th))", amount.text) and not _is_total(amount, sources)
        )
    return flag.kind in _ALWAYS


def _is_total(amount: Amount, sources: list[Support]) -> bool:
    """Whether it is a price in the sources times a count in them, as £754 is for 26 vans at £29."""
    if amount.unit not in CURRENCIES:
        return False
    known = [one for line in lines_of(sources) for one in line.figures.amounts]
    prices = {value for one in known if one.unit == amount.unit for value in one.values}
    counts = {one.values[0] for one in known if one.unit not in {*CURRENCIES, "%"} and not one.is_year}
    return any(
        isclose(total, price * count) for total in amount.values for price in prices for count in counts
    )
