"""The context of the SDK's run: what every tool, handoff and brief of one turn is given."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from agents import Model

from baton.evidence.mcp.servers import McpServers, RemoteTool
from baton.evidence.network import Network
from baton.models.budgets import Budgets
from baton.models.fallback import Failover
from baton.persistence.store import Store
from baton.records import Assignment, Draft, Page, Passage, Question, Research, Source
from baton.review import senders
from baton.review.links import Correspondence
from baton.review.wording import NO_THREAD, Wording
from baton.settings import Settings
from baton.settings.kinds import Kind
from baton.settings.mail import Sender
from baton.turn.journal import Journal
from baton.turn.opening import Opening
from baton.turn.pacing import Pacer
from baton.turn.read_ahead import ReadAhead
from baton.turn.request import Chat, resolve


@dataclass(frozen=True)
class Services:
    """What a turn reaches outside itself. `on_text` is given a draft's text while it is being written.

    `take_on` has this process run the turns of some batches, as there may be no worker.
    """

    settings: Settings
    store: Store
    model: Callable[[str], Model]
    network: Network
    mcp: McpServers
    take_on: Callable[[set[str]], None] = lambda batches: None
    on_text: Callable[[str], None] | None = None


@dataclass
class Work:
    """The draft being made. `parent` is the version that it revises, and `thread` the mail before it.

    `reports` are what specialists handed back to triage. Triage's `remarks` go above the reply, and
    code's `notices` below it. `writer_asked` says that the writer has had its one question to the researcher.
    `condition` is what the research must find to be so before anything is written.
    """

    assignment: Assignment
    research: Research | None = None
    parent: Draft | None = None
    thread: Correspondence = NO_THREAD
    submitted: Wording | None = None
    send_backs: int = 0
    writer_asked: bool = False
    condition: str = ""
    reports: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    suggestions: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def assign(self, **changes: object) -> None:
        self.assignment = self.assignment.model_copy(update=changes)


@dataclass
class Evidence:
    """What has been read. A passage's number is its place in `passages`; `gaps` say what was not read.

    Triage has its own numbers, for those in `cited`. `drafts` are the ids of those that it looked up.
    """

    page: Page | None = None
    pages: list[Page] = field(default_factory=list)
    passages: list[tuple[Page, Passage]] = field(default_factory=list)
    mcp_tools: dict[str, list[RemoteTool]] = field(default_factory=dict)
    look_ups: Counter[str] = field(default_factory=Counter)
    gaps: list[str] = field(default_factory=list)
    cited: list[Source] = field(default_factory=list)
    drafts: list[str] = field(default_factory=list)


@dataclass
class Position:
    """Where the work is on its route.

    `role` is the agent whose work is being done, even if the single agent does it. `bound_for` is the
    agent that a specialist stands before. `allowed_recipient` is known not to be suppressed.
    """

    role: str = "triage"
    bound_for: str | None = None
    allowed_recipient: str | None = None
    _passed: set[tuple[str, str | None, str | None]] = field(default_factory=set)

    def has_passed(self, specialist: str, assignment: Assignment) -> bool:
        """Whether this specialist has already passed this site and recipient."""
        return (specialist, assignment.source, assignment.to) in self._passed

    def note_passed(self, specialist: str, assignment: Assignment) -> None:
        self._passed.add((specialist, assignment.source, assignment.to))


@dataclass
class Used:
    """What counts against the turn's limits."""

    calls: int = 0
    tokens: int = 0
    handoffs: int = 0
    look_ups: int = 0
    research: int = 0
    invalid_calls: Counter[tuple[str, str]] = field(default_factory=Counter)


class TurnContext:
    def __init__(self, opening: Opening, services: Services, journal: Journal) -> None:
        self.opening, self.services, self.journal = opening, services, journal
        self.settings, self.store = services.settings, services.store
        self.request = resolve(opening.request)
        self.work = Work(opening.assignment)
        self.evidence, self.position, self.used = Evidence(), Position(), Used()
        self.pacer, self.failover = Pacer(self.store, self.settings, opening), Failover()
        self.ahead = ReadAhead(self.pacer)

    @property
    def in_chat(self) -> bool:
        return isinstance(self.request, Chat)

    @property
    def sender(self) -> Sender:
        return senders.choose(self.settings, self.work.assignment.sender)

    @property
    def kind(self) -> Kind:
        return self.settings.kind(self.work.assignment.draft_kind)

    def pause(self, text: str) -> Question:
        """Where the job stands, so that this agent can go on with it in a later turn."""
        position, assignment = self.position, self.work.assignment
        passed = [name for name in self.settings.specialists if position.has_passed(name, assignment)]
        return Question(agent=position.role, text=text, passed=passed, bound_for=position.bound_for)

    @property
    def drafts_in_view(self) -> list[str]:
        """The ids of the conversation's latest drafts, and of those that triage has looked up."""
        return list(dict.fromkeys([*(draft.id for draft in self.opening.drafts), *self.evidence.drafts]))

    def is_small(self, role: str) -> bool:
        """Whether a small model does this role's work."""
        return self.settings.is_small(self.model_for(role))

    def budgets(self) -> Budgets:
        """Those that apply now: a turn may run past midnight."""
        return Budgets(self.store, self.settings, self.opening.turn, self.opening.batch)

    def agent_for(self, role: str) -> str:
        """The agent that does this role's work, which under single control is the same for all but one."""
        return "single" if self.opening.control == "single" and role != "approver" else role

    def model_for(self, role: str) -> str:
        return self.settings.model_for(self.agent_for(role))
