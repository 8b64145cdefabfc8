"""Find the facts and the points of the profile that one sentence rests on."""

import re
from collections.abc import Iterator
from functools import cached_property

from baton.evidence.checks import voice
from baton.evidence.checks.grounds import Evidence
from baton.evidence.checks.quantities import read
from baton.evidence.checks.rules import PLACEHOLDER
from baton.evidence.checks.sentences import QUOTATION, Sentence
from baton.evidence.checks.statement import Support, flag, marks_of, prose, stems_of
from baton.evidence.checks.words import content, language, substance, we_phrases
from baton.records import Flag
from baton.text import fold

# The share of a sentence's own words that its sources must hold. A citation earns more freedom.
_ENOUGH = 1 / 3
_ENOUGH_IF_CITED = 1 / 4
_PROMISES = re.compile(r"\b[Ww]e (?:can|could|will)\b")
_SPEAKS_AS = re.compile(
    r"\b(?:on behalf of|[Ww]e at|[Ww]e are|I work (?:at|for)|(?:Hello|Hi|Greetings) from"
    r"|(?:I am|I['’]m|name is)(?: [A-Z]\w+){0,2},? (?:from|with|at))"
    r" (?P<name>[A-Z]\w+)|\b[Aa]t (?P<host>[A-Z]\w+)(?: [A-Z]\w+){0,2}, we\b"
)
# "It runs on your phones" goes on about the offer, though it holds a "your".
_OF_PRODUCT = re.compile(r"It (?!(?:is|was|seems|looks|sounds|appears)\b)")
_GREETS = re.compile(r"(?:Dear|Hello|Hi|Hey) (?P<name>[A-Z]\w+)")


class Sourcing:
    """One sentence with the sources that back it, and the flags for what they do not."""

    def __init__(self, sentence: Sentence, evidence: Evidence, draft_language: str) -> None:
        self.sentence, self.evidence = sentence, evidence
        self.text = _without(evidence.denied, PLACEHOLDER.sub(" ", sentence.text))
        self.language = language(QUOTATION.sub(" ", self.text), draft_language)
        self.parts = voice.parts(
            self.text, bool(sentence.cited), evidence.sender_names, evidence.company_names
        )
        self.voices = {part.voice for part in self.parts}
        self.speaks_for_sender = bool(self.voices & {"sender", "pitch"})
        self.of_sender = " ".join(part.text for part in self.parts if part.voice == "sender")
        # A lead list tells of the recipient, and of the sender only that the two have met.
        self.ours = (
            evidence.profile + evidence.told + (evidence.listed if voice.recalls_meeting(self.text) else [])
        )
        self.stems = self._substance(self.text)
        self.cited = {
            number: evidence.numbered[number - 1]
            for number in sentence.cited
            if 0 < number <= len(evidence.numbered)
        }

    @cached_property
    def facts(self) -> list[Support]:
        """The cited facts that bear on the sentence, and the others that explain more of it."""
        cited = [fact for fact in self.cited.values() if self._bears(fact)]
        about_them = " ".join(part.text for part in self.parts if part.voice != "sender")
        unexplained = self._marks(about_them) - marks_of(cited)
        ours, theirs = (
            unexplained & marks_of(self.evidence.profile),
            unexplained & marks_of(self.evidence.facts),
        )
        if self.speaks_for_sender or ("company" not in self.voices and len(ours) >= len(theirs)):
            unexplained -= ours
        least = 1 if not cited and "company" in self.voices and not self._asserts_nothing else 2
        return cited + self._cover(unexplained, self.evidence.facts, least)

    @cached_property
    def points(self) -> list[Support]:
        """The points of the profile and the operator's words that the sentence rests on."""
        only_sender = self.speaks_for_sender and "company" not in self.voices
        ours = self.ours if only_sender else self.evidence.profile + self.evidence.operators
        marks = self._marks(self.text)
        if not self.speaks_for_sender:
            marks -= marks_of(self.facts)
        least = 1 if "sender" in self.voices or not (self.facts or self._asserts_nothing) else 2
        only_company = "company" in self.voices and not (
            self.speaks_for_sender or _OF_PRODUCT.match(self.text)
        )
        found = self._cover(marks, self.evidence.operators if only_company else ours, least)
        # One word is enough to point at the lead list, if nothing else has it.
        elsewhere = marks_of([*found, *self.evidence.facts, *self.evidence.profile])
        found += self._cover(marks - elsewhere, [row for row in self.evidence.listed if row in ours], 1)
        if found or not self.speaks_for_sender or self._asserts_nothing:
            return found
        return [point for point in self.evidence.profile if point.language != self.language]

    @property
    def greets(self) -> bool:
        return (len(self.text.split()) <= 6 and self.text.endswith((",", ":", "，"))) or bool(
            _GREETS.match(self.text)
        )

    def flags(self) -> Iterator[Flag]:
        citations = list(self._check_citations())
        yield from citations
        yield from self._check_quotations()
        yield from self.check_sides()
        if voice.declines(self.text):
            return
        if borrowed := self._taken_from_prospect() or self._copied():
            yield self._flag(
                "unsupported", borrowed, "is said of the sender, but comes from what is known of the prospect"
            )
        elif self._credits_prospect_with_offer():
            yield self._flag(
                "unsupported", self.sentence.text, "is said of the prospect, but is the sender's own offer"
            )
        elif not citations and not self._asserts_nothing and not self.is_backed:
            yield self._flag(
                "unsupported", self.sentence.text, "rests on no fact and not on the sender's profile"
            )

    def check_sides(self) -> Iterator[Flag]:
        """Flag a writer who has mixed up who writes to whom."""
        for found in _SPEAKS_AS.finditer(self.text):
            if fold(found["name"] or found["host"]) in self.evidence.not_from:
                yield self._flag("name", found[0], "speaks as the prospect, not as the sender")
        if (greeting := _GREETS.match(self.text)) and fold(greeting["name"]) in self.evidence.not_to:
            yield self._flag("name", greeting[0], "greets the sender, not the prospect")

    @cached_property
    def is_backed(self) -> bool:
        sources = self.facts + self.points
        if any(source.language != self.language for source in sources):
            return True
        if not self.points and (len(self._substance(self.of_sender)) > 1 or _PROMISES.search(self.text)):
            return False
        known = stems_of([*sources, *self.evidence.facts, *self.evidence.profile])
        enough = _ENOUGH_IF_CITED if self.cited else _ENOUGH
        return bool(sources) and len(self.stems & known) >= enough * len(self.stems)

    @cached_property
    def _asserts_nothing(self) -> bool:
        stated, asserted = self.of_sender, voice.asserted(self.text)
        if voice.asks_for_call(self.text) or asserted != self.text or voice.is_courtesy(self.text):
            if asserted != self.text and self.parts[0].voice == "company":
                stated += f" {asserted}"
            return self.language != "en" or len(self._substance(stated)) < 3
        is_fragment = len(self.text.split()) <= 4 and not self.text.endswith((".", "!", "。", "！"))
        is_aside = len(self.stems) == 1 and not self.voices & {"sender", "company"}
        return not self.stems or is_aside or (is_fragment and len(self.stems) < 3)

    def _check_citations(self) -> Iterator[Flag]:
        for number in dict.fromkeys(self.sentence.cited):
            if number not in self.cited:
                yield self._flag("citation", f"[{number}]", "cites a fact that does not exist")
            elif not self._bears(self.cited[number]):
                yield self._flag(
                    "citation", f"[{number}]", "cites a passage that does not bear on this sentence"
                )

    def _check_quotations(self) -> Iterator[Flag]:
        everything = [
            *self.evidence.facts,
            *self.evidence.profile,
            *self.evidence.operators,
            *self.evidence.names,
        ]
        for quotation in QUOTATION.findall(self.text):
            words = content(quotation)
            same_language = any(
                fact.language == language(quotation, self.language) for fact in self.evidence.facts
            )
            if len(words) > 2 and same_language and not set(words) <= stems_of(everything):
                yield self._flag("citation", quotation[1:-1], "is in quotation marks, but no passage says it")

    def _bears(self, fact: Support) -> bool:
        named = stems_of(self.evidence.names)
        shared = (self._marks(self.text) | set(content(self.text)) - named) & fact.marks
        return bool(shared) or fact.language != self.language or not self.stems

    def _credits_prospect_with_offer(self) -> bool:
        """Whether it gives the prospect what the profile says of the sender."""
        if self.voices - {"open"} != {"company"} or self.parts[0].voice != "company" or self._asserts_nothing:
            return False
        ours, theirs = (
            stems_of(self.evidence.profile),
            stems_of(self.evidence.facts + self.evidence.operators),
        )
        return len(self.stems & ours - theirs) > max(2, len(self.stems & theirs))

    def _taken_from_prospect(self) -> str:
        """A part that gives the sender what the evidence says of the prospect."""
        ours, theirs = stems_of(self.ours), stems_of(self.evidence.facts + self.evidence.listed)
        if "yours" in self.text or any(point.language != self.language for point in self.evidence.profile):
            return ""
        for part in self.parts:
            stems = self._substance(part.text)
            borrowed = len(stems & theirs - ours)
            if part.voice == "sender" and borrowed >= 2 and borrowed > len(stems & ours):
                return part.text.strip(" ,.")
        return ""

    def _copied(self) -> str:
        """The sentence, if its "we" was copied from the prospect's pages along with what they promise."""
        said = we_phrases(QUOTATION.sub(" ", self.text))
        theirs, ours = self.evidence.facts, self.ours
        is_theirs = any(said & fact.we_phrases for fact in theirs)
        return self.text if is_theirs and not any(said & point.we_phrases for point in ours) else ""

    def _substance(self, text: str) -> frozenset[str]:
        return substance(prose(text)) - stems_of(self.evidence.names)

    def _marks(self, text: str) -> frozenset[str]:
        """The stems and figures by which a source can be recognised."""
        amounts = [
            amount
            for amount in read(prose(text)).amounts
            if amount.unit != "minute" or not voice.asks_for_call(text)
        ]
        return self._substance(text) | {amount.mark for amount in amounts}

    def _cover(self, marks: frozenset[str], candidates: list[Support], least: int) -> list[Support]:
        """The fewest candidates that hold the marks. A figure is as telling as two words."""
        chosen = []
        while candidates:
            weights = [sum(1 + mark[0].isdigit() for mark in marks & one.marks) for one in candidates]
            if max(weights) < least:
                break
            chosen.append(candidates[weights.index(max(weights))])
            marks, least = marks - marks_of(chosen), 2
        return chosen

    def _flag(self, kind: str, words: str, problem: str) -> Flag:
        return flag(kind, words, problem, self.sentence.text)


def _without(denials: list[str], text: str) -> str:
    """The text without each of these denials that ends a clause, and so can deny nothing more."""
    for denial in denials:
        text = re.sub(rf"(?i)\b{re.escape(denial)}(?=[,.;!](?!\d)|$)(?!,? n?or\b)", " ", text)
    return text
