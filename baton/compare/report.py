"""A summary as tables and a plot: the HTML report, and the parts that the terminal shares."""

from itertools import count
from math import ceil, floor, log10
from typing import NamedTuple, get_args

from jinja2 import Environment, PackageLoader, StrictUndefined

from baton.compare.recommendation import cost_measure, recommend
from baton.compare.results import (
    RATES,
    Difference,
    Group,
    Judging,
    Measure,
    Preference,
    Requests,
    Results,
    Run,
    Subject,
    Summary,
    Tally,
    grouped,
    paired_runs,
)
from baton.compare.statistics import MIN_TASKS, Estimate
from baton.records import Control, Record
from baton.text import counted, plain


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
    "all": "All requests",
}


def html(results: Results, summary: Summary) -> str:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(plain=plain, heading=heading)
    tasks = grouped(paired_runs(results), lambda run: (run.task, run.request)).values()
    judgements = results.judging.judgements if results.judging else []
    return templates.get_template("report.html").render(
        summary=summary,
        started_at=results.started_at,
        setting=setting(summary),
        recommendation=recommend(summary),
        overview=summary.groups and overview(summary),
        plot=summary.groups and plot(summary.groups[-1]),
        remarks=remarks(summary, results.judging),
        caution=caution(summary),
        sections=[(group, grids(group, summary)) for group in reversed(summary.groups)],
        judged=_preferences(summary.preferences),
        judgements=grouped((one for one in judgements if one.reasons), lambda one: (one.task, one.repeat)),
        parted=list(filter(have_parted, tasks)),
        alike=[runs for runs in tasks if not have_parted(runs)],
    )


def have_parted(runs: list[Run]) -> bool:
    """Whether one control succeeded at this task more often than another."""
    controls = grouped(runs, lambda run: run.control).values()
    return len({sum(run.success for run in its) for its in controls}) > 1


def setting(summary: Summary) -> str:
    faults = f"faults at a rate of {summary.fault_rate:g}" if summary.fault_rate else "no faults"
    repeats = counted(summary.repeats, "repeat")
    return f"{summary.model} · {summary.tasks_file} · {repeats} · {faults} · seed {summary.seed}"


def remarks(summary: Summary, judging: Judging | None) -> list[str]:
    """What must be read with the table."""
    said = ["Ranges are 95% intervals. Failed runs count, so giving up early looks cheap."]
    if not summary.timed:
        said.append("Times are left out: runs went side by side, or at different times.")
    if judging:
        usage = judging.usage
        tokens = usage.input_tokens + usage.output_tokens
        cost = "" if usage.cost_usd is None else f", ${number('cost_usd', usage.cost_usd)}"
        said.append(
            f"The judge was {judging.model}, so wins and losses are model-labelled. Apart from the runs, it "
            f"took {counted(usage.calls, 'call')} and {tokens:,} tokens{cost}."
        )
    return said


def caution(summary: Summary) -> str:
    if not summary.comparisons:
        return f"A difference has an interval from {MIN_TASKS} tasks up."
    return (
        "A difference is marked when its whole interval is on one side of zero. The rest are inconclusive, "
        "which does not mean equal. Where controls do not differ, up to 1 in 20 may be marked by chance."
    )


def heading(group: Group) -> str:
    return f"{_REQUESTS[group.requests]}, {counted(group.tasks, 'task')}"


def overview(summary: Summary) -> Grid:
    """The one table: success and cost, and whatever else the controls differ in."""
    group = summary.groups[-1]
    always = ("success", cost_measure(group))
    shown = {*always, *({"right_job", "calls", "tokens", "seconds"} & set(_differing(group, summary)))}
    rows = {words.name: _row(group, measure) for measure, words in LABELS.items() if measure in shown}
    for subject in get_args(Subject):
        if pairs := [one for one in summary.preferences if one.subject == subject]:
            rows[f"{subject.title()}, won–lost"] = [_record(one, pairs) for one in summary.controls]
    return Grid(title="Mean of a run", columns=list(summary.controls), rows=rows)


def grids(group: Group, summary: Summary) -> list[Grid]:
    tables = (
        _standings(group, summary),
        _differences(group, summary),
        _tallies("Success by kind", group.kinds, summary.controls),
        _tallies("Recovery by fault", group.faults, summary.controls),
    )
    return [table for table in tables if table.rows]


def _differing(group: Group, summary: Summary) -> list[Measure]:
    """The measures that are known, are not the same for every control, and do not just repeat success."""
    success, found = _row(group, "success"), []
    for measure in LABELS:
        cells = _row(group, measure)
        texts = {cell.text for cell in cells}
        repeats = measure != "success" and cells == success
        is_same = len(texts) == 1 and (len(cells) > 1 or texts <= {"0", "unknown"})
        if not (repeats or is_same or (measure == "seconds" and not summary.timed)):
            found.append(measure)
    return found


def _row(group: Group, measure: Measure) -> list[Cell]:
    if measure in RATES:
        return [_rate(getattr(one, measure)) for one in group.standings]
    return [Cell(text=number(measure, one.means[measure])) for one in group.standings]


def _record(control: Control, pairs: list[Preference]) -> Cell:
    scores = [(one.wins, one.losses, one.ties) for one in pairs if one.first == control]
    scores += [(one.losses, one.wins, one.ties) for one in pairs if one.second == control]
    won, lost, tied = map(sum, zip((0, 0, 0), *scores, strict=True))
    return Cell(text=f"{won}–{lost}", note=f"{tied} tied")


def _standings(group: Group, summary: Summary) -> Grid:
    controls = group.standings
    rows = {LABELS[one].name: _row(group, one) for one in ("success", *_differing(group, summary))}
    if summary.repeats > 1:
        rows[f"On all {summary.repeats} repeats"] = [_rate(one.success_on_all_repeats) for one in controls]
    if any(one.paths_per_task not in (None, 1) for one in controls):
        rows["Paths for one task"] = [Cell(text=f"{one.paths_per_task:.2f}") for one in controls]
    return Grid(title="Mean of a run", columns=list(summary.controls), rows=rows)


def _differences(group: Group, summary: Summary) -> Grid:
    rows: dict[str, list[Cell]] = {}
    pairs = list(dict.fromkeys(map(pair, group.differences)))
    for measure in _differing(group, summary):
        if found := {
            pair(one): _gap(measure, one.estimate) for one in group.differences if one.measure == measure
        }:
            name = f"{LABELS[measure].name}{', points' if measure in RATES else ''}"
            rows[name] = [found.get(column, Cell(text="unknown")) for column in pairs]
    return Grid(title="Paired difference", columns=pairs, rows=rows)


def _preferences(preferences: list[Preference]) -> Grid:
    rows = {
        f"{one.subject.title()}: {one.first} against {one.second}": [
            *(Cell(text=str(pairs)) for pairs in (one.wins, one.losses, one.ties, one.flipped)),
            _gap("success", one.estimate),
        ]
        for one in preferences
    }
    return Grid(title="Pairs", columns=["Won", "Lost", "Tied", "Flipped", "Lead, points"], rows=rows)


def _tallies(title: str, tallies: list[Tally], controls: list[Control]) -> Grid:
    cells = {(tally.kind, tally.control): _tally(tally) for tally in tallies}
    rows = {kind: [cells.get((kind, one), Cell(text="not met")) for one in controls] for kind, _ in cells}
    return Grid(title=title, columns=list(controls), rows=rows)


def _tally(tally: Tally) -> Cell:
    others = {"right job": tally.right_jobs, "before repairs": tally.successes_unrepaired}
    note = "\n".join(f"{runs} {name}" for name, runs in others.items() if runs != tally.successes)
    return Cell(text=f"{tally.successes} of {tally.runs}", note=note)


def _rate(rate: Estimate | None) -> Cell:
    if rate is None:
        return Cell(text="unknown")
    return Cell(text=f"{rate.mean:.0%}", note=f"{rate.low:.0%} to {rate.high:.0%}")


def _gap(measure: Measure, gap: Estimate) -> Cell:
    span = " to ".join(number(measure, end, sign="+") for end in (gap.low, gap.high) if end is not None)
    return Cell(text=number(measure, gap.mean, sign="+"), note=span, decisive=gap.verdict != "inconclusive")


class Label(NamedTuple):
    """What a measure is called, and to how many decimal places it is written."""

    name: str
    places: int


LABELS: dict[Measure, Label] = {
    "success": Label("Success", 0),
    "right_job": Label("Right job", 0),
    "success_unrepaired": Label("Before repairs", 0),
    "wrong_routes": Label("Wrong routes", 2),
    "calls": Label("Model calls", 1),
    "tokens": Label("Tokens", 0),
    "cost_usd": Label("Cost, $", 4),
    "seconds": Label("Seconds", 1),
    "flags": Label("Flags", 2),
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


class Point(Record):
    control: Control
    cost: float
    figure: str
    success: Estimate


class Plot(Record):
    """Success against cost. Both axes start at zero."""

    axis: str
    points: list[Point]
    ticks: dict[float, str]

    def place(self, cost: float) -> str:
        """A position as a percentage of the plot's width, so that its text never shrinks."""
        return f"{100 * cost / max(self.ticks):.2f}%"


def plot(group: Group) -> Plot:
    measure = cost_measure(group)
    form, axis = ("${}", "dollars a run") if measure == "cost_usd" else ("{} tokens", "tokens a run")
    points = [
        Point(
            control=one.control,
            cost=one.means[measure] or 0,
            figure=f"{one.success.mean:.0%}, {form.format(number(measure, one.means[measure]))}",
            success=one.success,
        )
        for one in group.standings
    ]
    reach = _round_up(1.05 * max(point.cost for point in points) or 2)
    return Plot(axis=axis, points=points, ticks={tick: f"{tick:,.9g}" for tick in (0, reach / 2, reach)})


def _round_up(value: float) -> float:
    """The next of 1, 2, 4, 6, 8, 10, 20 and so on, whose halves are round too."""
    unit = 10.0 ** floor(log10(value))
    return unit if value <= unit else 2 * unit * ceil(value / unit / 2)
