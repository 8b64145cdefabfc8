"""The suppression list, and the unsubscribe links that add to it.

An address or domain on the list is never written to. Each is found by a keyed hash, which outlives
`forget`. A link's token is that key, signed, so it needs no stored address.
"""

import hmac
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime

from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from baton import next_steps
from baton.errors import NotFound, Refused, Suppressed
from baton.persistence import cursors, drafts, state
from baton.persistence.store_session import upsert
from baton.persistence.tables import SuppressionRow, VersionRow
from baton.records import Record
from baton.text import on_the_wire, one_line

KEY_CHARS = 24
UNSUBSCRIBED = "They unsubscribed."
FORGOTTEN = "They were forgotten on request."


class Suppression(Record):
    """`entry` is an address or a domain, or None for a person who was forgotten."""

    entry: str | None
    reason: str
    created_at: datetime
    cursor: str = Field("", exclude=True, repr=False)

    @property
    def is_permanent(self) -> bool:
        """The person's own wish, which nobody else may take back."""
        return self.reason in (UNSUBSCRIBED, FORGOTTEN)


class Suppressing(Record):
    """What came of adding to the list. `skipped` numbers a file's lines that held no entry."""

    added: int
    known: int
    skipped: list[int] = []


def keys(session: Session, entries: Iterable[str]) -> list[str]:
    secret = state.secret(session, "suppression")
    forms = (on_the_wire(entry).lower().encode() for entry in entries)
    return [hmac.digest(secret, form, "sha256").hex()[:KEY_CHARS] for form in forms]


def require_allowed(session: Session, address: str) -> None:
    covering = SuppressionRow.key.in_(keys(session, _covering(address)))
    if row := session.scalar(select(SuppressionRow).where(covering).limit(1)):
        listed = f" ({row.entry})" if row.entry and "@" not in row.entry else ""
        raise Suppressed(f"That address is on the suppression list{listed}, so it gets no mail. {row.reason}")


def among(session: Session, addresses: Iterable[str]) -> set[str]:
    """Those of the addresses that get no mail."""
    return set(entries_for(session, addresses))


def entries_for(session: Session, addresses: Iterable[str]) -> dict[str, SuppressionRow]:
    """For each of the addresses that gets no mail, the narrowest entry that covers it, in one query."""
    covering = {address: keys(session, _covering(address)) for address in addresses}
    wanted = SuppressionRow.key.in_({key for some in covering.values() for key in some})
    listed = {row.key: row for row in session.scalars(select(SuppressionRow).where(wanted))}
    return {address: listed[key] for address, some in covering.items() for key in some[::-1] if key in listed}


def only_listed(session: Session, addresses: Iterable[str]) -> Iterator[str]:
    """Those that an entry covers, in order. It reads the whole list, and so suits very many addresses."""
    entries = {on_the_wire(entry).lower() for entry in session.scalars(select(SuppressionRow.entry)) if entry}
    if entries:
        yield from (one for one in addresses if not entries.isdisjoint(_covering(on_the_wire(one))))


def covers(entry: str, address: str) -> bool:
    return on_the_wire(entry).lower() in (on_the_wire(form).lower() for form in _covering(address))


def add(session: Session, entries: list[str], reason: str) -> int:
    """Add entries, and return how many are new. One already listed keeps its reason, and stays forgotten."""
    return insert(session, dict(zip(keys(session, entries), entries, strict=True)), reason)


def insert(session: Session, entries_by_key: dict[str, str | None], reason: str) -> int:
    statement = upsert(session, SuppressionRow).on_conflict_do_nothing().returning(SuppressionRow.key)
    # In one order, so that two imports cannot deadlock.
    rows = [{"key": key, "entry": entries_by_key[key], "reason": reason} for key in sorted(entries_by_key)]
    return len(session.scalars(statement, rows).all())


def forget(session: Session, address: str) -> None:
    (key,) = keys(session, [address])
    insert(session, {key: None}, FORGOTTEN)
    row = session.get_one(SuppressionRow, key)
    row.entry, row.reason = None, FORGOTTEN


def is_forgotten(session: Session, addresses: Iterable[str]) -> bool:
    for address in addresses:
        with suppress(UnicodeError):
            if (row := session.get(SuppressionRow, keys(session, [address])[0])) and row.reason == FORGOTTEN:
                return True
    return False


def remove(session: Session, entry: str) -> Suppression:
    if (row := session.get(SuppressionRow, keys(session, [entry])[0])) is None:
        raise NotFound(f"{entry} is not on the suppression list. {next_steps.SUPPRESSIONS()}")
    if _record(row).is_permanent:
        raise Refused(f"{entry} stays on the suppression list. {row.reason}")
    session.delete(row)
    return _record(row)


def listing(
    session: Session,
    search: str = "",
    limit: int | None = None,
    after: str | None = None,
    newest_first: bool = False,
) -> list[Suppression]:
    query = (
        select(SuppressionRow).where(drafts.has_words(one_line(search), SuppressionRow.entry)).limit(limit)
    )
    query = cursors.ordered(
        query, SuppressionRow.created_at, SuppressionRow.key, after, oldest_first=not newest_first
    )
    return [_record(row) for row in session.scalars(query)]


def _covering(address: str) -> list[str]:
    """The address, the same without a +tag, its domain and each domain above that."""
    local, _, domain = address.rpartition("@")
    labels = domain.split(".")
    parents = (".".join(labels[start:]) for start in range(len(labels)))
    return [address, f"{local.partition('+')[0]}@{domain}", *parents]


def _record(row: SuppressionRow) -> Suppression:
    cursor = cursors.at(row.created_at, row.key)
    return Suppression(entry=row.entry, reason=row.reason, created_at=row.created_at, cursor=cursor)


SIGNATURE_CHARS = 20
_TOKEN = f"[0-9a-f]{{{KEY_CHARS + SIGNATURE_CHARS}}}"


def unsubscribe_link(session: Session, public_url: str, recipient: str) -> str:
    (key,) = keys(session, [recipient])
    return f"{public_url}/unsubscribe/{_signed(session, key)}"


def unsubscribe_link_in(body: str) -> str | None:
    """The link that ends a reviewed text."""
    last = body.split()[-1]
    return last if re.fullmatch(f"https?://[!-~]+/unsubscribe/{_TOKEN}", last) else None


def key_in_token(session: Session, token: str) -> str:
    """The suppression key that a token signs. Raises `NotFound` if the token is not valid."""
    key = token[:KEY_CHARS]
    if not (re.fullmatch(_TOKEN, token) and hmac.compare_digest(token, _signed(session, key))):
        raise NotFound("This unsubscribe link is not valid. Copy all of it, or reply to the message instead.")
    return key


def unsubscribe(session: Session, token: str) -> None:
    key = key_in_token(session, token)
    recipient = session.scalar(select(VersionRow.recipient).where(VersionRow.footer.endswith(token)).limit(1))
    insert(session, {key: recipient}, UNSUBSCRIBED)
    # An entry that an operator made could be removed again. The person's own wish cannot.
    if (row := session.get_one(SuppressionRow, key)).entry:
        row.reason = UNSUBSCRIBED


def _signed(session: Session, key: str) -> str:
    signature = hmac.digest(state.secret(session, "unsubscribe"), key.encode(), "sha256")
    return key + signature.hex()[:SIGNATURE_CHARS]
