"""The transport that needs no server: one .eml file for each message."""

import os
from email.message import EmailMessage
from pathlib import Path


def write(folder: Path, name: str, message: EmailMessage) -> str:
    """Returns the receipt. The file appears whole or not at all."""
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / f"{name}.eml"
    partial = folder / f".{name}.part"
    with partial.open("wb") as stream:
        stream.write(message.as_bytes())
        stream.flush()
        os.fsync(stream.fileno())
    partial.replace(file)
    return str(file)
