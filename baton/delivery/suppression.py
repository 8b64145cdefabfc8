"""Addresses and domains that are never written to. Each is found by a keyed hash, which outlives `forget`."""

import hmac
from collections.abc import Iterable

from sqlalchemy import select
from sqlalchemy.orm import Session

from baton.delivery.addresses import on_the_wire
from baton.delivery.records import Suppression
from baton.errors import NotFound, Refused, Suppressed
from baton.persistence import state
from baton.persistence.store_session import upsert
from baton.persistence.tables import SuppressionRow

KEY_CHARS = 24
UNSUBSCRIBED = "They unsubscribed."
FORGOTTEN = "They were forgotten on request."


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
    """Those of the addresses that get no mail, in one query."""
    covering = {address: keys(session, _covering(address)) for address in addresses}
    wanted = SuppressionRow.key.in_({key for some in covering.values() for key in some})
    listed = set(session.scalars(select(SuppressionRow.key).where(wanted)))
    return {address for address, some in covering.items() if listed.intersection(some)}


def add(session: Session, entries: list[str], reason: str) -> int:
    """Returns how many are new. One that is listed already keeps its reason, and stays forgotten."""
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


def remove(session: Session, entry: str) -> Suppression:
    if (row := session.get(SuppressionRow, keys(session, [entry])[0])) is None:
        raise NotFound(f"{entry} is not on the suppression list. See it with: baton suppress")
    if row.reason in (UNSUBSCRIBED, FORGOTTEN):
        raise Refused(f"{entry} stays on the suppression list. {row.reason}")
    session.delete(row)
    return _record(row)


def listing(session: Session) -> list[Suppression]:
    query = select(SuppressionRow).order_by(SuppressionRow.created_at, SuppressionRow.entry)
    return [_record(row) for row in session.scalars(query)]


def _covering(address: str) -> list[str]:
    """The address, the same without a +tag, its domain and each domain above that."""
    local, _, domain = address.rpartition("@")
    labels = domain.split(".")
    parents = (".".join(labels[start:]) for start in range(len(labels)))
    return [address, f"{local.partition('+')[0]}@{domain}", *parents]


def _record(row: SuppressionRow) -> Suppression:
    return Suppression(entry=row.entry, reason=row.reason, created_at=row.created_at)
