"""The edits that rules can make to a note, and the operator's words that ask for each.

Edits leave a person's own sentences alone unless told to.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from baton.models.extractive.note import LANGUAGES, PARAGRAPH, Line, Material, Note, as_sentence
from baton.models.extractive.prose import QUOTATION, sentences, stems, unquoted
from baton.models.extractive.recipient import name_in, name_told
from baton.recipients import wish_in
from baton.text import OwnWords, addresses_in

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


class Unsupported(Exception):
    """The rules cannot do this. The message completes "The extractive model …"."""


@dataclass
class Revision:
    note: Note
    material: Material

    def shorten(self) -> None:
        """Drop optional sentences and use short wordings. If that gains nothing, quote the shortest fact."""
        note, before = self.note, len(self.note.body.split())
        extras = [line for line in note.lines if line.text in self._optional()]
        for line in [*note.having("tie", "role", "more"), *extras]:
            note.remove(line)
        for line in note.having("fact", "question", "open_question"):
            self._reword(line, note.language, "short")
        if len(note.body.split()) >= before and note.quotes:
            self._quote(min([note.quotes[0], *(fact.text for fact in self.material.facts)], key=len))
        if len(note.body.split()) >= before:
            raise Unsupported(
                "cannot shorten it further without losing the fact, the offer or a person's words"
            )

    def lengthen(self) -> None:
        if any(point not in self.note.body for point in self.material.proof):
            self.add_proof()
        else:
            self.add_fact()

    def add_proof(self) -> None:
        if not (unused := [point for point in self.material.proof if point not in self.note.body]):
            raise Unsupported("has no further proof point in the sender's profile")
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
            raise Unsupported(f"has no wording that is more {tone} than this")

    def other_fact(self) -> None:
        self._quote(self._next_fact())

    def use_fact(self, number: int) -> None:
        if not 1 <= number <= len(self.material.facts):
            raise Unsupported(f"has only facts 1 to {len(self.material.facts)}")
        self._quote(self.material.facts[number - 1].text)

    def mention(self, topic: str) -> None:
        """Quote the sentence of the evidence that is nearest the topic, or add such a proof point."""
        quotes = [sentence for text in self.material.evidence.values() for sentence in sentences(text)]
        wanted = stems(topic) - stems(self.material.company)
        best = max([*quotes, *self.material.proof], key=lambda text: len(stems(text) & wanted))
        if not stems(best) & wanted:
            raise Unsupported("found nothing on that in the facts or the sender's profile")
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
            raise Unsupported("found no such sentence to remove")
        for line in called or [nearest]:
            note.remove(line)

    def swap(self, old: str, new: str) -> None:
        if not (holding := [line for line in self.note.lines if old in line.text]):
            raise Unsupported("did not find those words in the note")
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
            raise Unsupported("cannot translate sentences that a person wrote")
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
            raise Unsupported("has no other fact to use")
        return unused[0]

    def _quote(self, quote: str) -> None:
        if quote in self.note.quotes:
            return
        if not (quoting := self.note.quoting):
            raise Unsupported("cannot swap a fact in a sentence that it did not write")
        self._reword(quoting[0], quoting[0].language, quoting[0].tone, quote=quote)

    def _reword(self, line: Line, language: str, tone: str, **slots: str) -> None:
        slots = {"company": self.material.company} | line.slots | slots
        self.note.put(line, Line.of(line.part, language, tone, line.gap, **slots))


def language_called(name: str) -> str:
    """The language code for a name such as "German" or a tag such as "de-AT"."""
    name = name.casefold()
    code = LANGUAGES.get(name, name.replace("_", "-").partition("-")[0])
    if code not in LANGUAGES.values():
        raise Unsupported("writes only in English, German, French and Spanish")
    return code


Edit = Callable[[Revision, re.Match[str]], None]

_TONGUES = "|".join(LANGUAGES) + (
    "|italian|portuguese|dutch|polish|czech|swedish|danish|norwegian|finnish|greek|turkish|russian|ukrainian"
    "|romanian|hungarian|arabic|hebrew|hindi|bengali|chinese|mandarin|japanese|korean|vietnamese|thai"
    "|indonesian|malay|catalan|welsh|persian|swahili|italiano|português"
)
LANGUAGE = re.compile(
    rf"(?:\b(?:in|into|auf|en|translated?(?: \w+)? to|make it|use|switch to) |^)({_TONGUES})\b"
    r"(?=$|[,.;:!?)]| (?:please|is|then|instead|and|to|for|about|at|with|from|version)\b)",
    re.IGNORECASE,
)
_QUOTED = r"(?:[\"“„«]|(?<!\w)['‘])(.{1,600}?)(?:[\"”“»]|['’](?!\w))"
_BREAK = re.compile(
    rf"{QUOTATION.pattern}|(?<!\w)'[^'\n]{{1,600}}'(?!\w)|\b(?:Mrs?|Ms|Dr|Prof)\. "
    r"|(?P<gap>[.,;!?] |\n| (?:and|but|then) )"
)
# Code changes the sender and the signature, so the text can stay.
_OTHER_SENDER = re.compile(r"\b(?:send|sign) (?:it|this|that) (?:from|as)\b|\bsender\b", re.IGNORECASE)
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth")
_PLEASANTRY = re.compile(
    r"(?:\b(?:please|thanks|thank you|ok|okay|yes|no|hi|good|great|nice|fine|looks?|actually|also|now|sorry"
    r"|hmm|but|oops|wait|typo|almost|otherwise|this|that|is|it|s|i like|as"
    r"|keep (?:the rest|everything else|my edits?))\b|\W)*+",
    re.IGNORECASE,
)
_REMOVE = (
    r"\b(?:remove|drop|delete|omit|lose|(?:take|leave|cut) out|cut(?= the (?!length))|get rid of"
    r"|(?:don['’]?t|do not) mention) (?:the )?(?:(?:sentence|line|part|bit|mention|reference)s? \w+ )?"
    r"(.{1,200}?)(?: sentence| line| points?)?\W?$"
)
_SHORTER = (
    r"\b(?:short(?:er|en)?|brief(?:er)?|concise|trim|tight(?:er|en)|condense|cut (?:it|down|the length)"
    r"|kürzer|too long|wordy|fewer words)\b"
)
_LONGER = r"\b(?:longer|lengthen|expand|too (?:short|brief)|more detail\w*|flesh)\b"
_FORMAL = r"\b(?:formal(?:ly)?|professional|polite|(?:less|too) (?:casual|informal|chatty|friendly))\b"
_WARM = (
    r"\b(?:(?:less|too) (?:formal|stiff|cold)"
    r"|(?<!too )(?<!less )(?:warm(?:er)?|friendl(?:y|ier)|casual|informal))\b"
)
_OTHER_FACT = (
    r"\b(?:another|different|other|better|new|change the|swap the) (?:fact|quote|angle|hook)\b"
    r"|\b(?:try again|redo|rewrite it)\W*$"
)
_MENTION = r"\b(?:mention|(?:talk|something|fact|sentence|line|one) about|focus on|lead with|refer to) (.+)"
_ADD = rf"\b(?:add|append|insert|include|say|end with)\b[^\"“']{{0,30}}{_QUOTED}"
_SWAP = rf"\b(?:replace|change|swap) {_QUOTED} (?:with|to|for|by) {_QUOTED}"

# The first rule that matches a clause is its meaning.
_RULES: dict[str, Edit] = {
    rf"\bsubject\b[^\"“']{{0,30}}{_QUOTED}": lambda draft, found: draft.set_subject(found[1]),
    r"\bsubject(?: line)?(?: to| should be| should say|:) (.+)": (
        lambda draft, found: draft.set_subject(found[1])
    ),
    _SWAP: lambda draft, found: draft.swap(found[1], found[2]),
    _ADD: lambda draft, found: draft.add_sentence(found[1]),
    r"\bsubject\b": lambda draft, _: _refuse("needs the new subject word for word, in quotation marks"),
    _REMOVE: lambda draft, found: draft.drop(found[1]),
    r"\b(?:don['’]?t|not(?! \S+@)|never|no longer)\b": lambda draft, _: _refuse("cannot make that change"),
    _MENTION: lambda draft, found: draft.mention(found[1]),
    _LONGER: lambda draft, _: draft.lengthen(),
    _SHORTER: lambda draft, _: draft.shorten(),
    _WARM: lambda draft, _: draft.set_tone("warm"),
    _FORMAL: lambda draft, _: draft.set_tone("formal"),
    r"\b(?:proof|credibility|track record)\b": lambda draft, _: draft.add_proof(),
    r"\badd (?:another|a second|one more|a) (?:fact|quote)\b": lambda draft, _: draft.add_fact(),
    r"\bfact (?:number |no\.? |#)?(\d{1,3})\b": lambda draft, found: draft.use_fact(int(found[1])),
    rf"\b({'|'.join(_ORDINALS)}) (?:fact|quote)\b": (
        lambda draft, found: draft.use_fact(_ORDINALS.index(found[1].casefold()) + 1)
    ),
    _OTHER_FACT: lambda draft, _: draft.other_fact(),
    # Every revision already brings the facts up to date, which is all that this asks.
    r"\b(?:write|draft)(?: it)?(?: again| now)?\W*$": lambda draft, _: None,
}


def apply_change(change: str, draft: Revision) -> None:
    """Make the edits that the words ask for. Raises `Unsupported` rather than skip a clause."""
    clauses = [clause for clause in _clauses(change) if not _PLEASANTRY.fullmatch(clause)]
    done: list[Edit] = []
    if not clauses or not all(_apply_clause(clause, draft, done) for clause in clauses):
        raise Unsupported("cannot make that change")


def _apply_clause(clause: str, draft: Revision, done: list[Edit]) -> bool:
    said = unquoted(clause)
    if language := LANGUAGE.search(said):
        draft.translate(language[1])
    if name := name_told(clause):
        draft.greet(name)
    if (readdressed := bool(addresses_in(said))) and not name and not clause.startswith("not "):
        _readdress(said, draft)
    for pattern, edit in _RULES.items():
        if found := re.search(pattern, clause, re.IGNORECASE):
            # "Too long, make it shorter" asks for one thing.
            if found.groups() or edit not in done:
                edit(draft, found)
                done.append(edit)
            return True
    other_people = readdressed or _OTHER_SENDER.search(said) or wish_in(OwnWords(said)).intent == "instead"
    return bool(language or name or other_people)


def _readdress(clause: str, draft: Revision) -> None:
    """Code changes the recipient. The note only has to stop greeting the old one."""
    name = name_in(clause, draft.material.company)
    if name or draft.note.having("named_greeting"):
        draft.greet(name)


def _clauses(change: str) -> Iterator[str]:
    start = 0
    for found in _BREAK.finditer(change):
        if found["gap"]:
            yield change[start : found.start()].strip()
            start = found.end()
    yield change[start:].strip()


def _refuse(reason: str) -> None:
    raise Unsupported(reason)
