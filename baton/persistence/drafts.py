"""Finding versions, and reading them as records."""

import json
import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, time
from email.headerregistry import Address
from typing import Any, Literal

from sqlalchemy import ColumnElement, Select, SQLColumnExpression, and_, exists, func, or_, select, true
from sqlalchemy.orm import Session, contains_eager, joinedload, selectinload

from baton import next_steps
from baton.errors import InvalidInput, NotFound
from baton.persistence import deliveries, search
from baton.persistence.store_session import upsert
from baton.persistence.tables import (
    AdoptedDraftRow,
    DeliveryRow,
    DraftRow,
    Json,
    LeadRow,
    ReviewRow,
    SearchRow,
    TurnRow,
    VersionRow,
)
from baton.records import NOT_REVISED, WARNINGS, Decision, Draft, DraftStatus, ProposedCall

FEW_DRAFTS = 500
MAX_SEARCH_WORDS = 8

Standing = Literal[
    "waiting", "sent", "approved_not_sent", "rejected", "changes_requested", "expired", "withdrawn"
]

_REF = re.compile(r"([a-z0-9]{1,32})(?:@([0-9]{1,6}))?")


def parse_ref(ref: str) -> tuple[str, int | None]:
    if not (match := _REF.fullmatch(ref.strip().lower())):
        raise InvalidInput(f"{ref[:40]!r} is not a ref. A ref looks like 7k2m@2. {next_steps.INBOX()}")
    return match[1], int(match[2]) if match[2] else None


def find(session: Session, ref: str, *, lock: bool = False) -> VersionRow:
    """The version that a ref names, or the newest for a bare id.

    Whatever changes a draft, its review or its delivery asks for the lock before it reads anything.
    """
    draft_id, number = parse_ref(ref)
    draft = session.get(DraftRow, draft_id, with_for_update={"key_share": True} if lock else None)
    if draft is None:
        raise NotFound(f"There is no draft {draft_id}. {next_steps.INBOX()}")
    number = draft.newest if number is None else number
    version = session.scalar(select(VersionRow).filter_by(draft_id=draft_id, number=number))
    if version is None:
        raise NotFound(f"There is no {draft_id}@{number}. The newest version is {draft_id}@{draft.newest}.")
    return version


def before(session: Session, version: VersionRow) -> Sequence[VersionRow]:
    query = select(VersionRow).filter_by(draft_id=version.draft_id).where(VersionRow.number < version.number)
    return session.scalars(query.order_by(VersionRow.number)).all()


def listing(status: DraftStatus | None) -> Select[VersionRow]:
    """Each draft's newest version, last written first. Only `superseded` lists older ones."""
    query = (
        select(VersionRow)
        .join(VersionRow.draft)
        .join(VersionRow.review)
        .options(
            contains_eager(VersionRow.draft).joinedload(DraftRow.author),
            contains_eager(VersionRow.review),
            joinedload(VersionRow.user),
            joinedload(VersionRow.delivery),
            selectinload(VersionRow.decisions),
        )
        .order_by(ReviewRow.version_id.desc())
    )
    if status != "superseded":
        query = query.where(VersionRow.number == DraftRow.newest)
    return query.where(ReviewRow.status == status) if status else query


def page_rows(
    session: Session,
    status: DraftStatus | None,
    author: int | None,
    limit: int | None,
    after: str | None = None,
    *,
    where: Sequence[ColumnElement[bool]] = (),
    upwards: bool = False,
) -> Sequence[VersionRow]:
    """One page of the listing, from past the ref `after`. `upwards` goes towards the newest."""
    query = listing(status).where(*where).limit(limit)
    if author is not None:
        query = query.where(_written_for(session, author))
    if upwards:
        query = query.order_by(None).order_by(ReviewRow.version_id)
    if after:
        start = find(session, after).id
        query = query.where(ReviewRow.version_id > start if upwards else ReviewRow.version_id < start)
    return session.scalars(query).all()


def matching(
    session: Session,
    author: int | None,
    words: str,
    standing: Standing | None,
    since: date | None = None,
    until: date | None = None,
) -> Select[VersionRow]:
    """Each draft's newest version. Sent mail is dated and ordered by when it left."""
    statuses: dict[str | None, Any] = {
        "waiting": "pending",
        "sent": "approved",
        "approved_not_sent": "approved",
    }
    query = listing(statuses.get(standing, standing)).outerjoin(VersionRow.delivery)
    moment = DeliveryRow.claimed_at if standing == "sent" else VersionRow.created_at
    if standing == "sent":
        query = query.where(DeliveryRow.state == "sent").order_by(None).order_by(moment.desc())
    elif standing == "approved_not_sent":
        query = query.where(DeliveryRow.state.is_distinct_from("sent"))
    if author is not None:
        query = query.where(_written_for(session, author))
    if since:
        query = query.where(moment >= datetime.combine(since, time.min, UTC))
    if until:
        query = query.where(moment <= datetime.combine(until, time.max, UTC))
    return query.where(*worded(words[: search.MAX_CHARS]))


def worded(words: str, company: str = "", person: str = "") -> list[ColumnElement[bool]]:
    """The conditions for versions that have these words: anywhere, in their company, and in their person."""
    typed = ((SearchRow.words, words), (SearchRow.company, company), (SearchRow.person, person))
    wanted = [search.has(column, *terms) for column, text in typed if (terms := search.terms(text))]
    return [exists().where(SearchRow.version_id == ReviewRow.version_id, *wanted)] if wanted else []


def in_batch(batch: str) -> ColumnElement[bool]:
    conversations = select(TurnRow.conversation_id).join(LeadRow).where(LeadRow.batch_id == batch)
    return _among(DraftRow.conversation_id.in_(conversations))


def has_words(words: str, *columns: SQLColumnExpression[Any]) -> ColumnElement[bool]:
    """Whether each of the words is in one of the columns. SQLite folds the case of ASCII letters only."""
    wanted = words.split()[:MAX_SEARCH_WORDS]
    return and_(true(), *(or_(*(one.icontains(word, autoescape=True) for one in columns)) for word in wanted))


def count(session: Session, versions: Select[VersionRow]) -> int:
    ids = versions.with_only_columns(VersionRow.id).order_by(None).subquery()
    return session.scalars(select(func.count()).select_from(ids)).one()


def waiting(session: Session, author: int | None, batch: str | None = None) -> Select[int]:
    """The ids of the versions that wait for review, last written first."""
    query = select(ReviewRow.version_id).filter_by(status="pending").order_by(ReviewRow.version_id.desc())
    if author is not None:
        query = query.join(VersionRow).join(DraftRow).where(_written_for(session, author))
    if batch is not None:
        query = query.where(in_batch(batch))
    return query


def refs(session: Session, versions: Select[int]) -> list[str]:
    query = select(VersionRow.draft_id, VersionRow.number).where(VersionRow.id.in_(versions))
    return [f"{draft}@{number}" for draft, number in session.execute(query.order_by(VersionRow.id.desc()))]


def _written_for(session: Session, author: int) -> ColumnElement[bool]:
    """The condition for one author's drafts, in the form that is quickest for how many they have.

    A few are found soonest from their author, and many by reading down the inbox. SQLite keeps no
    statistics from which to tell the two apart.
    """
    theirs = DraftRow.author_id == author
    has_many = session.scalar(select(DraftRow.author_id).where(theirs).offset(FEW_DRAFTS).limit(1))
    return theirs if has_many else _among(theirs)


def _among(drafts: ColumnElement[bool]) -> ColumnElement[bool]:
    return ReviewRow.version_id.in_(select(VersionRow.id).join(DraftRow).where(drafts).correlate(None))


def of_conversation(conversation: str) -> ColumnElement[bool]:
    """The condition for the drafts that were started in a conversation, or that it has adopted."""
    own = select(DraftRow.id).filter_by(conversation_id=conversation).correlate(None)
    return DraftRow.id.in_(
        own.union_all(select(AdoptedDraftRow.draft_id).filter_by(conversation_id=conversation))
    )


def adopt(session: Session, conversation: str, refs: Sequence[str]) -> None:
    """Count these drafts as the conversation's from now on."""
    for ref in refs:
        new = upsert(session, AdoptedDraftRow).values(
            conversation_id=conversation, draft_id=parse_ref(ref)[0]
        )
        session.execute(new.on_conflict_do_nothing())


def in_conversation(session: Session, conversation: str, limit: int) -> list[Draft]:
    query = listing(None).where(of_conversation(conversation)).limit(limit)
    return [record(version) for version in session.scalars(query)]


def own_flags(version: VersionRow) -> list[Json]:
    """The flags on a version's text, without the warnings that an older store kept among them."""
    return [flag for flag in version.flags if flag["kind"] not in WARNINGS]


def _flags(version: VersionRow) -> list[Json]:
    if version.review.status == "pending":
        return own_flags(version)
    warnings = (version.review.policy or {}).get("warnings")
    return version.flags if warnings is None else [*own_flags(version), *warnings]


def record(version: VersionRow) -> Draft:
    """A version as a `Draft`, with a closed review's last warnings. `review.warnings` adds an open one's."""
    delivery = version.delivery
    local, _, domain = version.sender_address.rpartition("@")
    return Draft(
        ref=version.ref,
        id=version.draft_id,
        version=version.number,
        status=version.review.status,
        conversation=version.draft.conversation_id,
        author=version.draft.author.name,
        sender=version.sender,
        from_header="" if version.does == "tool" else str(Address(version.sender_name, local, domain)),
        to=version.recipient,
        subject=version.subject,
        body=version.body,
        footer=version.footer,
        hash=version.hash,
        claims=version.claims,
        sender_claims=version.sender_claims,
        flags=_flags(version),
        risk=version.risk,
        model=version.model,
        edited_by=None if version.turn_id else version.user.name,
        created_at=version.created_at,
        approvals_needed=version.review.approvals,
        expires_at=version.review.expires_at,
        decisions=[
            Decision(
                verdict=row.verdict,
                reviewer=row.reviewer.name,
                auth=row.auth,
                note=row.note,
                hash=row.hash,
                at=row.at,
            )
            for row in version.decisions
        ],
        delivery=delivery and deliveries.record(delivery),
        kind=version.draft.kind,
        follows=version.draft.follows,
        action=version.does,
        call=call_of(version),
        submitted_by=version.user.name if version.number == 1 and not version.model else None,
        reopened_by=version.user.name if is_reopened(version) else None,
    )


def is_out_for_changes(version: VersionRow) -> bool:
    """Whether a reviewer sent it back, and no version has replaced it yet."""
    return version.review.status == "changes_requested" and version.number == version.draft.newest


def was_put_back(version: VersionRow) -> bool:
    """Whether it was made because the revision of the one before came to nothing."""
    return any(flag["kind"] == NOT_REVISED for flag in version.flags)


def is_put_back(version: VersionRow) -> bool:
    """Whether it was put back, and still waits for review."""
    return version.review.status == "pending" and was_put_back(version)


def in_place_of(session: Session, version: VersionRow) -> VersionRow:
    """The version itself or, if it has been put back, the one that a retry of its revision replaces."""
    if version.number + 1 == version.draft.newest and is_put_back(newest := find(session, version.draft_id)):
        return newest
    return version


def is_reopened(version: VersionRow) -> bool:
    """Whether a person made it from the version before, and changed nothing. The footer is not theirs."""
    if version.turn_id or version.draft.forgotten_at or not (parent := version.parent):
        return False
    old, new = ((one.recipient, one.subject, one.body.removesuffix(one.footer)) for one in (parent, version))
    return old == new


def call_of(version: VersionRow) -> ProposedCall | None:
    """None unless it is a tool's call that `forget` has not blanked."""
    if version.does != "tool" or not (call := version.draft.assignment.get("call")):
        return None
    try:
        arguments = json.loads(version.body)
    except ValueError:
        return None
    return ProposedCall.model_validate(call | {"tool": version.subject, "arguments": arguments})
