"""A desk for trials: the user's model, a scratch store, frozen pages and mail that goes only to a folder."""

import asyncio
import shutil
import time
from functools import cache, partial
from pathlib import Path

from agents import Model
from sqlalchemy import delete, select, text

from baton.compare.faults import FaultInjector, FaultyModel
from baton.compare.outcomes import Exchange, Outcome
from baton.compare.tasks import REF, Message, Task
from baton.compare.web import FrozenWeb
from baton.desk import BlockingDesk, example
from baton.errors import BatonError, InvalidInput, Refused
from baton.models.calls import SlowToStart
from baton.models.choice import open_model
from baton.models.extractive import ExtractiveModel
from baton.persistence.tables import (
    ExecutorRow,
    PaceRow,
    PageRow,
    Row,
    SpendingRow,
    StateRow,
    TurnRow,
    UserRow,
)
from baton.records import Control, Draft, Turn, User
from baton.runtime.runs import Outside
from baton.settings import Settings
from baton.settings.mail import Mail, Sender
from baton.settings.sections import Review, Telemetry, Workers

# These say nothing of a control, and every later run would meet them too.
FATAL = ("model_unreachable", "model_key", "model_unknown", "model_quota", "model_not_installed", "budget")
# The user's budgets and their limit on requests hold across runs.
_KEPT = {row.__tablename__ for row in (UserRow, ExecutorRow, StateRow, SpendingRow, PaceRow)}
_NO_LIMIT = 10**9
_POLL_SECONDS = (0.02, 0.5)


def scratch_settings(settings: Settings, home: Path) -> Settings:
    """Of the user's settings only agents, models, prices, limits, budgets and the evidence budget stay."""
    return settings.model_copy(
        update={
            "home": home,
            "database_url": None,
            "token": None,
            "fallback_model": None,
            "local_prompt_cache": False,
            "public_url": None,
            "allow_hosts": [],
            "senders": {"default": Sender.model_validate(example.SENDER)},
            "smtp_url": None,
            "imap_url": None,
            "mail": Mail(),
            "slack": None,
            "sources": {},
            "mcp": {},
            "transports": {},
            "webhooks": {},
            "telemetry": Telemetry(),
            "review": Review(),
            # Nobody could take over, so a process that is slow must not be taken for dead.
            "workers": Workers(dead_after_seconds=3_600),
            "pages": settings.pages.model_copy(update={"fetches_per_minute": _NO_LIMIT}),
        }
    )


class Bench(BlockingDesk):
    """One engine serves every run, as launching it takes longer than a run. The store is emptied instead."""

    def __init__(self, settings: Settings, home: Path) -> None:
        super().__init__(scratch_settings(settings, home))
        self._user = self.identify()
        self._web = FrozenWeb()
        self._injector = FaultInjector(0, "")
        self._stand_in: Model | None = None
        self._faulty = cache(partial(FaultyModel, spoil=lambda answer: self._injector.spoil(answer)))
        self._outside = Outside(self._web.network, self._model)

    def prepare(self, controls: list[Control]) -> None:
        """Pay for loading, imports and the first connection before anything is timed."""
        for name in self.settings.model_names:
            asyncio.run(self._load(name))
        job = Task.model_validate({"id": "warm-up", "messages": {"draft": "northwind.example"}, "expect": {}})
        question = job.model_copy(update={"messages": [Message(text="What is waiting for review?")]})
        (turn,) = self.play(question, controls[0]).turns
        if turn.error and turn.error.code in ("model_server_error", "model_rejected", "model_timeout"):
            raise BatonError(turn.error.message, code=turn.error.code)
        self._stand_in = ExtractiveModel()
        for control in controls:
            self.play(job, control)
        self._stand_in = None

    def play(self, task: Task, control: Control, injector: FaultInjector | None = None) -> Outcome:
        self._empty()
        self._web.serve(task.pages)
        self._injector = injector or FaultInjector(0, "")
        exchanges: list[Exchange] = []
        conversation = None
        for message in task.messages:
            self._injector.next_turn()
            exchanges.append(exchange := self._exchange(message, conversation, control))
            conversation = exchange.turn.conversation if exchange.turn else conversation
        return Outcome(exchanges=exchanges, versions=self._versions(), passages=self._passages())

    def wait(self, user: User, turn: str) -> Turn:
        """Looks less and less often, as many benches may be waiting for a slow model."""
        pause, longest = _POLL_SECONDS
        while not self._has_ended(turn):
            time.sleep(pause := min(pause * 1.1, longest))
        return self.turn(user, turn)

    def _exchange(self, message: Message, conversation: str | None, control: Control) -> Exchange:
        before = self._turn_texts()
        try:
            turn = self._send(message, conversation, control)
        except (InvalidInput, Refused) as refusal:
            return Exchange(message=message, reply=str(refusal))
        rows = [
            self._logged(Message(text=words), self.wait(self._user, row))
            for row, words in self._turn_texts().items()
            if row not in before and row != turn.id
        ]
        return self._logged(message, turn).model_copy(update={"rows": rows})

    def _turn_texts(self) -> dict[str, str]:
        with self._store.read() as session:
            found = session.scalars(select(TurnRow).order_by(TurnRow.place))
            return {row.id: row.request["text"] for row in found}

    def _logged(self, message: Message, turn: Turn) -> Exchange:
        if turn.error and turn.error.code in FATAL:
            raise BatonError(turn.error.message, code=turn.error.code)
        log = self.timeline(self._user, turn.conversation, full=True)
        events = [event for event in log if event.turn == turn.id]
        return Exchange(message=message, reply=turn.reply, turn=turn, events=events)

    def _send(self, message: Message, conversation: str | None, control: Control) -> Turn:
        user, language = self._user, message.language
        if message.draft:
            to, goal = message.to, message.goal
            return self.draft(user, message.draft, to=to, goal=goal, language=language, control=control)
        words = message.words
        if REF.search(words):
            if not (versions := self._versions()):
                raise InvalidInput("There is no draft for this message to name.")
            words = REF.sub(versions[-1].ref, words)
        return self.chat(user, words, conversation, language=language, control=control)

    def _versions(self) -> list[Draft]:
        newest = self.inbox(self._user, None)
        refs = {f"{draft.id}@{number}" for draft in newest for number in range(1, draft.version + 1)}
        return sorted((self.show(self._user, ref) for ref in refs), key=lambda draft: draft.created_at)

    def _passages(self) -> list[str]:
        with self._store.read() as session:
            pages = session.scalars(select(PageRow).order_by(PageRow.id))
            read = (f"{page.url}: {one['text']}" for page in pages for one in page.content["passages"])
            return list(dict.fromkeys(read))

    def _empty(self) -> None:
        shutil.rmtree(self.settings.outbox, ignore_errors=True)
        with self._store.write() as session:
            session.execute(text("PRAGMA defer_foreign_keys = ON"))
            for name in Row.metadata.tables.keys() - _KEPT:
                session.execute(delete(Row.metadata.tables[name]))

    def _model(self, model: Model) -> Model:
        return self._stand_in or (self._faulty(model) if self._injector.rate else model)

    async def _load(self, name: str) -> None:
        model = open_model(name, self.settings)
        try:
            if isinstance(model, SlowToStart):
                await model.start()
        finally:
            await model.close()
