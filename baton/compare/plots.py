"""Where the marks of a plot go. Places are percentages of its width, so its text never shrinks."""

from collections.abc import Callable
from math import ceil, floor, log10

from baton.compare.statistics import Estimate
from baton.records import Record


class Mark(Record):
    """One row: a point, and its interval if it has one. `series` chooses the colour and the shape."""

    label: str
    series: str
    figure: str
    estimate: Estimate


class Plot(Record):
    title: str
    axis: str
    marks: list[Mark]
    ticks: dict[float, str]

    def place(self, value: float) -> str:
        start, end = min(self.ticks), max(self.ticks)
        return f"{100 * (value - start) / (end - start):.2f}%"


def rates(title: str, marks: list[Mark]) -> Plot:
    ticks = {quarter / 4: f"{quarter / 4:.0%}" for quarter in range(5)}
    return Plot(title=title, axis="share of runs", marks=marks, ticks=ticks)


def differences(title: str, axis: str, marks: list[Mark], label: Callable[[float], str]) -> Plot:
    """The axis has zero in its middle."""
    ends = [end or 0 for mark in marks for end in (mark.estimate.mean, mark.estimate.low, mark.estimate.high)]
    reach = _round_up(max(map(abs, ends)) or 1)
    ticks = {half * reach / 2: label(half * reach / 2) if half else "0" for half in range(-2, 3)}
    return Plot(title=title, axis=axis, marks=marks, ticks=ticks)


def _round_up(value: float) -> float:
    """The next of 1, 2, 4, 6, 8, 10, 20 and so on, whose halves are round too."""
    unit = 10.0 ** floor(log10(value))
    return unit if value <= unit else 2 * unit * ceil(value / unit / 2)
