"""A note as sentences, and the material from which templates make them.

A sentence that came from a template can be reworded. Any other is left as it is.
"""

import re
import tomllib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Self

from baton.models.extractive.brief import Brief
from baton.models.extractive.prose import language_of, sentences, words
from baton.models.extractive.recipient import Recipient
from baton.models.extractive.researcher import Statement, best_statements

_TEMPLATES = tomllib.loads(Path(__file__).with_name("templates.toml").read_text("utf-8"))

LANGUAGES: dict[str, str] = {name: code for code, parts in _TEMPLATES.items() for name in parts.pop("called")}

PARAGRAPH = "\n\n"
MOST_OFFER_WORDS = 30
MOST_SUBJECT_WORDS = 5

_FIRST_PERSON = re.compile(
    r"(?:we|our|I|my|wir|unser\w*|ich|nous|notre|nos|nuestr\w+|\w+[aei]mos)\b", re.IGNORECASE
)
_VERB = (
    r"(?:help|make|build|cut|reduce|save|give|provide|offer|sell|turn|automate|keep|let|get|find|run|improve"
    r"|create|deliver|manage|connect|bring|enable|increase|boost|grow|simplify|stop|speed)"
)
_FINITE = re.compile(rf"(?:\S+ ){{1,3}}?(?:is|are|can|will|{_VERB}s)\b")
# "We make scheduling easy" names no product, so "make" needs a noun that does.
_LEAD_IN = re.compile(
    r"^(?:we (?:offer|sell|provide) |we (?:make|build) (?=(?:\S+ ){1,3}(?:software|tools|apps?|platform)"
    r"(?: that| for| which|\.|$)))?(?:an? )?",
    re.IGNORECASE,
)
_QUALIFIER = re.compile(r" (?:for|that|which|who|to|with|so|from|by|in|at|on)\b|[,:;.(]| [-–—] ")


@dataclass
class Line:
    """A sentence and the white space before it. `part` names its template, if it has one."""

    text: str
    gap: str = " "
    part: str = ""
    language: str = ""
    tone: str = "plain"
    slots: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, part: str, language: str, tone: str = "plain", gap: str = " ", **slots: str) -> Self:
        wordings = _TEMPLATES[language][part]
        return cls(wordings.get(tone, wordings["plain"]).format(**slots), gap, part, language, tone, slots)

    @classmethod
    def read(cls, text: str, gap: str = " ") -> Self:
        for pattern, part, language, tone in _patterns():
            if found := pattern.fullmatch(text):
                return cls(text, gap, part, language, tone, found.groupdict())
        return cls(text, gap)


@dataclass
class Note:
    subject: str
    lines: list[Line]

    @classmethod
    def read(cls, text: str) -> Self:
        """Parse `Subject: …`, an empty line and the body."""
        heading, _, body = text.partition("\n\n")
        pieces = ["", *re.split(r"(\n+)", body)]
        lines = [
            Line.read(sentence, " " if place else gap)
            for gap, row in zip(pieces[::2], pieces[1::2], strict=True)
            for place, sentence in enumerate(sentences(row))
        ]
        return cls(heading.removeprefix("Subject: "), lines)

    @property
    def body(self) -> str:
        return "".join(line.gap + line.text for line in self.lines).strip()

    @property
    def language(self) -> str:
        templated = (line.language for line in self.lines if line.part)
        return next(templated, language_of(self.body) or "en")

    @property
    def tone(self) -> str:
        return next((line.tone for line in self.lines if line.tone != "plain"), "plain")

    @property
    def quoting(self) -> list[Line]:
        return self.having("fact", "more")

    @property
    def quotes(self) -> list[str]:
        return [line.slots["quote"] for line in self.quoting]

    def having(self, *parts: str) -> list[Line]:
        return [line for line in self.lines if line.part in parts]

    def put(self, old: Line, new: Line) -> None:
        new.gap = old.gap
        self.lines[self.lines.index(old)] = new

    def remove(self, line: Line) -> None:
        """Remove a sentence. If it began a paragraph, the next one does."""
        place = self.lines.index(line)
        del self.lines[place]
        for following in self.lines[place : place + 1]:
            following.gap = max(following.gap, line.gap, key=lambda gap: gap.count("\n"))

    def add(self, line: Line) -> None:
        """Add a sentence just before the closing question, at the end of the paragraph above it."""
        questions = [place for place, other in enumerate(self.lines) if other.text.endswith("?")]
        self.lines.insert(questions[-1] if questions else len(self.lines), line)


@cache
def _patterns() -> list[tuple[re.Pattern[str], str, str, str]]:
    """Those with the most fixed words first, so that "Hi there," greets nobody called "there"."""
    found = [
        (wording, part, language, tone)
        for language, parts in _TEMPLATES.items()
        for part, wordings in parts.items()
        for tone, wording in wordings.items()
    ]
    found.sort(key=lambda entry: -len(re.sub(r"\{\w+\}", "", entry[0])))
    return [(_pattern(wording), part, language, tone) for wording, part, language, tone in found]


def _pattern(wording: str) -> re.Pattern[str]:
    def slot(found: re.Match[str]) -> str:
        return f"(?P<{found[1]}>.{{1,{900 if found[1] in ('quote', 'offer') else 80}}}?)"

    return re.compile(re.sub(r"\\\{(\w+)\\\}", slot, re.escape(wording)))


@dataclass(frozen=True)
class Material:
    """What a note can be made of: the facts, the sender's offer and the recipient."""

    company: str
    evidence: dict[int, str]
    facts: list[Statement]
    sender: str
    offer: str
    proof: list[str]
    recipient: Recipient

    @classmethod
    def of(cls, brief: Brief) -> Self:
        company, offer = brief.value("evidence", "Company"), brief.value("sender", "Offer")
        recipient = Recipient.of(brief)
        said = f"{brief['request']} {brief['then']} {recipient.interests}".split()
        goal = " ".join(word for word in said if "@" not in word and "/" not in word)
        return cls(
            company=company,
            evidence=brief.evidence,
            facts=best_statements(brief.evidence, company, goal, offer),
            sender=brief.value("sender", "Company") or brief.value("sender", "Name"),
            offer=offer,
            proof=[as_sentence(point) for point in brief.values("sender", "Proof")],
            recipient=recipient,
        )

    @property
    def language(self) -> str:
        """The language of the offer, which the note follows because rules cannot translate it."""
        found = language_of(self.offer or " ".join(fact.text for fact in self.facts[:1]))
        return found if found and found in LANGUAGES.values() else "en"

    def number_of(self, quote: str) -> int | None:
        return next((number for number, text in self.evidence.items() if quote in text), None)

    def note(self, language: str, tone: str = "plain") -> Note:
        def line(part: str, **slots: str) -> Line:
            return Line.of(part, language, tone, PARAGRAPH, company=self.company, **slots)

        title, event = self.recipient.title, self.recipient.met_at
        tie = line("role", title=title) if title else line("tie")
        pitch = [tie, *self.pitch(language)] if self.offer else []
        question = line("question" if self.offer else "open_question")
        note = Note(
            self.subject(language),
            [line("greeting"), line("fact", quote=self.facts[0].text), *pitch, question],
        )
        if event:
            event = event if language == "en" else event.removeprefix("the ")
            # A German note goes on in lower case after its greeting, so there the fact stays first.
            note.lines.insert(2 if language == "de" else 1, line("met", event=event))
        return note

    def subject(self, language: str) -> str:
        """What is offered, where the offer begins by naming it in a few words."""
        thing = _LEAD_IN.sub("", self.offer)
        head = _QUALIFIER.split(thing)[0]
        named = language == self.language == "en" and self._form(thing) == "noun_offer"
        if named and 2 <= len(head.split()) <= MOST_SUBJECT_WORDS:
            return f"{_capital(head)} for {self.company}"
        return Line.of("subject", language, company=self.company).text

    def pitch(self, language: str) -> list[Line]:
        """The offer in the profile's own words, as far as they fit."""
        first, *rest = sentences(as_sentence(self.offer))
        lines = [self._opening(first, language)]
        if rest and len(words(f"{first} {rest[0]}")) <= MOST_OFFER_WORDS:
            lines.append(Line(rest[0]))
        return lines

    def _opening(self, offer: str, language: str) -> Line:
        form = self._form(offer)
        if self.sender.casefold() in offer.casefold() and form != "noun_offer":
            return Line(offer)
        if language != (language_of(self.offer) or "en"):
            form = "other_offer"
        elif language == "en" and re.match(rf"{_VERB}s\b", offer, re.IGNORECASE):
            return Line(f"{self.sender} {self._lower(offer)}")
        runs_on = (language == "en" and form != "other_offer") or (form == "noun_offer" and language != "de")
        return Line.of(form, language, sender=self.sender, offer=self._lower(offer) if runs_on else offer)

    def _form(self, offer: str) -> str:
        if _FIRST_PERSON.match(offer):
            return "we_offer"
        is_clause = re.match(rf"{_VERB}(?:s|ing)?\b(?!-)", offer, re.IGNORECASE) or _FINITE.match(
            _QUALIFIER.split(offer)[0]
        )
        return "other_offer" if is_clause or offer.startswith(self.sender) else "noun_offer"

    def _lower(self, text: str) -> str:
        """For the middle of a sentence. Names and abbreviations keep their capitals."""
        first, second, *_ = [*text.split(), "", ""]
        is_name = first[1:] != first[1:].lower() or (
            second.istitle() and first not in ("A", "An", "The", "Our")
        )
        return text if is_name or re.match(r"I\b", text) else text[0].lower() + text[1:]


def as_sentence(text: str) -> str:
    return _capital(text) + ("" if text.endswith((".", "!", "?", "。")) else ".")


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:] if text.partition(" ")[0].islower() else text
