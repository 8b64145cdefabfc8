"""The sheets of an xlsx workbook."""

import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, TYPE_CHECKING

from baton.delimited import Row
from baton.errors import InvalidInput
from baton.leads.limits import MAX_UNPACKED_BYTES, MAX_WORKBOOK_CELLS, check_size

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

# A cell that closes itself has a format and no value, and takes no room.
_FILLED_CELL = re.compile(
    rb"""[<:]c\s(?:[^<>]{0,200}\s)?r=["']([A-Za-z]{1,9})(\d{1,12})["'][^<>]{0,200}(?<!/)>"""
)
_CHUNK_BYTES = 1 << 20
_OVERLAP_BYTES = 500
_BROKEN_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError)


def sheets_in(data: bytes) -> list[tuple[str, bool, Callable[[], Iterator[Row]]]]:
    """Each sheet's name, whether it is visible, and a way to read it."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        _check_expansion(data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        return [
            (s.name, s.visible == SheetVisibleEnum.Visible, partial(_rows, book.get_sheet_by_name(s.name)))
            for s in book.sheets_metadata
            if s.typ == SheetTypeEnum.WorkSheet
        ]
    except (CalamineError, *_BROKEN_ZIP) as error:
        raise InvalidInput(f"It is not a whole .xlsx workbook ({error}). Export it again.") from error


def _rows(sheet: "CalamineSheet") -> Iterator[Row]:
    if sheet.start:
        margin = [""] * sheet.start[1]
        for line, values in enumerate(sheet.iter_rows(), 1):
            yield Row(line, margin + [_text(value) for value in values])


def _text(value: object) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _check_expansion(data: bytes) -> None:
    """The library holds a sheet as a full grid, so one far cell could take all the memory there is."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise InvalidInput(
                "It is an archive, but no .xlsx workbook. Unpack it, or save it as .xlsx or CSV."
            )
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InvalidInput(f"It unpacks to more than {MAX_UNPACKED_BYTES // 10**6} MB. Save it as CSV.")
        cells = 0
        for part in archive.infolist():
            with archive.open(part) as content:
                cells += _area(content)
            if cells > MAX_WORKBOOK_CELLS:
                raise InvalidInput(
                    f"Its sheets span more than {MAX_WORKBOOK_CELLS:,} cells. "
                    "Delete what is outside the list, or save it as CSV."
                )


def _area(content: IO[bytes]) -> int:
    rows = columns = 0
    text = b""
    while chunk := content.read(_CHUNK_BYTES):
        text = text[-_OVERLAP_BYTES:] + chunk
        if places := _FILLED_CELL.findall(text):
            letters, numbers = map(set, zip(*places, strict=True))
            rows, columns = max(rows, *map(int, numbers)), max(columns, *map(_column_number, letters))
            check_size(rows, columns)
    return rows * columns


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters.upper()[::-1]))
