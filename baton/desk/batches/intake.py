"""Taking a lead list in: which rows can be written to, and storing them as a batch."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from baton.delivery import suppression
from baton.desk.batches.records import NO_WEBSITE, SUPPRESSED, Options
from baton.desk.requests import private_key
from baton.desk.working import end_cancelled
from baton.errors import InvalidInput
from baton.evidence.sources import locate
from baton.leads.records import Lead
from baton.persistence import batches, turns
from baton.persistence.ids import short_id
from baton.persistence.store import Store
from baton.persistence.tables import BatchRow, LeadRow, SuppressionRow
from baton.records import User

CHUNK_ROWS = 200
OPTED_OUT = "opted out"
_FIELDS = ("line", "name", "called", "title", "company", "website", "notes", "detail")

Numbered = list[tuple[int, Lead]]


@dataclass(frozen=True)
class Screened:
    """A lead, with what the store knows of it. It has a `turn` if it has a draft, or one on the way."""

    number: int
    lead: Lead
    source: str | None
    skip: str | None
    turn: str | None
    outcome: str


def person_key(user: User, options: Options, email: str) -> str:
    """Names the one conversation in which this user writes to this person, as this sender, for this goal."""
    return private_key(user, json.dumps(["lead", options.sender, options.goal.casefold(), email])) or ""


def chunks(leads: Iterable[Lead], after: int = 0) -> Iterator[Numbered]:
    rest = islice(enumerate(leads, 1), after, None)
    while chunk := list(islice(rest, CHUNK_ROWS)):
        yield chunk


def screen(session: Session, user: User, options: Options, chunk: Numbered) -> Iterator[Screened]:
    keys = {n: person_key(user, options, lead.email) for n, lead in chunk if lead.email and not lead.skip}
    served = batches.served(session, keys.values())
    suppressed = suppression.among(session, [lead.email for _, lead in chunk if lead.email and not lead.skip])
    for number, lead in chunk:
        source = _web_source(lead)
        if found := served.get(keys.get(number, "")):
            yield Screened(number, lead, source, None, *found)
            continue
        skip = lead.skip or (SUPPRESSED if lead.email in suppressed else None if source else NO_WEBSITE)
        yield Screened(number, lead, source, skip, None, "skipped" if skip else "waiting")


def store_batch(store: Store, user: User, name: str, leads: Iterable[Lead], options: Options) -> str:
    """The same rows for the same sender and goal are the same batch, however the file was saved."""
    key = _batch_key(user, leads, options)
    with store.write_alone() as session:
        batch = session.scalar(select(BatchRow).filter_by(key=key))
        batch = batch or BatchRow(id=short_id(session, BatchRow, 6), owner_id=user.id, key=key)
        batch.name, batch.options = name, options.model_dump()
        session.add(batch)
        stored = batches.last_number(session, batch.id)
    for chunk in chunks(leads, stored):
        with store.write_alone() as session:
            # Another run of the same file may have got further meanwhile.
            stored = batches.last_number(session, batch.id)
            if new := [(number, lead) for number, lead in chunk if number > stored]:
                _store_rows(session, batch.id, list(screen(session, user, options, new)))
                _stop_for(session, user, name, [lead for _, lead in new if lead.skip == OPTED_OUT])
    return batch.id


def _store_rows(session: Session, batch: str, rows: list[Screened]) -> None:
    forgotten = _forgotten(session, [row.lead.email for row in rows if row.skip and row.lead.email])
    values = [
        {"batch_id": batch, "number": row.number, "skip": row.skip, "turn_id": row.turn}
        | (
            {"email": None, "content": {"line": row.lead.line}}
            if row.lead.email in forgotten
            else {"email": row.lead.email, "content": _content(row)}
        )
        for row in rows
    ]
    session.execute(insert(LeadRow), values, execution_options={"render_nulls": True})


def _stop_for(session: Session, user: User, name: str, leads: list[Lead]) -> None:
    """Whoever has opted out on this list gets no draft from the user's earlier lists either."""
    details = {lead.email: f"{lead.detail} in {name}" for lead in leads}
    earlier = select(LeadRow).join(BatchRow).filter_by(owner_id=user.id)
    for row in session.scalars(earlier.where(LeadRow.email.in_(details), LeadRow.skip.is_(None))).all():
        if row.turn:
            end_cancelled(session, user, row.turn)
            turns.abandon(session, row.turn)
        if row.turn is None or row.turn.status == "cancelled":
            row.skip, row.content = OPTED_OUT, row.content | {"detail": details[row.email]}


def _forgotten(session: Session, emails: list[str]) -> set[str]:
    """An old list must not bring back what `forget` removed."""
    by_key = dict(zip(suppression.keys(session, emails), emails, strict=True))
    query = select(SuppressionRow.key).filter_by(reason=suppression.FORGOTTEN)
    return {by_key[key] for key in session.scalars(query.where(SuppressionRow.key.in_(by_key)))}


def _content(row: Screened) -> dict[str, object]:
    content = {field: getattr(row.lead, field) for field in _FIELDS} | {"source": row.source}
    return {field: value for field, value in content.items() if value is not None}


def _web_source(lead: Lead) -> str | None:
    try:
        return locate(lead.source, files=False) if lead.source else None
    except InvalidInput:
        return None


def _batch_key(user: User, leads: Iterable[Lead], options: Options) -> str:
    digest = hashlib.sha256(json.dumps([user.id, options.sender, options.goal.casefold()]).encode())
    for lead in leads:
        said = (lead.email, lead.name, lead.title, lead.company, lead.source, lead.notes, lead.skip)
        digest.update(json.dumps(said).encode())
    return digest.hexdigest()
