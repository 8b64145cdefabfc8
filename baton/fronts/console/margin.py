"""A draft with notes in its margin: each checked sentence, what it rests on, and what is wrong with it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from baton.records import Draft, Flag, Source


@dataclass
class Note:
    number: int
    sentence: str
    flags: list[Flag] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    profile: list[Source] = field(default_factory=list)

    @property
    def kind(self) -> str:
        return "flagged" if self.flags else "cited" if self.sources else "own"


class Margin:
    def __init__(self, draft: Draft) -> None:
        self.general_flags = [flag for flag in draft.flags if not flag.sentence]
        sentences = [claim.text for claim in (*draft.claims, *draft.sender_claims)]
        sentences += [flag.sentence for flag in draft.flags if flag.sentence]
        in_order = sorted(dict.fromkeys(sentences), key=f"{draft.subject}\n{draft.text}".find)
        self._notes = {sentence: Note(number, sentence) for number, sentence in enumerate(in_order, 1)}
        for claim in draft.claims:
            self._notes[claim.text].sources += claim.sources
        for claim in draft.sender_claims:
            self._notes[claim.text].profile += claim.sources
        for flag in draft.flags:
            if flag.sentence:
                self._notes[flag.sentence].flags.append(flag)

    @property
    def flagged(self) -> list[Note]:
        return [note for note in self._notes.values() if note.flags]

    @property
    def supported(self) -> list[Note]:
        return [note for note in self._notes.values() if not note.flags]

    def runs(self, text: str) -> Iterator[tuple[str, Note | None]]:
        """All of the text, cut where a noted sentence starts or ends."""
        longest_first = sorted(filter(None, self._notes), key=len, reverse=True)
        pieces = re.split(f"({'|'.join(map(re.escape, longest_first))})", text) if longest_first else [text]
        return ((piece, self._notes.get(piece)) for piece in pieces if piece)
