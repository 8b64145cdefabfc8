"""Taking in mail, and what people do about it: reading it, confirming an opt-out, undoing."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, get_args

from sqlalchemy.orm import Session

from baton import next_steps
from baton.accounts import access
from baton.delivery import holds, mailboxes, suppression, threads
from baton.delivery.inbound import intake, parsing, received
from baton.delivery.suppression import Suppression
from baton.errors import InvalidInput
from baton.persistence.store import Store
from baton.persistence.tables import ReceivedRow
from baton.records import Received, User
from baton.settings import Settings

Finding = Literal["read", "opt-out", "dismiss", "undo"]


def receive(
    store: Store, settings: Settings, user: User, messages: Sequence[bytes | Path], dry_run: bool
) -> list[Received]:
    with store.read() as session:
        access.require(session, user, "inbound" if messages else "reviewer")
    if not messages:
        if not mailboxes.inboxes(settings):
            raise InvalidInput(f"No sender has a mailbox to read. {next_steps.SET_IMAP()}")
        from baton.delivery.inbound import polling

        return polling.read_all(store, settings, dry_run)
    if missing := [one for one in messages if isinstance(one, Path) and (one.is_dir() or not one.exists())]:
        raise InvalidInput(f"There is no file {missing[0]}. Nothing was taken in.")
    return [_receive_one(store, settings, message, dry_run) for message in messages]


def find(session: Session, user: User, wanted: int) -> ReceivedRow:
    """The received mail, if this user may see the draft that it is about."""
    access.require(session, user, "operator", "reviewer")
    return received.find(session, wanted, access.author_filter(user))


def resolve(store: Store, settings: Settings, user: User, wanted: int, finding: Finding) -> Received:
    with store.write_alone() as session:
        access.require_person(user)
        row = find(session, user, wanted)
        match finding:
            case "read":
                received.mark_read(session, user, row)
            case "opt-out":
                intake.confirm(session, user, row)
            case "dismiss":
                threads.dismiss(session, user, row)
            case "undo":
                access.require(session, user, "admin")
                received.undo(session, settings, user, row)
            case _:
                raise InvalidInput(f"Say one of: {', '.join(get_args(Finding))}.")
        session.flush()
        session.refresh(row)
        return received.record(row)


def unsuppress(store: Store, settings: Settings, user: User, entry: str) -> Suppression:
    """Take an entry off the list, and undo the received mail that put it there."""
    with store.write_alone() as session:
        access.require(session, user, "admin")
        holds.lock(session)
        removed = suppression.remove(session, entry)
        for row in received.suppressing(session, entry):
            if others := [address for address in row.suppressed if address != entry]:
                row.suppressed = others
            else:
                received.undo(session, settings, user, row)
        return removed


def _receive_one(store: Store, settings: Settings, message: bytes | Path, dry_run: bool) -> Received:
    if isinstance(message, Path):
        try:
            with message.open("rb") as file:
                message = file.read(parsing.MAX_BYTES + 1)
        except OSError as error:
            return intake.passed_over(f"It could not be read, and was passed over: {error.strerror}.")
    return intake.receive(store, settings, message, dry_run=dry_run)
