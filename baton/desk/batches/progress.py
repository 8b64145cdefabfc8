"""Reading a batch and its rows as records, for those who may see them."""

from sqlalchemy.orm import Session

from baton.desk.batches.records import Batch, BatchLine, Counts, Options
from baton.errors import NotFound, NotPermitted
from baton.persistence import batches
from baton.persistence.tables import BatchRow, LeadRow, UserRow
from baton.records import Draft, User
from baton.review import access, warnings
from baton.text import one_line


def visible(session: Session, user: User, batch: str) -> BatchRow:
    """Reviewers see every batch; operators, their own."""
    access.require(session, user, "operator", "reviewer")
    row = batches.find(session, batch.strip().lower())
    if row is None or access.author_filter(user) not in (None, row.owner_id):
        raise NotFound(f"There is no batch {batch[:40]!r}. `baton batches` lists yours.")
    return row


def own(session: Session, user: User, batch: str) -> BatchRow:
    row = visible(session, user, batch)
    if row.owner_id != user.id:
        raise NotPermitted(f"Batch {row.id} is someone else's. Ask whoever started it.")
    return row


def record(session: Session, row: BatchRow) -> Batch:
    by_outcome, options = batches.counts(session, row.id), Options.model_validate(row.options)
    counts, revising = Counts(**by_outcome), batches.count(session, batches.open_revisions(row.id))
    return Batch(
        id=row.id,
        name=row.name,
        owner=session.get_one(UserRow, row.owner_id).name,
        created_at=row.created_at,
        sender=options.sender,
        goal=options.goal,
        total=sum(by_outcome.values()),
        counts=counts,
        revising=revising,
        ended=not (counts.open or revising),
    )


def lines(session: Session, batch: str, after: int, limit: int) -> list[BatchLine]:
    rows = batches.leads(session, batch, after, limit)
    versions = batches.newest_versions(session, [row.turn.conversation_id for row, _ in rows if row.turn])
    shown = {draft.conversation: draft for draft in warnings.records(session, [*versions.values()])}
    return [
        _line(row, outcome, shown.get(row.turn.conversation_id) if row.turn else None)
        for row, outcome in rows
    ]


def _line(row: LeadRow, outcome: str, version: Draft | None) -> BatchLine:
    line = BatchLine(
        number=row.number,
        email=row.email,
        outcome=outcome,
        reason=_reason(row, outcome),
        conversation=row.turn and row.turn.conversation_id,
        **row.content,
    )
    if version is None:
        return line
    written = {
        "ref": version.ref,
        "status": version.status,
        "subject": version.subject,
        "body": version.body,
        "flags": version.flags,
        "delivery": version.delivery and version.delivery.state,
    }
    return BatchLine.model_validate(dict(line) | written)


def _reason(row: LeadRow, outcome: str) -> str | None:
    if row.turn and not row.skip and outcome in ("failed", "cancelled", "skipped"):
        return one_line(row.turn.error["message"] if row.turn.error else row.turn.reply)
    return row.skip
