"""The figures and the targets, as Markdown."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from measuring import Figures, Repeat, Requests

LANGGRAPH, CREWAI, SDK, LOOP = "LangGraph", "CrewAI", "SDK handoffs", "Hand-written loop"
ON_A_LIST = "graph, three contacts per company"
ROWS: dict[str, Callable[[Figures], str]] = {
    "Model calls, draft + approve": lambda side: "{} + {}".format(*side.calls),
    "Request characters": lambda side: f"{side.characters:,.0f}",
    "Draft process": lambda side: f"{side.draft_seconds:.2f} s",
    "Approve process": lambda side: f"{side.approve_seconds:.2f} s",
    "Peak memory": lambda side: f"{side.mebibytes:.0f} MiB",
    "Bytes per waiting job": lambda side: f"{side.waiting_bytes:,.0f}",
}


@dataclass(frozen=True)
class Budgeted:
    on: Requests
    off: Requests


@dataclass(frozen=True)
class Target:
    name: str
    limit: float
    ratio: float
    whole_page: float | None = None

    @property
    def met(self) -> bool:
        return self.ratio <= self.limit


def targets(sides: dict[str, Figures], requests: dict[str, Budgeted]) -> list[Target]:
    def size(control: str, peer: str, limit: float) -> Target:
        ours, theirs = requests[control], sides[peer].characters
        name = f"Request characters: {control} / {peer}"
        return Target(name, limit, ours.on.characters / theirs, ours.off.characters / theirs)

    found = [size("handoff", SDK, 0.4), size("graph", LANGGRAPH, 1.4), size(ON_A_LIST, LANGGRAPH, 1.0)]
    frameworks = [sides[name] for name in (LANGGRAPH, CREWAI, SDK)]
    approve = min(side.approve_seconds for side in frameworks)
    both = min(side.draft_seconds + side.approve_seconds for side in frameworks)
    for control in ("handoff", "graph"):
        ours = sides[f"Baton {control}"]
        seconds = ours.draft_seconds + ours.approve_seconds
        found += [
            Target(f"Approve process: {control} / fastest framework", 0.4, ours.approve_seconds / approve),
            Target(f"Draft + approve: {control} / fastest framework", 1.0, seconds / both),
            Target(
                f"Bytes per waiting job: {control} / {SDK}",
                0.3,
                ours.waiting_bytes / sides[SDK].waiting_bytes,
            ),
        ]
    return found


def markdown(sides: dict[str, Figures], requests: dict[str, Budgeted]) -> str:
    figures = ([label, *map(cell, sides.values())] for label, cell in ROWS.items())
    repeats = (
        [name, _repeat(side.second_approval), _repeat(side.late_rejection)] for name, side in sides.items()
    )
    sizes = (
        [name, f"{both.on.calls:.3g}", f"{both.on.characters:,.0f}", f"{both.off.characters:,.0f}"]
        for name, both in requests.items()
    )
    tables = (
        _table(["", *sides], figures),
        _table(["", "A second approval", "Reject after approve"], repeats),
        _table(["Baton, per draft", "Model calls", "Request characters", "With the budget off"], sizes),
        _table(
            ["Target", "At most", "Ratio", "", "With the budget off"], map(_target, targets(sides, requests))
        ),
    )
    return "\n\n".join(tables)


def _repeat(seen: Repeat) -> str:
    return f"exit {seen.code}, {seen.messages} more sent: `{seen.last_line}`"


def _target(target: Target) -> list[str]:
    off = "" if target.whole_page is None else f"{target.whole_page:.2f}"
    return [target.name, str(target.limit), f"{target.ratio:.2f}", "met" if target.met else "missed", off]


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows))
