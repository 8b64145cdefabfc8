"""The sheets of an xlsx workbook."""

import io
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING
from xml.parsers.expat import ExpatError

from baton.delimited import Row
from baton.errors import InvalidInput
from baton.leads import expansion

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

_DAMAGE = (zipfile.BadZipFile, zlib.error, ExpatError, EOFError, RuntimeError, ValueError, OSError)


def sheets_in(data: bytes) -> list[tuple[str, bool, Callable[[], Iterator[Row]]]]:
    """Each sheet's name, whether it is visible, and a way to read it."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        expansion.check(data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        return [
            (s.name, s.visible == SheetVisibleEnum.Visible, partial(_rows, book.get_sheet_by_name(s.name)))
            for s in book.sheets_metadata
            if s.typ == SheetTypeEnum.WorkSheet
        ]
    except (CalamineError, *_DAMAGE) as error:
        raise InvalidInput(f"It is not a whole .xlsx workbook ({error}). Export it again.") from error


def _rows(sheet: "CalamineSheet") -> Iterator[Row]:
    if sheet.start:
        margin = [""] * sheet.start[1]
        for line, values in enumerate(sheet.iter_rows(), 1):
            yield Row(line, margin + [_text(value) for value in values])


def _text(value: object) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
