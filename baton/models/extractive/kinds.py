"""A text of any kind but outreach, made of quotations from the evidence and cut to its limit."""

import re

from baton.models.extractive.brief import Brief
from baton.models.extractive.note import Line, Material, Note
from baton.models.extractive.prose import sentences, words
from baton.models.extractive.revision import Unsupported

OURS = "(ours) "
MOST_PASSAGES = 2

_TO_A_PERSON = re.compile(r"\b(?:note|message|dm|sms|inmail|invit\w+|request)\b", re.IGNORECASE)
_SHORTER = re.compile(r"\b(?:shorte[nr]|cut|trim)\b|\d ?(?:words|char)", re.IGNORECASE)


def write(brief: Brief, material: Material, wish: str) -> Note:
    asked = f"{brief['request']} {wish}"
    if own := {number: text for number, text in material.evidence.items() if text.startswith(OURS)}:
        return _fitted(brief, [_from_own_pages(own, asked)])
    if not material.facts:
        raise Unsupported("has no evidence to quote, and cannot write without")
    is_note = bool(_TO_A_PERSON.search(wish or asked))
    return _fitted(brief, [_about_company(material, fact.text, is_note) for fact in material.facts])


def shortened(brief: Brief, wish: str) -> Note | None:
    """The previous text less its last sentences, if a shorter one is all that is wished for."""
    note = Note.read(brief["previous"])
    if not _SHORTER.search(wish):
        return None
    if _fits(brief, note) and not note.lines[1:]:
        raise Unsupported("cannot shorten a single sentence")
    return _fitted(brief, [Note(note.subject, note.lines[:-1]) if _fits(brief, note) else note])


def _from_own_pages(own: dict[int, str], asked: str) -> Note:
    def stems(text: str) -> set[str]:
        return {word.casefold()[:5] for word in words(text) if len(word) > 3}

    shared = {number: len(stems(text.removeprefix(OURS)) & stems(asked)) for number, text in own.items()}
    best = sorted(own, key=lambda number: -shared[number])[:MOST_PASSAGES]
    best = [number for number in best if 2 * shared[number] > shared[best[0]]]
    if not best:
        raise Unsupported("finds nothing on that in the team's pages")
    lines = [Line(f"{one} [{n}]") for n in best for one in sentences(own[n].removeprefix(OURS))]
    return Note("Your question", lines)


def _about_company(material: Material, quote: str, is_note: bool) -> Note:
    def line(part: str, tone: str = "plain") -> Line:
        return Line.of(part, material.language, tone, company=material.company, quote=quote)

    lines = [line("fact", "short"), line("question", "short")] if is_note else [line("fact", "formal")]
    return Note(line("subject").text, lines)


def _fitted(brief: Brief, notes: list[Note]) -> Note:
    """The first that keeps to the limit, whole or else less its last sentences."""
    cut = [Note(note.subject, note.lines[:end]) for note in notes for end in range(len(note.lines), 0, -1)]
    if fitting := next((note for note in (*notes, *cut) if _fits(brief, note)), None):
        return fitting
    return min(cut, key=lambda note: len(note.body))


def _fits(brief: Brief, note: Note) -> bool:
    body = re.sub(r" \[\d+\]", "", note.body)
    sizes = {"words": len(body.split()), "characters": len(body), "sentences": len(note.lines)}
    limits = (limit.split() for limit in brief.values("kind", "Limit"))
    return all(sizes[unit] <= int(most) for most, unit, *_ in limits)
