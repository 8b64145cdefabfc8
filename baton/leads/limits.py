"""How large a lead list may be."""

from baton.errors import InvalidInput

MAX_BYTES = 200_000_000
MAX_ROWS = 500_000
MAX_COLUMNS = 2000
MAX_UNPACKED_BYTES = 500_000_000
MAX_WORKBOOK_CELLS = 20_000_000


def check_size(rows: int, columns: int) -> None:
    if rows > MAX_ROWS:
        raise InvalidInput(f"It has more than {MAX_ROWS:,} rows. Split it, or delete what is below the list.")
    if columns > MAX_COLUMNS:
        raise InvalidInput(f"It has more than {MAX_COLUMNS:,} columns. Delete those that are not needed.")
