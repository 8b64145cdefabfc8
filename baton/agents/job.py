"""What the agents of one turn share: the work in hand, durable steps, the log and the limits."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NoReturn, TypeVar, cast
from uuid import uuid4

from agents import AgentsException, Model
from pydantic import TypeAdapter, ValidationError
from sqlalchemy.orm import Session

from baton.agents.references import References
from baton.errors import BatonError, StoreError
from baton.evidence.mcp.servers import McpServers, RemoteTool
from baton.evidence.network import Network
from baton.models.fallback import Failover
from baton.persistence import events, turns
from baton.persistence.events import Entry
from baton.persistence.store import Store
from baton.records import (
    Assignment,
    Control,
    Draft,
    EventStatus,
    EventType,
    Page,
    Passage,
    Question,
    Record,
    Request,
    Research,
    User,
)
from baton.review.wording import Wording
from baton.settings import Settings

# Nobody watches a batch's turn step by step, so its log, and so its cancellation, may lag by this much.
BATCH_SAVE_SECONDS = 3

T = TypeVar("T")
StepRunner = Callable[[str, Callable[[], Awaitable[Any]]], Awaitable[Any]]


class Mistake(Exception):
    """The model got a call wrong. It is told why, and may try again."""


class TurnOver(Exception):
    """There is nothing more for any agent to do."""


class Superseded(Exception):
    """Another process took this turn over while this one was stalled. This run must write nothing more."""


class Diverged(Exception):
    """From this step on, what an earlier Baton recorded does not fit. The turn goes on from there."""

    def __init__(self, step: int) -> None:
        self.step = step


class Exchange(Record):
    text: str
    gist: str


class Opening(Record):
    """The conversation as the turn found it. A replay starts from this and not from the store."""

    turn: str
    run: int = 1
    conversation: str
    control: Control
    batch: str | None = None
    user: User
    request: Request
    window: list[Exchange]
    drafts: list[Draft]
    assignment: Assignment
    question: Question | None
    references: References = References()


class Said(Record):
    """An ending in words. `gist` is what triage may later see of them."""

    text: str
    gist: str
    question: Question | None = None
    from_store: bool = False


class Screening(Record):
    """The approver's view of a text."""

    passed: bool
    note: str


@dataclass
class Job:
    opening: Opening
    settings: Settings
    store: Store
    run: int
    run_step: StepRunner
    model_named: Callable[[str], Model]
    network: Network
    mcp: McpServers
    on_text: Callable[[str], None] | None

    assignment: Assignment
    research: Research | None = None
    parent: Draft | None = None
    page: Page | None = None
    passages: list[tuple[Page, Passage]] = field(default_factory=list)
    reachable: str | None = None
    notices: list[str] = field(default_factory=list)

    remote_tools: dict[str, list[RemoteTool]] = field(default_factory=dict)
    look_ups: Counter[str | None] = field(default_factory=Counter)
    gaps: list[str] = field(default_factory=list)
    passed: set[tuple[str, str | None, str | None]] = field(default_factory=set)
    bound_for: str | None = None

    said: Said | None = None
    submission: Wording | None = None
    screening: Screening | None = None
    send_backs: int = 0
    gate_passed: bool = False

    holder: str | None = None
    holder_step: str | None = None
    playing: str | None = None
    steps: int = 1
    step_run: int | None = None
    logged: int = 0
    saved_at: float = field(default_factory=time.monotonic)
    unsaved: list[Entry] = field(default_factory=list)
    unwritten: list[Callable[[Session], None]] = field(default_factory=list)
    mistakes: list[tuple[str, str]] = field(default_factory=list)
    failover: Failover = field(default_factory=Failover)
    calls: int = 0
    tokens: int = 0
    handoffs: int = 0
    clock: asyncio.Timeout | None = None

    @property
    def request(self) -> Request:
        return self.opening.request

    @property
    def in_chat(self) -> bool:
        """A command says all that is needed, and nobody is there to answer a question."""
        return self.request.source is None and self.request.revise is None

    @property
    def role(self) -> str | None:
        """Whose work is being done: the holder's own, or that which the single agent is playing."""
        return self.playing or self.holder

    def agent_for(self, role: str) -> str:
        return "single" if self.opening.control == "single" else role

    def model_for(self, role: str) -> str:
        """The model that does this role's work, which under single control is the single agent's."""
        return self.settings.model_for(self.agent_for(role))

    @property
    def done(self) -> bool:
        return self.said is not None or self.gate_passed

    def has_passed(self, specialist: str) -> bool:
        """A specialist's leave holds for one site and one recipient."""
        return (specialist, self.assignment.source, self.assignment.to) in self.passed

    def note_passed(self, specialist: str) -> None:
        self.passed.add((specialist, self.assignment.source, self.assignment.to))

    def ask(self, question: str, *details: str) -> NoReturn:
        """End the turn with a question from code. Triage later sees the question, but not the details."""
        self.said = Said(text="\n".join([question, *details]), gist=question, from_store=True)
        raise TurnOver

    def assign(self, **changes: object) -> None:
        self.assignment = self.assignment.model_copy(update=changes)

    async def step(self, name: str, kind: type[T], work: Callable[[], Awaitable[T]]) -> T:
        """Do the work once. After a crash its result, or its error, is replayed instead."""
        # A turn's budget in dollars is read from its log.
        may_lag = self.opening.batch and self.settings.budgets.turn_usd is None
        if self.unsaved and not (may_lag and time.monotonic() < self.saved_at + BATCH_SAVE_SECONDS):
            await self._flush()
        return await self._step(name, kind, work)

    async def _flush(self) -> None:
        await self.write(self.save)
        self.unsaved, self.unwritten, self.saved_at = [], [], time.monotonic()

    async def read_once(self, name: str, kind: Any, query: Callable[[Session], T]) -> T:
        """A step that only reads the store, and so is too quick to save the log for."""
        return await self._step(name, cast(type[T], kind), lambda: self.read(query))

    async def _step(self, name: str, kind: type[T], work: Callable[[], Awaitable[T]]) -> T:
        adapter = _adapter(cast(Any, kind))

        async def attempt() -> object:
            try:
                return {"value": adapter.dump_python(await work(), mode="json"), "run": self.run}
            except StoreError:
                raise
            except BatonError as error:
                return {"failure": {"code": error.code, "message": str(error)}, "run": self.run}

        result = await self.run_step(name, attempt)
        self.steps, self.step_run = self.steps + 1, result.get("run", 1)
        if failure := result.get("failure"):
            raise BatonError(failure["message"], code=failure["code"])
        try:
            return cast(T, adapter.validate_python(result["value"]))
        except ValidationError as error:
            if self.step_run == self.run:
                raise
            raise Diverged(self.steps) from error

    async def wait(self, seconds: float) -> None:
        """Wait in line. The time does not count against the turn's limit."""
        if self.clock and (deadline := self.clock.when()):
            self.clock.reschedule(deadline + seconds)
        await asyncio.sleep(seconds)

    async def read(self, query: Callable[[Session], T]) -> T:
        return await asyncio.to_thread(_within, self.store.read, query)

    async def write(self, change: Callable[[Session], T]) -> T:
        return await asyncio.to_thread(_within, self.store.write, change)

    async def log(self, type: EventType, **fields: Any) -> str:
        """Note an event, which is saved before the next step or, in a batch, soon after.

        Its key is its place in the turn and the run that did the step before it. So a replay adds
        nothing, and a step that is done again is logged again.
        """
        self.logged += 1
        turn, run = self.opening.turn, self.step_run or self.opening.run
        key = f"{turn}.{self.logged}" if run == 1 else f"{turn}.{self.logged}.{run}"
        fields = {"agent": self.holder, "parent_step_id": self.holder_step} | fields
        self.unsaved.append(Entry(step_id=key, turn_id=turn, type=type, **fields))
        return key

    async def log_now(self, type: EventType, **fields: Any) -> None:
        """Save an event from inside a step. A replay skips it, so it takes no place among `log`'s keys."""
        turn, fields = self.opening.turn, {"agent": self.holder, "parent_step_id": self.holder_step} | fields
        self.unsaved.append(Entry(step_id=f"{turn}.{uuid4().hex}", turn_id=turn, type=type, **fields))
        await self._flush()

    async def log_tool(self, tool: str, started: float, status: EventStatus = "ok", **data: object) -> None:
        elapsed_ms = round((time.monotonic() - started) * 1000)
        await self.log("tool_call", status=status, elapsed_ms=elapsed_ms, data={"tool": tool, **data})

    def save(self, session: Session) -> None:
        """Raises unless the turn is open and this run's, which it then stays until the transaction ends."""
        conversation = self.opening.conversation
        entries = self.unsaved if self.run == 1 else events.unlogged(session, conversation, self.unsaved)
        events.append(session, conversation, *entries)
        if (run := turns.open_run(session, self.opening.turn)) != self.run:
            raise TurnOver if run is None else Superseded
        for change in self.unwritten:
            change(session)

    async def pass_to(self, agent: str, doing: str, *, as_tool: bool = False) -> None:
        parent = self.holder_step if as_tool else None
        self.holder_step = await self.log(
            "step_start", agent=agent, parent_step_id=parent, data={"doing": doing}
        )
        self.holder = agent


def cause_of(error: BaseException) -> BaseException:
    """The SDK wraps whatever a tool raises."""
    while isinstance(error, AgentsException) and error.__cause__:
        error = error.__cause__
    return error


def _within(transaction: Callable[[], Any], work: Callable[[Session], T]) -> T:
    with transaction() as session:
        return work(session)


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
