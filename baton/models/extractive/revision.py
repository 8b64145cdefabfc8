"""The edits that rules can make to a note. They leave a person's own sentences alone unless told to."""

from dataclasses import dataclass

from baton.models.extractive.material import PARAGRAPH, Material, as_sentence
from baton.models.extractive.note import LANGUAGES, Line, Note
from baton.models.extractive.prose import sentences, stems

_OFFERS = ("we_offer", "noun_offer", "other_offer")
_REWORDED = ("greeting", "named_greeting", "fact", "more", "tie", "role", "met", "question", "open_question")
_PARTS_CALLED = {
    "question": ("question", "open_question"),
    "call": ("question", "open_question"),
    "greeting": ("greeting", "named_greeting"),
    "quote": ("fact", "more"),
    "fact": ("fact", "more"),
    "offer": _OFFERS,
    "pitch": _OFFERS,
}


class Beyond(Exception):
    """The rules cannot do this. The message completes "The extractive model …"."""


@dataclass
class Revision:
    note: Note
    material: Material

    def shorten(self) -> None:
        """First the trimmings and the long wordings go. Asked again, it takes the shortest fact."""
        note, before = self.note, len(self.note.body.split())
        extras = [line for line in note.lines if line.text in self._optional()]
        for line in [*note.having("tie", "role", "more"), *extras]:
            note.remove(line)
        for line in note.having("fact", "question", "open_question"):
            self._reword(line, note.language, "short")
        if len(note.body.split()) >= before and note.quotes:
            self._quote(min([note.quotes[0], *(fact.text for fact in self.material.facts)], key=len))
        if len(note.body.split()) >= before:
            raise Beyond("cannot shorten it further without losing the fact, the offer or a person's words")

    def lengthen(self) -> None:
        if any(point not in self.note.body for point in self.material.proof):
            self.add_proof()
        else:
            self.add_fact()

    def add_proof(self) -> None:
        if not (unused := [point for point in self.material.proof if point not in self.note.body]):
            raise Beyond("has no further proof point in the sender's profile")
        self.note.add(Line(unused[0]))

    def add_fact(self) -> None:
        line = Line.of("more", self.note.language, gap=PARAGRAPH, quote=self._next_fact())
        if quoting := self.note.quoting:
            self.note.lines.insert(self.note.lines.index(quoting[-1]) + 1, line)
        else:
            self.note.add(line)

    def add_sentence(self, text: str) -> None:
        self.note.add(Line(as_sentence(text)))

    def set_tone(self, tone: str) -> None:
        before = self.note.body
        for line in self.note.having(*_REWORDED):
            self._reword(line, self.note.language, tone)
        if self.note.body == before:
            raise Beyond(f"has no wording that is more {tone} than this")

    def other_fact(self) -> None:
        self._quote(self._next_fact())

    def use_fact(self, number: int) -> None:
        if not 1 <= number <= len(self.material.facts):
            raise Beyond(f"has only facts 1 to {len(self.material.facts)}")
        self._quote(self.material.facts[number - 1].text)

    def mention(self, topic: str) -> None:
        """Quote the sentence of the evidence that is nearest the topic, or add such a proof point."""
        quotes = [sentence for text in self.material.evidence.values() for sentence in sentences(text)]
        wanted = stems(topic) - stems(self.material.company)
        best = max([*quotes, *self.material.proof], key=lambda text: len(stems(text) & wanted))
        if not stems(best) & wanted:
            raise Beyond("found nothing on that in the facts or the sender's profile")
        if best in quotes:
            self._quote(best)
        elif best not in self.note.body:
            self.note.add(Line(best))

    def drop(self, topic: str) -> None:
        note, wanted = self.note, stems(topic)
        by_place = {"first": note.lines[1:2], "last": note.lines[-1:]}
        by_place["proof"] = [line for line in note.lines if line.text in self.material.proof]
        called = by_place.get(topic.casefold()) or note.having(*_PARTS_CALLED.get(topic.casefold(), ()))
        nearest = max(note.lines, key=lambda line: len(stems(line.text) & wanted))
        if not called and not stems(nearest.text) & wanted:
            raise Beyond("found no such sentence to remove")
        for line in called or [nearest]:
            note.remove(line)

    def swap(self, old: str, new: str) -> None:
        if not (holding := [line for line in self.note.lines if old in line.text]):
            raise Beyond("did not find those words in the note")
        for line in holding:
            self.note.put(line, Line.read(line.text.replace(old, new)))

    def set_subject(self, subject: str) -> None:
        self.note.subject = subject

    def greet(self, name: str | None) -> None:
        note, first = self.note, self.note.lines[0]
        slots = {"name": name} if name else {"company": self.material.company}
        greeting = Line.of("named_greeting" if name else "greeting", note.language, note.tone, **slots)
        if first.text.endswith((",", ":")):
            note.put(first, greeting)
        else:
            first.gap = PARAGRAPH
            note.lines.insert(0, greeting)

    def translate(self, name: str) -> None:
        note, material, old, new = self.note, self.material, self.note.language, language_called(name)
        if new == old:
            return
        pitch = material.pitch(old) if material.offer else []
        ours = {*material.proof, *(line.text for line in pitch)}
        if any(line.part not in _REWORDED and line.text not in ours for line in note.lines):
            raise Beyond("cannot translate sentences that a person wrote")
        for line in list(note.lines):
            if pitch and line.text == pitch[0].text:
                note.put(line, material.pitch(new)[0])
            elif line.part in _REWORDED:
                self._reword(line, new, line.tone)
        if note.subject == material.subject(old):
            note.subject = material.subject(new)

    def refresh_facts(self) -> None:
        """A quote whose fact was struck or corrected gives way to one that stands."""
        for line in self.note.quoting:
            if self.material.number_of(line.slots["quote"]) is None:
                if unused := self._unused_facts():
                    self._reword(line, line.language, line.tone, quote=unused[0])
                else:
                    self.note.remove(line)

    def _optional(self) -> list[str]:
        return [*self.material.proof, *sentences(as_sentence(self.material.offer))[1:]]

    def _unused_facts(self) -> list[str]:
        """Starting after the one in use, so that asking again moves on instead of going back."""
        used = [self.material.number_of(quote) or 0 for quote in self.note.quotes]
        unused = [fact for fact in self.material.facts if fact.number not in used]
        return [fact.text for fact in sorted(unused, key=lambda fact: fact.number < max(used, default=0))]

    def _next_fact(self) -> str:
        if not (unused := self._unused_facts()):
            raise Beyond("has no other fact to use")
        return unused[0]

    def _quote(self, quote: str) -> None:
        if quote in self.note.quotes:
            return
        if not (quoting := self.note.quoting):
            raise Beyond("cannot swap a fact in a sentence that it did not write")
        self._reword(quoting[0], quoting[0].language, quoting[0].tone, quote=quote)

    def _reword(self, line: Line, language: str, tone: str, **slots: str) -> None:
        slots = {"company": self.material.company} | line.slots | slots
        self.note.put(line, Line.of(line.part, language, tone, line.gap, **slots))


def language_called(name: str) -> str:
    """From a name such as "German" or a tag such as "de-AT"."""
    name = name.casefold()
    code = LANGUAGES.get(name, name.replace("_", "-").partition("-")[0])
    if code not in LANGUAGES.values():
        raise Beyond("writes only in English, German, French and Spanish")
    return code
