"""The plots of a group. Places are percentages of a plot's width, so its text never shrinks."""

from math import ceil, floor, log10

from baton.compare.measures import WORDS, number, pair, scaled
from baton.compare.statistics import MIN_TASKS, Estimate
from baton.compare.summary import RATES, Group, Measure
from baton.records import Record

_DIFFERENCES: tuple[Measure, ...] = ("right_job", "success", "calls", "tokens", "seconds")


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


def of(group: Group) -> list[Plot]:
    drawn = [_rates(group, measure) for measure in RATES]
    if group.differences and group.tasks >= MIN_TASKS:
        drawn += [_differences(group, measure) for measure in _DIFFERENCES]
    return drawn


def _rates(group: Group, measure: Measure) -> Plot:
    rates = {one.control: getattr(one, measure) for one in group.standings}
    marks = [
        Mark(label=control, series=control, figure=f"{rate.mean:.0%}", estimate=rate)
        for control, rate in rates.items()
    ]
    title = "Success before repairs" if measure == "success_unrepaired" else WORDS[measure].name
    ticks = {quarter / 4: f"{quarter / 4:.0%}" for quarter in range(5)}
    return Plot(title=title, axis="share of runs", marks=marks, ticks=ticks)


def _differences(group: Group, measure: Measure) -> Plot:
    marks = [
        Mark(
            label=pair(one),
            series=one.verdict,
            figure=f"{number(measure, one.estimate.mean, sign='+')}, {one.verdict}",
            estimate=one.estimate,
        )
        for one in group.differences
        if one.measure == measure
    ]
    words = WORDS[measure]
    ticks = {tick: f"{scaled(measure, tick):+,.9g}" if tick else "0" for tick in _around_zero(marks)}
    return Plot(title=f"Difference in {words.name.lower()}", axis=words.unit, marks=marks, ticks=ticks)


def _around_zero(marks: list[Mark]) -> list[float]:
    """Five round ticks that take in every mark, with zero in their middle."""
    ends = [end or 0 for mark in marks for end in (mark.estimate.mean, mark.estimate.low, mark.estimate.high)]
    reach = _round_up(max(map(abs, ends)) or 1)
    return [half * reach / 2 for half in range(-2, 3)]


def _round_up(value: float) -> float:
    """The next of 1, 2, 4, 6, 8, 10, 20 and so on, whose halves are round too."""
    unit = 10.0 ** floor(log10(value))
    return unit if value <= unit else 2 * unit * ceil(value / unit / 2)
