"""What the agents of one turn share: the work in hand, durable steps, the log and the limits."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar, cast

from agents import AgentsException, Model
from pydantic import TypeAdapter
from sqlalchemy.orm import Session

from baton.errors import BatonError
from baton.persistence import events, turns
from baton.persistence.events import Entry
from baton.persistence.store import Store
from baton.records import (
    Assignment,
    Control,
    Draft,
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

T = TypeVar("T")
StepRunner = Callable[[str, Callable[[], Awaitable[Any]]], Awaitable[Any]]


class Mistake(Exception):
    """The model got a call wrong. It is told why, and may try again."""


class TurnOver(Exception):
    """There is nothing more for any agent to do."""


class Exchange(Record):
    text: str
    gist: str


class Opening(Record):
    """The conversation as the turn found it. A replay starts from this and not from the store."""

    turn: str
    conversation: str
    control: Control
    batch: str | None = None
    user: User
    request: Request
    window: list[Exchange]
    drafts: list[Draft]
    assignment: Assignment
    question: Question | None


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
    run_step: StepRunner
    model_named: Callable[[str], Model]
    on_text: Callable[[str], None]

    assignment: Assignment
    research: Research | None = None
    parent: Draft | None = None
    page: Page | None = None
    passages: list[tuple[Page, Passage]] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    said: Said | None = None
    submission: Wording | None = None
    screening: Screening | None = None
    send_backs: int = 0
    gate_passed: bool = False

    holder: str | None = None
    holder_step: str | None = None
    logged: int = 0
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
    def done(self) -> bool:
        return self.said is not None or self.gate_passed

    def assign(self, **changes: object) -> None:
        self.assignment = self.assignment.model_copy(update=changes)

    async def step(self, name: str, kind: type[T], work: Callable[[], Awaitable[T]]) -> T:
        """Do the work once. After a crash its result, or its error, is replayed instead."""
        adapter = _adapter(cast(Any, kind))

        async def attempt() -> object:
            try:
                return {"value": adapter.dump_python(await work(), mode="json")}
            except BatonError as error:
                return {"failure": {"code": error.code, "message": str(error)}}

        result = await self.run_step(name, attempt)
        if failure := result.get("failure"):
            raise BatonError(failure["message"], code=failure["code"])
        value: T = adapter.validate_python(result["value"])
        return value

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
        """Append an event, keyed by its place in the turn so that a replay adds nothing."""
        self.logged += 1
        turn, conversation = self.opening.turn, self.opening.conversation
        fields = {"agent": self.holder, "parent_step_id": self.holder_step} | fields
        entry = Entry(step_id=f"{turn}.{self.logged}", turn_id=turn, type=type, **fields)

        def append(session: Session) -> None:
            if turns.lock_open(session, turn, conversation) is None:
                raise TurnOver
            events.append(session, conversation, entry)

        await self.write(append)
        return entry.step_id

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
