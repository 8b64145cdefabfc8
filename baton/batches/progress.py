"""Reading a batch and its rows."""

from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Literal

from sqlalchemy.orm import Session

from baton import next_steps
from baton.accounts import access
from baton.batches import reasons
from baton.batches.intake import Options
from baton.batches.reasons import Remedy
from baton.errors import NotFound, NotPermitted
from baton.persistence import batches, cursors, drafts
from baton.persistence.store import Store
from baton.persistence.store_session import StoreSession
from baton.persistence.tables import BatchRow, LeadRow, TurnRow, UserRow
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
        """Those with no draft yet. `Batch.to_continue` says how many of them are worth another try."""
        return self.waiting + self.failed + self.cancelled


class Unrevised(Record):
    """The drafts whose revision failed or was cancelled, with the `note` and the `reason` of the latest."""

    drafts: int
    note: str
    reason: str


class Batch(Record):
    """`ended` means that no row and no revision is queued or running.

    `to_continue` rows would be taken up by carrying on. `borrowed` drafts were written for another list.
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
    to_continue: int = 0
    borrowed: int = 0
    unrevised: Unrevised | None = None
    warning: str | None = None

    @property
    def cursor(self) -> str:
        return cursors.at(self.created_at, self.id)


class BatchLine(Record):
    """A row of a batch, with the newest version of its draft. `line` is its place in the file.

    `detail` names the column and the words that caused a skip, and `why` says it all in a sentence.
    `remedies` is what `mend_row` takes. `written_by` is the other batch that its draft was written for.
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
    why: str | None = None
    remedies: list[Remedy] = []
    source: str | None = None
    written_by: str | None = None
    revision_error: str | None = None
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
    """What came of doing one thing to every draft of a batch. Of `done`, `borrowed` are another list's."""

    batch: Batch
    done: list[str]
    refused: list[Refusal]
    borrowed: list[str] = []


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
    hopeless = batches.hopeless(row.id, options.control, StoreSession.of(session).settings.model_for())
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
        to_continue=counts.left
        - (0 if options.fresh or not counts.left else batches.count(session, hopeless)),
        borrowed=batches.borrowed(session, row.id) if counts.drafted else 0,
        unrevised=_unrevised(session, row.id),
    )


def _unrevised(session: Session, batch: str) -> Unrevised | None:
    failed = batches.failed_revisions(batch)
    if (latest := session.scalar(failed.order_by(TurnRow.created_at.desc()).limit(1))) is None:
        return None
    return Unrevised(drafts=batches.count(session, failed), note=latest.request["text"], reason=_said(latest))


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


def page(
    session: Session, batch: str, after: int = 0, limit: int | None = None, only: Collection[Outcome] = ()
) -> list[BatchLine]:
    rows = batches.leads(session, batch, after, limit, only)
    versions = batches.newest_versions(session, [row.turn.conversation_id for row, _ in rows if row.turn])
    for row, _ in rows:
        if row.turn and row.turn.refs and "revise" in row.turn.request:
            versions[row.turn.conversation_id] = drafts.find(session, draft_id(row.turn.refs[0]))
    shown = dict(zip(versions, warnings.records(session, [*versions.values()]), strict=True))
    suppressed = (row.email for row, _ in rows if row.email and row.skip == reasons.SUPPRESSED)
    entries = reasons.suppressing(session, suppressed)
    here = TurnRow.place.between(after + 1, rows[-1][0].number if rows else 0)
    errors = {
        turn.place: _said(turn) for turn in session.scalars(batches.failed_revisions(batch).where(here))
    }
    return [
        _with_draft(
            _line(row, outcome, entries),
            shown.get(row.turn.conversation_id) if row.turn else None,
            errors.get(row.number),
        )
        for row, outcome in rows
    ]


def _line(row: LeadRow, outcome: str, entries: dict[str, str]) -> BatchLine:
    reason, detail, remedies = (
        _reason(row, outcome),
        row.content.get("detail"),
        reasons.remedies(row, outcome),
    )
    if row.skip == reasons.SUPPRESSED:
        detail = entries.get(row.email) if row.email else "this person was forgotten on request"
    why = reasons.why(reason, detail)
    if row.skip == reasons.SUPPRESSED and detail is None:
        why, remedies = "They were on the suppression list, and have been taken off it since.", ["retry"]
    is_borrowed = outcome == "drafted" and row.turn and row.turn.batch_id != row.batch_id
    return BatchLine(
        number=row.number,
        email=row.email,
        outcome=outcome,
        reason=reason,
        why=why,
        remedies=remedies,
        conversation=row.turn and row.turn.conversation_id,
        written_by=row.turn.batch_id if row.turn and is_borrowed else None,
        **(row.content | {"detail": detail}),
    )


def _with_draft(line: BatchLine, version: Draft | None, revision_error: str | None) -> BatchLine:
    if version is None:
        return line
    written = {
        "ref": version.ref,
        "status": version.status,
        "subject": version.subject,
        "body": version.body,
        "flags": version.flags,
        "delivery": version.delivery and version.delivery.state,
        "revision_error": revision_error,
    }
    return BatchLine.model_validate(dict(line) | written)


def _reason(row: LeadRow, outcome: str) -> str | None:
    if row.turn and not row.skip and outcome in ("failed", "cancelled", "skipped"):
        return _said(row.turn)
    return row.skip


def _said(turn: TurnRow) -> str:
    return one_line(turn.error["message"] if turn.error else turn.reply)


def show(store: Store, user: User, batch: str) -> Batch:
    with store.read() as session:
        return record(session, visible(session, user, batch))


def rows(
    store: Store,
    settings: Settings,
    user: User,
    batch: str,
    after: int,
    limit: int | None,
    only: Collection[Outcome] = (),
) -> list[BatchLine]:
    """One page of the rows, in file order."""
    decisions.expire_overdue(store, settings)
    with store.read() as session:
        return page(session, visible(session, user, batch).id, after, limit, only)


def lines(store: Store, settings: Settings, user: User, batch: str, after: int = 0) -> Iterator[BatchLine]:
    """The rows in file order, read a page at a time."""
    while True:
        yield from (found := rows(store, settings, user, batch, after, PAGE_ROWS))
        if len(found) < PAGE_ROWS:
            return
        after = found[-1].number
