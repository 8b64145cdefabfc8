"""Whether a row says not to write. In doubt, it does."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

from baton.leads.cells import at
from baton.leads.words import meaning, says

_MAX_SHIFT = 5
_ANSWERS = re.compile(r"\(.*|/ ?non?\b", re.IGNORECASE)
# As a whole cell these say no under any header.
_PLAIN_REFUSALS = frozenset(
    {"unsubscribed", "opted out", "opted-out", "do not contact", "do not email", "abgemeldet"}
)
_NOTHING = frozenset({"", "-", "--", "–", "—", "☐"})
_TICKS = frozenset("✓✔☑✅")


@dataclass(frozen=True)
class OptOuts:
    """Columns by how they say it: with a mark, with the lack of one, or in words."""

    width: int = 0
    refusals: tuple[int, ...] = ()
    consents: tuple[int, ...] = ()
    remarks: tuple[int, ...] = ()

    @property
    def columns(self) -> list[int]:
        return sorted({*self.refusals, *self.consents, *self.remarks})

    def apply_to(self, cells: list[str]) -> bool:
        # A delimiter that should have been quoted moves the cells after it to the right.
        shifts = range(min(len(cells) - self.width, _MAX_SHIFT) + 1) if any(cells[self.width :]) else (0,)
        return any(self._refused(cells[shift:]) for shift in shifts) or not all(
            _agrees(at(cells, column)) for column in self.consents
        )

    def _refused(self, cells: list[str]) -> bool:
        return any(_is_marked(at(cells, column)) for column in self.refusals) or any(
            _objects(at(cells, column)) for column in self.remarks
        )


def find(headers: list[str], named: int | None, notes: list[int], rows: Iterable[list[str]]) -> OptOuts:
    """A named column takes the place of columns of consent, but never of another refusal."""
    kinds = {column: _kind(header) for column, header in enumerate(headers)}
    if named is not None:
        kinds = {column: kind for column, kind in kinds.items() if kind != "consent"}
        kinds[named] = _kind(at(headers, named)) or "refusal"
    refusals, consents, remarks = (
        [column for column in kinds if kinds[column] == kind] for kind in ("refusal", "consent", "remark")
    )
    if named in remarks and any(says("yes", at(cells, named)) for cells in rows):
        refusals.append(named)
    stray = {column for cells in rows for column, cell in enumerate(cells) if cell.lower() in _PLAIN_REFUSALS}
    return OptOuts(
        len(headers),
        tuple(refusals),
        # An export of every property has columns of consent that nobody ever filled in.
        _where(rows, consents, bool),
        _where(rows, {*remarks, *notes, *stray}, _objects),
    )


def refuses(text: str) -> bool:
    return says("refusal", text) or says("barred", text)


def _where(
    rows: Iterable[list[str]], columns: Collection[int], test: Callable[[str], bool]
) -> tuple[int, ...]:
    """Those of the columns in which any cell passes the test."""
    if not columns:
        return ()
    return tuple(sorted({column for cells in rows for column in columns if test(at(cells, column))}))


def _kind(header: str) -> str | None:
    if says("beside_the_point", header) or (says("other_channel", header) and not says("about_mail", header)):
        return None
    if refuses(header):
        return "refusal"
    if says("consent", header) and not says("provenance", header):
        # "Opt-in (yes/no)" is not negated.
        return "refusal" if says("negation", _ANSWERS.sub("", header)) else "consent"
    is_notes = (found := meaning(header)) and found.field == "notes"
    return "remark" if is_notes or says("status", header) else None


def _is_marked(value: str) -> bool:
    """A date, a reason, a tick and any word that is not known all count."""
    if value in _NOTHING:
        return False
    return not (says("no", value) or says("willing", value))


def _agrees(value: str) -> bool:
    return value[:1] in _TICKS or says("yes", value) or says("willing", value) or says("date", value)


def _objects(value: str) -> bool:
    return bool(value) and refuses(value) and not says("willing", value)
