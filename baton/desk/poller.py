"""Watching a conversation live. One poller feeds every watcher, whichever process writes the events."""

import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from heapq import merge
from operator import attrgetter

from sqlalchemy import select
from sqlalchemy.orm import Session

from baton.persistence import events, turns
from baton.persistence.store import Store
from baton.persistence.tables import ConversationRow
from baton.records import Event, Record, now

POLL_SECONDS = 0.03
PAUSE_AFTER_FAULT_SECONDS = 1
logger = logging.getLogger("baton")


class Writing(Record):
    """All of the writer's text so far, citation marks included. It has no number, and is not stored."""

    turn: str
    text: str
    created_at: datetime


Updates = list[Event | Writing]


@dataclass(eq=False)
class _Watcher:
    conversation: str
    seq: int
    callback: Callable[[Updates], object]

    def catch_up(self, logged: list[Event], written: list[Writing]) -> None:
        fresh = [event for event in logged if event.seq > self.seq]
        self.seq = fresh[-1].seq if fresh else self.seq
        sources: tuple[Sequence[Event | Writing], ...] = (fresh, written)
        self.callback(list(merge(*sources, key=attrgetter("created_at"))))


class Poller:
    """A thread that runs while anyone watches. An idle pass is one query, however many they are."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._watchers: set[_Watcher] = set()
        self._writings: dict[str, Writing] = {}
        self._running = False
        self._lock = threading.Lock()
        self._wake = threading.Event()

    @contextmanager
    def subscribe(
        self, conversation: str, after: int, callback: Callable[[Updates], object]
    ) -> Iterator[None]:
        """Pass all after that `seq` to `callback`, on the poller's thread, which it must not block."""
        with self._lock:
            self._watchers.add(watcher := _Watcher(conversation, after, callback))
            if not self._running:
                self._running = True
                threading.Thread(target=self._run, daemon=True).start()
        self._wake.set()
        try:
            yield
        finally:
            with self._lock:
                self._watchers.remove(watcher)

    def note_text(self, turn: str, text: str) -> None:
        with self._lock:
            if self._running:
                self._writings[turn] = Writing(turn=turn, text=text, created_at=now())

    def _run(self) -> None:
        while watching := self._by_conversation():
            self._wake.clear()
            try:
                self._pass(watching)
                self._wake.wait(POLL_SECONDS)
            except Exception as error:  # Streams outlive any one fault, such as a database restart.
                logger.warning("%s", error)
                self._wake.wait(PAUSE_AFTER_FAULT_SECONDS)

    def _by_conversation(self) -> dict[str, list[_Watcher]]:
        watching = defaultdict(list)
        with self._lock:
            for watcher in self._watchers:
                watching[watcher.conversation].append(watcher)
            if not watching:
                self._running, self._writings = False, {}
        return watching

    def _pass(self, watching: dict[str, list[_Watcher]]) -> None:
        behind = {name: min(watcher.seq for watcher in watchers) for name, watchers in watching.items()}
        with self._store.read() as session:
            logged = _logged_since(session, behind)
            # Taken second, so that no text can follow the end of its turn.
            written = self._take_writings(session)
        for conversation in watching.keys() & (logged.keys() | written.keys()):
            for watcher in watching[conversation]:
                watcher.catch_up(logged.get(conversation, []), written.get(conversation, []))

    def _take_writings(self, session: Session) -> dict[str, list[Writing]]:
        with self._lock:
            writings, self._writings = self._writings, {}
        written = defaultdict(list)
        for writing in writings.values():
            written[turns.find(session, writing.turn).conversation_id].append(writing)
        return written


def _logged_since(session: Session, behind: dict[str, int]) -> dict[str, list[Event]]:
    heads = select(ConversationRow.id, ConversationRow.last_seq).where(ConversationRow.id.in_(behind))
    moved = [name for name, last_seq in session.execute(heads) if last_seq > behind[name]]
    return {name: events.after(session, name, behind[name]) for name in moved}
