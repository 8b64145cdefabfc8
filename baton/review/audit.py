"""The record of who approved what: one entry for each version, linked to its request and its parent."""

from collections.abc import Iterator
from datetime import datetime

from sqlalchemy import ColumnElement, and_, func, or_, select, true
from sqlalchemy.orm import InstrumentedAttribute, Session, joinedload, selectinload

from baton.delivery.inbound import received
from baton.persistence.tables import DecisionRow, DraftRow, ReceivedRow, UserRow, VersionRow
from baton.records import Draft, Received
from baton.review import warnings
from baton.text import one_line

BATCH_ROWS = 500


class AuditEntry(Draft):
    request: str
    parent: str | None
    turn: str | None
    made_by: str
    evidence: list[str]
    prompt_hash: str | None
    hash_scheme: int
    four_eyes: bool
    closed_by: str | None
    closed_at: datetime | None
    last_tried_at: datetime | None
    received: list[Received] = []


def entries(
    session: Session,
    since: datetime | None,
    until: datetime | None,
    reviewer: str | None,
    recipient: str | None,
) -> Iterator[AuditEntry]:
    """Oldest first. A version falls in the period if it was written, decided or answered in it."""

    def within(moment: InstrumentedAttribute[datetime]) -> ColumnElement[bool]:
        return and_(moment >= since if since else true(), moment < until if until else true())

    answered = VersionRow.id.in_(select(ReceivedRow.version_id).where(within(ReceivedRow.received_at)))
    query = select(VersionRow).where(
        or_(within(VersionRow.created_at), VersionRow.decisions.any(within(DecisionRow.at)), answered)
    )
    if reviewer:
        named = DecisionRow.reviewer.has(func.lower(UserRow.name) == func.lower(one_line(reviewer)))
        query = query.where(VersionRow.decisions.any(named))
    if recipient:
        query = query.filter_by(recipient=recipient)
    query = query.options(
        joinedload(VersionRow.draft).joinedload(DraftRow.author),
        *map(joinedload, (VersionRow.review, VersionRow.delivery, VersionRow.user, VersionRow.turn)),
        selectinload(VersionRow.decisions),
    )
    found = session.scalars(query.order_by(VersionRow.id).execution_options(yield_per=BATCH_ROWS))
    for versions in found.partitions():
        came_in = received.about(session, [version.id for version in versions])
        for version, draft in zip(versions, warnings.records(session, versions), strict=True):
            yield _entry(version, draft, came_in.get(version.id, []))


def _entry(version: VersionRow, draft: Draft, came_in: list[Received]) -> AuditEntry:
    return AuditEntry(
        **dict(draft),
        request=version.turn.request["text"] if version.turn else f"An edit by {version.user.name}",
        parent=draft.previous,
        turn=version.turn_id,
        made_by=version.user.name,
        evidence=[*dict.fromkeys(source.url for claim in draft.claims for source in claim.sources)],
        prompt_hash=version.prompt_hash,
        hash_scheme=version.hash_scheme,
        four_eyes=version.review.four_eyes,
        closed_by=version.review.closed_by.name if version.review.closed_by else None,
        closed_at=version.review.closed_at,
        last_tried_at=version.delivery.claimed_at if version.delivery else None,
        received=came_in,
    )
