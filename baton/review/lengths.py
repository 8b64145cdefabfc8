"""How long a text may be: the limit that an operator's words give, and the flag on a text that exceeds it."""

import re
from collections.abc import Iterator

from baton.records import OUTREACH, Assignment, Flag, Length
from baton.settings.kinds import Kind

# "About 100 words" allows this much more.
ABOUT = 1.15

_NUMBERS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_UNITS = {
    "words": "words?|wörtern?|worten?|mots?|palabras?",
    "characters": "char(?:acter)?s?|zeichen|caract[eè]res?",
    "sentences": "sentences?|sätzen?|phrases?|frases?",
}
_LENGTH = re.compile(
    rf"(?<![\w.,])(?P<number>\d{{1,3}}(?:,\d{{3}})|\d{{1,5}}|{'|'.join(_NUMBERS)}|a single)[ -]?"
    rf"(?:{'|'.join(f'(?P<{unit}>{names})' for unit, names in _UNITS.items())})\b"
    r"(?! (?:shorter|longer|less|more|fewer|or more|minimum|min\b))"
)
# Words before a number that make it a least length, or a part of the text.
_NO_LIMIT = re.compile(
    r"(?:at least|(?<!no )(?<!not )(?<!n't be )(?:more|longer) than|(?<!not )(?<!go )over"
    r"|min(?:imum)?(?: of)?|first|last|these|those|by|add|remove|cut|drop|delete|change|mindestens|au moins"
    r"|al menos|(?:subject|title|headline)(?: \w+){0,3}):? $"
)
_UNDER = re.compile(r"(?:under|below|(?<!no )(?:less|fewer|shorter) than|unter|moins de|menos de|<) ?$")
_ROUGHLY = re.compile(r"(?:about|around|roughly|approx\w*\.?|etwa|~) ?$")
_LONGER = re.compile(r"\b(?:longer(?! than)|no (?:length )?limit|any length)\b")


def asked_for(words: str, before: Length | None) -> Length | None:
    """The limit that these words set or lift, or else the one that held `before`."""
    said, length = words.casefold(), None if _LONGER.search(words.casefold()) else before
    for found in _LENGTH.finditer(said):
        lead = said[max(0, found.start() - 40) : found.start()]
        if _NO_LIMIT.search(lead):
            continue
        number = found["number"].replace(",", "").replace("a single", "one")
        most = _NUMBERS.index(number) + 1 if number in _NUMBERS else int(number)
        most = most - 1 if _UNDER.search(lead) else int(most * ABOUT) if _ROUGHLY.search(lead) else most
        length = Length(most=most, unit=next(filter(found.group, _UNITS))) if most > 0 else length
    return length


def limits(kind: Kind, assignment: Assignment) -> list[Length]:
    return [*kind.lengths, *filter(None, [assignment.length])]


def flags(text: str, kind: Kind, assignment: Assignment) -> Iterator[Flag]:
    for limit in limits(kind, assignment):
        if (count := measure(text, limit.unit)) > limit.most:
            is_outreach = assignment.draft_kind in OUTREACH
            rule = f"{kind.description} should stay under {limit.most + 1}"
            rule = rule if is_outreach else f"the limit is {limit.most:,}"
            yield Flag(kind="length", text=f"It has {count:,} {limit.unit}; {rule}.")


def measure(text: str, unit: str) -> int:
    if unit != "sentences":
        return len(text.split()) if unit == "words" else len(text)
    from baton.evidence.checks.sentences import split

    # A greeting is no sentence.
    return sum(not sentence.endswith(",") for sentence in split(text))
