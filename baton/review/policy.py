"""What it takes to approve. A review keeps the policy it opened under, and today's applies if stricter."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from baton import next_steps
from baton.accounts.users import LOCAL_AUTH
from baton.errors import NotPermitted
from baton.persistence import drafts
from baton.persistence.tables import ReviewRow, VersionRow
from baton.records import Flag, User, now
from baton.settings import Settings
from baton.settings.sections import Review


def tighten(version: VersionRow, settings: Settings, warnings: Sequence[Flag]) -> None:
    """Store what the review needs, given today's policy and today's warnings."""
    review, rules = version.review, strictest(version, settings)
    review.policy = (review.policy or {}) | rules.model_dump(exclude_defaults=True)
    review.four_eyes = rules.four_eyes
    review.approvals = approvals_needed(rules, flagged=bool(warnings or drafts.own_flags(version)))
    review.expires_at = expiry(version, rules)


def expiry(version: VersionRow, rules: Review) -> datetime | None:
    return version.created_at + timedelta(hours=rules.expiry_hours) if rules.expiry_hours else None


def strictest(version: VersionRow, settings: Settings) -> Review:
    """Of the policy that it opened under, the desk's, and that of its kind or its tool."""
    is_call, rules = version.does == "tool", of(version).stricter(settings.review)
    own = settings.approved_tools.get(version.subject) if is_call else settings.kinds.get(version.draft.kind)
    return rules.stricter(own.review) if own else rules


def approvals_needed(rules: Review, *, flagged: bool) -> int:
    return max(rules.approvals, rules.flagged_approvals if flagged else 1)


def of(version: VersionRow) -> Review:
    kept = version.review.policy or {}
    return Review.model_validate({name: value for name, value in kept.items() if name != "warnings"})


def keep_warnings(version: VersionRow, warnings: Sequence[Flag]) -> None:
    """They are kept beside the settings, as the approvals that a decision needed follow from both."""
    stored = [flag.model_dump() for flag in warnings]
    version.review.policy = (version.review.policy or {}) | {"warnings": stored}


def has_enough_approvals(session: Session, version: VersionRow) -> bool:
    approvers = {decision.reviewer_id for decision in version.decisions} - barred(session, version)
    return len(approvers) >= version.review.approvals


def is_overdue(version: VersionRow) -> bool:
    review = version.review
    return review.status == "pending" and review.expires_at is not None and review.expires_at <= now()


def overdue(session: Session, settings: Settings) -> list[str]:
    """Refs of the open reviews whose time has run out, under the desk's policy, a kind's or a tool's."""
    own = [(kind.review, VersionRow.draft.has(kind=name)) for name, kind in settings.kinds.items()]
    own += [
        (tool.review, VersionRow.draft.has(kind="tool") & (VersionRow.subject == name))
        for name, tool in settings.approved_tools.items()
    ]
    late = [ref for rules, its in own if rules.expiry_hours for ref in expiring(session, rules, now(), its)]
    return list(dict.fromkeys([*expiring(session, settings.review, now()), *late]))


def expiring(session: Session, today: Review, by: datetime, *among: ColumnElement[bool]) -> list[str]:
    """Refs of the open reviews whose time will have run out by then."""
    waiting = (
        select(VersionRow.draft_id, VersionRow.number)
        .join(ReviewRow)
        .filter_by(status="pending")
        .where(*among)
    )
    late = session.execute(waiting.where(ReviewRow.expires_at <= by)).all()
    if today.expiry_hours:
        # A review may have opened under a laxer policy. Ids rise with time, so only the oldest are read.
        cutoff = by - timedelta(hours=today.expiry_hours)
        in_time = waiting.with_only_columns(ReviewRow.version_id).where(VersionRow.created_at > cutoff)
        if first := session.scalar(in_time.order_by(ReviewRow.version_id).limit(1)):
            waiting = waiting.where(ReviewRow.version_id < first)
        late = [*late, *session.execute(waiting.where(VersionRow.created_at <= cutoff))]
    return list(dict.fromkeys(f"{draft}@{number}" for draft, number in late))


def require_credential(version: VersionRow, user: User) -> None:
    if user.auth in LOCAL_AUTH and (version.review.four_eyes or version.review.approvals > 1):
        raise NotPermitted(
            f"{version.ref} needs more than one person, so deciding needs a token of your own. "
            f"{next_steps.OWN_TOKEN()}"
        )


def barred(session: Session, version: VersionRow) -> set[int]:
    return makers(session, version) if version.review.four_eyes else set()


def makers(session: Session, version: VersionRow) -> set[int]:
    """The ids that four eyes bars: whoever asked for the draft, or changed its recipient or arguments."""
    guarded = VersionRow.body if version.does == "tool" else VersionRow.recipient
    history = select(VersionRow.user_id, guarded.label("chosen")).filter_by(draft_id=version.draft_id)
    rows = session.execute(history.order_by(VersionRow.number)).all()
    changers = {later.user_id for earlier, later in pairwise(rows) if later.chosen != earlier.chosen}
    # A call that a reviewer's note led to is the operator's draft, but the reviewer's first version.
    return {version.draft.author_id, rows[0].user_id, *changers}


def what_bars(version: VersionRow) -> str:
    return "changed its arguments" if version.does == "tool" else "chose its recipient"
