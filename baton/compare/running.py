"""A comparison: every task under every control, graded, and kept run by run."""

import time
from collections.abc import Generator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args

from baton.compare import grading, planning, tasks
from baton.compare.bench import Bench
from baton.compare.faults import Saboteur
from baton.compare.journal import Journal
from baton.compare.outcomes import Trial
from baton.compare.planning import Round
from baton.compare.records import Results, Run
from baton.compare.tasks import Task
from baton.records import Control, Record, now
from baton.settings import Settings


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
        chosen = planning.mixed(loaded, plan.seed)[: plan.limit]
        self._rounds = planning.rounds(chosen, self._controls, plan.repeats, plan.seed)
        folder.mkdir(parents=True, exist_ok=True)
        self._journal = Journal(folder, settings, loaded, self._controls, float(plan.fault_rate), plan.seed)
        if fresh:
            self._journal.clear()
        by_id = {task.id: task for task in loaded}
        runs = (_graded(by_id[trial.task], trial) for trial in self._journal.trials())
        self._runs = {(run.task, run.repeat, run.control): run for run in runs}

    @property
    def planned(self) -> int:
        return len(self._rounds) * len(self._controls)

    @property
    def left(self) -> int:
        return sum(len(self._missing(round)) for round in self._rounds)

    def run(self, minutes: float | None = None) -> Generator[Run, None, None]:
        """Each new run as it ends. After `minutes`, no further task is begun."""
        if not self.left:
            return
        with TemporaryDirectory(prefix="baton-compare-") as home, Bench(self._settings, Path(home)) as bench:
            bench.prepare(self._controls)
            started = time.monotonic()
            for round in filter(self._missing, self._rounds):
                for control in self._missing(round):
                    trial = self._play(bench, round, control)
                    self._journal.add(trial)
                    run = _graded(round.task, trial)
                    self._runs[run.task, run.repeat, control] = run
                    yield run
                if minutes is not None and time.monotonic() - started >= minutes * 60:
                    return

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
        )

    def _missing(self, round: Round) -> list[Control]:
        return [each for each in round.controls if (round.task.id, round.repeat, each) not in self._runs]

    def _play(self, bench: Bench, round: Round, control: Control) -> Trial:
        task, repeat = round.task, round.repeat
        saboteur = Saboteur(self._plan.fault_rate, f"{self._plan.seed} {task.id} {repeat}")
        outcome = bench.play(task, control, saboteur)
        return Trial(task=task.id, repeat=repeat, control=control, faults=saboteur.done, outcome=outcome)


def _graded(task: Task, trial: Trial) -> Run:
    outcome = trial.outcome
    exchanges, problems = outcome.exchanges, grading.problems(task, outcome)
    repairs = [repair for exchange in exchanges for repair in exchange.repairs()]
    usages = [turn.usage for turn in outcome.turns if turn.usage.calls]
    costs = [usage.cost_usd for usage in usages if usage.cost_usd is not None]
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
        path=[exchange.turn.path if exchange.turn else [] for exchange in exchanges],
        steps=[exchange.steps() for exchange in exchanges],
        messages=[message.words for message in task.messages],
        replies=[exchange.reply for exchange in exchanges],
        drafts=[
            f"To: {draft.to or 'nobody'}\nSubject: {draft.subject}\n\n{draft.text}"
            for draft in outcome.drafts
        ],
    )
