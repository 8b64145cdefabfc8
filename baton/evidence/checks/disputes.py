"""Keep a flag from being cleared by a note that only repeats what was flagged."""

import re
from collections.abc import Iterator
from dataclasses import replace

from baton.evidence.checks.amounts import read
from baton.evidence.checks.figures import check_figures
from baton.evidence.checks.links import check_links
from baton.evidence.checks.sentences import split
from baton.evidence.checks.statement import Statement, words_of
from baton.evidence.checks.support import Support, prose
from baton.evidence.checks.terms import check_offers, check_weighty_words
from baton.evidence.checks.words import fold, substance
from baton.records import UNLISTED, Flag

_FIGURES = ("number", "money", "date")
_RULES = (check_figures, check_offers, check_links, check_weighty_words)
_JOINT = re.compile(r"[,;] (?!\d)| (?:and|but) (?!\w{1,9}ty\b)")


class Disputes:
    """What earlier versions were flagged for. `known` are the stems that facts and the profile hold."""

    def __init__(self, flags: list[Flag], known: set[str]) -> None:
        self._values = [_Value(flag, known) for flag in flags]
        self._named = {(flag.kind, words_of(flag).casefold()) for flag in flags}
        # Flags that were only counted could be about anything.
        self._is_everything = any(flag.kind == UNLISTED for flag in flags)

    def repeats(self, flag: Flag) -> bool:
        return (flag.kind, words_of(flag).casefold()) in self._named

    def undisputed(self, note: str) -> str:
        """The note without the clauses that speak of a flagged value, in whatever spelling."""
        return "" if self._is_everything else "\n".join(self._undisputed(note))

    def _undisputed(self, note: str) -> Iterator[str]:
        for sentence in split(note):
            clauses = _JOINT.split(sentence)
            kept = [clause for clause in clauses if not self._is_disputed(Support(clause, []))]
            yield from [sentence] if kept == clauses else kept

    def _is_disputed(self, clause: Support) -> bool:
        return any(value.is_in(clause) for value in self._values)


class _Value:
    """What one flag names: an amount, something that one of the rules knows, or else just words."""

    def __init__(self, flag: Flag, known: set[str]) -> None:
        words = words_of(flag)
        self._folded, self._statement = fold(words), Statement(words, words, [])
        self._marks = {amount.mark for amount in read(words).amounts if flag.kind in _FIGURES}
        # The sentence is read too, since a note's "480" would back its "about 500".
        self._amounts = [one for one in read(prose(flag.sentence or "")).amounts if one.mark in self._marks]
        unbacked = {rule: list(rule(self._statement)) for rule in _RULES if not self._marks}
        self._unbacked = {rule: flags for rule, flags in unbacked.items() if flags}
        self._is_words = words == flag.sentence or not (self._marks or self._unbacked)
        self._stems = substance(prose(words)) - known

    def is_in(self, clause: Support) -> bool:
        for line in clause.lines:
            for said in line.figures.amounts if self._marks else ():
                if said.mark in self._marks or any(amount.fits(said) for amount in self._amounts):
                    return True
            if self._is_words and (self._folded in line.folded or not self._stems.isdisjoint(line.content)):
                return True
        return any(
            list(rule(replace(self._statement, evidence=[clause]))) != flags
            for rule, flags in self._unbacked.items()
        )
