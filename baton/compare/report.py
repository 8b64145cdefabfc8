"""A summary as sentences, tables and plots: the HTML report, and the parts that the terminal shares."""

from itertools import count
from math import ceil, floor, log10
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from baton.compare.results import (
    RATES,
    Difference,
    Group,
    Measure,
    Requests,
    Results,
    Summary,
    Tally,
    grouped,
    paired_runs,
)
from baton.compare.statistics import MIN_TASKS, Estimate
from baton.records import Control, Record
from baton.text import counted, plain

_DIFFERENCES: tuple[Measure, ...] = ("right_job", "success", "calls", "tokens", "seconds")


class Cell(Record):
    text: str
    note: str = ""
    decisive: bool = False


class Grid(Record):
    title: str
    columns: list[str]
    rows: dict[str, list[Cell]]


_REQUESTS: dict[Requests, str] = {
    "structured": "Structured requests",
    "free_text": "Free-text requests",
    "all": "Both together",
}


def html(results: Results, summary: Summary) -> str:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(plain=plain, heading=heading, findings=findings)
    tasks = grouped(paired_runs(results), lambda run: (run.task, run.request))
    return templates.get_template("report.html").render(
        summary=summary,
        started_at=results.started_at,
        setting=setting(summary),
        caution=caution(summary),
        sections=[(group, grids(group, summary), plots(group)) for group in summary.groups],
        tasks=tasks.values(),
    )


def setting(summary: Summary) -> str:
    faults = f"faults at a rate of {summary.fault_rate:g}" if summary.fault_rate else "no faults"
    repeats = counted(summary.repeats, "repeat")
    return f"{summary.model} · {summary.tasks_file} · {repeats} · {faults} · seed {summary.seed}"


def caution(summary: Summary) -> str:
    method = "Ranges are 95% intervals, clustered by task. Failed runs count, so giving up early looks cheap."
    if not summary.comparisons:
        return method
    return (
        f"{method} Inconclusive does not mean equal. {summary.comparisons} comparisons are made, with no "
        "correction for their number: where controls do not differ, up to 1 in 20 may say that they do."
    )


def heading(group: Group) -> str:
    return f"{_REQUESTS[group.requests]}, {counted(group.tasks, 'task')}"


def findings(group: Group) -> list[str]:
    rates = ", ".join(f"{one.control} {one.success.mean:.0%}" for one in group.standings)
    jobs = ", ".join(f"{one.control} {one.right_job.mean:.0%}" for one in group.standings)
    sentences = [f"Runs that succeeded: {rates}.", f"Runs that did the right job, flawed or not: {jobs}."]
    if group.differences and group.tasks < MIN_TASKS:
        return [*sentences, f"Every difference is inconclusive: a verdict needs {MIN_TASKS} tasks or more."]
    return sentences + [_finding(differences) for differences in _pairs(group).values()]


def grids(group: Group, summary: Summary) -> list[Grid]:
    tables = (
        _standings(group, summary),
        _differences(group),
        _tallies("Success by kind", group.kinds, summary.controls),
        _tallies("Recovery by fault", group.faults, summary.controls),
    )
    return [table for table in tables if table.rows]


def _finding(differences: list[Difference]) -> str:
    success = next(one for one in differences if one.measure == "success")
    outcome = {
        "higher": f"Success was higher under {success.first} than under {success.second}",
        "lower": f"Success was higher under {success.second} than under {success.first}",
        "inconclusive": f"Whether {success.first} or {success.second} succeeds more often is inconclusive",
    }[success.verdict]
    gap = f"{pair(success)}: {_gap(success).text} points, interval {_span(success)}"
    clear = [_clause(one) for one in differences if one is not success and one.verdict != "inconclusive"]
    listed = " and ".join(filter(None, (", ".join(clear[:-1]), *clear[-1:])))
    rest = f" Against {success.second}, {success.first} averaged {listed}." if clear else ""
    return f"{outcome} ({gap}).{rest}"


def _clause(difference: Difference) -> str:
    size = number(difference.measure, abs(difference.estimate.mean))
    return f"{size} {'more' if difference.verdict == 'higher' else 'fewer'} {LABELS[difference.measure].unit}"


def _standings(group: Group, summary: Summary) -> Grid:
    controls = group.standings
    rows = {LABELS[rate].name: [_rate(getattr(one, rate)) for one in controls] for rate in RATES}
    if summary.repeats > 1:
        rows[f"On all {summary.repeats} repeats"] = [_rate(one.success_on_all_repeats) for one in controls]
    for measure in controls[0].means:
        rows[LABELS[measure].name] = [Cell(text=number(measure, one.means[measure])) for one in controls]
    rows["Distinct paths"] = [Cell(text=str(one.distinct_paths)) for one in controls]
    if paths := [Cell(text=f"{one.paths_per_task:.2f}") for one in controls if one.paths_per_task]:
        rows["Paths for one task"] = paths
    return Grid(title="Mean of a run", columns=list(summary.controls), rows=rows)


def _differences(group: Group) -> Grid:
    rows: dict[str, list[Cell]] = {}
    pairs = _pairs(group)
    for measure, words in LABELS.items():
        found = {pair(one): _gap(one) for one in group.differences if one.measure == measure}
        if found:
            name = f"{words.name}, points" if measure in RATES else words.name
            rows[name] = [found.get(column, Cell(text="unknown")) for column in pairs]
    return Grid(title="Paired difference", columns=list(pairs), rows=rows)


def _tallies(title: str, tallies: list[Tally], controls: list[Control]) -> Grid:
    cells = {(tally.kind, tally.control): _tally(tally) for tally in tallies}
    rows = {kind: [cells.get((kind, one), Cell(text="not met")) for one in controls] for kind, _ in cells}
    return Grid(title=title, columns=list(controls), rows=rows)


def _tally(tally: Tally) -> Cell:
    others = {"right job": tally.right_jobs, "before repairs": tally.successes_unrepaired}
    note = "\n".join(f"{runs} {name}" for name, runs in others.items() if runs != tally.successes)
    return Cell(text=f"{tally.successes} of {tally.runs}", note=note)


def _pairs(group: Group) -> dict[str, list[Difference]]:
    names = dict.fromkeys(map(pair, group.differences))
    return {name: [one for one in group.differences if pair(one) == name] for name in names}


def _rate(rate: Estimate | None) -> Cell:
    if rate is None:
        return Cell(text="unknown")
    return Cell(text=f"{rate.mean:.0%}", note=f"{rate.low:.0%} to {rate.high:.0%}")


def _gap(difference: Difference) -> Cell:
    text = number(difference.measure, difference.estimate.mean, sign="+")
    decisive = difference.verdict != "inconclusive"
    note = "\n".join(filter(None, (_span(difference), difference.verdict)))
    return Cell(text=text, note=note, decisive=decisive)


def _span(difference: Difference) -> str:
    ends = (difference.estimate.low, difference.estimate.high)
    return " to ".join(number(difference.measure, end, sign="+") for end in ends if end is not None)


class Label(NamedTuple):
    """What a measure is called, and to how many decimal places it is written."""

    name: str
    unit: str
    places: int


LABELS: dict[Measure, Label] = {
    "right_job": Label("Right job", "points of right jobs", 0),
    "success": Label("Success", "points of success", 0),
    "success_unrepaired": Label("Before repairs", "points of success before repairs", 0),
    "wrong_routes": Label("Wrong routes", "wrong routes", 2),
    "calls": Label("Model calls", "model calls", 1),
    "tokens": Label("Tokens", "tokens", 0),
    "cost_usd": Label("Cost, $", "dollars", 4),
    "seconds": Label("Seconds", "seconds", 1),
    "flags": Label("Flags", "flags", 2),
}


def pair(difference: Difference) -> str:
    return f"{difference.first} − {difference.second}"


def number(measure: Measure, value: float | None, sign: str = "") -> str:
    if value is None:
        return "unknown"
    if not (shown := scaled(measure, value)):
        return "0"
    # Something small must not be shown as nothing.
    places = next(places for places in count(LABELS[measure].places) if round(shown, places))
    return f"{shown:{sign},.{places}f}"


def scaled(measure: Measure, value: float) -> float:
    """Rates become percentage points. Rounding drops what floating point leaves of a true zero."""
    return round(100 * value if measure in RATES else value, 9)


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
        """A value's position as a percentage of the plot's width, so that its text never shrinks."""
        start, end = min(self.ticks), max(self.ticks)
        return f"{100 * (value - start) / (end - start):.2f}%"


def plots(group: Group) -> list[Plot]:
    drawn = [_rate_plot(group, measure) for measure in RATES]
    if group.differences and group.tasks >= MIN_TASKS:
        drawn += [_difference_plot(group, measure) for measure in _DIFFERENCES]
    return drawn


def _rate_plot(group: Group, measure: Measure) -> Plot:
    rates = {one.control: getattr(one, measure) for one in group.standings}
    marks = [
        Mark(label=control, series=control, figure=f"{rate.mean:.0%}", estimate=rate)
        for control, rate in rates.items()
    ]
    title = "Success before repairs" if measure == "success_unrepaired" else LABELS[measure].name
    ticks = {quarter / 4: f"{quarter / 4:.0%}" for quarter in range(5)}
    return Plot(title=title, axis="share of runs", marks=marks, ticks=ticks)


def _difference_plot(group: Group, measure: Measure) -> Plot:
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
    words = LABELS[measure]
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
