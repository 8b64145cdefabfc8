"""Rows of text that is split by commas, semicolons, tabs or bars, as lists and spreadsheets are saved."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from baton.errors import InvalidInput

SAMPLE_LINES = 200

_LINE = re.compile(r"[^\r\n]+(?:\r*\n|\r)?|\r\n?|\n")
_DECLARED = re.compile(r'"?sep=([\t;|,])', re.IGNORECASE)


class Row(NamedTuple):
    line: int
    cells: list[str]


def rows(text: str) -> Iterator[Row]:
    """Every row, even an empty one, with the line that it starts on."""
    declared = _DECLARED.match(text)
    delimiter = declared[1] if declared else max("\t;|,", key=lambda mark: _regularity(text, mark))
    latest: deque[str] = deque(maxlen=1)
    # Strict, as a stray quotation mark would otherwise swallow the lines after it.
    reader = csv.reader(
        _recording(_lines(text), latest), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    while True:
        line = reader.line_num + 1
        try:
            cells = next(reader, None)
        except csv.Error as error:
            if reader.line_num > line or not (cells := _lenient_cells(latest[0], delimiter)):
                raise InvalidInput(f"Line {line} is not valid CSV: {error}. Check its quotes.") from error
        if cells is None:
            return
        yield Row(line, [] if declared and line == 1 else cells)


def _lenient_cells(line: str, delimiter: str) -> list[str]:
    """The cells of a line with text after a closing quote, as in `"Bob" Lee`. Empty if a quote stays open."""
    with suppress(csv.Error):
        cells = next(csv.reader([line.rstrip("\r\n") + "\n"], delimiter=delimiter, skipinitialspace=True))
        return [] if cells[-1].endswith("\n") else cells
    return []


def _recording(lines: Iterator[str], latest: deque[str]) -> Iterator[str]:
    for line in lines:
        latest.append(line)
        yield line


def _lines(text: str) -> Iterator[str]:
    return (line[0] for line in _LINE.finditer(text))


def _regularity(text: str, delimiter: str) -> tuple[int, int]:
    """How many of the first rows split, and into how many cells most of them do."""
    widths: Counter[int] = Counter()
    with suppress(csv.Error):
        sample = csv.reader(islice(_lines(text), SAMPLE_LINES), delimiter=delimiter, skipinitialspace=True)
        widths.update(len(cells) for cells in sample if len(cells) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))
