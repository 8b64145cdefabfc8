"""`BlockingDesk`: a method for each use case, and the one place that wires store, engine and threads.

A method opens a transaction and calls plain functions, in this package or one below it.
"""

import asyncio
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from datetime import date, datetime
from functools import partial
from importlib import import_module
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Self

from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from baton.accounts import access, sessions, users
from baton.batches import contacted, intake, mending, plan, progress, queue, sweeps
from baton.batches.layout import Layout, read_layout
from baton.batches.leads import read_file
from baton.batches.plan import Plan
from baton.batches.progress import Batch, BatchLine, Sweep
from baton.batches.sheets import Upload
from baton.batches.suppressions import Imported
from baton.batches.sweeps import Reach
from baton.delivery import (
    addresses,
    calls,
    contacts,
    holds,
    leases,
    notifications,
    sending,
    states,
    suppression,
    threads,
)
from baton.delivery.contacts import ContactStatus, ContactSummary
from baton.delivery.holds import Pause
from baton.delivery.inbound import received
from baton.delivery.notifications import Notification
from baton.delivery.states import DeliveryReport, Group, Resolution
from baton.delivery.suppression import Suppressing, Suppression
from baton.delivery.threads import Thread, ThreadMessage
from baton.desk import (
    background,
    commands,
    conversations,
    doctor,
    first_sender,
    follow_ups,
    inbound,
    inbox,
    mail,
    maintenance,
    submissions,
    submit,
    turn_choices,
    usage,
)
from baton.desk.background import Resumed
from baton.desk.conversations import Conversation
from baton.desk.doctor import Finding
from baton.desk.inbox import Choices, Tally
from baton.desk.maintenance import KEEP_DAYS, Backup, Pruned, Restored
from baton.desk.poller import POLL_SECONDS, Poller, Updates, Writing
from baton.desk.setup import QUESTIONS
from baton.desk.turn_choices import TurnChoices
from baton.desk.usage import BREAKDOWNS, UsageReport
from baton.errors import InvalidInput
from baton.evidence.sources import locate
from baton.persistence import batches, drafts, events, executors, turns
from baton.persistence.store import Store
from baton.persistence.usage import Breakdown
from baton.records import (
    Account,
    Control,
    Draft,
    DraftStatus,
    Event,
    LinkKind,
    Page,
    Received,
    Request,
    Research,
    Role,
    Turn,
    User,
    Verdict,
    now,
)
from baton.requests import checked_language, checked_message, private_key, require_reachable
from baton.review import audit, decisions, edits, facts, preferences, revisions, warnings
from baton.review.audit import AuditEntry
from baton.review.erasure import Forgotten
from baton.review.facts import Amendment
from baton.review.preferences import Keep, Preference
from baton.settings import Settings
from baton.settings.mail import Sender
from baton.telemetry import logs
from baton.telemetry.observer import Observer
from baton.text import address
from baton.turn import forks
from baton.turn.forks import Comparison, Start

if TYPE_CHECKING:
    from baton.runtime.engine import Engine
    from baton.runtime.runs import Outside

BATCH_POLL_SECONDS = 0.4
# Counting takes longer the longer the list, so it is done less often.
COUNTED_PER_SECOND = 5_000


class BlockingDesk:
    """The desk for code without an event loop."""

    def __init__(self, settings: Settings | None = None, *, worker: bool = True, live: bool = True) -> None:
        """With `worker=False` turns are only submitted, and another process runs them.

        With `live=False` answers are not streamed, which takes less CPU, and `watch` gives no text.
        """
        self.settings = settings or Settings()
        if self.settings.telemetry.json_logs:
            logs.start(self.settings)
        self._store = Store(self.settings)
        self._observer = Observer(self._store, self.settings)
        self._worker = worker
        self._engine: Engine | None = None
        self._outside: Outside | None = None
        self._starting = threading.Lock()
        self._poller = Poller(self._store)
        self._on_text = self._poller.note_text if live else None
        self._webhooks = background.WebhookSender(self._store, self.settings)

    def warm_up(self) -> None:
        """Start the engine now, so that the first turn does not wait some seconds for it."""
        if self._started_engine():
            import_module("baton.handoffs.controls")

    def close(self) -> None:
        # The turns in hand end first, as they may open reviews.
        self._stop_engine()
        self._webhooks.close()
        self._observer.close()
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # Turns

    def draft(
        self,
        user: User,
        source: str | None = None,
        *,
        to: str | None = None,
        sender: str | None = None,
        goal: str | None = None,
        language: str | None = None,
        fresh: bool = False,
        control: Control | None = None,
        kind: str | None = None,
        key: str | None = None,
        files: bool = True,
        wait: bool = True,
    ) -> Turn:
        """Research a URL, a domain or a file, and write a draft that then waits for review.

        A `kind` that needs no research takes a `goal` in place of a source. A job that is asked for again
        with the same `key` gets the first turn. Pass `files=False` if the source comes from afar.
        """
        request = submit.draft_request(
            self.settings, user, source, to, sender, goal, language, fresh, kind, files
        ).model_copy(update={"key": private_key(user, key)})
        turn = self._once(user, request, lambda: self._submit(user, None, request, control, wait=False).id)
        return self._outcome(user, turn, wait)

    def submit(
        self,
        user: User,
        subject: str,
        body: str,
        *,
        to: str | None = None,
        sender: str | None = None,
        kind: str | None = None,
        evidence: Sequence[str] = (),
        sources: Sequence[str] = (),
        key: str | None = None,
    ) -> Draft:
        """Put a text of your own through the checks and up for review. No model runs.

        `evidence` are texts, which are shown as supplied by this user. `sources` are pages to fetch, or
        files. The same `key` again gets the first draft, in its newest version.
        """
        given = submissions.checked(self.settings, user, subject, body, to, sender, kind, evidence, sources)
        request = submissions.request_for(user, given, key)
        store = partial(submissions.open_review, self._store, self.settings, user, given, request)
        return self.show(user, self.turn(user, self._once(user, request, store)).drafts[0].id)

    def chat(
        self,
        user: User,
        message: str,
        conversation: str | None = None,
        *,
        language: str | None = None,
        fresh: bool = False,
        control: Control | None = None,
        key: str | None = None,
        wait: bool = True,
    ) -> Turn:
        """One turn. Pass only what the user wrote themselves: a command in it acts as them.

        A message sent again with the same `key` is not acted on again, and gets the first turn.
        """
        if not (turn := self._keyed(user, key)):
            try:
                if message.lstrip().startswith("/"):
                    return commands.run(self, user, message, conversation, control, key, wait)
                text, private = checked_message(message), private_key(user, key)
                request = Request(text=text, language=checked_language(language), fresh=fresh, key=private)
                return self._submit(user, conversation, request, control, wait)
            except IntegrityError:
                if not (turn := self._keyed(user, key)):
                    raise
        self._adopt(turn)
        return commands.going_on(self, user, message, self._outcome(user, turn, wait), wait)

    def revise(
        self,
        user: User,
        ref: str,
        note: str,
        *,
        keep: Keep | None = None,
        conversation: str | None = None,
        control: Control | None = None,
        key: str | None = None,
        wait: bool = True,
    ) -> Turn:
        """Send a version back to the writer. The decision, the turn and a kept note commit together."""
        self._expire()
        with self._store.read() as session:
            access.require(session, user, "reviewer")
            require_reachable(session, drafts.find(session, ref).recipient)
        engine = self._started_engine()
        turn = submit.revise(
            self._store, self.settings, user, ref, note, keep, conversation, control, key, self._executor
        )
        if engine and turn.executor == engine.id:
            engine.start(turn.id)
        else:
            self._adopt(turn.id)
        return self._outcome(user, turn.id, wait)

    def follow_up(
        self,
        user: User,
        address: str,
        *,
        note: str | None = None,
        control: Control | None = None,
        wait: bool = True,
    ) -> Turn:
        """Write a follow-up to the last mail to this address. Only a reviewer may in another's thread."""
        return self._continue(user, "follow_up", address, note, control, wait)

    def answer(
        self,
        user: User,
        address: str,
        *,
        note: str | None = None,
        control: Control | None = None,
        wait: bool = True,
    ) -> Turn:
        """Write an answer to their latest reply. `note` is the user's own word, on a price for instance."""
        return self._continue(user, "reply", address, note, control, wait)

    def follow_up_due(self, user: User, *, wait: bool = True) -> list[Turn]:
        """Write the follow-ups that are due: an operator's own, or for a reviewer everyone's."""
        queued, at_once = (
            follow_ups.queue_due(self._store, self.settings, user),
            self.settings.workers.batch_turns,
        )
        for place, turn in enumerate(queued if wait and self._worker else ()):
            for soon in queued[place : place + at_once]:
                self._adopt(soon)
            while not self._has_ended(turn):
                time.sleep(POLL_SECONDS)
        with self._store.read() as session:
            return [
                warnings.on_turn(session, user, turns.record(session, turns.find(session, one)))
                for one in queued
            ]

    def fork(
        self,
        user: User,
        target: str,
        *,
        start: Start = "start",
        model: str | None = None,
        prompts: Mapping[str, str] | None = None,
        control: Control | None = None,
        wait: bool = True,
    ) -> Turn:
        """Run a past turn again, in a new conversation. Its draft is a new one, with no recipient.

        `target` is a turn's id, or a draft's ref or id. `prompts` maps an agent's name to its prompt.
        """
        with self._store.read() as session:
            original = forks.original(session, user, target)
            request = forks.request(session, self.settings, original, start, model, prompts or {})
            control = control or original.control
        return self._submit(user, None, request, control, wait)

    def turn(self, user: User, turn: str) -> Turn:
        """The turn, with each of its drafts as `show` gives it."""
        with self._store.read() as session:
            return warnings.on_turn(session, user, turns.record(session, access.turn(session, user, turn)))

    def wait(self, user: User, turn: str) -> Turn:
        """The turn, once it has ended."""
        while not self._has_ended(turn):
            time.sleep(POLL_SECONDS)
        return self.turn(user, turn)

    def follow(self, user: User, turn: str) -> Iterator[Event]:
        """The turn's events as they happen, from its message to its end."""
        seq = 0
        while True:
            for event in self._events_of(user, turn, seq):
                yield event
                if event.type == "turn_end":
                    return
                seq = event.seq
            time.sleep(POLL_SECONDS)

    def turn_after(self, user: User, ref: str, *, wait: bool = True) -> Turn | None:
        """The turn in which an agent goes on from its tool's call, once that has run or was rejected."""
        with self._store.read() as session:
            turn = calls.turn_after(session, access.version(session, user, ref))
        if turn is None:
            return None
        self._adopt(turn)
        return self._outcome(user, turn, wait)

    def cancel(self, user: User, turn: str) -> Turn:
        """End a turn now. The agents stop at their next step, and no review opens."""
        with self._store.write() as session:
            found = access.turn(session, user, turn)
            if found.user_id != user.id:
                access.conversation(session, user, found.conversation_id, speak=True)
            revisions.cancel(session, user, found)
        return self.turn(user, turn)

    def retry(self, user: User, turn: str, *, wait: bool = True) -> Turn:
        """Have a failed turn go on from its last good step. One that is open or done is left as it is."""
        background.retry_turn(self._store, user, turn)
        self._adopt(turn)
        return self._outcome(user, turn, wait)

    def try_again(self, user: User, turn: str, *, wait: bool = True) -> Turn:
        """Like `retry`, but a failed turn that cannot go on is asked for afresh, once, as a new turn."""
        if repeated := self._keyed(user, key := f"again {turn}"):
            return self._outcome(user, repeated, wait)
        with self._store.read() as session:
            row = access.turn(session, user, turn)
            request = None if turns.can_go_on(session, row) else turn_choices.repeat_of(session, user, row)
            control, here = row.control, row.conversation_id
            is_own = turns.find_conversation(session, here).owner_id == user.id
        if request is None:
            return self.retry(user, turn, wait=wait)
        if ref := request.revise:
            chat = here if is_own else None
            return self.revise(
                user, ref, request.text, conversation=chat, control=control, key=key, wait=wait
            )
        keyed = request.model_copy(update={"key": private_key(user, key)})
        started = self._once(user, keyed, lambda: self._submit(user, here, keyed, control, wait=False).id)
        return self._outcome(user, started, wait)

    def turn_choices(self, user: User, turn: str) -> TurnChoices:
        """Whether a front should offer this user `cancel` or `try_again`."""
        with self._store.read() as session:
            return turn_choices.of(session, user, access.turn(session, user, turn))

    def original_of(self, user: User, ref: str) -> Draft | None:
        """The version that a fork's draft stands beside. None if it is no fork, or that turn wrote none."""
        with self._store.read() as session:
            return forks.original_draft(session, user, ref)

    def beside_original(self, user: User, turn: str) -> Comparison:
        """A fork's turn beside the one that it ran again."""
        with self._store.read() as session:
            return forks.comparison(session, user, turn)

    # Conversations

    def start_conversation(self, user: User, key: str | None = None) -> str:
        """A new conversation's id. A front's own `key` for a chat always gives this user the same one."""
        return conversations.start(self._store, user, key)

    def latest_conversation(self, user: User) -> str | None:
        with self._store.read() as session:
            return turns.latest_conversation(session, user)

    def conversations(
        self,
        user: User,
        *,
        search: str = "",
        limit: int | None = None,
        offset: int = 0,
        after: str | None = None,
    ) -> list[Conversation]:
        """This user's own, the one last active first. `after` is the last `cursor` of the page before.

        `search` is words of its messages, its company or its drafts.
        """
        return conversations.listing(self._store, user, search, limit, offset, after)

    def timeline(
        self, user: User, conversation: str, *, full: bool = False, after: int = 0, limit: int | None = None
    ) -> list[Event]:
        """A conversation's events. `full` adds each step's input and output to its `data`."""
        with self._store.read() as session:
            return events.after(
                session, access.conversation(session, user, conversation).id, after, full=full, limit=limit
            )

    def watch(self, user: User, conversation: str, after: int = 0) -> Iterator[Event | Writing]:
        """Every event after that `seq`, and text as this process writes it. It never ends by itself."""
        self._require_readable(user, conversation)
        arrived: SimpleQueue[Updates] = SimpleQueue()
        with self._poller.subscribe(conversation, after, arrived.put):
            while True:
                yield from arrived.get()

    # Reviews. None of these runs a model.

    def inbox(
        self,
        user: User,
        status: DraftStatus | None = "pending",
        *,
        search: str = "",
        company: str = "",
        person: str = "",
        batch: str | None = None,
        sender: str | None = None,
        flagged: bool = False,
        needs_me: bool = False,
        limit: int | None = None,
        after: str | None = None,
        before: str | None = None,
    ) -> list[Draft]:
        """Drafts that meet every filter, newest first. `status=None` lists all.

        `search` is words of the company, person, ref, kind, subject or text. `needs_me` keeps those that
        this user may approve. `after` is the last ref of the page before, and `before` the first of the next.
        """
        self._expire()
        wanted = inbox.Filters(status, search, company, person, batch, sender, flagged, needs_me)
        return inbox.listing(self._store, user, wanted, limit, after, before)

    def batch_names(self, user: User, *, limit: int | None = None) -> dict[str, str]:
        """By id, the names of the batches that this user can filter the inbox by, newest first."""
        return inbox.batch_names(self._store, user, limit)

    def waiting(
        self, user: User, *, batch: str | None = None, limit: int | None = None, after: str | None = None
    ) -> list[str]:
        """The refs that wait for review, in the inbox's order. `after` is the last of the page before."""
        self._expire()
        return inbox.waiting(self._store, user, batch, limit, after)

    def tally(self, user: User, *, batch: str | None = None, limit: int | None = None) -> Tally:
        """Count what waits for this user, up to `limit`. With `batch`, only that one's reviews count."""
        self._expire()
        return inbox.tally(self._store, user, batch, limit)

    def show(self, user: User, ref: str) -> Draft:
        """A version by its ref. A bare id gives the newest."""
        self._expire()
        with self._store.read() as session:
            return warnings.record(session, access.version(session, user, ref))

    def earlier_versions(self, user: User, ref: str) -> list[Draft]:
        """The versions before this one, oldest first."""
        with self._store.read() as session:
            return warnings.records(session, drafts.before(session, access.version(session, user, ref)))

    def choices(self, user: User, ref: str) -> Choices:
        """What a front should offer this user on this version. The decision itself is checked again."""
        return inbox.choices(self._store, self.settings, user, ref)

    def approve(
        self,
        user: User,
        ref: str,
        note: str | None = None,
        *,
        keep: Keep | None = None,
        seen: Collection[str] | None = None,
    ) -> Draft:
        """Approve exactly this version, and try its delivery. `keep` makes the note a preference.

        `seen` is the `warnings` of the draft that the person was shown. Any other refuses the approval.
        """
        ref = self._decide(user, ref, "approve", note, keep, seen)
        sending.deliver(self._store, self.settings, ref)
        return self._decided(user, ref)

    def reject(self, user: User, ref: str, note: str | None = None, *, keep: Keep | None = None) -> Draft:
        return self._decided(user, self._decide(user, ref, "reject", note, keep))

    def edit(
        self,
        user: User,
        ref: str,
        *,
        to: str | None = None,
        subject: str | None = None,
        body: str | None = None,
        arguments: Mapping[str, object] | None = None,
    ) -> Draft:
        """A new version, which needs a decision of its own. `arguments` changes those of a tool's call."""
        self._expire()
        with self._store.write() as session:
            ref = edits.edit(session, self.settings, user, ref, to, subject, body, arguments or {}).ref
        return self.show(user, ref)

    def reopen(self, user: User, ref: str) -> Draft:
        """The same text as a new version, after its review closed without approval or it was left unsent."""
        return self.edit(user, ref)

    def withdraw(self, user: User, ref: str) -> Draft:
        """Close the review, and stop the message if it has not left."""
        with self._store.write() as session:
            ref = access.version(session, user, ref, lock=True).ref
            ref = decisions.withdraw(session, user, revisions.returned_as(session, ref)).ref
        return self.show(user, ref)

    def audit(
        self,
        user: User,
        *,
        since: datetime | None = None,
        until: datetime | None = None,
        reviewer: str | None = None,
        recipient: str | None = None,
    ) -> Iterator[AuditEntry]:
        """One entry for each version, oldest first, read as they are asked for."""
        self._expire()
        with self._store.read() as session:
            access.require(session, user, "reviewer")
            yield from audit.entries(session, since, until, reviewer, recipient and address(recipient))

    # Evidence and preferences

    def read(self, user: User, source: str) -> Page:
        """Every passage of a URL, a domain or a file, before any cut to the budget. Nothing is stored."""
        from baton.evidence.pages import read_page

        with self._store.read() as session:
            access.require(session, user, "operator", in_person=True)
        return asyncio.run(read_page(locate(source, files=True), self.settings))

    def facts(
        self,
        user: User,
        *,
        ref: str | None = None,
        conversation: str | None = None,
        strike: Sequence[int] = (),
        correct: Mapping[int, str] | None = None,
        add: Sequence[str] = (),
        paste: str | None = None,
    ) -> Research:
        """The facts behind a draft, or those in hand in a conversation, after any amendment."""
        added = [*map(facts.stated, add), *(facts.pasted(paste) if paste is not None else ())]
        change = Amendment(strike=list(strike), correct=dict(correct or {}), add=added)
        amends = change != Amendment()
        with self._store.write() if amends else self._store.read() as session:
            conversation, found = facts.find(session, user, ref, conversation, lock=amends)
            if amends:
                return facts.amend(session, user, conversation, found, change)
        if found is None:
            raise InvalidInput("There are no facts in hand. Name a company's site, or give text with /paste.")
        return found

    def remember(
        self, user: User, text: str, *, sender: str | None = None, company: str | None = None
    ) -> Preference:
        """Keep a preference for a sender, a company's domain or both; by default, the default sender."""
        with self._store.write_alone() as session:
            return preferences.add(session, self.settings, user, text, sender, company)

    def preferences(
        self,
        user: User,
        *,
        sender: str | None = None,
        company: str | None = None,
        limit: int | None = None,
        offset: int = 0,
        after: str | None = None,
    ) -> list[Preference]:
        """Newest first. `sender` and `company` leave only those that name them."""
        with self._store.read() as session:
            return preferences.listing(session, self.settings, user, sender, company, limit, offset, after)

    def delete_preference(self, user: User, preference: str) -> Preference:
        with self._store.write_alone() as session:
            return preferences.delete(session, user, preference)

    # Batches

    def preview_batch(
        self,
        user: User,
        file: Path | Upload,
        *,
        columns: Mapping[str, str] | None = None,
        encoding: str | None = None,
        goal: str | None = None,
        sender: str | None = None,
        language: str | None = None,
        fresh: bool = False,
        control: Control | None = None,
        limit: int | None = None,
        skip_poor_fit: bool = False,
        skip_contacted: bool = False,
    ) -> Plan:
        """The rows, and what running them is likely to cost. Nothing is stored or fetched."""
        options = intake.checked_options(
            self._store,
            self.settings,
            user,
            goal,
            sender,
            language,
            fresh,
            control,
            skip_poor_fit,
            skip_contacted,
        )
        name, leads = read_file(file, columns, encoding)
        with self._store.read() as session:
            return plan.plan(session, self.settings, user, name, leads, options, intake.checked_limit(limit))

    def batch(
        self,
        user: User,
        file: Path | Upload,
        *,
        columns: Mapping[str, str] | None = None,
        encoding: str | None = None,
        goal: str | None = None,
        sender: str | None = None,
        language: str | None = None,
        fresh: bool = False,
        control: Control | None = None,
        limit: int | None = None,
        skip_poor_fit: bool = False,
        skip_contacted: bool = False,
        wait: bool = True,
    ) -> Batch:
        """Write a draft to each row of a lead list that has none yet for this sender and goal.

        `skip_contacted` leaves out whoever has a draft or a mail from anyone. Else `warning` counts them.
        """
        options, limit = (
            intake.checked_options(
                self._store,
                self.settings,
                user,
                goal,
                sender,
                language,
                fresh,
                control,
                skip_poor_fit,
                skip_contacted,
            ),
            intake.checked_limit(limit),
        )
        name, leads = read_file(file, columns, encoding)
        batch = intake.store_batch(self._store, user, name, leads, options)
        twice = 0 if skip_contacted else queue.contacted_rows(self._store, user, batch)
        warning = " ".join(filter(None, [leads.warning, contacted.warning(twice)])) or None
        queue.resume(self._store, self.settings, user, batch, limit)
        return self._batch_outcome(user, batch, wait).model_copy(update={"warning": warning})

    def batch_layout(
        self,
        user: User,
        file: Path | Upload,
        *,
        columns: Mapping[str, str] | None = None,
        encoding: str | None = None,
    ) -> Layout:
        """A lead list's sheets and columns, with a few values of each, to choose `columns` from."""
        with self._store.read() as session:
            access.require(session, user, "operator")
        return read_layout(file, columns, encoding)

    def mend_row(
        self,
        user: User,
        batch: str,
        number: int,
        *,
        email: str | None = None,
        website: str | None = None,
        text: str | None = None,
        anyway: bool = False,
        wait: bool = True,
    ) -> Batch:
        """Queue a skipped or failed row, with what it lacked. Its `remedies` say what would help."""
        change = mending.Mend(email=email, website=website, text=text, anyway=anyway)
        batch = mending.mend(self._store, self.settings, user, batch, number, change)
        return self._batch_outcome(user, batch, wait)

    def continue_batch(self, user: User, batch: str, *, limit: int | None = None, wait: bool = True) -> Batch:
        """Queue what is left: rows not yet tried, then those that failed or were cancelled."""
        batch = queue.resume(self._store, self.settings, user, batch, limit)
        return self._batch_outcome(user, batch, wait)

    def cancel_batch(self, user: User, batch: str) -> Batch:
        """End every turn of it that is queued, running or open to a retry. Its drafts stay."""
        return self.show_batch(user, queue.cancel(self._store, user, batch))

    def batches(self, user: User, limit: int | None = None, *, after: str | None = None) -> list[Batch]:
        """Newest first."""
        with self._store.read() as session:
            access.require(session, user, "operator", "reviewer")
            rows = batches.listing(session, access.author_filter(user), limit, after)
            return [progress.record(session, row) for row in rows]

    def show_batch(self, user: User, batch: str) -> Batch:
        return progress.show(self._store, user, batch)

    def follow_batch(self, user: User, batch: str) -> Iterator[Batch]:
        """The batch every so often, until it has ended. Meanwhile this process works on it."""
        self._work_on(self.show_batch(user, batch))
        while True:
            yield (found := self.show_batch(user, batch))
            if found.ended:
                return
            time.sleep(BATCH_POLL_SECONDS + found.total / COUNTED_PER_SECOND)

    def batch_rows(
        self,
        user: User,
        batch: str,
        *,
        after: int = 0,
        limit: int | None = None,
        outcome: progress.Outcome | None = None,
    ) -> list[BatchLine]:
        """The rows in file order. `after` is the last number of the page before."""
        return progress.rows(
            self._store, self.settings, user, batch, after, limit, [outcome] if outcome else []
        )

    def batch_lines(self, user: User, batch: str, *, after: int = 0) -> Iterator[BatchLine]:
        """The rows in file order, read a page at a time."""
        yield from progress.lines(self._store, self.settings, user, batch, after)

    def preview_sweep(self, user: User, batch: str, action: sweeps.Action) -> Reach:
        """What revising, rejecting or withdrawing the whole batch would touch, on other lists too."""
        return sweeps.reach(self._store, self.settings, user, batch, action)

    def revise_batch(
        self,
        user: User,
        batch: str,
        note: str,
        *,
        control: Control | None = None,
        scope: sweeps.Scope = "all",
        wait: bool = True,
    ) -> Sweep:
        """Send each draft back to the writer, but for those that were last rewritten for this very note."""
        batch = sweeps.for_reviewer(self._store, user, batch)
        swept = submit.revise_batch(self._store, self.settings, user, batch, note, control, scope)
        return swept.model_copy(update={"batch": self._batch_outcome(user, batch, wait)})

    def reject_batch(
        self, user: User, batch: str, note: str | None = None, *, scope: sweeps.Scope = "all"
    ) -> Sweep:
        def reject(session: Session, ref: str, _: int) -> None:
            decisions.decide(session, self.settings, user, ref, "reject", note)

        return sweeps.for_each_draft(
            self._store, self.settings, user, sweeps.for_reviewer(self._store, user, batch), scope, reject
        )

    def withdraw_batch(self, user: User, batch: str, *, scope: sweeps.Scope = "all") -> Sweep:
        return sweeps.for_each_draft(
            self._store,
            self.settings,
            user,
            batch,
            scope,
            lambda session, ref, _: decisions.withdraw(session, user, ref),
        )

    # Contacts and threads

    def contacts(
        self,
        user: User,
        *,
        status: ContactStatus | None = None,
        search: str = "",
        limit: int | None = None,
        after: str | None = None,
    ) -> list[ContactSummary]:
        """The one with the newest draft first. `after` is the last address of the page before."""
        with self._store.read() as session:
            return contacts.page(session, access.contacts_filter(session, user), status, search, limit, after)

    def thread(self, user: User, email: str) -> Thread:
        """All that went to an address and came back. Of someone else's contact, only status and date."""
        self._expire()
        with self._store.read() as session:
            return threads.of(session, access.contacts_filter(session, user), address(email))

    def thread_of(self, user: User, ref: str) -> list[ThreadMessage]:
        """What went out and came in under the first note that this draft is, follows up or answers."""
        with self._store.read() as session:
            draft = access.version(session, user, ref).draft
            return threads.around(session, draft.thread_id or draft.id)

    def needs_attention(self, user: User, *, limit: int = 50, after: int | None = None) -> list[Received]:
        """Replies that have no answer yet, and mail that holds ours until it is read. Newest first."""
        with self._store.read() as session:
            return threads.needing_attention(session, access.contacts_filter(session, user), limit, after)

    # Mail and notifications

    def deliveries(
        self,
        user: User,
        *,
        finished: bool = False,
        only: Group | None = None,
        limit: int | None = None,
        after: str | None = None,
    ) -> list[DeliveryReport]:
        """Those that need a person or are on their way, newest first. `finished` adds the rest.

        With `only` one group, the last tried come first, and `after` is a report's `cursor`.
        """
        leases.mark_abandoned(self._store)
        with self._store.read() as session:
            access.require(session, user, "reviewer")
            if only:
                return states.of_group(session, only, limit, after)
            return states.listing(session, finished, limit, after)

    def resolve_delivery(
        self, user: User, ref: str, outcome: Resolution, *, attempt: int | None = None
    ) -> Draft:
        """Say what became of an uncertain or failed delivery. With "retry" it is tried again at once.

        `attempt` is the `attempts` that the person was shown. If there has been another, this is refused.
        """
        return mail.resolve(self._store, self.settings, user, ref, outcome, attempt)

    def suppress(self, user: User, entries: Sequence[str], reason: str = "") -> Suppressing:
        """Never write to these addresses, or to anyone at these domains."""
        return mail.suppress(
            self._store, user, [addresses.address_or_domain(entry) for entry in entries], reason
        )

    def import_suppressions(
        self,
        user: User,
        text: str | Path | Upload,
        reason: str = "",
        *,
        columns: Mapping[str, str] | None = None,
        encoding: str | None = None,
    ) -> Imported:
        """Suppress all in a plain list, a CSV file or a workbook. A string is the list, not a path."""
        return mail.import_suppressions(self._store, user, text, reason, columns, encoding)

    def unsuppress(self, user: User, entry: str) -> Suppression:
        """Take an entry off the list. Refused for a person who unsubscribed or was forgotten."""
        return inbound.unsuppress(self._store, self.settings, user, addresses.address_or_domain(entry))

    def suppressions(
        self,
        user: User,
        *,
        search: str = "",
        limit: int | None = None,
        after: str | None = None,
        newest_first: bool = False,
    ) -> list[Suppression]:
        with self._store.read() as session:
            access.require(session, user, "operator", "reviewer")
            return suppression.listing(session, search, limit, after, newest_first)

    def check_unsubscribe(self, token: str) -> None:
        """Raises `NotFound` unless this store made the token."""
        with self._store.read() as session:
            suppression.key_in_token(session, token)

    def unsubscribe(self, token: str) -> None:
        """Suppress the address that the token was made for. The recipient acts, so there is no user."""
        self.check_unsubscribe(token)  # A stranger's guess takes no write lock.
        with self._store.write() as session:
            suppression.unsubscribe(session, token)

    def pause(self, user: User, reason: str = "") -> Pause:
        """Hold all mail that has not started to leave. Anyone on the team may."""
        pause = Pause(paused=True, by=user.name, reason=mail.checked_reason(reason), since=now())
        with self._store.write() as session:
            access.require(session, user, "operator", "reviewer", in_person=True)
            holds.set_pause(session, pause)
        return pause

    def lift_pause(self, user: User) -> Pause:
        """Lift the pause, and the holds on senders. Mail leaves with the worker's next pass."""
        pause = Pause(by=user.name, since=now())
        with self._store.write() as session:
            access.require(session, user, "reviewer")
            holds.set_pause(session, pause)
            for sender in holds.account_faults(session):
                holds.set_account_fault(session, sender, None)
            holds.lift_rate_holds(session)
        return pause

    def paused(self, user: User) -> Pause:
        with self._store.read() as session:
            access.require(session, user, "operator", "reviewer")
            return holds.pause(session)

    def notifications(
        self, user: User, *, finished: bool = False, limit: int | None = None
    ) -> list[Notification]:
        """Those that have not arrived, newest first. `finished` adds the rest."""
        with self._store.read() as session:
            access.require(session, user, "reviewer")
            return notifications.listing(session, self.settings.webhooks, finished, limit)

    def retry_notifications(self, user: User, ids: Sequence[str] = ()) -> list[Notification]:
        """Try these again now, or with none named all that have not arrived. Each keeps its id."""
        with self._store.write() as session:
            access.require(session, user, "reviewer")
            retried = set(notifications.retry(session, ids))
        self._webhooks.send_due()
        return [one for one in self.notifications(user, finished=True) if one.id in retried]

    # Received mail

    def receive(
        self, user: User, messages: bytes | Sequence[bytes | str | Path] = (), *, dry_run: bool = False
    ) -> list[Received]:
        """Take in raw messages or .eml files, and give a record for each. With none, read the mailboxes."""
        given = [messages] if isinstance(messages, bytes | str | Path) else messages
        sources = [Path(one) if isinstance(one, str) else one for one in given]
        return inbound.receive(self._store, self.settings, user, sources, dry_run)

    def received(
        self, user: User, *, everything: bool = False, limit: int | None = None, after: int | None = None
    ) -> list[Received]:
        """What holds mail until someone has read it, newest first. `everything` adds the rest."""
        with self._store.read() as session:
            access.require(session, user, "operator", "reviewer")
            return received.listing(session, access.author_filter(user), everything, limit, after)

    def show_received(self, user: User, id: int) -> Received:
        with self._store.read() as session:
            return received.record(inbound.find(session, user, id))

    def resolve_received(self, user: User, id: int, finding: inbound.Finding) -> Received:
        """Say that it is "read", so that mail may go, or an "opt-out". An admin may "undo" its effects."""
        return inbound.resolve(self._store, self.settings, user, id, finding)

    # Users and sessions

    def identify(self) -> User:
        """The user that this process acts as: whoever holds `settings.token`, or else its owner."""
        token = self.settings.token
        return self.authenticate(token.get_secret_value()) if token else users.system_user(self._store)

    def authenticate(self, token: str, *, on_behalf_of: str | None = None) -> User:
        """The token's holder or, for a front's token, the user with the email address that it forwards."""
        with self._store.read() as session:
            user = users.by_token(session, token)
            return users.forwarded(session, user, on_behalf_of) if on_behalf_of else user

    def add_user(
        self,
        user: User,
        name: str,
        roles: Sequence[Role],
        *,
        email: str | None = None,
        slack_id: str | None = None,
        expires_days: float | None = None,
    ) -> Account:
        """Register a user. The result holds the token, which is not stored and cannot be shown again."""
        with self._store.write_alone() as session:
            access.require(session, user, "admin")
            return users.add(session, name, roles, email, slack_id, expires_days)

    def change_user(
        self,
        user: User,
        name: str,
        roles: Sequence[Role] = (),
        *,
        email: str | None = None,
        slack_id: str | None = None,
    ) -> Account:
        with self._store.write_alone() as session:
            access.require(session, user, "admin")
            return users.change(session, name, roles, email, slack_id)

    def rotate_token(self, user: User, name: str, *, expires_days: float | None = None) -> Account:
        with self._store.write() as session:
            access.require(session, user, "admin")
            return users.rotate(session, name, expires_days)

    def disable_user(self, user: User, name: str) -> Account:
        with self._store.write() as session:
            access.require(session, user, "admin")
            account = users.disable(session, name)
            if account.name == user.name:
                raise InvalidInput("You cannot disable yourself. Ask another admin.")
            return account

    def users(self, user: User) -> list[Account]:
        with self._store.read() as session:
            access.require(session, user, "admin")
            return users.listing(session)

    def sign_in_code(self, user: User) -> str:
        """Signs this user in once, within a quarter of an hour, at `/signin?code=…`."""
        with self._store.write() as session:
            return sessions.issue(session, "code", user)

    def sign_in(self, *, token: str = "", code: str = "") -> str:
        """The key of a new session, for the holder of a token or of a one-time code."""
        with self._store.write() as session:
            user = sessions.redeem(session, code) if code else users.by_token(session, token)
            return sessions.start(session, user)

    def signed_in(self, key: str) -> User:
        """Whose session this is. It ends when they are disabled, or their token is rotated or expires."""
        with self._store.read() as session:
            return sessions.holder(session, "session", key)

    def sign_out(self, key: str) -> None:
        with self._store.write() as session:
            sessions.revoke(session, "session", key)

    # Operations

    def work(self, stop: threading.Event) -> None:
        """Be a worker until `stop` is set, and then let the turns in hand end."""
        # Mail has its own thread, so that a slow server holds up no turn.
        sender = background.start(self._send_due, until=stop)
        readers = background.start(partial(self._read_mailboxes, stop))
        due = follow_ups.start_queueing(self._store, self.settings, stop)
        background.repeat(self._help_out, stop)
        due.join()
        self._stop_engine()
        for thread in (sender, readers):
            thread.join()

    def resume(self, user: User, only: Sequence[str] = ()) -> Resumed:
        """Finish the turns of processes that died, retry those that failed lately, and send what is due.

        With `only`, just those turns are finished or retried, and any operator may ask for their own.
        """
        if only:
            for turn in only:
                self.retry(user, turn, wait=False)
            return Resumed(turns=[self._outcome(user, turn, wait=True) for turn in only], deliveries=[])
        background.retry_recent(self._store, user)
        left = background.orphaned_turns(self._store, self.settings)
        if left:
            self._help_out()
        finished, tried = [self._outcome(user, turn, wait=True) for turn in left], self._send_due()
        self._webhooks.send_due()
        with self._store.read() as session:
            return Resumed(
                turns=finished,
                deliveries=[drafts.record(drafts.find(session, ref)) for ref in tried],
                still_open=[turn.id for turn in executors.open_turns(session) if turn.id not in left],
            )

    def usage(
        self,
        user: User,
        by: Breakdown | Sequence[Breakdown] = BREAKDOWNS,
        *,
        since: date | str | None = None,
        until: date | str | None = None,
        batch: str | None = None,
    ) -> UsageReport:
        """This user's model calls and how their drafts fared, or everyone's for an admin. Days are in UTC."""
        return usage.report(self._store, self.settings, user, by, since, until, batch)

    def set_first_sender(
        self, user: User, *, name: str, address: str, company: str, offer: str, postal_address: str
    ) -> Sender:
        """Add a sender to baton.toml, and use it at once. Only an admin may, and only while there is none."""
        given = dict(zip(QUESTIONS, (name, address, company, offer, postal_address), strict=True))
        return first_sender.add(self._store, self.settings, user, given)

    def doctor(self, user: User) -> list[Finding]:
        """Check the database, models and mail. Each served model does an example job; nothing is sent."""
        return doctor.check(self._store, self.settings, user)

    def backup(self, user: User, file: str | Path) -> Backup:
        """Save the whole store, with its secrets, to one private file. Workers may go on meanwhile."""
        return maintenance.backup(self._store, user, file)

    def restore(self, user: User, file: str | Path) -> Restored:
        """Load a backup into this store, which must be empty, and pause all mail.

        The backup's users replace this store's, so call `identify` again afterwards. An older backup is
        migrated. The error codes are `store_not_empty`, `not_a_backup`, `damaged_backup` and `newer_backup`.
        """
        return maintenance.restore(self._store, user, file)

    def prune(self, user: User, *, days: float = KEEP_DAYS, dry_run: bool = False) -> Pruned:
        """Drop finished workflows, and page text and notifications older than `days`. All else is kept."""
        return maintenance.prune(self._store, self.settings, user, days, dry_run)

    def forget(self, user: User, email: str) -> Forgotten:
        """Blank a person's data everywhere, stop any work for them, and never write to them again."""
        return maintenance.forget(self._store, self.settings, user, email)

    # Steps that the methods above share

    def _submit(
        self, user: User, conversation: str | None, request: Request, control: Control | None, wait: bool
    ) -> Turn:
        self._expire()
        submit.require_allowed(self._store, user, conversation, request)
        return self._start(user, conversation, request, control, wait)

    def _start(
        self, user: User, conversation: str | None, request: Request, control: Control | None, wait: bool
    ) -> Turn:
        if engine := self._started_engine():
            engine.expect_chat()
        with self._store.write() as session:
            turn = submit.add_turn(
                session, self.settings, user, conversation, request, control, self._executor
            )
        if engine:
            engine.start(turn.id)
        return self._outcome(user, turn.id, wait)

    def _continue(
        self, user: User, kind: LinkKind, to: str, note: str | None, control: Control | None, wait: bool
    ) -> Turn:
        self._expire()
        with self._store.read() as session:
            request = follow_ups.request(session, self.settings, user, kind, to, note)
        return self._start(user, None, request, control, wait)

    def _decide(
        self,
        user: User,
        ref: str,
        verdict: Verdict,
        note: str | None,
        keep: Keep | None,
        seen: Collection[str] | None = None,
    ) -> str:
        self._expire()
        with self._store.write_alone() if keep else self._store.write() as session:
            version = decisions.decide(session, self.settings, user, ref, verdict, note, seen)
            if keep:
                preferences.keep_note(session, self.settings, user, version, note, keep)
            return version.ref

    def _decided(self, user: User, ref: str) -> Draft:
        """The version after a decision. If agents already run here, a call's agent goes on at once."""
        draft = self.show(user, ref)
        if draft.call and self._engine:
            self.turn_after(user, ref, wait=False)
        return draft

    def _once(self, user: User, request: Request, start: Callable[[], str]) -> str:
        """The id of the turn that has the request's key, or else of the one that `start` stores."""

        def first() -> str | None:
            with self._store.read() as session:
                if turn := request.key and turns.keyed(session, user, request.key):
                    submit.require_same(turns.find(session, turn), request)
                return turn

        if not (turn := first()):
            try:
                return start()
            except IntegrityError:
                if not (turn := first()):
                    raise
        self._adopt(turn)
        return turn

    def _expire(self) -> None:
        decisions.expire_overdue(self._store, self.settings)

    def _send_due(self) -> list[str]:
        self._expire()
        return sending.deliver_due(self._store, self.settings)

    def _read_mailboxes(self, stop: threading.Event) -> None:
        first_sender.wait(self.settings, stop)
        for reader in background.read_mailboxes(self._store, self.settings, until=stop):
            reader.join()

    def _keyed(self, user: User, key: str | None) -> str | None:
        if (private := private_key(user, key)) is None:
            return None
        with self._store.read() as session:
            return turns.keyed(session, user, private)

    def _outcome(self, user: User, turn: str, wait: bool) -> Turn:
        return self.wait(user, turn) if wait and self._worker else self.turn(user, turn)

    def _has_ended(self, turn: str) -> bool:
        with self._store.read() as session:
            return turns.find(session, turn).status not in turns.OPEN

    def _events_of(self, user: User, turn: str, after: int) -> list[Event]:
        with self._store.read() as session:
            return turns.events_of(session, access.turn(session, user, turn), after)

    def _require_readable(self, user: User, conversation: str) -> None:
        with self._store.read() as session:
            access.conversation(session, user, conversation)

    def _batch_outcome(self, user: User, batch: str, wait: bool) -> Batch:
        if wait and self._worker:
            return next(found for found in self.follow_batch(user, batch) if found.ended)
        self._work_on(found := self.show_batch(user, batch))
        return found

    # The engine, which runs turns in this process

    def _started_engine(self) -> "Engine | None":
        """The engine, started at first need, or None if this desk only submits."""
        with self._starting:
            if self._worker and self._engine is None:
                # Imported late: the SDK and DBOS take longer to load than deciding takes in all.
                from baton.runtime.engine import Engine

                self._engine = Engine(self._store, self.settings, self._on_text, self._outside)
        return self._engine

    def _stop_engine(self) -> None:
        with self._starting:
            if engine := self._engine:
                self._engine = None
                engine.close()

    @property
    def _executor(self) -> str | None:
        """The id under which this process runs turns, once it has started its engine."""
        return self._engine.id if self._engine else None

    def _help_out(self) -> None:
        """Take turns from the queues from now on, unless this desk only submits."""
        with self._store.read() as session:
            needed = executors.any_open(session)
        if needed and (engine := self._started_engine()):
            engine.listen()

    def _adopt(self, turn: str) -> None:
        """Take over an open turn if its process has died, as a repeated request may find."""
        if not self._has_ended(turn) and (engine := self._started_engine()):
            engine.adopt(turn)

    def _work_on(self, batch: Batch) -> None:
        """Take on this batch alone: whoever tries five rows must not pay for another list that is queued."""
        if not batch.ended and (engine := self._started_engine()):
            with self._store.read() as session:
                engine.take_on(batches.queued_under(session, batch.id))
