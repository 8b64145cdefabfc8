"""Contacts: each address that has a draft, with a status worked out from deliveries and received mail.

Nothing here is stored, so a status cannot go stale. `author` is `access.author_filter`'s answer. With one,
the contacts are those of that user's drafts, and anyone else's is found only by its whole address, with
nothing but its status and date.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from itertools import islice
from typing import Any, Literal, get_args

from pydantic import Field
from sqlalchemy import ColumnElement, Select, and_, case, exists, func, select, true
from sqlalchemy.orm import Session, aliased

from baton import next_steps
from baton.delivery import follow_ups, suppression
from baton.delivery.inbound.received import FROM_A_PERSON
from baton.delivery.outcomes import OUTCOME
from baton.errors import InvalidInput, NotFound
from baton.persistence import drafts
from baton.persistence.store_session import StoreSession
from baton.persistence.tables import GONE, DeliveryRow, DraftRow, ReceivedRow, ResearchRow, VersionRow
from baton.records import ReceivedKind, Record, now
from baton.text import one_line

ContactStatus = Literal["drafted", "sent", "replied", "away", "bounced", "opted_out"]
STATUSES: tuple[ContactStatus, ...] = get_args(ContactStatus)
CHUNK_ADDRESSES = 200

# An opt-out that did not suppress is a person's answer, until someone decides that it is one.
_SHOWN_BY: dict[ContactStatus, tuple[ReceivedKind, ...]] = {
    "replied": FROM_A_PERSON,
    "away": ("auto_reply",),
    "bounced": ("dead_address", "bounce"),
}
_NAME = DraftRow.assignment[("contact", "name")].as_string()
# As a plain condition, it would have SQLite read all sent mail by its state.
HAS_LEFT = case((DeliveryRow.state.in_(GONE), True), else_=False)


class ContactSummary(Record):
    """Where things stand with one address. `restricted` marks someone else's contact."""

    address: str
    name: str | None = None
    company: str | None = None
    status: ContactStatus
    last_sent_at: datetime | None = None
    follow_up_due_at: datetime | None = None
    restricted: bool = False
    cursor: str = Field("", exclude=True, repr=False)


def find(session: Session, author: int | None, address: str) -> ContactSummary:
    """Raises `NotFound` if nobody has a draft to this address."""
    if not (found := summaries(session, author, [address])):
        raise NotFound(f"There is no draft or mail to {address}. {next_steps.CONTACTS()}")
    return found[0]


def page(
    session: Session,
    author: int | None,
    status: str | None = None,
    search: str = "",
    limit: int | None = None,
    after: str | None = None,
) -> list[ContactSummary]:
    """The contact with the newest draft first. `after` is the last one's `cursor`, or its address."""
    return list(islice(matching(session, author, status, search, after), limit))


def matching(
    session: Session, author: int | None, status: str | None, search: str = "", after: str | None = None
) -> Iterator[ContactSummary]:
    """Contacts as they are asked for. `search` has words of the address, the name or the company."""
    if status is not None and status not in STATUSES:
        raise InvalidInput(f"The status must be one of: {', '.join(STATUSES)}.")
    search = one_line(search)
    if "@" in search and not after:
        for theirs in summaries(session, author, [search.lower()]):
            if theirs.restricted and status in (None, theirs.status):
                yield theirs
                return
    query = _addresses(session, author, search, after).where(_may_have(status))
    with session.scalars(query, execution_options={"yield_per": CHUNK_ADDRESSES}) as rows:
        addresses = suppression.only_listed(session, rows) if status == "opted_out" else iter(rows)
        while some := list(islice(addresses, CHUNK_ADDRESSES)):
            yield from (one for one in summaries(session, author, some) if status in (None, one.status))


def have_replied(session: Session, author: int | None, addresses: Collection[str] | None = None) -> bool:
    """Whether any of these addresses has ever replied or, with none given, any of this author's contacts."""
    query = select(ReceivedRow.id).filter_by(undone_at=None).where(ReceivedRow.kind.in_(FROM_A_PERSON))
    if addresses is not None:
        query = query.where(ReceivedRow.contact.in_(addresses) | ReceivedRow.from_address.in_(addresses))
    elif author is not None:
        query = query.join(ReceivedRow.version).join(VersionRow.draft).where(DraftRow.author_id == author)
    return session.scalar(query.limit(1)) is not None


def is_current(author: int | None, version: Any = VersionRow, draft: Any = DraftRow) -> ColumnElement[bool]:
    """The condition that joins a draft to its newest version, as a readdressed draft leaves no contact."""
    theirs = [] if author is None else [draft.author_id + 0 == author]
    return and_(
        draft.id == version.draft_id, draft.newest == version.number, version.action == "email", *theirs
    )


def _addresses(session: Session, author: int | None, search: str, after: str | None) -> Select[Any]:
    later, its_draft = aliased(VersionRow), aliased(DraftRow)
    has_later = exists().where(
        later.recipient == VersionRow.recipient,
        later.id > VersionRow.id,
        is_current(author, later, its_draft),
    )
    company = select(ResearchRow.company).where(ResearchRow.id == DraftRow.research_id).scalar_subquery()
    query = select(VersionRow.recipient).join(DraftRow, is_current(author))
    if after and re.fullmatch("[0-9]{1,9}", after):
        query = query.where(VersionRow.id < int(after))
    elif after:
        newest = query.with_only_columns(func.max(VersionRow.id))
        last = session.scalar(newest.where(VersionRow.recipient == one_line(after)))
        if last is None:
            raise InvalidInput(f"{one_line(after)[:80]!r} is not among the contacts. Start from the top.")
        query = query.where(VersionRow.id < last)
    # The sum keeps the database from reading by the index on the address, and then sorting everything.
    return query.where(
        (VersionRow.recipient + "").is_not(None),
        drafts.has_words(search, VersionRow.recipient, _NAME, company),
        ~has_later,
    ).order_by(VersionRow.id.desc())


def _may_have(status: str | None) -> ColumnElement[bool]:
    """A cheap condition that every contact with this status meets. `_status` has the last word."""
    mailed = aliased(VersionRow)
    was_mailed = exists().where(
        mailed.recipient == VersionRow.recipient, DeliveryRow.version_id == mailed.id, HAS_LEFT
    )
    for shown, kinds in _SHOWN_BY.items():
        if shown == status:
            return VersionRow.recipient.in_(select(ReceivedRow.contact).where(ReceivedRow.kind.in_(kinds)))
    return {"sent": was_mailed, "drafted": ~was_mailed}.get(status or "", true())


def summaries(session: Session, author: int | None, addresses: Collection[str]) -> list[ContactSummary]:
    """Those of the addresses that are contacts, in the order given."""
    versions = session.execute(
        select(
            VersionRow.id,
            VersionRow.recipient,
            DraftRow.author_id,
            DraftRow.kind,
            _NAME.label("name"),
            ResearchRow.company,
            case((HAS_LEFT, DeliveryRow.claimed_at)).label("sent_at"),
        )
        .join(DraftRow, is_current(None))
        .join(DraftRow.research)
        .outerjoin(VersionRow.delivery)
        .where(VersionRow.recipient.in_(addresses))
        .order_by(VersionRow.id.desc())
    )
    came_in = session.execute(
        select(ReceivedRow.contact, ReceivedRow.kind, ReceivedRow.received_at)
        .add_columns(ReceivedRow.away_until, ReceivedRow.suppressed, OUTCOME.label("outcome"))
        .where(ReceivedRow.contact.in_(addresses), ReceivedRow.undone_at.is_(None))
    )
    written, received = defaultdict(list), defaultdict(list)
    for version in versions:
        written[version.recipient].append(version)
    for mail in came_in:
        received[mail.contact].append(mail)
    listed = suppression.among(session, written)
    due = follow_ups.due_dates(session, StoreSession.of(session).settings, list(written))
    found = []
    for address in filter(written.__contains__, addresses):
        visible = [one for one in written[address] if author in (None, one.author_id)]
        found.append(
            ContactSummary(
                address=address,
                name=next((one.name for one in visible if one.name), None),
                company=next((one.company for one in visible if one.company), None),
                status=_status(written[address], received[address], address in listed),
                last_sent_at=max((one.sent_at for one in written[address] if one.sent_at), default=None),
                follow_up_due_at=due.get(address) if visible else None,
                restricted=not visible,
                cursor=str(visible[0].id) if visible else "",
            )
        )
    return found


def _status(written: Sequence[Any], received: Sequence[Any], is_suppressed: bool) -> ContactStatus:
    if is_suppressed:
        is_dead = any(mail.outcome == "bounced" and mail.suppressed for mail in received)
        has_opted_out = any(mail.outcome == "opted_out" for mail in received)
        return "bounced" if is_dead and not has_opted_out else "opted_out"
    if not (sent := [one for one in written if one.sent_at]):
        return "drafted"
    last_sent = max(one.sent_at for one in sent)
    # An answer of ours leaves them `replied`. A new note or a follow-up waits for a reply of its own.
    last_asked = max((one.sent_at for one in sent if one.kind != "reply"), default=None)
    since = [mail for mail in received if mail.received_at >= last_sent]
    if any(mail.outcome == "bounced" for mail in since) and not any(map(_is_answer, since)):
        return "bounced"
    if any(_is_answer(mail) and (last_asked is None or mail.received_at >= last_asked) for mail in received):
        return "replied"
    absences = (mail for mail in since if mail.kind == "auto_reply")
    if any((mail.away_until or mail.received_at + follow_ups.AWAY) > now() for mail in absences):
        return "away"
    return "sent"


def _is_answer(mail: Any) -> bool:
    return mail.kind in FROM_A_PERSON
