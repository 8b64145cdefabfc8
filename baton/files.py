"""Writing a file so that it appears whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from baton.errors import InvalidInput


@contextmanager
def atomic_write(file: Path, *, private: bool = False) -> Iterator[BinaryIO]:
    """Open a stream whose bytes replace `file` only if the block succeeds.

    After any failure, such as a full disk, `file` is as it was. Only its owner can read a private one.
    """
    try:
        # A pipe or a device cannot be replaced.
        is_stream = file.exists() and not file.is_file()
        with file.open("wb") if is_stream else _replacing(file.resolve(), private) as stream:
            yield stream
    except OSError as error:
        raise InvalidInput(f"{file} cannot be written: {error.strerror or error}.") from error


@contextmanager
def _replacing(file: Path, private: bool) -> Iterator[BinaryIO]:
    partial = file.with_name(f".baton-{secrets.token_hex(8)}.part")
    try:
        partial.touch(mode=0o600 if private else 0o666, exist_ok=False)
        if file.exists() and not private:
            shutil.copymode(file, partial)
        with partial.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)
