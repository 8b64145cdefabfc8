"""The transport that needs no server: one .eml file for each message."""

import os
from pathlib import Path
from tempfile import TemporaryFile

from baton.delivery.transports import Message, Outcome
from baton.errors import InvalidInput


def send(folder: Path, message: Message) -> Outcome:
    """Write the message to the folder, atomically."""
    file = _file(folder, message.ref)
    partial = folder / f".{file.stem}.part"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as stream:
            stream.write(message.mime)
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(file)
    except OSError as error:
        return Outcome(state="failed", receipt=f"The outbox cannot be written: {error}.", passing=True)
    return Outcome(state="sent", receipt=str(file))


def remove(folder: Path, ref: str) -> None:
    _file(folder, ref).unlink(missing_ok=True)


def _file(folder: Path, ref: str) -> Path:
    return folder / f"{ref.replace('@', '-')}.eml"


def check(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InvalidInput(f"The outbox cannot be written: {error}. Make it a folder of your own.") from error
