"""What waits for a person, and what they may decide about it."""

from sqlalchemy import Select, and_, func, select
from sqlalchemy.orm import Session

from baton.accounts import access
from baton.batches import progress
from baton.errors import NotPermitted, Refused
from baton.persistence import drafts
from baton.persistence.store import Store
from baton.persistence.tables import DeliveryRow, ReviewRow, VersionRow
from baton.records import Record, User, Verdict
from baton.review import decisions, policy, reviews, warnings
from baton.settings import Settings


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


def tally(store: Store, user: User, batch: str | None, limit: int | None) -> Tally:
    given_up = and_(DeliveryRow.state == "failed", DeliveryRow.due_at.is_(None))
    stuck = select(DeliveryRow.version_id).where((DeliveryRow.state == "uncertain") | given_up)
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
    has_fields = version.does != "tool" or bool((call := drafts.call_of(version)) and call.fields)
    return {"may_edit": has_fields, "may_withdraw": is_live, "may_reopen": not is_live}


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
