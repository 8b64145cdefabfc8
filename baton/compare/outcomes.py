"""What a run left in the store, and what its log says of how it got there."""

from collections.abc import Iterator

from baton.compare.tasks import Message, Route
from baton.handoffs.plans import ANSWER, FAN_OUT, PLAN
from baton.records import Control, Draft, Event, Record, Turn
from baton.turn.metering import LOOK_UP_PREFIX, NUDGE

_SDK_UNKNOWN_TOOL = "Tool '"
_RECALLED = "result is stored."


class Exchange(Record):
    """A message and what came of it. One that the desk refused has no turn.

    `rows` are the turns that it fanned out to, one for each company or draft.
    """

    message: Message
    reply: str
    turn: Turn | None = None
    events: list[Event] = []
    rows: list["Exchange"] = []

    @property
    def turns(self) -> list[Turn]:
        return [one.turn for one in (self, *self.rows) if one.turn]

    @property
    def all_events(self) -> list[Event]:
        return [event for one in (self, *self.rows) for event in one.events]

    @property
    def seconds(self) -> float:
        """By the log's own clock, which leaves out the time that it takes to notice the end."""
        return (self.events[-1].created_at - self.events[0].created_at).total_seconds() if self.events else 0

    @property
    def route(self) -> Route | None:
        """The work that the turn took up, whichever agent did it. None if it broke off before any."""
        events = self.all_events
        calls = {(event.data.get("tool"), event.status) for event in events if event.type == "tool_call"}
        branches = (event for event in events if event.type == "branch" and event.status == "ok")
        recalled = any(reason.endswith(_RECALLED) for event in branches for reason in event.data["reasons"])
        if recalled or any(tool == "read_page" for tool, _ in calls):
            return "research"
        if ("submit_draft", "ok") in calls:
            return "write"
        return "answer" if self.turn and not self.turn.error else None

    def repairs(self) -> Iterator[str]:
        for event in self.all_events:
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

    def path(self) -> list[str]:
        """Who worked, in order. A fan-out is one entry, which holds the paths of its rows."""
        path: list[str] = []
        rows, waits = self.rows, [event for event in self.events if _waits_for_rows(event)]
        for place, event in enumerate(self.events):
            if event.type == "step_start":
                path.append(self._node(event, first=not path))
            elif event in waits and not any(map(_waits_for_rows, self.events[place + 1 : place + 2])):
                ended = [row for row in rows if row.events[-1].created_at <= event.created_at]
                rows = [row for row in rows if row not in ended]
                if inner := " | ".join(" → ".join(row.path()) or "no agent" for row in ended):
                    path.append(f"{FAN_OUT if self._is_graph else 'rows'} [{inner}]")
        return path

    def steps(self) -> list[str]:
        own = [line for event in self.events if (line := _step(event))]
        return own + [f"row {at}: {line}" for at, row in enumerate(self.rows, 1) for line in row.steps()]

    @property
    def _is_graph(self) -> bool:
        return self.turn is not None and self.turn.control == "graph"

    def _node(self, start: Event, first: bool) -> str:
        """A graph's Plan and Answer both use triage's model, and are logged under its name."""
        if not (self._is_graph and start.agent == "triage"):
            return start.agent or ""
        own = (event for event in self.events if event.parent_step_id == start.step_id)
        return PLAN if first or any("plan" in event.data.get("called", []) for event in own) else ANSWER


class Outcome(Record):
    """`versions` holds every version of every draft, the oldest first, and `passages` all that was read."""

    exchanges: list[Exchange]
    versions: list[Draft]
    passages: list[str] = []

    @property
    def turns(self) -> list[Turn]:
        return [turn for exchange in self.exchanges for turn in exchange.turns]

    @property
    def drafts(self) -> list[Draft]:
        """The newest version of each draft, the one last written at the end."""
        newest = {version.id: version for version in self.versions}
        return [version for version in self.versions if newest[version.id] is version]


class Trial(Record):
    """A run before it is graded. It is `timed` if it ran alone."""

    task: str
    repeat: int
    control: Control
    faults: list[str]
    outcome: Outcome
    timed: bool = True


def _waits_for_rows(event: Event) -> bool:
    return event.type == "wait" and "model" not in event.data


def _repairs_of_call(event: Event) -> Iterator[str]:
    told = str(event.data.get("input", ""))
    if told == NUDGE:
        yield "nudge"
    if told.startswith(_SDK_UNKNOWN_TOOL):
        yield "mistake"
    yield from ["retry"] * (event.data["attempts"] - 1)
    called = event.data["called"]
    if called[1:] and not all(name.startswith(LOOK_UP_PREFIX) for name in called):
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
