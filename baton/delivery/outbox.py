"""The transport that needs no server: one .eml file for each message."""

import os
from pathlib import Path

from baton.delivery.message import Envelope
from baton.delivery.records import Outcome


def send(folder: Path, ref: str, envelope: Envelope) -> Outcome:
    """The file appears whole or not at all."""
    file = folder / f"{ref.replace('@', '-')}.eml"
    partial = folder / f".{file.stem}.part"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as stream:
            stream.write(envelope.content)
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(file)
    except OSError as error:
        return Outcome(state="failed", receipt=f"The outbox cannot be written: {error}.", passing=True)
    return Outcome(state="sent", receipt=str(file))
