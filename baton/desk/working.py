"""The desk's methods that set the agents to work, and those that watch them."""

import time
from collections.abc import Iterator
from typing import get_args

from sqlalchemy import select
from sqlalchemy.orm import Session

from baton import recipients, replies
from baton.accounts import access
from baton.desk.wiring import Wiring
from baton.errors import InvalidInput
from baton.evidence.sources import locate
from baton.persistence import drafts, events, turns
from baton.persistence.tables import ConversationRow, TurnRow
from baton.persistence.turns import Ending
from baton.records import Control, Event, Failure, Request, Turn, User
from baton.requests import checked_language, checked_message, draft_text, private_key, require_reachable
from baton.review import decisions, preferences, senders
from baton.review.preferences import Keep
from baton.text import address, addresses_in, one_line, plain
from baton.turn.request import own_words

POLL_SECONDS = 0.03


class Working(Wiring):
    def draft(
        self,
        user: User,
        source: str,
        *,
        to: str | None = None,
        sender: str | None = None,
        goal: str | None = None,
        language: str | None = None,
        fresh: bool = False,
        control: Control | None = None,
        wait: bool = True,
    ) -> Turn:
        """Research a URL, a domain or a file, and write a draft that then waits for review."""
        source, to, goal = locate(source, files=True), to and address(to), one_line(goal or "")
        senders.require_usable(self.settings, sender or senders.default_key(self.settings), user)
        request = Request(
            text=checked_message(draft_text(source, to, goal)),
            source=source,
            to=to or None,
            sender=sender,
            goal=goal,
            language=checked_language(language),
            fresh=fresh,
        )
        return self._submit(user, None, request, control, wait)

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
        with self._store.write_alone() if keep else self._store.write() as session:
            version = drafts.find(session, ref, lock=True)
            home = version.draft.conversation_id
            conversation = (
                access.conversation(session, user, conversation, speak=True).id if conversation else home
            )
            events.lock_conversations(session, home, conversation)
            request = Request(text=plain(note), revise=ref.strip().lower(), key=private_key(user, key))
            turn = self._send_back(session, user, conversation, request, control)
            if keep:
                preferences.keep_note(session, self.settings, user, version, note, keep)
        if engine and turn.executor == engine.id:
            engine.start(turn.id)
        else:
            self._adopt(turn.id)
        return self._outcome(user, turn.id, wait)

    def start_conversation(self, user: User, key: str | None = None) -> str:
        """A front's own name for a chat, given as `key`, always leads this user to the same one."""
        key = private_key(user, key)
        with self._store.write_alone() if key else self._store.write() as session:
            access.require(session, user, "operator", "reviewer")
            known = session.scalar(select(ConversationRow.id).filter_by(key=key)) if key else None
            return known or turns.start_conversation(session, user, key)

    def latest_conversation(self, user: User) -> str | None:
        with self._store.read() as session:
            return turns.latest_conversation(session, user)

    def turn(self, user: User, turn: str) -> Turn:
        with self._store.read() as session:
            return turns.record(session, access.turn(session, user, turn))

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

    def cancel(self, user: User, turn: str) -> Turn:
        """End a turn now. The agents stop at their next step, and no review opens."""
        with self._store.write() as session:
            found = access.turn(session, user, turn)
            if found.user_id != user.id:
                access.conversation(session, user, found.conversation_id, speak=True)
            end_cancelled(session, user, found)
        return self.turn(user, turn)

    def timeline(self, user: User, conversation: str, *, full: bool = False, after: int = 0) -> list[Event]:
        """`full` adds each step's input and output to its `data`."""
        with self._store.read() as session:
            return events.after(
                session, access.conversation(session, user, conversation).id, after, full=full
            )

    def _submit(
        self, user: User, conversation: str | None, request: Request, control: Control | None, wait: bool
    ) -> Turn:
        self._expire()
        with self._store.read() as session:
            access.require(session, user, "operator")
            if conversation is not None:
                access.conversation(session, user, conversation, speak=True)
            require_reachable(session, *addresses_in(request.text))
        engine = self._started_engine()
        with self._store.write() as session:
            turn = self._add(session, user, conversation, request, control)
        if engine:
            engine.start(turn.id)
        return self._outcome(user, turn.id, wait)

    def _send_back(
        self,
        session: Session,
        user: User,
        conversation: str,
        request: Request,
        control: Control | None,
        *,
        batch: str | None = None,
        place: int = 0,
    ) -> TurnRow:
        """The decision to revise, and its turn. The caller holds the draft's lock."""
        if same := _same_revision(session, conversation, request):
            return same
        version = decisions.decide(session, self.settings, user, request.revise or "", "revise", request.text)
        if to := recipients.named_in_note(own_words(request.text), [version.recipient]):
            if batch:
                raise InvalidInput("A note on a whole batch cannot name a recipient. Change that one draft.")
            require_reachable(session, to)
            request = request.model_copy(update={"to": to})
        control = control or turns.latest_control(session, version.draft.conversation_id)
        return self._add(session, user, conversation, request, control, batch=batch, place=place)

    def _add(
        self,
        session: Session,
        user: User,
        conversation: str | None,
        request: Request,
        control: Control | None,
        *,
        batch: str | None = None,
        place: int = 0,
    ) -> TurnRow:
        """A batch's turn waits in the queue. Any other is this process's to run, if it runs turns."""
        control, model = self._control(control), self.settings.model_for()
        if conversation is None:
            conversation = turns.start_conversation(session, user)
        executor = self._engine.id if self._engine and not batch else None
        return turns.add(
            session, user, conversation, request, control, model, executor, batch=batch, place=place
        )

    def _control(self, named: Control | None) -> Control:
        if named not in (None, *get_args(Control)):
            raise InvalidInput(f"The control must be one of: {', '.join(get_args(Control))}.")
        return named or self.settings.control

    def _adopt(self, turn: str) -> None:
        """A request that is repeated may find its turn with a process that has died."""
        if not self._has_ended(turn) and (engine := self._started_engine()):
            engine.adopt(turn)

    def _outcome(self, user: User, turn: str, wait: bool) -> Turn:
        return self.wait(user, turn) if wait and self._worker else self.turn(user, turn)

    def _events_of(self, user: User, turn: str, after: int) -> list[Event]:
        with self._store.read() as session:
            return turns.events_of(session, access.turn(session, user, turn), after)

    def _has_ended(self, turn: str) -> bool:
        with self._store.read() as session:
            return turns.find(session, turn).status not in turns.OPEN


def end_cancelled(session: Session, user: User, turn: TurnRow) -> None:
    if row := turns.lock_open(session, turn.id, turn.conversation_id):
        error = Failure(code="cancelled", message=f"Cancelled by {user.name}.")
        lines = [f"{error.message} {replies.NOTHING_DONE}"]
        if ref := row.request.get("revise"):
            lines.append(replies.after_failed_revision(drafts.record(drafts.find(session, ref))))
        turns.end(session, row, Ending(reply="\n".join(lines), error=error), "cancelled")


def _same_revision(session: Session, conversation: str, request: Request) -> TurnRow | None:
    """Asking again for the same change gives the same turn, unless that one came to nothing."""
    query = (
        select(TurnRow)
        .filter_by(conversation_id=conversation)
        .where(TurnRow.status.in_((*turns.OPEN, "done")))
    )
    same = (
        TurnRow.request["revise"].as_string() == request.revise,
        TurnRow.request["text"].as_string() == request.text,
    )
    return session.scalar(query.where(*same))
