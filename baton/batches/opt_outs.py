"""Whether a row says not to write, and in which words. In doubt, it does."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from baton.batches.columns import quoted
from baton.batches.table import at, meaning, normalized, pattern, says

_MAX_SHIFT = 5
_ANSWERS = re.compile(r"\(.*|/ ?non?\b", re.IGNORECASE)
_BETWEEN_CLAUSES = re.compile(r"[,;:!?|()]|\.(?![a-z])| [-–—/] ")
# As a whole cell these say no under any header.
_PLAIN_REFUSALS = frozenset(
    {"unsubscribed", "opted out", "opted-out", "do not contact", "do not email", "abgemeldet"}
    | {"bounced", "hard bounce", "hard bounced", "hard_bounce", "cleaned", "complained", "spam"}
)
_NOTHING = frozenset({"", "-", "--", "–", "—", "☐"})
_TICKS = frozenset("✓✔☑✅")


@dataclass(frozen=True)
class OptOuts:
    """Columns by how they say it: with a mark, with the lack of one, with a status or in a sentence."""

    headers: list[str] = field(default_factory=list)
    refusals: tuple[int, ...] = ()
    consents: tuple[int, ...] = ()
    statuses: tuple[int, ...] = ()
    notes: tuple[int, ...] = ()

    @property
    def columns(self) -> list[int]:
        return sorted({*self.refusals, *self.consents, *self.statuses, *self.notes})

    def reason(self, cells: list[str]) -> str | None:
        """The column and the words that say not to write to this row, if any do."""
        return next((quoted(self.headers, *found) for found in self._objections(cells)), None)

    def _objections(self, cells: list[str]) -> Iterator[tuple[int, str]]:
        # A delimiter that should have been quoted moves the cells after it to the right.
        width = len(self.headers)
        for shift in range(min(len(cells) - width, _MAX_SHIFT) + 1) if any(cells[width:]) else (0,):
            for column in self.refusals:
                if _is_marked(value := at(cells, column + shift)):
                    yield column, value
            for columns, objection in ((self.statuses, _in_status), (self.notes, _in_note)):
                for column in columns:
                    if words := objection(at(cells, column + shift)):
                        yield column, words
        for column in self.consents:
            if not _agrees(value := at(cells, column)):
                yield column, value


def find(headers: list[str], named: int | None, notes: list[int], rows: Iterable[list[str]]) -> OptOuts:
    """A named column takes the place of columns of consent, but never of another refusal."""
    kinds = {column: _kind(header) for column, header in enumerate(headers)}
    if named is not None:
        kinds = {column: kind for column, kind in kinds.items() if kind != "consent"}
        kinds[named] = _kind(at(headers, named)) or "refusal"
    refusals, consents, statuses, remarks = (
        [column for column in kinds if kinds[column] == kind]
        for kind in ("refusal", "consent", "status", "note")
    )
    if named in (*statuses, *remarks) and any(says("yes", at(cells, named)) for cells in rows):
        refusals.append(named)
    prose = {*remarks, *notes}
    stray = {
        column
        for cells in rows
        for column, cell in enumerate(cells)
        if cell.strip().lower() in _PLAIN_REFUSALS
    }
    return OptOuts(
        headers,
        tuple(refusals),
        # An export of every property has columns of consent that nobody ever filled in.
        _where(rows, consents, bool),
        _where(rows, {*statuses, *stray} - prose, _in_status),
        _where(rows, prose, _in_note),
    )


def refuses(name: str) -> bool:
    """Whether a column or a sheet of this name lists people who are not to be written to."""
    return any(says(words, name) for words in ("refusal", "barred", "no_contact", "bounces"))


def is_blank(value: str) -> bool:
    return value in _NOTHING or says("blank", value)


def is_ticked(value: str) -> bool:
    return value[:1] in _TICKS or says("yes", value)


def _where(
    rows: Iterable[list[str]], columns: Collection[int], test: Callable[[str], object]
) -> tuple[int, ...]:
    """Those of the columns in which any cell passes the test."""
    left = set(columns)
    for cells in rows:
        if not left:
            break
        left = {column for column in left if not test(at(cells, column))}
    return tuple(sorted(set(columns) - left))


def _kind(header: str) -> str | None:
    if says("beside_the_point", header) or (says("other_channel", header) and not says("about_mail", header)):
        return None
    if refuses(header):
        return "refusal"
    if says("consent", header) and not says("provenance", header):
        # "Opt-in (yes/no)" is not negated.
        return "refusal" if says("negation", _ANSWERS.sub("", header)) else "consent"
    if (found := meaning(header)) and found.field == "notes":
        return "note"
    return "status" if says("status", header) else "note" if says("remarks", header) else None


def _is_marked(value: str) -> bool:
    """A date, a reason, a tick and any word that is not known all count."""
    return not (is_blank(value) or says("no", value) or says("willing", value))


def _agrees(value: str) -> bool:
    return is_ticked(value) or says("willing", value) or says("date", value)


@lru_cache(maxsize=1024)
def _in_status(value: str) -> str | None:
    """A status or a tag is a label, so one word is enough, as it is not in a sentence."""
    if not value:
        return None
    labels = _BETWEEN_CLAUSES.split(value)
    barred = any(says("barred", label) or says("dead", label) for label in labels)
    unwanted = any(says("no_contact", label) for label in labels) and not says("attempt", value)
    return value if barred or unwanted else _in_note(value)


@lru_cache(maxsize=1024)
def _in_note(note: str) -> str | None:
    """The clause that objects, or the whole note if it is no more than a status."""
    if not note:
        return None
    whole = normalized(note)
    if any(pattern(words).fullmatch(whole) for words in ("barred", "dead", "no_contact")):
        return note
    for clause in _BETWEEN_CLAUSES.split(note):
        said = pattern("denial").sub("_", normalized(clause))
        if pattern("refusal").search(said) or pattern("request").search(said):
            return clause.strip()
    return None
