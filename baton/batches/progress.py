"""Reading a batch and its rows, and doing one thing to each of its drafts."""

from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Literal

from sqlalchemy.orm import Session

from baton import next_steps
from baton.accounts import access
from baton.batches.intake import Options
from baton.errors import NotFound, NotPermitted, Refused
from baton.persistence import batches, cursors, drafts
from baton.persistence.store import Store
from baton.persistence.tables import BatchRow, LeadRow, UserRow
from baton.records import DeliveryState, Draft, DraftStatus, Flags, Record, User, draft_id
from baton.review import decisions, warnings
from baton.settings import Settings
from baton.text import one_line

PAGE_ROWS = 200
SHOWN_ROWS = 30
RECENT_BATCHES = 20

Outcome = Literal["waiting", "queued", "running", "drafted", "failed", "cancelled", "skipped"]
# The outcomes of rows that running the batch again would take up.
LEFT = ("waiting", "failed", "cancelled")


class Counts(Record):
    """Rows by outcome. A waiting row has not been queued, as after a limit."""

    waiting: int = 0
    queued: int = 0
    running: int = 0
    drafted: int = 0
    failed: int = 0
    cancelled: int = 0
    skipped: int = 0

    @property
    def open(self) -> int:
        return self.queued + self.running

    @property
    def left(self) -> int:
        """Those that running it again would take up."""
        return self.waiting + self.failed + self.cancelled


class Batch(Record):
    """`ended` means that no row and no revision is queued or running.

    `warning` is what to check about the file. Only the call that read the file gives it.
    """

    id: str
    name: str
    owner: str
    created_at: datetime
    sender: str
    goal: str
    total: int
    counts: Counts
    revising: int
    ended: bool
    warning: str | None = None

    @property
    def cursor(self) -> str:
        return cursors.at(self.created_at, self.id)


class BatchLine(Record):
    """A row of a batch, with the newest version of its draft. `line` is its place in the file.

    `detail` names the column and the words that caused a skip.
    """

    number: int
    line: int | None = None
    email: str | None = None
    name: str | None = None
    title: str | None = None
    company: str | None = None
    website: str | None = None
    notes: str | None = None
    outcome: Outcome
    reason: str | None = None
    detail: str | None = None
    conversation: str | None = None
    ref: str | None = None
    status: DraftStatus | None = None
    subject: str | None = None
    body: str | None = None
    flags: Flags = []
    delivery: DeliveryState | None = None


class RowsLeft(Record):
    """What a conversation has yet to do. `skipped` are rows that need no turn, and are not yet reported."""

    batch: str
    numbers: list[int]
    skipped: list[int]
    shown: list[str]


class Refusal(Record):
    ref: str
    code: str
    message: str


class Sweep(Record):
    """What came of doing one thing to every draft of a batch."""

    batch: Batch
    done: list[str]
    refused: list[Refusal]


def visible(session: Session, user: User, batch: str) -> BatchRow:
    """The batch, if this user may see it. Reviewers see every batch; operators, their own."""
    access.require(session, user, "operator", "reviewer")
    row = batches.find(session, batch.strip().lower())
    if row is None or access.author_filter(user) not in (None, row.owner_id):
        raise NotFound(f"There is no batch {batch[:40]!r}. {next_steps.BATCHES()}")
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


def left_in(session: Session, conversation: str) -> RowsLeft | None:
    """The rows left of the conversation's latest batch that has any."""
    if (batch := batches.latest_with(session, conversation, LEFT, RECENT_BATCHES)) is None:
        return None
    left = batches.leads(session, batch.id, 0, None, LEFT)
    numbers = [row.number for row, _ in left]
    unreported = range(0 if batch.turn_id else batches.last_number(session, batch.id))
    shown = [
        f"{row.number}. {row.email or row.content.get('source')}: {outcome}"
        for row, outcome in left[:SHOWN_ROWS]
    ]
    skipped = [at + 1 for at in unreported if at + 1 not in numbers]
    return RowsLeft(batch=batch.id, numbers=numbers, skipped=skipped, shown=shown)


def page(session: Session, batch: str, after: int = 0, limit: int | None = None) -> list[BatchLine]:
    rows = batches.leads(session, batch, after, limit)
    versions = batches.newest_versions(session, [row.turn.conversation_id for row, _ in rows if row.turn])
    for row, _ in rows:
        if row.turn and row.turn.refs and "revise" in row.turn.request:
            versions[row.turn.conversation_id] = drafts.find(session, draft_id(row.turn.refs[0]))
    shown = dict(zip(versions, warnings.records(session, [*versions.values()]), strict=True))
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


def show(store: Store, user: User, batch: str) -> Batch:
    with store.read() as session:
        return record(session, visible(session, user, batch))


def rows(
    store: Store, settings: Settings, user: User, batch: str, after: int, limit: int | None
) -> list[BatchLine]:
    """One page of the rows, in file order."""
    decisions.expire_overdue(store, settings)
    with store.read() as session:
        return page(session, visible(session, user, batch).id, after, limit)


def lines(store: Store, settings: Settings, user: User, batch: str, after: int = 0) -> Iterator[BatchLine]:
    """The rows in file order, read a page at a time."""
    while True:
        yield from (found := rows(store, settings, user, batch, after, PAGE_ROWS))
        if len(found) < PAGE_ROWS:
            return
        after = found[-1].number


def for_each_draft(
    store: Store, settings: Settings, user: User, batch: str, act: Callable[[Session, str, int], object]
) -> Sweep:
    """Call `act` with each ref and row number, in its own transaction, so a refusal undoes nothing else."""
    done, refused = [], []
    for line in lines(store, settings, user, batch):
        if line.ref:
            try:
                with store.write() as session:
                    act(session, line.ref, line.number)
                done.append(line.ref)
            except Refused as error:
                refused.append(Refusal(ref=line.ref, code=error.code, message=str(error)))
    return Sweep(batch=show(store, user, batch), done=done, refused=refused)


def for_reviewer(store: Store, user: User, batch: str) -> str:
    """The batch's id, if this user may decide on its drafts."""
    with store.read() as session:
        access.require(session, user, "reviewer")
        return visible(session, user, batch).id
