"""Starting, resuming and cancelling a batch.

A person has one conversation for each user, sender and goal, whatever list they are on. Its lock is
what keeps a second run, or a second list, from writing to them twice.
"""

import math
import time
from collections.abc import Collection
from dataclasses import dataclass, field

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from baton import names
from baton.accounts import access
from baton.batches import intake, progress
from baton.batches.intake import Options
from baton.batches.reasons import CONTACTED, SUPPRESSED
from baton.delivery import suppression
from baton.persistence import batches, events, turns
from baton.persistence.store import Store
from baton.persistence.tables import ConversationRow, LeadRow, TurnRow
from baton.records import Contact, Request, User
from baton.requests import draft_text
from baton.review import revisions, senders
from baton.settings import Settings

CHUNK_ROWS = 25
# SQLite's writers do not stand in line, so without a pause a long list would shut a chat out.
PAUSE_SECONDS = 0.02


def resume(
    store: Store,
    settings: Settings,
    user: User,
    batch: str,
    limit: int | None = None,
    only: Collection[int] | None = None,
) -> str:
    """Queue rows not yet tried, then those that failed or were cancelled. Returns the batch's id.

    `only` gives the numbers of the rows to consider.
    """
    with store.read() as session:
        row = progress.own(session, user, batch)
        access.require(session, user, "operator", in_person=True)
        batch, options = row.id, Options.model_validate(row.options)
    senders.require_usable(settings, options.sender, user)
    _Enqueuer(
        store, user, batch, options, settings.model_for(), intake.checked_limit(limit) or math.inf, only
    ).run()
    return batch


def take_one(
    store: Store, session: Session, settings: Settings, user: User, row: LeadRow, options: Options
) -> None:
    """Queue one row, in the caller's `write_alone` transaction."""
    _Enqueuer(store, user, row.batch_id, options, settings.model_for(), 1, None).take(session, row)


def contacted_rows(store: Store, user: User, batch: str) -> int:
    """How many of the rows that are still to be queued are for someone with another draft or a mail."""
    count, after = 0, 0
    with store.read() as session:
        options = Options.model_validate(progress.own(session, user, batch).options)
        while found := batches.leads(session, batch, after, intake.CHUNK_ROWS, progress.LEFT):
            count += len(intake.contacts_of(session, user, options, (row for row, _ in found)))
            after = found[-1][0].number
    return count


def cancel(store: Store, user: User, batch: str) -> str:
    """End every turn that is queued, running or open to a retry. Returns the batch's id."""
    access.require_person(user)
    with store.read() as session:
        find = progress.visible if access.has(user, "admin") else progress.own
        batch = find(session, user, batch).id
        unfinished = batches.unfinished(session, batch)
    # On SQLite each transaction waits behind the running rows. On PostgreSQL a longer one could deadlock.
    at_once = CHUNK_ROWS if store.is_sqlite else 1
    # The last go first: they are the ones that no worker has started on.
    for start in range(0, len(unfinished), at_once):
        with store.write() as session:
            for turn in unfinished[start : start + at_once]:
                revisions.cancel(session, user, row := turns.find(session, turn))
                turns.abandon(session, row)
    return batch


@dataclass
class _Enqueuer:
    """One pass that gives a turn to each row that needs one. `room` is how many more rows it may queue."""

    store: Store
    user: User
    batch: str
    options: Options
    model: str
    room: float
    only: Collection[int] | None
    first_at: dict[str, str] = field(default_factory=dict)

    def run(self) -> None:
        with self.store.read() as session:
            self.room -= batches.count(session, batches.open_turns(self.batch))
        # Untried rows go first, so that under a limit a few dead sites cannot hold up the rest.
        for outcomes in (("waiting", "skipped"), ("failed", "cancelled")):
            after: int | None = 0
            while after is not None and self.room > 0:
                after = self._chunk(outcomes, after)

    def _chunk(self, outcomes: tuple[str, ...], after: int) -> int | None:
        """Returns the number to go on from, or None at the end."""
        with self.store.write_alone() as session:
            rows = [row for row, _ in batches.leads(session, self.batch, after, CHUNK_ROWS, outcomes)]
            for row in rows:
                if self.room > 0 and (self.only is None or row.number in self.only):
                    self.take(session, row)
        if len(rows) < CHUNK_ROWS:
            return None
        time.sleep(PAUSE_SECONDS if self.store.is_sqlite else 0)
        return rows[-1].number

    def take(self, session: Session, row: LeadRow) -> None:
        is_listed = row.content.get("is_listed", True)
        has_material = row.content.keys() & {"source", "research"}
        if row.skip not in (None, SUPPRESSED) or (is_listed and not (row.email and has_material)):
            return
        # Asked again: since the list was stored, they may have been put on the suppression list or taken off.
        row.skip = SUPPRESSED if row.email and suppression.among(session, [row.email]) else None
        if row.skip:
            return
        who = row.email if row.email and is_listed else f"{self.batch} {row.number}"
        key = intake.person_key(self.user, self.options, who)
        if self._skips_as_contacted(session, row, key):
            return
        if known := session.scalar(select(ConversationRow.id).filter_by(key=key)):
            self._take_again(session, row, known, key)
        else:
            self._add(session, row, turns.start_conversation(session, self.user, key))

    def _skips_as_contacted(self, session: Session, row: LeadRow, key: str) -> bool:
        """Asked under the lock, so that of two lists started at once only one writes to a person."""
        if not self.options.skip_contacted or batches.served(session, [key]):
            return False
        if has := intake.contacts_of(session, self.user, self.options, [row]).get(row.email or ""):
            row.skip, row.content = CONTACTED, row.content | {"detail": has}
        return bool(has)

    def _take_again(self, session: Session, row: LeadRow, conversation: str, key: str) -> None:
        """For a person who has been queued before, from this list or another."""
        events.lock_conversation(session, conversation)
        earlier = batches.turn_in(session, conversation)
        if earlier is None:
            self._add(session, row, conversation)
            return
        if batches.served(session, [key]):
            row.turn = earlier
            return
        is_same = self._is_same(earlier, row)
        if is_same and not _hit_a_limit(earlier) and turns.retry(session, earlier):
            self._note(row, earlier)
        elif not (is_same and _is_hopeless(earlier)):
            turn = self._add(session, row, conversation)
            session.execute(update(LeadRow).filter_by(turn_id=earlier.id).values(turn_id=turn.id))

    def _add(self, session: Session, row: LeadRow, conversation: str) -> TurnRow:
        first = self.first_at.get(row.content.get("source", ""))
        request = self._request(row).model_copy(update={"fresh": self.options.fresh and first is None})
        turn = turns.add(
            session,
            self.user,
            conversation,
            request,
            self.options.control,
            self.model,
            batch=self.batch,
            place=row.number,
            after=first,
        )
        self._note(row, turn)
        return turn

    def _note(self, row: LeadRow, turn: TurnRow) -> None:
        row.turn = turn
        if turn.request.get("source") and "source" in row.content:
            self.first_at.setdefault(row.content["source"], turn.id)
        self.room -= 1

    def _request(self, row: LeadRow) -> Request:
        contact, options = _contact(row), self.options
        if {"revise", "link"} & (own := row.content.get("request", {})).keys():
            return Request.model_validate(own)
        source = "" if "research" in row.content else row.content["source"]
        usual = Request(
            text=draft_text(source, row.email, options.goal),
            source=source,
            research=row.content.get("research"),
            to=row.email,
            sender=options.sender,
            goal=options.goal,
            language=options.language,
            skip_poor_fit=options.skip_poor_fit,
            contact=contact if contact != Contact() else None,
        )
        return usual.model_copy(update=own)

    def _is_same(self, turn: TurnRow, row: LeadRow) -> bool:
        """Whether a new turn would be asked just what this one was."""
        asked = Request.model_validate(turn.request).model_copy(update={"fresh": False})
        same_way = (turn.batch_id, turn.control, turn.model) == (self.batch, self.options.control, self.model)
        return same_way and asked == self._request(row) and not self.options.fresh


def _contact(row: LeadRow) -> Contact:
    """Who the row is. A name that is not fit to greet by is left out, so no model sees it."""
    listed = Contact.model_validate(row.content)
    name = names.to_greet(
        listed.name, row.content.get("called"), company=listed.company, email=row.email or ""
    )
    return listed.model_copy(update={"name": name.full, "greeting": name.greeting})


def _is_hopeless(turn: TurnRow) -> bool:
    """Whether another try would end alike, as the same model would be shown the same page."""
    return turn.error["code"] == "not_enough_evidence" if turn.error else turn.status == "done"


def _hit_a_limit(turn: TurnRow) -> bool:
    """Whether the turn used up a limit. A retry would replay the very calls that did."""
    return turn.error is not None and turn.error["code"] == "limit"
