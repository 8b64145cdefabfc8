"""Rows of text that is split by commas, semicolons, tabs or bars, as lists and spreadsheets are saved."""

import csv
import re
from collections import Counter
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
    # Strict, as a stray quotation mark would otherwise swallow the lines after it.
    reader = csv.reader(_lines(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield Row(line, [] if declared and line == 1 else cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InvalidInput(f"Line {line} is not valid CSV: {error}. Check its quotes.") from error


def _lines(text: str) -> Iterator[str]:
    return (line[0] for line in _LINE.finditer(text))


def _regularity(text: str, delimiter: str) -> tuple[int, int]:
    """How many of the first rows split, and into how many cells most of them do."""
    widths: Counter[int] = Counter()
    with suppress(csv.Error):
        sample = csv.reader(islice(_lines(text), SAMPLE_LINES), delimiter=delimiter, skipinitialspace=True)
        widths.update(len(cells) for cells in sample if len(cells) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))
