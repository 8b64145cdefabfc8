"""Commands for lead lists."""

from pathlib import Path
from typing import Annotated

import typer

from baton.desk import BlockingDesk
from baton.desk.batching import Batch
from baton.errors import InvalidInput
from baton.files import atomic_write
from baton.fronts import spreadsheet
from baton.fronts.cli import batch_views, output
from baton.fronts.cli.batch_views import follow
from baton.fronts.cli.output import Json, err, say
from baton.fronts.cli.working import ControlOption, Fresh, Language
from baton.records import User

app = typer.Typer()

Export = Annotated[Path | None, typer.Option(help="Write each row's result to this CSV file.")]
Encoding = Annotated[str | None, typer.Option(help="A CSV file's encoding, such as windows-1250.")]


@app.command()
def batch(
    file: Annotated[Path, typer.Argument(help="A lead list, as CSV or xlsx.")],
    goal: Annotated[str | None, typer.Option(help="What the notes are for.")] = None,
    sender: Annotated[str | None, typer.Option("--from", help="A sender in baton.toml.")] = None,
    language: Language = None,
    fresh: Fresh = False,
    control: ControlOption = None,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="FIELD=HEADER", help="Say which column holds a field, as in email=Work Email."),
    ] = None,
    encoding: Encoding = None,
    limit: Annotated[
        int | None, typer.Option(min=1, max=10**9, help="Do only this many of the rows that are left.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only show the rows and the likely cost.")
    ] = False,
    export: Export = None,
    no_wait: Annotated[
        bool, typer.Option("--no-wait", help="Queue the rows for a worker, and return.")
    ] = False,
    json: Json = False,
) -> int:
    """Write a draft for each row of a lead list. Running it again does only what is left."""
    if export and dry_run:
        raise InvalidInput("A dry run has no results to export. Leave out --export, or use --json.")
    _require_writable(export, besides=file)
    columns = named_columns(column or [])
    with BlockingDesk(worker=not no_wait) as desk:
        user = desk.identify()
        if dry_run:
            plan = desk.preview_batch(
                user,
                file,
                columns=columns,
                encoding=encoding,
                goal=goal,
                sender=sender,
                language=language,
                fresh=fresh,
                control=control,
                limit=limit,
            )
            batch_views.show_plan(plan, limit)
            return 0
        with batch_views.interruptible("Run the same command again to carry on."):
            started = desk.batch(
                user,
                file,
                columns=columns,
                encoding=encoding,
                goal=goal,
                sender=sender,
                language=language,
                fresh=fresh,
                control=control,
                limit=limit,
                wait=False,
            )
        if started.warning:
            say(started.warning, "yellow", err)
        ended = started if no_wait else follow(desk, user, started)
        _report(desk, user, ended.model_copy(update={"warning": started.warning}), export)
    return int(ended.counts.failed > 0)


@app.command()
def batches(
    batch: Annotated[str | None, typer.Argument(metavar="[ID]", help="Show this one's rows.")] = None,
    export: Export = None,
    carry_on: Annotated[bool, typer.Option("--continue", help="Do what is left of it, and wait.")] = False,
    cancel: Annotated[bool, typer.Option("--cancel", help="Stop its queued and running turns.")] = False,
    json: Json = False,
) -> int:
    """List batches, or show how far one has come."""
    if batch is None and (export or carry_on or cancel):
        raise InvalidInput("Name the batch, as in: baton batches ID. `baton batches` lists them.")
    if carry_on and cancel:
        raise InvalidInput("Give --continue or --cancel, not both.")
    _require_writable(export)
    with output.desk() as (desk, user):
        if batch is None:
            output.emit(desk.batches(user), batch_views.listing)
            return 0
        if carry_on:
            found = follow(desk, user, desk.continue_batch(user, batch, wait=False))
        else:
            found = desk.cancel_batch(user, batch) if cancel else desk.show_batch(user, batch)
        _report(desk, user, found, export)
    return int(carry_on and found.counts.failed > 0)


def _report(desk: BlockingDesk, user: User, batch: Batch, export: Path | None) -> None:
    if export:
        with atomic_write(export) as stream:
            stream.writelines(map(str.encode, spreadsheet.batch_csv(desk.batch_lines(user, batch.id))))
    batch_views.show_batch(batch, desk.batch_lines(user, batch.id))
    if export:
        say(f"The results are in {export}.", "dim", err)


def named_columns(given: list[str]) -> dict[str, str]:
    pairs = [text.partition("=") for text in given]
    if wrong := [field for field, equals, _ in pairs if not equals]:
        raise InvalidInput(f"--column takes FIELD=HEADER, such as 'email=Work Email', not {wrong[0][:60]!r}.")
    return {field: header for field, _, header in pairs}


def _require_writable(export: Path | None, besides: Path | None = None) -> None:
    """Checked first, so that a slip of the hand does not show only after the run."""
    if export is None:
        return
    if export.is_dir() or not export.parent.is_dir():
        raise InvalidInput(f"{export} cannot be written. Name a file in a folder that exists.")
    if besides and export.resolve() == besides.resolve():
        raise InvalidInput(f"{export} is the lead list itself. Export to another file.")
