"""Measuring a workbook before it is opened.

The library holds each sheet as a full grid, with a copy of its text in each cell. One far cell, or one
long text that many cells share, would take all the memory there is.
"""

import io
import zipfile
from functools import lru_cache
from typing import IO
from xml.parsers import expat

from baton.errors import InvalidInput
from baton.leads.limits import MAX_UNPACKED_BYTES, MAX_WORKBOOK_CELLS, check_size

_CHUNK_BYTES = 1 << 16


def check(data: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise InvalidInput(
                "It is an archive, but no .xlsx workbook. Unpack it, or save it as .xlsx or CSV."
            )
        _check_bytes(sum(part.file_size for part in archive.infolist()))
        gauge = _Gauge()
        for part in sorted(archive.infolist(), key=lambda part: "sharedstrings" not in part.filename.lower()):
            with archive.open(part) as content:
                gauge.measure(content)


def _check_bytes(count: int) -> None:
    if count > MAX_UNPACKED_BYTES:
        raise InvalidInput(
            f"It unpacks to more than {MAX_UNPACKED_BYTES // 10**6} MB. Split it, or save it as CSV."
        )


def _check_cells(count: int) -> None:
    if count > MAX_WORKBOOK_CELLS:
        raise InvalidInput(
            f"Its sheets span more than {MAX_WORKBOOK_CELLS:,} cells. "
            "Delete what is outside the list, or save it as CSV."
        )


class _Gauge:
    """Follows the XML of one part after another, and stops at the first limit that is passed."""

    def __init__(self) -> None:
        self._shared_lengths: list[int] = []
        self._copied = self._earlier_cells = 0
        self._height = self._width = self._row = self._column = 0
        self._cell: dict[str, str] = {}
        self._inside = ""

    def measure(self, content: IO[bytes]) -> None:
        self._earlier_cells += self._height * self._width
        self._height = self._width = self._row = 0
        self._inside = ""
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.CharacterDataHandler = self._start, self._text
        try:
            parser.ParseFile(content)
        except expat.ExpatError:
            if self._inside:
                raise
        # A picture, say. Reading it to the end checks that it is no larger than the archive claims.
        while content.read(_CHUNK_BYTES):
            pass

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        match name.rpartition(":")[2]:
            case "sst" | "sheetData" as kind:
                self._inside = kind
            case "si" if self._inside == "sst":
                self._shared_lengths.append(0)
                _check_cells(len(self._shared_lengths))
            case _ if self._inside != "sheetData":
                pass
            case "c":
                self._cell = attributes
                self._move_to(attributes.get("r", ""))
            case "row":
                self._row, self._column, self._cell = int(attributes.get("r", self._row + 1)), 0, {}
            case "v" | "is":
                self._fill()

    def _text(self, text: str) -> None:
        if self._inside == "sst" and self._shared_lengths:
            self._shared_lengths[-1] += len(text)
        elif self._cell.get("t") == "s" and text.isdecimal() and int(text) < len(self._shared_lengths):
            self._copied += self._shared_lengths[int(text)]
            _check_bytes(self._copied)

    def _move_to(self, place: str) -> None:
        letters = place.rstrip("0123456789")
        self._column = _column_number(letters) if letters else self._column + 1
        self._row = int(place[len(letters) :] or self._row)

    def _fill(self) -> None:
        """Only a value takes room: formats often reach to a sheet's last row."""
        if self._row > self._height or self._column > self._width:
            self._height, self._width = max(self._height, self._row), max(self._width, self._column)
            check_size(self._height, self._width)
            _check_cells(self._earlier_cells + self._height * self._width)


@lru_cache(maxsize=4096)
def _column_number(letters: str) -> int:
    return sum(
        (ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(letters.upper()[:9][::-1])
    )
