"""A CSV file or an xlsx workbook as sheets of text rows, within limits of size."""

import io
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple
from xml.parsers import expat
from xml.parsers.expat import ExpatError

from baton import next_steps
from baton.batches import delimited
from baton.batches.delimited import Row
from baton.errors import InvalidInput

MAX_BYTES = 200_000_000
MAX_ROWS = 500_000
MAX_COLUMNS = 2000
MAX_UNPACKED_BYTES = 500_000_000
MAX_WORKBOOK_CELLS = 20_000_000
_ZIP = b"PK\x03\x04"
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_OPENING_CHARS = 32
_SAVE_AGAIN = 'Save it as "CSV UTF-8" or as an .xlsx workbook with no password.'
_UNREADABLE = f"It is not text in an encoding that can be read. {_SAVE_AGAIN} {next_steps.OR_ENCODING()}"
if TYPE_CHECKING:
    from python_calamine import CalamineSheet
_DAMAGE = (zipfile.BadZipFile, zlib.error, ExpatError, EOFError, RuntimeError, ValueError, OSError)
_CHUNK_BYTES = 1 << 16


def check_size(rows: int, columns: int) -> None:
    if rows > MAX_ROWS:
        raise InvalidInput(f"It has more than {MAX_ROWS:,} rows. Split it, or delete what is below the list.")
    if columns > MAX_COLUMNS:
        raise InvalidInput(f"It has more than {MAX_COLUMNS:,} columns. Delete those that are not needed.")


class Upload(NamedTuple):
    name: str
    data: bytes

    @classmethod
    def of(cls, file: "Path | Upload") -> "Upload":
        if isinstance(file, Upload):
            return file
        try:
            with Path(file).open("rb") as stream:
                # One byte more than is allowed is enough for the reader to refuse it.
                return cls(Path(file).name, stream.read(MAX_BYTES + 1))
        except OSError as error:
            raise InvalidInput(f"{file} cannot be read: {error.strerror}.") from error


@dataclass(frozen=True)
class Sheet:
    name: str
    visible: bool
    read: Callable[[], Iterator[Row]]
    warning: str | None = None

    def __iter__(self) -> Iterator[Row]:
        return self.read()


def sheets_in(data: bytes, encoding: str | None = None) -> list[Sheet]:
    """The content tells the format, as exports are often misnamed. A CSV file is one sheet with no name."""
    if len(data) > MAX_BYTES:
        raise InvalidInput(f"It is larger than {MAX_BYTES // 10**6} MB. Split it, or export fewer columns.")
    if data.startswith(_ZIP):
        return [Sheet(*sheet) for sheet in _workbook_sheets(data)]
    if data.startswith(_OLD_OFFICE):
        raise InvalidInput(f"It is an old .xls workbook, or has a password. {_SAVE_AGAIN}")
    return [_text_sheet(*(_decoded(data, encoding) if encoding else _guessed(data)))]


def _decoded(data: bytes, encoding: str) -> tuple[str, None]:
    try:
        return data.decode(encoding).removeprefix("\ufeff"), None
    except UnicodeError as error:
        raise InvalidInput(f"It is not in the encoding {encoding[:40]!r}. Name another, or none.") from error
    except (LookupError, ValueError) as error:
        raise InvalidInput(
            f"{encoding[:40]!r} is no encoding. Name one such as utf-8, windows-1252 or mac-roman."
        ) from error


def _guessed(data: bytes) -> tuple[str, str | None]:
    """The text, and a warning unless its encoding is certain."""
    from w3lib.encoding import html_to_unicode

    encoding, text = html_to_unicode(None, data)
    # A replacement character that is in the file itself is damage done earlier, and stays visible.
    if text.count("\ufffd") > data.count("\ufffd".encode()):
        raise InvalidInput(_UNREADABLE, code="unknown_encoding")
    if encoding.startswith(("utf", "ascii")) or text.isascii():
        return text, None
    return text, (
        f"The file is not Unicode, and was read as {encoding}. "
        f'If accented letters look wrong, {next_steps.NAME_ENCODING()} or save it as "CSV UTF-8".'
    )


def _text_sheet(text: str, warning: str | None) -> Sheet:
    if "\x00" in text[:_OPENING_CHARS]:
        raise InvalidInput(_UNREADABLE, code="unknown_encoding")
    if text.lstrip().startswith(("<!", "<?", "<html", "<head", "<table", "<meta", "%PDF", "{", "[{")):
        raise InvalidInput(f"It is a web page or a document, not a table. {_SAVE_AGAIN}")
    for count, row in enumerate(delimited.rows(text), 1):
        check_size(count, len(row.cells))
    return Sheet("", True, partial(delimited.rows, text), warning)


def _workbook_sheets(data: bytes) -> list[tuple[str, bool, Callable[[], Iterator[Row]]]]:
    """Each sheet's name, whether it is visible, and a way to read it."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        _check_unpacked_size(data)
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


def _check_unpacked_size(data: bytes) -> None:
    """Refuse a workbook that would be too large in memory, before it is opened.

    The library holds each sheet as a full grid, with a copy of its text in each cell. One far cell, or one
    long text that many cells share, would take all the memory there is.
    """
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise InvalidInput(
                "It is an archive, but no .xlsx workbook. Unpack it, or save it as .xlsx or CSV."
            )
        _check_bytes(sum(part.file_size for part in archive.infolist()))
        counter = _SizeCounter()
        for part in sorted(archive.infolist(), key=lambda part: "sharedstrings" not in part.filename.lower()):
            with archive.open(part) as content:
                counter.measure(content)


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


class _SizeCounter:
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
