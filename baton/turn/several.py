"""Several companies or drafts: a chat's turn stores them as a batch, waits for its rows and reports them.

Each row is a turn in a conversation of its own, so none waits for the chat that waits for it.
"""

import asyncio
import time
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from sqlalchemy.orm import Session

from baton import replies
from baton.batches import intake, progress, queue
from baton.batches.intake import Options
from baton.batches.leads import Job
from baton.batches.progress import BatchLine
from baton.errors import InvalidInput
from baton.persistence import batches, drafts, research
from baton.persistence.tables import BatchRow, LeadRow
from baton.records import Assignment
from baton.text import counted
from baton.turn import picks
from baton.turn.context import TurnContext
from baton.turn.journal import TurnCancelled
from baton.turn.outcome import Replied

# More rows than this are never started without asking.
MAX_UNASKED_ROWS = 10
POLL_SECONDS = 0.2
# The wait is cut into steps, as a turn that is recovered may hold up other recovered turns for one step.
STEP_SECONDS = 20


class Rows(NamedTuple):
    """The rows of a stored batch that are ready to run."""

    batch: str
    numbers: list[int]


async def store(turn: TurnContext, name: str, jobs: Sequence[Job], sender: str) -> str:
    """Store the rows and start none. Returns the batch's id, which is the same on a replay."""
    if turn.request.fork:
        raise InvalidInput("A fork makes one draft. Fork one of the drafts that this turn led to.")
    opening = turn.opening
    options = Options(sender=sender, control=opening.control, asked_in=opening.turn)

    def save() -> str:
        batch = intake.store_batch(turn.store, opening.user, name, jobs, options)
        with turn.store.write() as session:
            session.get_one(BatchRow, batch).conversation_id = opening.conversation
        return batch

    return await turn.journal.step("store_rows", str, partial(asyncio.to_thread, save))


async def confirm(turn: TurnContext, batch: str) -> Replied:
    """Show the rows, and ask whether to start those that are left."""
    lines = await turn.store.aread(lambda session: progress.page(session, batch))
    shown = [_line(line) for line in lines]
    if not (left := sum(line.outcome in progress.LEFT for line in lines)):
        return Replied("\n".join(["None of these is left to do:", *shown]), gist="No row was left to do.")
    question = replies.start_rows(left)
    # Not `Asked`, or the rows would count as part of whatever is asked for next.
    return Replied("\n".join([*shown, "", question]), gist=question)


async def run(turn: TurnContext, rows: Rows) -> Replied:
    """Do these rows side by side, and report what came of each."""
    user, (batch, numbers) = turn.opening.user, rows

    def start() -> None:
        with turn.store.write() as session:
            session.get_one(BatchRow, batch).turn_id = turn.opening.turn
        queue.resume(turn.store, turn.settings, user, batch, only=numbers)

    try:
        await turn.journal.step("queue_rows", type(None), partial(asyncio.to_thread, start))
        done = -1
        while done < len(numbers):
            done = await turn.journal.step("wait_for_rows", int, partial(_wait, turn, batch, numbers, done))
    except TurnCancelled:
        # Cancelling the turn cancels its rows, but some may have been queued just afterwards.
        await asyncio.to_thread(queue.cancel, turn.store, user, batch)
        raise
    # No one company is in hand any more.
    turn.work.assignment = Assignment(sender=turn.work.assignment.sender)
    return await turn.store.awrite(partial(_summary, turn, batch, numbers))


async def _wait(turn: TurnContext, batch: str, numbers: list[int], reported: int) -> int:
    """Wait for a while, with the turn's clock stopped. Returns how many of the rows have ended."""
    turn.services.take_on(await turn.store.aread(lambda session: batches.queued_under(session, batch)))
    unfinished = batches.open_turns(batch).where(LeadRow.number.in_(numbers))
    until = time.monotonic() + STEP_SECONDS
    while True:
        done = len(numbers) - await turn.store.aread(lambda session: batches.count(session, unfinished))
        if done != reported:
            await turn.journal.log_now("wait", data={"doing": f"{done} of {len(numbers)} done"})
            reported = done
        if done == len(numbers) or time.monotonic() > until:
            return done
        await turn.pacer.pause(POLL_SECONDS)


def _summary(turn: TurnContext, batch: str, numbers: list[int], session: Session) -> Replied:
    every = progress.page(session, batch)
    lines = [line for line in every if line.number in numbers]
    refs = [line.ref for line in lines if line.ref]
    drafts.adopt(session, turn.opening.conversation, refs)
    facts = [_facts(session, batch, line) for line in lines]
    more = [found or _address(session, line) for line, found in zip(lines, facts, strict=True)]
    done = len(refs) + sum(map(bool, facts))
    text = [f"{done} of {len(lines)} done (batch {batch}):", *map(_line, lines, more)]
    gist = [f"Wrote {', '.join(refs)}." if refs else "Wrote no draft."]
    if left := sum(line.outcome in progress.LEFT for line in every):
        text.append(replies.rows_left(left))
        gist.append(text[-1])
    if refs:
        text.append(f"Nothing was sent just now. {replies.how_to_decide('REF')}")
    gist += [
        f"{line.email or line.website}: {'researched' if found else line.outcome}."
        for line, found in zip(lines, facts, strict=True)
        if not line.ref
    ]
    return Replied("\n".join(text), gist=" ".join(gist), refs=refs)


def _address(session: Session, line: BatchLine) -> str | None:
    """That mail has no recipient, and how to address it if it greets someone whom their site lists."""
    if line.email or not line.ref or (version := drafts.find(session, line.ref)).does != "email":
        return None
    person = picks.greeted(version.body, research.record(version.draft.research).addresses)
    how = person and f'. Their site lists one. To use it, say "send {version.draft_id} to {person.address}".'
    return f", and has no recipient yet{how or ''}"


def _facts(session: Session, batch: str, line: BatchLine) -> str | None:
    """What a row that asked only for research found."""
    row = session.get_one(LeadRow, (batch, line.number))
    if row.turn and row.turn.status == "done" and not row.turn.request.get("write", True):
        return "\n   ".join(text for text in row.turn.reply.splitlines() if "now write" not in text)
    return None


def _line(line: BatchLine, found: str | None = None) -> str:
    who = ", ".join(filter(None, (line.name, line.email, line.company or line.website))) or "no address"
    why = " ".join(filter(None, (line.reason, line.detail and f"({line.detail})")))
    if line.ref:
        state = "waits for review" if line.status == "pending" else f"is {line.status}".replace("_", " ")
        # This very turn causes the warning that a message is being answered.
        count = sum(flag.kind != "revising" for flag in line.flags)
        flags = f", with {counted(count, 'flag')}" if count else ""
        found = f"{line.ref} {state}{flags}{found or ''}"
    elif not found and line.outcome != "waiting":
        found = f"{line.outcome}: {why}" if why else line.outcome
    return f"{line.number}. {who}{f': {found}' if found else ''}"
