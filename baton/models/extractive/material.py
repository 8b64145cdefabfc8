"""What a note can be made of, and the sentences that come of it."""

import re
from dataclasses import dataclass
from typing import Self

from baton.models.extractive.brief import Brief
from baton.models.extractive.note import LANGUAGES, Line, Note
from baton.models.extractive.prose import language_of, sentences, words
from baton.models.extractive.recipient import Recipient
from baton.models.extractive.statements import Statement, best_statements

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


@dataclass(frozen=True)
class Material:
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
        """The offer cannot be translated, so the note follows it."""
        found = language_of(self.offer or self.facts[0].text)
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
