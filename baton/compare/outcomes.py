"""What a run left in the store, and what its log says of how it got there."""

from collections.abc import Iterator

from baton.compare.tasks import Message, Route
from baton.records import Control, Draft, Event, Record, Turn
from baton.turn.metering import NUDGE

_SDK_UNKNOWN_TOOL = "Tool '"


class Exchange(Record):
    """A message and what came of it. One that the desk refused has no turn."""

    message: Message
    reply: str
    turn: Turn | None = None
    events: list[Event] = []

    @property
    def seconds(self) -> float:
        """By the log's own clock, which leaves out the time that it takes to notice the end."""
        return (self.events[-1].created_at - self.events[0].created_at).total_seconds() if self.events else 0

    @property
    def route(self) -> Route | None:
        """The work that the turn took up, whichever agent did it. None if it broke off before any."""
        calls = {(event.data.get("tool"), event.status) for event in self.events if event.type == "tool_call"}
        recalled = any(event.type == "branch" and event.status == "ok" for event in self.events)
        if recalled or any(tool == "read_page" for tool, _ in calls):
            return "research"
        if ("submit_draft", "ok") in calls:
            return "write"
        return "answer" if self.turn and not self.turn.error else None

    def repairs(self) -> Iterator[str]:
        for event in self.events:
            if event.type == "llm_call":
                yield from _repairs_of_call(event)
            elif event.type == "tool_call" and event.status == "failed" and "url" not in event.data:
                yield "mistake"
            elif event.type == "branch" and event.status == "blocked":
                yield "send_back"
        written = self.turn.drafts if self.turn and self.turn.usage.calls else []
        for draft in written:
            if any(flag.kind == "unchecked" for flag in draft.flags):
                yield "sweep"

    def steps(self) -> list[str]:
        return [line for event in self.events if (line := _step(event))]


class Outcome(Record):
    """`versions` holds every version of every draft, the oldest first."""

    exchanges: list[Exchange]
    versions: list[Draft]

    @property
    def turns(self) -> list[Turn]:
        return [exchange.turn for exchange in self.exchanges if exchange.turn]

    @property
    def drafts(self) -> list[Draft]:
        """The newest version of each draft, the one last written at the end."""
        newest = {version.id: version for version in self.versions}
        return [version for version in self.versions if newest[version.id] is version]


class Trial(Record):
    """A run before it is graded."""

    task: str
    repeat: int
    control: Control
    faults: list[str]
    outcome: Outcome


def _repairs_of_call(event: Event) -> Iterator[str]:
    told = str(event.data.get("input", ""))
    if told == NUDGE:
        yield "nudge"
    if told.startswith(_SDK_UNKNOWN_TOOL):
        yield "mistake"
    yield from ["retry"] * (event.data["attempts"] - 1)
    if len(event.data["called"]) > 1:
        yield "dropped_call"
    yield from event.data.get("repairs", [])


def _step(event: Event) -> str | None:
    data = event.data
    match event.type:
        case "llm_call":
            tries = f" ({data['attempts']} tries)" if data["attempts"] > 1 else ""
            if event.status == "failed":
                return f"{event.agent}: the model failed{tries}"
            called = f"calls {', '.join(data['called'])}" if data["called"] else "answers in prose"
            return f"{event.agent} {called}{tries}"
        case "tool_call" if event.status == "failed":
            return f"{data['tool']} failed: {data.get('error', '')}"
        case "tool_call" if urls := data.get("url") or ", ".join(data.get("urls", [])):
            return f"read {urls}"
        case "handoff":
            return f"{data['from']} → {data['to']}"
        case "branch":
            return f"code → {data['to']}: {' '.join(data['reasons'])}"
        case "human_approval":
            return "review opens" if event.status == "blocked" else "review closes"
    return None
