"""A turn's journal: durable steps, which a replay does not repeat, and the events that it logs."""

import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar, cast
from uuid import uuid4

from pydantic import TypeAdapter, ValidationError
from sqlalchemy.orm import Session

from baton import errors
from baton.errors import BatonError, StoreError
from baton.persistence import events, turns
from baton.persistence.events import Entry
from baton.persistence.store import Store
from baton.records import EventStatus, EventType
from baton.turn.opening import Opening

# Nobody watches a batch's turn step by step, so its log, and so its cancellation, may lag by this much.
BATCH_SAVE_SECONDS = 3

T = TypeVar("T")
StepRunner = Callable[[str, Callable[[], Awaitable[dict[str, Any]]]], Awaitable[dict[str, Any]]]


class TurnCancelled(Exception):
    """Someone has ended the turn, so its agents must stop."""


class Superseded(Exception):
    """Another process took this turn over while this one was stalled. This run must write nothing more."""


class Diverged(Exception):
    """From this step on, what an earlier Baton recorded does not fit. The turn goes on from there."""

    def __init__(self, step: int) -> None:
        self.step = step


class Journal:
    """`run` is the fencing token: it rises each time the turn is taken up, and only the latest may write."""

    def __init__(self, store: Store, opening: Opening, run: int, run_step: StepRunner) -> None:
        self._store, self._opening, self._run, self._run_step = store, opening, run, run_step
        self._steps = 1  # The opening was the first.
        self._run_of_last_step = opening.run
        self._agent: str | None = None
        self._agent_event: str | None = None
        self._last_call: Entry | None = None
        self._unsaved: list[Entry] = []
        self._deferred: list[Callable[[Session], None]] = []
        self._saved_at = time.monotonic()
        # A turn's budget in dollars is read from its log, which then must not lag.
        may_lag = opening.batch and store.settings.budgets.turn_usd is None
        self._lag = BATCH_SAVE_SECONDS if may_lag else 0
        self.saved_events = 0

    @property
    def is_replay(self) -> bool:
        """Whether an earlier run recorded this turn's first steps."""
        return self._run != self._opening.run

    async def step(self, name: str, kind: type[T], work: Callable[[], Awaitable[T]]) -> T:
        """Save the log, then do the work once. After a crash its result or its error is replayed."""
        if self._unsaved and time.monotonic() >= self._saved_at + self._lag:
            await self._flush()
        return await self._step(name, kind, work)

    async def read_step(self, name: str, kind: Any, query: Callable[[Session], T]) -> T:
        """A step that only reads the store, and so is too quick to save the log for."""
        return await self._step(name, cast(type[T], kind), lambda: self._store.aread(query))

    def log(self, type: EventType, **fields: Any) -> Entry:
        """Note an event, which is saved before the next step or, in a batch, soon after.

        Its key is its place in the turn and the run that did the step before it. So a replay adds
        nothing, and a step that is done again is logged again.
        """
        place = self.saved_events + len(self._unsaved) + 1
        run = "" if self._run_of_last_step == 1 else f".{self._run_of_last_step}"
        entry = self._entry(f"{place}{run}", type, fields)
        self._unsaved.append(entry)
        if type == "llm_call":
            self._last_call = entry
        return entry

    async def log_now(self, type: EventType, **fields: Any) -> None:
        """Save an event from inside a step. A replay skips it, so it takes no place among `log`'s keys."""
        await self._flush(self._entry(uuid4().hex, type, fields))

    def log_tool(
        self, tool: str, started: float, status: EventStatus = "ok", detail: object = None, **data: object
    ) -> None:
        elapsed_ms = round((time.monotonic() - started) * 1000)
        self.log(
            "tool_call",
            status=status,
            elapsed_ms=elapsed_ms,
            data={"tool": tool, **data},
            detail=detail or {},
        )

    def log_repair(self, repair: str) -> None:
        """Record that code corrected the last model call's arguments. Call it before the next step."""
        assert self._last_call
        self._last_call.data.setdefault("repairs", []).append(repair)

    def begin(self, agent: str, doing: str, *, revising: str | None = None) -> None:
        """Log that an agent starts work. Later events are its own."""
        detail = {"revising": revising} if revising else {}
        entry = self.log("step_start", agent=agent, parent_step_id=None, data={"doing": doing}, detail=detail)
        self._agent, self._agent_event = agent, entry.step_id

    @contextmanager
    def nested(self, agent: str, doing: str) -> Iterator[None]:
        """Log the work of an agent that is called as a tool, under the agent that calls it."""
        caller = self._agent, self._agent_event
        entry = self.log("step_start", agent=agent, data={"doing": doing})
        self._agent, self._agent_event = agent, entry.step_id
        try:
            yield
        finally:
            self._agent, self._agent_event = caller

    def defer(self, change: Callable[[Session], None]) -> None:
        """Make this change when the log is next saved."""
        self._deferred.append(change)

    def save(self, session: Session) -> None:
        """Write the log. Raises unless the turn is open and this run's, which it stays until the commit."""
        conversation = self._opening.conversation
        entries = self._unsaved if self._run == 1 else events.unlogged(session, conversation, self._unsaved)
        events.append(session, conversation, *entries)
        if (run := turns.open_run(session, self._opening.turn)) != self._run:
            raise TurnCancelled if run is None else Superseded
        for change in self._deferred:
            change(session)

    async def _flush(self, *unnumbered: Entry) -> None:
        numbered, self._unsaved = len(self._unsaved), [*self._unsaved, *unnumbered]
        await self._store.awrite(self.save)
        self.saved_events += numbered
        self._unsaved, self._deferred, self._saved_at = [], [], time.monotonic()

    def _entry(self, key: str, type: EventType, fields: dict[str, Any]) -> Entry:
        turn, fields = (
            self._opening.turn,
            {"agent": self._agent, "parent_step_id": self._agent_event} | fields,
        )
        return Entry(step_id=f"{turn}.{key}", turn_id=turn, type=type, **fields)

    async def _step(self, name: str, kind: type[T], work: Callable[[], Awaitable[T]]) -> T:
        adapter = _adapter(cast(Any, kind))

        async def attempt() -> dict[str, Any]:
            try:
                return {"value": adapter.dump_python(await work(), mode="json"), "run": self._run}
            except StoreError:
                raise
            except BatonError as error:
                return {"failure": errors.to_json(error), "run": self._run}

        result = await self._run_step(name, attempt)
        self._steps, self._run_of_last_step = self._steps + 1, result.get("run", 1)
        if failure := result.get("failure"):
            raise errors.from_json(failure)
        try:
            return cast(T, adapter.validate_python(result["value"]))
        except ValidationError as error:
            if self._run_of_last_step == self._run:
                raise
            raise Diverged(self._steps) from error


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
