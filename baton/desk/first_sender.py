"""Setting the first sender while Baton runs. It is the one setting that takes effect without a restart."""

import threading
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from baton.accounts import access
from baton.desk import background, setup
from baton.errors import InvalidInput, Refused
from baton.files import atomic_write
from baton.persistence import state
from baton.persistence.store import Store
from baton.records import User
from baton.settings import Settings, read_toml
from baton.settings.mail import Sender


def add(store: Store, settings: Settings, user: User, given: Mapping[str, str]) -> Sender:
    with store.write() as session:
        access.require(session, user, "admin")
        # Of two who submit at once, in any processes, the second then finds the first's sender.
        state.lock(session, "first_sender")
        load(settings)
        if settings.senders or read_toml(settings.file).get("senders"):
            raise Refused(f"A sender is set already, so nothing was changed. It is in {settings.file}.")
        _write(settings, {key: setup.sender_field(key, given[key]) for key in setup.QUESTIONS})
    load(settings)
    return settings.senders["default"]


def load(settings: Settings) -> None:
    """If the settings have no sender, take the file's, provided that it is just what `add` writes."""
    if settings.senders:
        return
    with suppress(InvalidInput):
        match read_toml(settings.file).get("senders"):
            case {"default": dict(own), **others} if not others and own.keys() == setup.QUESTIONS.keys():
                settings.senders = {"default": setup.checked_sender(own)}


def wait(settings: Settings, stop: threading.Event) -> None:
    """Return once there is a sender, which another process may add, or `stop` is set."""
    while not settings.senders and not stop.wait(background.PASS_SECONDS):
        load(settings)


def _write(settings: Settings, values: dict[str, str]) -> None:
    if not setup.has_settings(settings.file):
        return setup.write_settings(settings.file, values)
    table, old = setup.sender_table(values), settings.file.read_bytes().decode()
    wanted = read_toml(settings.file) | {"senders": tomllib.loads(table)["senders"]}
    # Best below the template's blank sender, where the examples of a sender's other fields follow.
    for text in (old.replace(setup.BLANK_SENDER, setup.BLANK_SENDER + table, 1), f"{old}\n{table}"):
        if _parsed(text) == wanted:
            with atomic_write(settings.file) as stream:
                stream.write(text.encode())
            return None
    raise InvalidInput(f"{settings.file} has an empty `senders` already. Delete that line, and try again.")


def _parsed(text: str) -> dict[str, Any] | None:
    try:
        return tomllib.loads(text.removeprefix("\ufeff"))
    except tomllib.TOMLDecodeError:
        return None
