"""Checking what a batch is asked, screening its leads and storing them."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from baton.accounts import access
from baton.batches import contacted
from baton.batches.leads import Job, Lead
from baton.batches.reasons import CONTACTED, NO_WEBSITE, OPTED_OUT, SUPPRESSED
from baton.delivery import suppression
from baton.errors import InvalidInput
from baton.evidence.sources import locate
from baton.persistence import batches, turns
from baton.persistence.ids import short_id
from baton.persistence.store import Store
from baton.persistence.tables import BatchRow, LeadRow, SuppressionRow
from baton.records import Control, Record, User
from baton.requests import checked_control, checked_language, private_key
from baton.review import senders
from baton.settings import Settings
from baton.text import one_line

CHUNK_ROWS = 200
MAX_GOAL_CHARS = 4_000
_FIELDS = ("line", "name", "called", "title", "company", "website", "notes", "detail")


class Options(Record):
    """What is asked for every row. `asked_in` is the chat's turn that gave the rows, if one did."""

    sender: str
    goal: str = ""
    language: str | None = None
    fresh: bool = False
    control: Control = "handoff"
    asked_in: str | None = None
    skip_poor_fit: bool = False
    skip_contacted: bool = False


Numbered = list[tuple[int, Lead]]


@dataclass(frozen=True)
class Screened:
    """A lead, with what the store knows of it. It has a `turn` if it has a draft, or one on the way.

    `contacted` says what else they have, from anyone.
    """

    number: int
    lead: Lead
    source: str | None
    skip: str | None
    turn: str | None
    outcome: str
    contacted: str | None = None


def checked_options(
    store: Store,
    settings: Settings,
    user: User,
    goal: str | None,
    sender: str | None,
    language: str | None,
    fresh: bool,
    control: Control | None,
    skip_poor_fit: bool = False,
    skip_contacted: bool = False,
) -> Options:
    """The options with their defaults filled in, if this user may ask for them."""
    with store.read() as session:
        access.require(session, user, "operator", in_person=True)
    senders.require_usable(settings, sender := sender or senders.default_key(settings), user)
    if len(goal := one_line(goal or "")) > MAX_GOAL_CHARS:
        raise InvalidInput(f"The goal is longer than {MAX_GOAL_CHARS:,} characters.")
    language, control = checked_language(language), checked_control(settings, control)
    return Options(
        sender=sender,
        goal=goal,
        language=language,
        fresh=fresh,
        control=control,
        skip_poor_fit=skip_poor_fit,
        skip_contacted=skip_contacted,
    )


def checked_limit(limit: int | None) -> int | None:
    if limit is not None and limit < 1:
        raise InvalidInput("The limit must be at least 1 row.")
    return limit


def person_key(user: User, options: Options, email: str) -> str:
    """The key of the one conversation for this user, person, sender and goal."""
    return private_key(user, json.dumps(["lead", options.sender, options.goal.casefold(), email])) or ""


def chunks(leads: Iterable[Lead], after: int = 0) -> Iterator[Numbered]:
    rest = islice(enumerate(leads, 1), after, None)
    while chunk := list(islice(rest, CHUNK_ROWS)):
        yield chunk


def screen(session: Session, user: User, options: Options, chunk: Numbered) -> Iterator[Screened]:
    """Mark each lead as already served, skipped or waiting."""
    keys = {n: person_key(user, options, lead.email) for n, lead in chunk if lead.email and not lead.skip}
    keys = {n: keys[n] for n, lead in chunk if n in keys and _is_listed(lead)}
    served = batches.served(session, keys.values())
    suppressed = suppression.among(session, [lead.email for _, lead in chunk if lead.email and not lead.skip])
    others = contacted.among(session, {lead.email: keys[n] for n, lead in chunk if lead.email and n in keys})
    for number, lead in chunk:
        source = _web_source(lead)
        if found := served.get(keys.get(number, "")):
            yield Screened(number, lead, source, None, *found)
            continue
        has_work = source or not _is_listed(lead)
        skip = lead.skip or (SUPPRESSED if lead.email in suppressed else None if has_work else NO_WEBSITE)
        has = None if skip or number not in keys else others.get(lead.email or "")
        if has and options.skip_contacted:
            skip, lead = CONTACTED, lead.model_copy(update={"detail": has})
        yield Screened(number, lead, source, skip, None, "skipped" if skip else "waiting", has)


def contacts_of(session: Session, user: User, options: Options, rows: Iterable[LeadRow]) -> dict[str, str]:
    """`contacted.among`, for stored rows. One that is to be written to anyway is left out."""
    asked = (row for row in rows if row.content.get("is_listed", True) and not row.content.get("anyway"))
    keys = {row.email: person_key(user, options, row.email) for row in asked if row.email}
    return contacted.among(session, keys)


def store_batch(store: Store, user: User, name: str, leads: Iterable[Lead], options: Options) -> str:
    """Store the rows, and return the batch's id. The same rows, sender and goal are the same batch."""
    key = _batch_key(user, leads, options)
    with store.write_alone() as session:
        batch = session.scalar(select(BatchRow).filter_by(key=key))
        batch = batch or BatchRow(id=short_id(session, BatchRow, 6), owner_id=user.id, key=key)
        batch.name, batch.options = name, options.model_dump()
        session.add(batch)
        stored = batches.last_number(session, batch.id)
        _screen_again(session, user, batch.id, options)
    for chunk in chunks(leads, stored):
        with store.write_alone() as session:
            # Another run of the same file may have got further meanwhile.
            stored = batches.last_number(session, batch.id)
            if new := [(number, lead) for number, lead in chunk if number > stored]:
                _store_rows(session, batch.id, list(screen(session, user, options, new)))
                _stop_for(session, user, name, [lead for _, lead in new if lead.skip == OPTED_OUT])
    return batch.id


def _screen_again(session: Session, user: User, batch: str, options: Options) -> None:
    """Take back the rows that an earlier run left out for another draft, if this run would not."""
    skipped = iter(session.scalars(select(LeadRow).filter_by(batch_id=batch, skip=CONTACTED)).all())
    while rows := list(islice(skipped, CHUNK_ROWS)):
        still = contacts_of(session, user, options, rows) if options.skip_contacted else {}
        for row in rows:
            if row.email not in still:
                row.skip, row.content = None, row.content | {"detail": None}


def _store_rows(session: Session, batch: str, rows: list[Screened]) -> None:
    gone = forgotten(session, [row.lead.email for row in rows if row.skip and row.lead.email])
    values = [
        {"batch_id": batch, "number": row.number, "skip": row.skip, "turn_id": row.turn}
        | (
            {"email": None, "content": {"line": row.lead.line}}
            if row.lead.email in gone
            else {"email": row.lead.email, "content": _content(row)}
        )
        for row in rows
    ]
    session.execute(insert(LeadRow), values, execution_options={"render_nulls": True})


def _stop_for(session: Session, user: User, name: str, leads: list[Lead]) -> None:
    """Cancel the user's earlier rows for people who have opted out on this list."""
    details = {lead.email: f"{lead.detail} in {name}" for lead in leads}
    earlier = select(LeadRow).join(BatchRow).filter_by(owner_id=user.id)
    for row in session.scalars(earlier.where(LeadRow.email.in_(details), LeadRow.skip.is_(None))).all():
        if row.turn:
            turns.cancel(session, user, row.turn)
            turns.abandon(session, row.turn)
        if row.turn is None or row.turn.status == "cancelled":
            row.skip, row.content = OPTED_OUT, row.content | {"detail": details[row.email]}


def forgotten(session: Session, emails: list[str]) -> set[str]:
    """Those of the addresses that `forget` removed, which an old list must not bring back."""
    by_key = dict(zip(suppression.keys(session, emails), emails, strict=True))
    query = select(SuppressionRow.key).filter_by(reason=suppression.FORGOTTEN)
    return {by_key[key] for key in session.scalars(query.where(SuppressionRow.key.in_(by_key)))}


def _is_listed(lead: Lead) -> bool:
    return not isinstance(lead, Job) or lead.is_listed


def _content(row: Screened) -> dict[str, object]:
    content = {field: getattr(row.lead, field) for field in _FIELDS} | {"source": row.source}
    if isinstance(row.lead, Job):
        content |= row.lead.model_dump(include={"request"}, exclude_defaults=True)
        content["is_listed"] = row.lead.is_listed
    return {field: value for field, value in content.items() if value is not None}


def _web_source(lead: Lead) -> str | None:
    try:
        return locate(lead.source, files=False) if lead.source else None
    except InvalidInput:
        return None


def _batch_key(user: User, leads: Iterable[Lead], options: Options) -> str:
    digest = hashlib.sha256(json.dumps([user.id, options.sender, options.goal.casefold()]).encode())
    digest.update((options.asked_in or "").encode())
    for lead in leads:
        said = (lead.email, lead.name, lead.title, lead.company, lead.source, lead.notes, lead.skip)
        digest.update(json.dumps(said).encode())
    return digest.hexdigest()
