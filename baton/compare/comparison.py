"""A comparison: every task under every control in a balanced order, graded, and saved run by run."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress
from importlib.metadata import version
from itertools import accumulate, permutations, zip_longest
from pathlib import Path
from random import Random
from typing import NamedTuple, get_args

from pydantic import ValidationError

from baton.compare import grading, jobs, tasks
from baton.compare.outcomes import Trial
from baton.compare.results import Results, Run
from baton.compare.tasks import Task
from baton.records import Control, Record, now
from baton.settings import Settings

MAX_EVIDENCE_CHARS = 12_000


class Round(NamedTuple):
    """One task under every control, back to back, so that all meet the same load."""

    task: Task
    repeat: int
    controls: list[Control]


def rounds(tasks: list[Task], controls: list[Control], repeats: int, seed: int) -> list[Round]:
    """Every task is run once before any is run again, and the controls go through every order in turn."""
    orders = list(permutations(Random(seed).sample(controls, len(controls))))
    # Neighbours begin with the same control, so they are moved apart.
    orders = orders[::2] + orders[1::2]
    return [
        Round(task, repeat, list(orders[(place + repeat) % len(orders)]))
        for repeat in range(1, repeats + 1)
        for place, task in enumerate(tasks)
    ]


def mixed(tasks: list[Task], seed: int) -> list[Task]:
    """An order in which any first few tasks are of different kinds, and of both types of request."""
    kinds: defaultdict[str, list[Task]] = defaultdict(list)
    for task in Random(seed).sample(tasks, len(tasks)):
        kinds[task.kind].append(task)
    # Kinds that come in both types go first, starting with each type in turn.
    groups = sorted(kinds.values(), key=lambda kind: -len({task.request for task in kind}))
    return _interleaved(_alternating(kind, place % 2 == 0) for place, kind in enumerate(groups))


def _alternating(tasks: list[Task], free_text_first: bool) -> list[Task]:
    types = ("free_text", "structured") if free_text_first else ("structured", "free_text")
    return _interleaved([task for task in tasks if task.request == request] for request in types)


def _interleaved(piles: Iterable[list[Task]]) -> list[Task]:
    return [task for row in zip_longest(*piles) for task in row if task]


def _models(settings: Settings) -> Iterator[object]:
    """How each agent's model is called and priced. Another provider, such as a judge's, changes nothing."""
    for agent in settings.agents:
        served = settings.locate(name := settings.model_for(agent))
        bodies = [served.body, *(settings.bodies.get(key) for key in (agent, name, served.model))]
        price = settings.prices.get(name) or settings.prices.get(served.model)
        yield name, served.url, served.api, settings.is_small(name), bodies, price and price.model_dump()


class Checkpoint:
    """The file to which each finished run is added, so that an interrupted comparison can resume.

    Its name is a hash of all that affects a run, so runs under other conditions never mix with it.
    It holds no grades, so what a task expects may change without a run being lost.
    """

    def __init__(self, folder: Path, settings: Settings, tasks: list[Task], *conditions: object) -> None:
        parts = [
            settings.model_dump(mode="json", include={"limits", "pages"}),
            list(_models(settings)),
            [task.model_dump(mode="json", exclude={"expect", "kind"}) for task in tasks],
            [
                prompt.read_text("utf-8")
                for prompt in sorted(Path(__file__).parents[1].glob("agents/**/*.md"))
            ],
            version("baton-desk"),
            conditions,
            *settings.prompts.items(),
            *((name, one.model_dump(exclude={"tools"})) for name, one in settings.specialists.items()),
        ]
        digest = hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
        self.file = folder / f"runs-{digest[:12]}.jsonl"

    def trials(self) -> Iterator[Trial]:
        for line in self.file.read_bytes().splitlines() if self.file.exists() else []:
            # A process that was killed may have left half a line. That run is done again.
            with suppress(ValidationError):
                yield Trial.model_validate_json(line)

    def add(self, trial: Trial) -> None:
        with self.file.open("a", encoding="utf-8") as stream:
            stream.write(f"\n{trial.model_dump_json()}")

    def clear(self) -> None:
        self.file.unlink(missing_ok=True)


class Plan(Record):
    """Without `tasks_file`, the tasks are those that ship with Baton."""

    tasks_file: Path | None = None
    controls: list[Control] = list(get_args(Control))
    repeats: int = 1
    fault_rate: float = 0
    seed: int = 0
    limit: int | None = None


class Comparison:
    def __init__(self, settings: Settings, plan: Plan, folder: Path, *, fresh: bool = False) -> None:
        """Takes up, and grades anew, the runs that `folder` holds of the same comparison, unless `fresh`."""
        self._settings, self._plan, self._started_at = settings, plan, now()
        self._controls = [control for control in get_args(Control) if control in plan.controls]
        loaded = tasks.load(plan.tasks_file or tasks.SHIPPED)
        chosen = mixed(loaded, plan.seed)[: plan.limit]
        self._rounds = rounds(chosen, self._controls, plan.repeats, plan.seed)
        folder.mkdir(parents=True, exist_ok=True)
        self._checkpoint = Checkpoint(
            folder, settings, loaded, self._controls, float(plan.fault_rate), plan.seed
        )
        if fresh:
            self._checkpoint.clear()
        self._tasks = {task.id: task for task in loaded}
        self._runs: dict[tuple[str, int, Control], Run] = {}
        self._timed = True
        for trial in self._checkpoint.trials():
            self._take(trial)

    @property
    def planned(self) -> int:
        return len(self._rounds) * len(self._controls)

    @property
    def left(self) -> int:
        return sum(len(self._missing(round)) for round in self._rounds)

    def run(self, minutes: float | None = None, at_once: int = 1) -> Generator[Run, None, None]:
        """Each new run as it ends. After `minutes`, no further task is begun."""
        rate, seed = self._plan.fault_rate, self._plan.seed
        work = [
            [jobs.Job(round.task, round.repeat, control, rate, seed) for control in missing]
            for round in self._rounds
            if (missing := self._missing(round))
        ]
        with closing(jobs.play(self._settings, self._controls, work, minutes, at_once)) as trials:
            for trial in trials:
                self._checkpoint.add(trial)
                yield self._take(trial)

    def results(self) -> Results:
        """Only the tasks that every control has finished, so that each run has its pair."""
        plan = self._plan
        return Results(
            model=", ".join(dict.fromkeys(map(self._settings.model_for, self._settings.agents))),
            controls=self._controls,
            repeats=plan.repeats,
            fault_rate=plan.fault_rate,
            seed=plan.seed,
            tasks_file=plan.tasks_file.name if plan.tasks_file else "Baton's own tasks",
            planned=self.planned,
            runs=[
                self._runs[round.task.id, round.repeat, control]
                for round in self._rounds
                if not self._missing(round)
                for control in round.controls
            ],
            started_at=self._started_at,
            timed=self._timed,
        )

    def _missing(self, round: Round) -> list[Control]:
        return [each for each in round.controls if (round.task.id, round.repeat, each) not in self._runs]

    def _take(self, trial: Trial) -> Run:
        run = self._runs[trial.task, trial.repeat, trial.control] = _graded(self._tasks[trial.task], trial)
        self._timed &= trial.timed
        return run


def _graded(task: Task, trial: Trial) -> Run:
    outcome = trial.outcome
    exchanges, problems = outcome.exchanges, grading.problems(task, outcome)
    repairs = [repair for exchange in exchanges for repair in exchange.repairs()]
    usages = [turn.usage for turn in outcome.turns if turn.usage.calls]
    costs = [usage.cost_usd for usage in usages if usage.cost_usd is not None]
    sizes = accumulate(map(len, outcome.passages))
    return Run(
        task=task.id,
        kind=task.kind,
        request=task.request,
        control=trial.control,
        repeat=trial.repeat,
        right_job=grading.is_right_job(task, outcome),
        success=not problems,
        success_unrepaired=not (problems or repairs),
        problems=problems,
        repairs=repairs,
        wrong_routes=grading.wrong_routes(task, outcome),
        calls=sum(usage.calls for usage in usages),
        input_tokens=sum(usage.input_tokens for usage in usages),
        output_tokens=sum(usage.output_tokens for usage in usages),
        cost_usd=sum(costs) if len(costs) == len(usages) else None,
        seconds=sum(exchange.seconds for exchange in exchanges),
        flags=sum(not flag.is_warning for draft in outcome.drafts for flag in draft.flags),
        faults=trial.faults,
        path=[exchange.path() for exchange in exchanges],
        steps=[exchange.steps() for exchange in exchanges],
        messages=[message.words for message in task.messages],
        replies=[exchange.reply for exchange in exchanges],
        drafts=[
            f"To: {draft.to or 'nobody'}\nSubject: {draft.subject}\n\n{draft.text}"
            for draft in outcome.drafts
        ],
        evidence=[
            one for one, size in zip(outcome.passages, sizes, strict=True) if size <= MAX_EVIDENCE_CHARS
        ],
    )
