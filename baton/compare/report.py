"""A summary in words: the sentences and tables that the terminal shares, and the HTML report."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from baton.compare import plots
from baton.compare.measures import WORDS, number, pair
from baton.compare.records import Results
from baton.compare.statistics import MIN_TASKS, Estimate
from baton.compare.summary import RATES, Difference, Group, Requests, Summary, Tally, grouped, paired_runs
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
        sections=[(group, grids(group, summary), plots.of(group)) for group in summary.groups],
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
    return f"{size} {'more' if difference.verdict == 'higher' else 'fewer'} {WORDS[difference.measure].unit}"


def _standings(group: Group, summary: Summary) -> Grid:
    controls = group.standings
    rows = {WORDS[rate].name: [_rate(getattr(one, rate)) for one in controls] for rate in RATES}
    if summary.repeats > 1:
        rows[f"On all {summary.repeats} repeats"] = [_rate(one.success_on_all_repeats) for one in controls]
    for measure in controls[0].means:
        rows[WORDS[measure].name] = [Cell(text=number(measure, one.means[measure])) for one in controls]
    rows["Distinct paths"] = [Cell(text=str(one.distinct_paths)) for one in controls]
    if paths := [Cell(text=f"{one.paths_per_task:.2f}") for one in controls if one.paths_per_task]:
        rows["Paths for one task"] = paths
    return Grid(title="Mean of a run", columns=list(summary.controls), rows=rows)


def _differences(group: Group) -> Grid:
    rows: dict[str, list[Cell]] = {}
    pairs = _pairs(group)
    for measure, words in WORDS.items():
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
