"""Settling a delivery by hand, and adding to the suppression list."""

from collections.abc import Mapping
from pathlib import Path

from baton.accounts import access
from baton.batches.sheets import Upload
from baton.batches.suppressions import Imported, read_suppressions
from baton.delivery import leases, sending, states, suppression
from baton.delivery.states import Resolution
from baton.delivery.suppression import Suppressing
from baton.errors import InvalidInput
from baton.persistence import drafts
from baton.persistence.store import Store
from baton.records import Draft, User
from baton.settings import Settings
from baton.text import one_line

MAX_REASON_CHARS = 200


def resolve(
    store: Store, settings: Settings, user: User, ref: str, outcome: Resolution, attempt: int | None
) -> Draft:
    leases.mark_abandoned(store)
    with store.write() as session:
        access.require(session, user, "reviewer")
        version = drafts.find(session, ref, lock=True)
        states.resolve(session, user, version, outcome, attempt)
        ref = version.ref
    if outcome == "retry":
        sending.deliver(store, settings, ref)
    with store.read() as session:
        return drafts.record(drafts.find(session, ref))


def suppress(store: Store, user: User, entries: list[str], reason: str) -> Suppressing:
    if not (entries := list(dict.fromkeys(entries))):
        raise InvalidInput("Name an address or a domain to suppress.")
    reason = f"Added by {user.name}{f': {checked_reason(reason)}' if reason else '.'}"
    with store.write() as session:
        access.require(session, user, "operator", "reviewer", in_person=True)
        added = suppression.add(session, entries, reason)
    return Suppressing(added=added, known=len(entries) - added)


def unsent_to(store: Store, user: User, entry: str) -> list[Draft]:
    """The drafts in this user's view that wait for review or for delivery, and that the entry covers."""
    author = access.author_filter(user)
    with store.read() as session:
        return [
            drafts.record(version)
            for standing in ("waiting", "approved_not_sent")
            for version in session.scalars(drafts.matching(session, author, "", standing))
            if version.recipient and suppression.covers(entry, version.recipient)
            if version.delivery is None or version.delivery.state in ("queued", "failed")
        ]


def import_suppressions(
    store: Store,
    user: User,
    text: str | Path | Upload,
    reason: str,
    columns: Mapping[str, str] | None,
    encoding: str | None,
) -> Imported:
    if isinstance(text, str):
        text, encoding = Upload("The list", text.encode(errors="replace")), "utf-8"
    file = Upload.of(text)
    entries, skipped, unmarked, warning = read_suppressions(file.data, file.name, columns, encoding)
    done = suppress(store, user, entries, reason)
    return Imported(added=done.added, known=done.known, skipped=skipped, unmarked=unmarked, warning=warning)


def checked_reason(reason: str) -> str:
    if len(reason) > MAX_REASON_CHARS:
        raise InvalidInput(f"The reason is longer than {MAX_REASON_CHARS} characters.")
    return one_line(reason)
