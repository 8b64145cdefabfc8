"""Flag a statement that denies what the evidence affirms, or says its opposite."""

import re
from collections.abc import Iterator

from baton.evidence.checks.statement import Statement
from baton.evidence.checks.support import Line, lines_of
from baton.evidence.checks.voice import asserted
from baton.evidence.checks.words import LEXICON, content, listed, stem, words
from baton.records import Flag

_DENIAL = re.compile(
    r"(?P<word>\b(?:not|no|never|without|cannot|neither|nor|lacks?|lacking|fails? to|unable to"
    r"|nicht|keine?[mnrs]?|nie|ohne|pas|jamais|aucune?|sans|nunca|sin)\b|\b[a-z]{2,6}n't)"
    r"(?! (?:only|just|nur|seulement|solo|wonder|doubt|small|surprise|pressure|worries|problem|matter"
    r"|less|more|help but|be easy|hesitate)\b|\. ?\d)"
    r"(?=(?P<scope>(?:(?! (?:but|and|so|because|while|which|that) )[^,.;:!?()—–]){0,60}))"
)
# Other ways to say that something is absent. They excuse a denial, but are too loose to raise a flag.
_ABSENCE = re.compile(
    r"\b(?:eliminat|remov|avoid|replac|instead|zero|nothing|none|goodbye|rather than|stop|prevent|minimal"
    r"|against|out of|free (?:of|from)|less\b|fewer|skip|ditch|banned|refus"
    r"|drop)\w*(?P<after>[^,.;:]{0,40})"
    r"|\b(?P<before>\w{1,20})(?:[ -]free|less)\b"
)
_LIGHT = set(content("offer provide include need require requiring longer currently actually come"))
# These share a stem with "weekly" and "monthly", but are checked with the numbers that they follow.
_SPANS_OF_TIME = set(listed("week weeks month months quarter quarters"))
_GROUPS = [[stem(word) for word in listed(group)] for group in LEXICON["words"]["contrasts"]]
_RIVALS = {
    word: {rival for group in _GROUPS if word in group for rival in group} - {word}
    for group in _GROUPS
    for word in group
}


def check_polarity(statement: Statement) -> Iterator[Flag]:
    said = Line(asserted(statement.text))
    lines = lines_of(
        [
            support
            for support in statement.evidence
            if support.sources and support.language == statement.language
        ]
    )
    yield from _added_denials(said, lines, statement)
    if not _DENIAL.search(said.folded):
        yield from _dropped_denials(said, lines, statement)
        yield from _opposites(said, lines, statement)


def _denials(line: Line) -> Iterator[tuple[str, list[str]]]:
    """Each denial as written, with the stems that it denies."""
    for found in _DENIAL.finditer(line.folded):
        denied = [word for word in content(found["scope"]) if word not in _LIGHT]
        yield (found["word"] + found["scope"]).strip(), denied[: 1 if found["word"] == "without" else 3]


def _denies(line: Line, stems: set[str]) -> bool:
    scopes = [found["scope"] for found in _DENIAL.finditer(line.folded)]
    scopes += [found["after"] or found["before"] or "" for found in _ABSENCE.finditer(line.folded)]
    return any(stems.intersection(content(scope)) for scope in scopes)


def _added_denials(said: Line, lines: list[Line], statement: Statement) -> Iterator[Flag]:
    for denial, denied in _denials(said):
        shared = max((len(set(denied).intersection(line.content)) for line in lines), default=0)
        about = [line for line in lines if len(set(denied).intersection(line.content)) == shared]
        if shared and 2 * shared >= len(denied) and not any(_denies(line, set(denied)) for line in about):
            yield statement.flag("negation", denial, f"denies what {statement.basis} says")


def _dropped_denials(said: Line, lines: list[Line], statement: Statement) -> Iterator[Flag]:
    affirmed = set(said.content)
    for line in lines:
        for denial, denied in _denials(line):
            stems = set(denied[:2])
            repeats_it = stems and stems <= affirmed and len(affirmed.intersection(line.content)) > 1
            if not repeats_it or _ABSENCE.search(said.folded):
                continue
            if all(_denies(other, stems) for other in lines if stems.issubset(other.content)):
                yield statement.flag(
                    "negation", denial, f"is in {statement.basis}, but this says the opposite"
                )


def _opposites(said: Line, lines: list[Line], statement: Statement) -> Iterator[Flag]:
    if _RIVALS.keys().isdisjoint(map(stem, words(said.text))):
        return
    written = [word for word in words(said.text) if content(word)]
    stems = [stem(word) for word in written]
    for at, word in enumerate(stems):
        if word not in _RIVALS or written[at] in _SPANS_OF_TIME:
            continue
        topic = stems[at + 1 : at + 3] or stems[max(0, at - 2) : at]
        beside = {near for line in lines for near in _beside(topic, line)}
        if beside & _RIVALS[word] and word not in beside:
            yield statement.flag("negation", written[at], f"is the opposite of what {statement.basis} says")


def _beside(topic: list[str], line: Line) -> Iterator[str]:
    for at, word in enumerate(line.content):
        if word in topic:
            yield from line.content[max(0, at - 2) : at + 3]
