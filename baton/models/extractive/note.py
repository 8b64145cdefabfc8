"""A note as sentences. One that came from a template can be reworded; any other is left as it is."""

import re
import tomllib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Self

from baton.models.extractive.prose import language_of, sentences

_TEMPLATES = tomllib.loads(Path(__file__).with_name("templates.toml").read_text("utf-8"))

LANGUAGES: dict[str, str] = {name: code for code, parts in _TEMPLATES.items() for name in parts.pop("called")}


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
        """From `Subject: …`, an empty line and the body."""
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
        """The next sentence inherits the place at the start of a paragraph."""
        place = self.lines.index(line)
        del self.lines[place]
        for following in self.lines[place : place + 1]:
            following.gap = max(following.gap, line.gap, key=lambda gap: gap.count("\n"))

    def add(self, line: Line) -> None:
        """Just before the closing question, at the end of the paragraph above it."""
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
