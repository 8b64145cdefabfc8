"""What every rule is given: some words of a draft, and the evidence that may back them."""

import re
from dataclasses import dataclass

from baton.evidence.checks.support import Support
from baton.records import Flag
from baton.text import one_line


@dataclass(frozen=True)
class Statement:
    """`text` is a part of `sentence`. `basis` names the evidence in a flag."""

    text: str
    sentence: str
    evidence: list[Support]
    basis: str = "the evidence"
    language: str = "en"
    asks_for_call: bool = False
    is_subject: bool = False

    @property
    def translated(self) -> bool:
        return any(support.language != self.language for support in self.evidence if support.sources)

    def flag(self, kind: str, words: str, problem: str) -> Flag:
        as_written = re.search(re.escape(words), self.sentence, re.IGNORECASE)
        return flag(kind, as_written[0] if as_written else words, problem, self.sentence)

    def unbacked(self, kind: str, words: str) -> Flag:
        return self.flag(kind, words, f"is not in {self.basis}")


def flag(kind: str, words: str, problem: str, sentence: str) -> Flag:
    shown = one_line(words)
    shown = shown if len(shown) <= 80 else f"{shown[:79]}…"
    return Flag(kind=kind, text=f"“{shown}” {problem}.", sentence=sentence)


def words_of(raised: Flag) -> str:
    """The words that a flag names, or its whole sentence where they were cut short."""
    shown = raised.text.partition("“")[2].rpartition("”")[0]
    return shown if shown and not shown.endswith("…") else raised.sentence or ""
