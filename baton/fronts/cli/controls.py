"""The commands about the controls: `compare` measures them and `diagram` draws them."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import count
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args

import typer
from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from baton.errors import BatonError, InvalidInput, ModelError
from baton.files import atomic_write
from baton.fronts.cli import output
from baton.fronts.cli.output import Json, err, say
from baton.records import Control
from baton.settings import Settings
from baton.text import one_line

if TYPE_CHECKING:
    from baton.compare.comparison import Comparison
    from baton.compare.judge import Judge
    from baton.compare.report import Cell, Grid
    from baton.compare.results import Results, Summary


app = typer.Typer()

CONTROLS: tuple[Control, ...] = get_args(Control)
MAX_REPEATS = 100
MAX_JOBS = 64
LISTED_TASKS = 12


@app.command()
def compare(
    tasks: Annotated[
        Path | None, typer.Argument(help="JSON Lines of {id, messages, pages, expect}. Baton has its own.")
    ] = None,
    repeats: Annotated[int, typer.Option(min=1, max=MAX_REPEATS, help="Runs of each task and control.")] = 1,
    control: Annotated[
        list[str] | None, typer.Option(metavar="|".join(CONTROLS), help="Only these. Give it once for each.")
    ] = None,
    faults: Annotated[float, typer.Option(metavar="RATE", help="Spoil this share of answers, 0 to 1.")] = 0,
    seed: Annotated[int, typer.Option(help="Sets the order and the faults.")] = 0,
    limit: Annotated[int | None, typer.Option(min=1, help="Only this many tasks, of mixed kinds.")] = None,
    minutes: Annotated[float | None, typer.Option(min=0, help="Begin no task after this long.")] = None,
    out: Annotated[Path, typer.Option(help="The folder for the results.")] = Path("baton-compare"),
    fresh: Annotated[bool, typer.Option("--fresh", help="Start again instead of resuming.")] = False,
    jobs: Annotated[
        int, typer.Option(min=1, max=MAX_JOBS, help="Runs, or verdicts, at once. Times are then left out.")
    ] = 1,
    judge: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Have it compare the notes and answers, blind.")
    ] = None,
    folders: Annotated[
        list[Path] | None,
        typer.Option("--from", help="Run nothing: report this folder's results. Give it once for each."),
    ] = None,
    json: Json = False,
) -> None:
    """Run the same tasks under each control, and say which to use. No mail leaves."""
    if not 0 <= faults <= 1:
        raise InvalidInput("--faults is a share from 0 to 1, such as 0.2.")
    controls = [_control(name) for names in control or CONTROLS for name in names.split(",")]
    # Imported late: it loads the SDK, which most commands do without.
    from baton.compare.comparison import Comparison, Plan
    from baton.compare.judge import Judge, require_judge
    from baton.compare.merging import merged

    settings, left = Settings(), 0
    if judge is not None:
        require_judge(settings, judge)
    if folders:
        if tasks or control or faults or seed or limit or minutes is not None or repeats > 1:
            raise InvalidInput(
                "--from runs nothing, so it goes only with --judge, --jobs, --out and --fresh."
            )
        if folders[1:] and out.resolve() in map(Path.resolve, folders):
            raise InvalidInput(f"The results in {out} would be overwritten. Name another folder in --out.")
        results = merged(folders)
        out.mkdir(parents=True, exist_ok=True)
    else:
        plan = Plan(
            tasks_file=tasks, controls=controls, repeats=repeats, fault_rate=faults, seed=seed, limit=limit
        )
        comparison = Comparison(settings, plan, out, fresh=fresh)
        if done := comparison.planned - comparison.left:
            say(
                f"{done} of {comparison.planned} runs are in {out} already. --fresh starts again.", "dim", err
            )
        if not _watch(comparison, minutes, jobs):
            judge = None
        results, left = comparison.results(), comparison.left
    if not results.runs:
        raise BatonError("No task has been run under every control.", code="cancelled")
    failure = None
    if judge:
        reader = Judge(settings, judge, results, out, fresh=fresh)
        failure = _watch_judge(reader, jobs)
        results = results.model_copy(update={"judging": reader.judging()})
    _report(results, out, show=not failure)
    if failure:
        raise failure
    if left:
        say(f"{left} runs are left. The same command goes on with them.", "yellow", err)


def _control(name: str) -> Control:
    for control in CONTROLS:
        if control == name.strip():
            return control
    raise InvalidInput(f"The control must be one of: {', '.join(CONTROLS)}.")


@contextmanager
def _progress(doing: str, planned: int, left: int) -> Iterator[Callable[[str], None]]:
    """A progress bar, and the function that moves it on. After Ctrl-C, what has finished is reported."""
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    columns = (
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.description}", markup=False),
    )
    counter = count(planned - left + 1)

    def advance(line: str) -> None:
        progress.update(bar, completed=(done := next(counter)), description=line)
        if not err.is_terminal:
            say(f"{done}/{planned} {line}", console=err)

    with (
        Progress(
            *columns,
            console=err,
            redirect_stdout=False,
            refresh_per_second=1,
            speed_estimate_period=3600,
            transient=True,
        ) as progress,
        suppress(KeyboardInterrupt),
    ):
        bar = progress.add_task(doing, total=planned, completed=planned - left)
        yield advance


def _watch(comparison: "Comparison", minutes: float | None, jobs: int) -> bool:
    """Run the comparison. False if it was interrupted."""
    with (
        _progress("Warming up", comparison.planned, comparison.left) as advance,
        closing(comparison.run(minutes, jobs)) as runs,
    ):
        for run in runs:
            failure = "failed on flawed text" if run.right_job else "failed"
            advance(f"{run.task} under {run.control}: {'passed' if run.success else failure}")
        return True
    return False


def _watch_judge(judge: "Judge", jobs: int) -> ModelError | None:
    """Returns what stopped the judge, so that the runs are reported all the same."""
    try:
        with _progress("Judging", judge.planned, judge.left) as advance:
            judge.run(jobs, lambda: advance("read by the judge"))
    except ModelError as failure:
        return failure
    return None


def _report(results: "Results", folder: Path, *, show: bool) -> None:
    from baton.compare import report
    from baton.compare.recommendation import recommend
    from baton.compare.results import summarise

    summary = summarise(results)
    document = results.model_dump(mode="json") | {
        "recommendation": " ".join(recommend(summary)),
        "summary": summary.model_dump(mode="json"),
    }
    with atomic_write(folder / "results.json") as stream:
        stream.write(dumps(document, indent=2).encode())
    with atomic_write(folder / "report.html") as stream:
        stream.write(report.html(results, summary).encode())
    if show and output.mode.json:
        output.document(document)
    elif show:
        output.out.print(summary_view(results, summary))
    say(f"Report: {folder / 'report.html'}", "dim", err)


def summary_view(results: "Results", summary: "Summary") -> RenderableType:
    return Group(*_summary_parts(results, summary))


def _summary_parts(results: "Results", summary: "Summary") -> Iterator[RenderableType]:
    from baton.compare import report
    from baton.compare.recommendation import recommend
    from baton.compare.results import grouped, paired_runs

    for notice in summary.notices:
        yield Text(notice, "bold yellow")
    if not summary.groups:
        return
    advice, *reasons = recommend(summary)
    yield from (Text(advice, "bold"), Text(" ".join(reasons)), Text(), _grid(report.overview(summary)))
    tasks = grouped(paired_runs(results), lambda run: run.task)
    if parted := [runs for runs in tasks.values() if report.have_parted(runs)]:
        yield Text(f"\nThe controls parted on {len(parted)} of {len(tasks)} tasks:", "bold")
        for runs in parted[:LISTED_TASKS]:
            failed = ", ".join(dict.fromkeys(run.control for run in runs if not run.success))
            yield Text(f"- {one_line(runs[0].task)}: failed under {failed}")
        if parted[LISTED_TASKS:]:
            yield Text("The rest are in the report.")
    yield Text()
    for line in (" ".join(report.remarks(summary, results.judging)), report.setting(summary)):
        yield Text(one_line(line), "dim")


def _grid(grid: "Grid") -> Table:
    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    drawn.add_column(grid.title, overflow="fold")
    for column in grid.columns:
        drawn.add_column(column, justify="right", overflow="fold")
    for name, cells in grid.rows.items():
        drawn.add_row(Text(one_line(name)), *map(_cell, cells))
    return drawn


def _cell(cell: "Cell") -> Text:
    note = f"\n{cell.note}" if cell.note else ""
    return Text.assemble((cell.text, "bold" if cell.decisive else ""), (note, "" if cell.decisive else "dim"))


@app.command()
def diagram(
    control: Annotated[Control | None, typer.Option(help="By default, all of them.")] = None,
    json: Json = False,
) -> None:
    """Print each control as a Mermaid flowchart, from the definitions that run."""
    from baton.handoffs.diagrams import mermaid

    settings = Settings()
    drawn = {name: mermaid(name, settings) for name in ([control] if control else get_args(Control))}
    if output.mode.json:
        output.document(drawn)
    else:
        typer.echo("\n\n".join(f"%% {name}\n{chart}" for name, chart in drawn.items()))
