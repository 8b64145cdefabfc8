"""A comparison's runs and their summary. Every task weighs the same, however many repeats finished."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from itertools import combinations
from statistics import fmean
from typing import Literal, TypeVar, get_args

from baton.compare.statistics import MIN_TASKS, Estimate, Verdict, amount_difference, rate, rate_difference
from baton.records import EXTRACTIVE, Control, Record, Usage
from baton.text import counted

RequestType = Literal["structured", "free_text"]

Key = TypeVar("Key")
Item = TypeVar("Item")
Subject = Literal["notes", "answers"]
Requests = Literal[RequestType, "all"]
Measure = Literal[
    "right_job",
    "success",
    "success_unrepaired",
    "wrong_routes",
    "calls",
    "tokens",
    "cost_usd",
    "seconds",
    "flags",
]
RATES: tuple[Measure, ...] = ("right_job", "success", "success_unrepaired")


class Run(Record):
    """One task, once, under one control. `path` holds each turn's agents, and `steps` its events.

    A success is the `right_job` with no flaw in its text. `evidence` is the start of what was read.
    """

    task: str
    kind: str
    request: RequestType
    control: Control
    repeat: int
    right_job: bool
    success: bool
    success_unrepaired: bool
    problems: list[str]
    repairs: list[str]
    wrong_routes: int
    calls: int
    input_tokens: int
    output_tokens: int
    cost_usd: float | None
    seconds: float
    flags: int
    faults: list[str]
    path: list[list[str]]
    steps: list[list[str]]
    messages: list[str]
    replies: list[str]
    drafts: list[str]
    evidence: list[str] = []


class Judgement(Record):
    """One pair of runs, read in both orders. `winner` is None for a tie, which a pair that `flipped` is."""

    task: str
    repeat: int
    subject: Subject
    first: Control
    second: Control
    winner: Control | None
    flipped: bool = False
    reasons: list[str] = []


class Judging(Record):
    """What a judge said and what it spent, which is in no run's cost. `unjudged` counts pairs."""

    model: str
    judgements: list[Judgement]
    unjudged: int
    usage: Usage


class Results(Record):
    """The runs that finished, of the `planned` ones. They are `timed` if each ran alone, beside its pair."""

    model: str
    controls: list[Control]
    repeats: int
    fault_rate: float
    seed: int
    tasks_file: str
    planned: int
    runs: list[Run]
    started_at: datetime
    timed: bool = True
    judging: Judging | None = None


class Standing(Record):
    """How one control did. `means` are for one run, and a cost is None if any run's is unknown."""

    control: Control
    runs: int
    right_job: Estimate
    success: Estimate
    success_unrepaired: Estimate
    success_on_all_repeats: Estimate | None
    means: dict[Measure, float | None]
    distinct_paths: int
    paths_per_task: float | None


class Difference(Record):
    """`first` minus `second`, on the same tasks and repeats."""

    first: Control
    second: Control
    measure: Measure
    estimate: Estimate
    verdict: Verdict


class Tally(Record):
    """One control's runs of a kind of task, or those that met a kind of fault."""

    kind: str
    control: Control
    runs: int
    right_jobs: int
    successes: int
    successes_unrepaired: int


class Group(Record):
    requests: Requests
    tasks: int
    standings: list[Standing]
    differences: list[Difference]
    kinds: list[Tally]
    faults: list[Tally]


class Preference(Record):
    """How often the judge preferred `first` to `second`. The estimate is of wins minus losses."""

    subject: Subject
    first: Control
    second: Control
    wins: int
    losses: int
    ties: int
    flipped: int
    estimate: Estimate
    verdict: Verdict


class Summary(Record):
    """A cell is one task on one repeat. Only those that every control finished are counted."""

    notices: list[str]
    model: str
    controls: list[Control]
    repeats: int
    fault_rate: float
    seed: int
    tasks_file: str
    cells: int
    cells_planned: int
    comparisons: int
    groups: list[Group]
    timed: bool = True
    preferences: list[Preference] = []


def summarise(results: Results) -> Summary:
    runs = paired_runs(results)
    cells, planned = (count // max(len(results.controls), 1) for count in (len(runs), results.planned))
    groups = [_group(requests, its, results) for requests, its in _by_request(runs)]
    return Summary(
        **results.model_dump(include={"model", "controls", "repeats", "fault_rate", "seed", "tasks_file"}),
        notices=_notices(results, cells, planned),
        cells=cells,
        cells_planned=planned,
        comparisons=sum(len(group.differences) for group in groups if group.tasks >= MIN_TASKS),
        groups=groups,
        timed=results.timed,
        preferences=_preferences(results.judging.judgements if results.judging else []),
    )


def paired_runs(results: Results) -> list[Run]:
    """The runs of the cells that every control finished, by task, repeat and control."""
    cells = grouped(results.runs, lambda run: (run.task, run.request, run.repeat))
    finished = ({run.control: run for run in cells[cell]} for cell in sorted(cells))
    whole = (runs for runs in finished if runs.keys() >= set(results.controls))
    return [runs[control] for runs in whole for control in results.controls]


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def _preferences(judgements: list[Judgement]) -> list[Preference]:
    found = []
    pairs = grouped(judgements, lambda one: (one.subject, one.first, one.second))
    for (subject, first, second), its in pairs.items():
        tasks = grouped(its, lambda one: one.task).values()
        gaps = [fmean((one.winner == first) - (one.winner == second) for one in task) for task in tasks]
        winners, estimate = [one.winner for one in its], rate_difference(gaps)
        found.append(
            Preference(
                subject=subject,
                first=first,
                second=second,
                wins=winners.count(first),
                losses=winners.count(second),
                ties=winners.count(None),
                flipped=sum(one.flipped for one in its),
                estimate=estimate,
                verdict=estimate.verdict,
            )
        )
    return sorted(found, key=lambda one: get_args(Subject).index(one.subject))


def _notices(results: Results, cells: int, planned: int) -> list[str]:
    notices = []
    if results.model == EXTRACTIVE:
        notices.append(f"The model is {EXTRACTIVE}: rules, not an LLM. Success rates mean little.")
    elif EXTRACTIVE in results.model.split(", "):
        notices.append(f"Some agents use {EXTRACTIVE}: rules, not an LLM. Success rates mean little.")
    if not cells:
        notices.append("No task has been finished by every control, so there is nothing to compare.")
    if cells < planned:
        notices.append(
            f"The run was cut short. Every control finished {cells:,} of the {planned:,} planned "
            "task-and-repeat cells, and only those are counted."
        )
    if results.judging and (left := results.judging.unjudged):
        notices.append(f"The judge gave no verdict on {counted(left, 'pair')}. The same command asks again.")
    return notices


def _by_request(runs: list[Run]) -> list[tuple[Requests, list[Run]]]:
    found = grouped(runs, lambda run: run.request)
    apart = [(request, found[request]) for request in get_args(RequestType) if request in found]
    return [*apart, ("all", runs)] if len(apart) > 1 else apart


def _group(requests: Requests, runs: list[Run], results: Results) -> Group:
    by_control = grouped(runs, lambda run: run.control)
    return Group(
        requests=requests,
        tasks=len({run.task for run in runs}),
        standings=[_standing(its, results.repeats) for its in by_control.values()],
        differences=[
            difference
            for first, second in combinations(by_control.values(), 2)
            for measure in get_args(Measure)
            if (difference := _difference(first, second, measure))
        ],
        kinds=_tallies(runs, lambda run: [run.kind]),
        faults=_tallies(runs, lambda run: run.faults),
    )


def _standing(runs: list[Run], repeats: int) -> Standing:
    tasks = grouped(runs, lambda run: run.task).values()
    requests = grouped(runs, lambda run: (run.task, run.request)).values()
    whole = grouped((run for its in requests if len(its) == repeats for run in its), lambda run: run.task)
    always = [all(run.success for run in its) for its in whole.values()]
    paths = [_distinct_paths(its) for its in requests if len(its) > 1]
    return Standing(
        control=runs[0].control,
        runs=len(runs),
        right_job=rate([fmean(run.right_job for run in its) for its in tasks]),
        success=rate([fmean(run.success for run in its) for its in tasks]),
        success_unrepaired=rate([fmean(run.success_unrepaired for run in its) for its in tasks]),
        success_on_all_repeats=rate(always) if always else None,
        means={
            measure: fmean(values) if (values := _by_task(runs, measure)) else None
            for measure in get_args(Measure)
            if measure not in RATES
        },
        distinct_paths=_distinct_paths(runs),
        paths_per_task=fmean(paths) if paths else None,
    )


def _difference(first: list[Run], second: list[Run], measure: Measure) -> Difference | None:
    ours, theirs = _by_task(first, measure), _by_task(second, measure)
    if ours is None or theirs is None:
        return None
    gaps = [one - other for one, other in zip(ours, theirs, strict=True)]
    estimate = rate_difference(gaps) if measure in RATES else amount_difference(gaps)
    return Difference(
        first=first[0].control,
        second=second[0].control,
        measure=measure,
        estimate=estimate,
        verdict=estimate.verdict,
    )


def _by_task(runs: list[Run], measure: Measure) -> list[float] | None:
    """Each task's mean over its repeats, or None if any value is unknown."""
    tasks = [[_value(run, measure) for run in its] for its in grouped(runs, lambda run: run.task).values()]
    known = [[value for value in values if value is not None] for values in tasks]
    return list(map(fmean, known)) if known == tasks else None


def _value(run: Run, measure: Measure) -> float | None:
    return run.input_tokens + run.output_tokens if measure == "tokens" else getattr(run, measure)


def _distinct_paths(runs: Iterable[Run]) -> int:
    return len({tuple(map(tuple, run.path)) for run in runs})


def _tallies(runs: list[Run], kinds_of: Callable[[Run], Sequence[str]]) -> list[Tally]:
    found = defaultdict(list)
    for run in runs:
        for kind in set(kinds_of(run)):
            found[kind, run.control].append(run)
    return [
        Tally(
            kind=kind,
            control=control,
            runs=len(its),
            right_jobs=sum(run.right_job for run in its),
            successes=sum(run.success for run in its),
            successes_unrepaired=sum(run.success_unrepaired for run in its),
        )
        for (kind, control), its in sorted(found.items())
    ]
