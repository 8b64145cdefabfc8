"""What waits for a person, finding it, and what they may decide about it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import get_args

from sqlalchemy import ColumnElement, Select, false, func, select
from sqlalchemy.orm import Session

from baton.accounts import access
from baton.accounts.users import LOCAL_AUTH
from baton.batches import progress
from baton.delivery import states
from baton.errors import InvalidInput, NotPermitted, Refused
from baton.persistence import batches, drafts
from baton.persistence.store import Store
from baton.persistence.tables import DecisionRow, DeliveryRow, DraftRow, ReviewRow, VersionRow
from baton.records import WARNINGS, Draft, DraftStatus, Record, User, Verdict
from baton.review import decisions, policy, reviews, warnings
from baton.settings import Settings
from baton.text import one_line

DRAFTS_AT_ONCE = 200


@dataclass(frozen=True)
class Filters:
    """What a listed draft must meet. `Desk.inbox` describes each."""

    status: DraftStatus | None
    search: str
    company: str
    person: str
    batch: str | None
    sender: str | None
    flagged: bool
    needs_me: bool


class Tally(Record):
    """What waits for a person, of all that this user may see."""

    reviews: int
    deliveries: int


class Choices(Record):
    """What a user may still do with a version. `why_not` says why they cannot approve what waits."""

    verdicts: list[Verdict] = []
    why_not: str | None = None
    may_edit: bool = False
    may_withdraw: bool = False
    may_reopen: bool = False

    @property
    def may_approve(self) -> bool:
        return "approve" in self.verdicts


def listing(
    store: Store, user: User, wanted: Filters, limit: int | None, after: str | None, before: str | None
) -> list[Draft]:
    if wanted.status not in (None, *get_args(DraftStatus)):
        known = ", ".join(get_args(DraftStatus))
        raise InvalidInput(
            f"There is no status {str(wanted.status)[:40]!r}. The status must be one of: {known}."
        )
    if after and before:
        raise InvalidInput("A page starts after one draft or ends before one. Give only one of the two.")
    with store.read() as session, session.no_autoflush:
        access.require(session, user, "operator", "reviewer")
        found = _matching(session, store.settings, user, wanted, limit, after or before, upwards=bool(before))
        page = list(islice(found, limit))
    return page[::-1] if before else page


def batch_names(store: Store, user: User, limit: int | None) -> dict[str, str]:
    with store.read() as session:
        access.require(session, user, "operator", "reviewer")
        return {row.id: row.name for row in batches.listing(session, access.author_filter(user), limit)}


def _matching(
    session: Session,
    settings: Settings,
    user: User,
    wanted: Filters,
    size: int | None,
    start: str | None,
    upwards: bool,
) -> Iterator[Draft]:
    """Warnings and the policy are worked out in code, so for those the query only narrows the search."""
    where, author = _conditions(session, settings, user, wanted), access.author_filter(user)
    while True:
        rows = drafts.page_rows(session, wanted.status, author, size, start, where=where, upwards=upwards)
        for version, draft in zip(rows, warnings.records(session, rows), strict=True):
            if wanted.flagged and not draft.flags:
                continue
            if not wanted.needs_me or _may_approve(session, settings, user, version, draft):
                yield draft
        if size is None or len(rows) < size:
            return
        size, start = DRAFTS_AT_ONCE, rows[-1].ref


def _conditions(
    session: Session, settings: Settings, user: User, wanted: Filters
) -> list[ColumnElement[bool]]:
    where = drafts.worded(wanted.search, wanted.company, wanted.person)
    if wanted.batch:
        where.append(drafts.in_batch(progress.visible(session, user, wanted.batch).id))
    if wanted.sender:
        where.append(_from_sender(session, settings, one_line(wanted.sender)))
    if wanted.flagged:
        where.append(warnings.may_be_flagged(session))
    if wanted.needs_me:
        where += _may_need(settings, user)
    return where


def _from_sender(session: Session, settings: Settings, sender: str) -> ColumnElement[bool]:
    """A sender that has left the settings still has its drafts."""
    theirs = VersionRow.sender == sender
    if sender not in settings.senders and not session.scalar(select(VersionRow.id).where(theirs).limit(1)):
        known = f"Choose from: {', '.join(settings.senders)}." if settings.senders else "None is set up."
        raise InvalidInput(f"There is no sender {sender[:40]!r}. {known}")
    return theirs


def _may_need(settings: Settings, user: User) -> list[ColumnElement[bool]]:
    """Conditions that leave out most of what this user cannot approve, and nothing that they can."""
    rules, is_local = settings.review, user.auth in LOCAL_AUTH
    if not access.has(user, "reviewer") or (is_local and (rules.four_eyes or rules.approvals > 1)):
        return [false()]
    decisions = select(func.count()).where(DecisionRow.version_id == ReviewRow.version_id)
    mine = decisions.where(DecisionRow.reviewer_id == user.id)
    is_others = DraftRow.author_id != user.id
    return [
        ReviewRow.status == "pending",
        is_others if rules.four_eyes else is_others | ~ReviewRow.four_eyes,
        (mine.scalar_subquery() == 0) | (decisions.scalar_subquery() >= rules.approvals),
    ]


def _may_approve(session: Session, settings: Settings, user: User, version: VersionRow, draft: Draft) -> bool:
    policy.tighten(version, settings, [flag for flag in draft.flags if flag.kind in WARNINGS])
    return _verdicts(session, settings, user, version).may_approve


def tally(store: Store, user: User, batch: str | None, limit: int | None) -> Tally:
    stuck = select(DeliveryRow.version_id).where(states.NEEDS_PERSON)
    with store.read() as session:
        return Tally(
            reviews=_count(session, _waiting(session, user, batch), limit),
            deliveries=_count(session, stuck, limit) if access.has(user, "reviewer") else 0,
        )


def waiting(store: Store, user: User, batch: str | None, limit: int | None, after: str | None) -> list[str]:
    with store.read() as session:
        query = _waiting(session, user, batch).limit(limit)
        if after:
            query = query.where(ReviewRow.version_id < drafts.find(session, after).id)
        return drafts.refs(session, query)


def choices(store: Store, settings: Settings, user: User, ref: str) -> Choices:
    # Today's policy is applied as a decision would apply it, but in a session that writes nothing.
    with store.read() as session, session.no_autoflush:
        version = access.version(session, user, ref)
        offered = Choices()
        if version.review.status == "pending":
            policy.tighten(version, settings, warnings.of(session, version))
            if not policy.is_overdue(version):
                offered = _verdicts(session, settings, user, version)
        return offered.model_copy(update=_changes(user, version))


def _waiting(session: Session, user: User, batch: str | None) -> Select[int]:
    access.require(session, user, "operator", "reviewer")
    batch = None if batch is None else progress.visible(session, user, batch).id
    return drafts.waiting(session, access.author_filter(user), batch)


def _count(session: Session, rows: Select[int], limit: int | None) -> int:
    return session.scalars(select(func.count()).select_from(rows.limit(limit).subquery())).one()


def _changes(user: User, version: VersionRow) -> dict[str, bool]:
    try:
        access.require_person(user)
        reviews.require_changeable(version)
    except Refused:
        return {}
    is_live = version.review.status in ("pending", "approved")
    is_cancelled = version.delivery is not None and version.delivery.state == "cancelled"
    has_fields = version.does != "tool" or bool((call := drafts.call_of(version)) and call.fields)
    return {"may_edit": has_fields, "may_withdraw": is_live, "may_reopen": not is_live or is_cancelled}


def _verdicts(session: Session, settings: Settings, user: User, version: VersionRow) -> Choices:
    try:
        access.require(session, user, "reviewer")
        policy.require_credential(version, user)
    except NotPermitted as refusal:
        return Choices(why_not=f"You cannot decide on it. {refusal}")
    if any(decision.reviewer_id == user.id for decision in version.decisions):
        if policy.has_enough_approvals(session, version) and user.id not in policy.barred(session, version):
            return Choices(verdicts=["approve"])
        return Choices(why_not="You have approved it, so it waits for someone else.")
    try:
        decisions.require_wanted(session, settings, version)
    except Refused as refusal:
        return Choices(verdicts=["reject"], why_not=str(refusal))
    if user.id in policy.barred(session, version):
        why_not = f"You asked for this draft or {policy.what_bars(version)}, so someone else must approve it."
        return Choices(verdicts=["revise", "reject"], why_not=why_not)
    return Choices(verdicts=["approve", "revise", "reject"])
