"""The commands about the controls: `compare` measures them and `diagram` draws them."""

from collections.abc import Iterator
from contextlib import closing, suppress
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args

import typer
from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from baton.errors import BatonError, InvalidInput
from baton.files import atomic_write
from baton.fronts.cli import output
from baton.fronts.cli.output import Json, err, say
from baton.records import Control
from baton.settings import Settings
from baton.text import one_line

if TYPE_CHECKING:
    from baton.compare.comparison import Comparison
    from baton.compare.report import Cell, Grid
    from baton.compare.results import Results, Summary


app = typer.Typer()

CONTROLS: tuple[Control, ...] = get_args(Control)
MAX_REPEATS = 100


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
    json: Json = False,
) -> None:
    """Run the same tasks under each control, and report how they differ. Nothing can be sent."""
    if not 0 <= faults <= 1:
        raise InvalidInput("--faults is a share from 0 to 1, such as 0.2.")
    controls = [_control(name) for names in control or CONTROLS for name in names.split(",")]
    # Imported late: it loads the SDK, which most commands do without.
    from baton.compare.comparison import Comparison, Plan

    plan = Plan(
        tasks_file=tasks, controls=controls, repeats=repeats, fault_rate=faults, seed=seed, limit=limit
    )
    comparison = Comparison(Settings(), plan, out, fresh=fresh)
    if done := comparison.planned - comparison.left:
        say(f"{done} of {comparison.planned} runs are in {out} already. --fresh starts again.", "dim", err)
    _watch(comparison, minutes)
    if not (results := comparison.results()).runs:
        raise BatonError("Stopped before any task had run under every control.", code="cancelled")
    _report(results, out)
    if comparison.left:
        say(f"{comparison.left} runs are left. The same command goes on with them.", "yellow", err)


def _control(name: str) -> Control:
    for control in CONTROLS:
        if control == name.strip():
            return control
    raise InvalidInput(f"The control must be one of: {', '.join(CONTROLS)}.")


def _watch(comparison: "Comparison", minutes: float | None) -> None:
    """Run the comparison with a progress bar. After Ctrl-C, what has finished is still reported."""
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    columns = (
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.description}", markup=False),
    )
    planned = comparison.planned
    with (
        Progress(
            *columns, console=err, redirect_stdout=False, refresh_per_second=1, speed_estimate_period=3600
        ) as progress,
        suppress(KeyboardInterrupt),
        closing(comparison.run(minutes)) as runs,
    ):
        bar = progress.add_task("Warming up", total=planned, completed=planned - comparison.left)
        for done, run in enumerate(runs, planned - comparison.left + 1):
            failure = "failed on flawed text" if run.right_job else "failed"
            line = f"{run.task} under {run.control}: {'passed' if run.success else failure}"
            progress.update(bar, completed=done, description=line)
            if not err.is_terminal:
                say(f"{done}/{planned} {line}", console=err)


def _report(results: "Results", folder: Path) -> None:
    from baton.compare import report
    from baton.compare.results import summarise

    summary = summarise(results)
    document = results.model_dump(mode="json") | {"summary": summary.model_dump(mode="json")}
    with atomic_write(folder / "results.json") as stream:
        stream.write(dumps(document, indent=2).encode())
    with atomic_write(folder / "report.html") as stream:
        stream.write(report.html(results, summary).encode())
    if output.mode.json:
        output.document(document)
    else:
        output.out.print(summary_view(summary))
    say(f"Report: {folder / 'report.html'}", "dim", err)


def summary_view(summary: "Summary") -> RenderableType:
    return Group(*_summary_parts(summary))


def _summary_parts(summary: "Summary") -> Iterator[RenderableType]:
    from baton.compare import report

    for notice in summary.notices:
        yield Text(notice, "bold yellow")
    yield Text(one_line(report.setting(summary)), "dim")
    for group in summary.groups:
        yield Text(f"\n{report.heading(group)}", "bold underline")
        yield from map(Text, report.findings(group))
        for grid in report.grids(group, summary):
            yield Text()
            yield _grid(grid)
    if summary.groups:
        yield Text(f"\n{report.caution(summary)}", "dim")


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
