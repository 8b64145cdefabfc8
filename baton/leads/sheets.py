"""A file's sheets as rows of text, within limits."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from baton import delimited
from baton.delimited import Row
from baton.errors import InvalidInput
from baton.leads import workbooks
from baton.leads.limits import MAX_BYTES, check_size

_ZIP = b"PK\x03\x04"
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_OPENING_CHARS = 32
_SAVE_AGAIN = 'Save it as "CSV UTF-8" or as an .xlsx workbook with no password.'
_UNREADABLE = f"It is not text in an encoding that can be read. {_SAVE_AGAIN} Or name it with --encoding."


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
        return [Sheet(*sheet) for sheet in workbooks.sheets_in(data)]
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
        'If accented letters look wrong, name its encoding with --encoding, or save it as "CSV UTF-8".'
    )


def _text_sheet(text: str, warning: str | None) -> Sheet:
    if "\x00" in text[:_OPENING_CHARS]:
        raise InvalidInput(_UNREADABLE, code="unknown_encoding")
    if text.lstrip().startswith(("<!", "<?", "<html", "<head", "<table", "<meta", "%PDF", "{", "[{")):
        raise InvalidInput(f"It is a web page or a document, not a table. {_SAVE_AGAIN}")
    for count, row in enumerate(delimited.rows(text), 1):
        check_size(count, len(row.cells))
    return Sheet("", True, partial(delimited.rows, text), warning)
