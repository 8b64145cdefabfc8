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
from baton.evidence.checks.words import content, substance
from baton.records import UNLISTED, Flag

_JOINT = re.compile(r"[,;] (?!\d)| (?:and|but) (?!\w{1,9}ty\b)")


class Disputes:
    """What earlier versions were flagged for. `known` are the stems that facts and the profile hold."""

    def __init__(self, flags: list[Flag], known: set[str]) -> None:
        self._flags, self._known = flags, known
        self._values = {(flag.kind, words_of(flag).casefold()) for flag in flags}
        # Flags that were only counted could be about anything.
        self._is_everything = any(flag.kind == UNLISTED for flag in flags)

    def repeats(self, flag: Flag) -> bool:
        return (flag.kind, words_of(flag).casefold()) in self._values

    def undisputed(self, note: str) -> str:
        """The note without the clauses that speak of a flagged value, in whatever spelling."""
        return "" if self._is_everything else "\n".join(self._undisputed(note))

    def _undisputed(self, note: str) -> Iterator[str]:
        for sentence in split(note):
            clauses = _JOINT.split(sentence)
            kept = [
                clause for clause in clauses if not any(self._speaks_of(flag, clause) for flag in self._flags)
            ]
            yield from [sentence] if kept == clauses else kept

    def _speaks_of(self, flag: Flag, clause: str) -> bool:
        words = words_of(flag)
        if flag.kind in ("number", "money", "date") and _shares_an_amount(flag, clause):
            return True
        alone = Statement(words, words, [])
        for rule in (check_figures, check_offers, check_links, check_weighty_words):
            if unbacked := list(rule(alone)):
                if list(rule(replace(alone, evidence=[Support(clause, [])]))) != unbacked:
                    return True
                if words != flag.sentence:
                    return False
        stems = substance(prose(words)) - self._known
        return words.casefold() in clause.casefold() or not stems.isdisjoint(content(clause))


def _shares_an_amount(flag: Flag, clause: str) -> bool:
    """The flag's sentence is read too, since a note's "480" would back its "about 500"."""
    marks = {amount.mark for amount in read(words_of(flag)).amounts}
    flagged = [amount for amount in read(prose(flag.sentence or "")).amounts if amount.mark in marks]
    return any(
        said.mark in marks or any(amount.fits(said) for amount in flagged)
        for said in read(prose(clause)).amounts
    )
