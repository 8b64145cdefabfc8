"""A conversation's events, gathered into its turns and laid out in time."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from baton.desk import BlockingDesk
from baton.records import Event, Turn, User

TURNS_A_PAGE = 20


@dataclass(frozen=True)
class Bar:
    """One row of the waterfall. `start` and `width` are percentages of the turn."""

    event: Event
    milliseconds: float
    start: float
    width: float


@dataclass(frozen=True)
class Exchange:
    """A turn with its events, and what people and the mail did between it and the next."""

    turn: Turn
    events: list[Event]
    afterwards: list[Event]

    @property
    def message(self) -> Event:
        return self.events[0]

    @property
    def steps(self) -> list[Event]:
        return [event for event in self.events if event.type == "step_start"]

    @property
    def doing(self) -> str | None:
        """What a running turn is at. A wait lasts until the next event."""
        current = self.events[-1:] if self.events[-1].type == "wait" else self.steps
        return current[-1].data["doing"] if current else None

    @property
    def milliseconds(self) -> float:
        return self._at(self.events[-1])

    def bars(self) -> list[Bar]:
        # An agent holds the baton until the next takes it. Any other event is logged as it ends.
        ends = dict(zip((step.seq for step in self.steps), [*self.steps[1:], self.events[-1]], strict=False))
        scale, bars = 100 / max(self.milliseconds, 1), []
        for event in self.events:
            if event.type not in ("message", "turn_end"):
                start = max(self._at(event) - event.elapsed_ms, 0)
                length = self._at(ends[event.seq]) - start if event.seq in ends else event.elapsed_ms
                bars.append(Bar(event, length, round(start * scale, 2), round(length * scale, 2)))
        return bars

    def _at(self, event: Event) -> float:
        return (event.created_at - self.message.created_at) / timedelta(milliseconds=1)


@dataclass(frozen=True)
class Thread:
    """A page of a conversation. `earlier` is the `before` of the page that precedes it."""

    exchanges: list[Exchange]
    earlier: int | None
    last_seq: int
    owner: str | None


def read(desk: BlockingDesk, user: User, conversation: str, before: int | None, full: bool = False) -> Thread:
    events = desk.timeline(user, conversation)
    starts = [
        event.seq for event in events if event.type == "message" and not (before and event.seq >= before)
    ]
    first = min(starts[-TURNS_A_PAGE:], default=1)
    owner = owner_of(events)
    if full:
        events = desk.timeline(user, conversation, full=True, after=first - 1)
    return Thread(
        exchanges=_gather(desk, user, events, starts[-TURNS_A_PAGE:]),
        earlier=first if len(starts) > TURNS_A_PAGE else None,
        last_seq=events[-1].seq if events else 0,
        owner=owner,
    )


def owner_of(events: Sequence[Event]) -> str | None:
    """Nobody else can have sent a conversation's first message."""
    return events[0].data.get("user") if events else None


def _gather(desk: BlockingDesk, user: User, events: Sequence[Event], starts: Sequence[int]) -> list[Exchange]:
    exchanges: dict[str | None, Exchange] = {}
    latest = None
    for event in events:
        if event.type == "message":
            latest = event.turn
            if event.turn and event.seq in starts:
                exchanges[event.turn] = Exchange(desk.turn(user, event.turn), [], [])
        if exchange := exchanges.get(event.turn or latest):
            (exchange.events if event.turn else exchange.afterwards).append(event)
    return list(exchanges.values())
