"""The commands for lead lists, and their output. Rows are printed as they are read, however many."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from baton.batches import contacted
from baton.batches.plan import Plan, PlanRow
from baton.batches.progress import Batch, BatchLine, Sweep
from baton.batches.reasons import NO_WEBSITE, SUPPRESSED
from baton.desk import BlockingDesk
from baton.errors import BatonError, InvalidInput
from baton.files import atomic_write
from baton.fronts import spreadsheet
from baton.fronts.cli import output
from baton.fronts.cli.output import Json, err, mode, say
from baton.fronts.cli.turns import ControlOption, Fresh, Language
from baton.records import Usage, User
from baton.text import counted

app = typer.Typer()

Export = Annotated[Path | None, typer.Option(help="Write each row's result to this CSV file.")]
Encoding = Annotated[str | None, typer.Option(help="A CSV file's encoding, such as windows-1250.")]

_STYLES = {"skipped": "dim", "failed": "red", "cancelled": "yellow"}
_LEAVE_OUT = "--skip-contacted leaves them out."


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
    skip_poor_fit: Annotated[
        bool, typer.Option("--skip-poor-fit", help="Write to no company that research finds a poor fit.")
    ] = False,
    skip_contacted: Annotated[
        bool, typer.Option("--skip-contacted", help="Leave out whoever has a draft or a mail from anyone.")
    ] = False,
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
    options: dict[str, Any] = {
        "columns": named_columns(column or []),
        "encoding": encoding,
        "goal": goal,
        "sender": sender,
        "language": language,
        "fresh": fresh,
        "control": control,
        "limit": limit,
        "skip_poor_fit": skip_poor_fit,
        "skip_contacted": skip_contacted,
    }
    with BlockingDesk(worker=not no_wait) as desk:
        user = desk.identify()
        if dry_run:
            _show_plan(desk.preview_batch(user, file, **options), limit)
            return 0
        with _interruptible("Run the same command again to carry on."):
            started = desk.batch(user, file, **options, wait=False)
        if started.warning:
            say(started.warning, "yellow", err)
            if contacted.WOULD_GET_ANOTHER in started.warning:
                say(f"{_LEAVE_OUT} To stop this run: baton batches {started.id} --cancel", "yellow", err)
        ended = started if no_wait else follow(desk, user, started)
        _report(desk, user, ended.model_copy(update={"warning": started.warning}), export)
    return int(ended.counts.failed > 0)


@app.command()
def batches(
    batch: Annotated[str | None, typer.Argument(metavar="[ID]", help="Show this one's rows.")] = None,
    export: Export = None,
    carry_on: Annotated[bool, typer.Option("--continue", help="Do what is left of it, and wait.")] = False,
    cancel: Annotated[bool, typer.Option("--cancel", help="Stop its queued and running turns.")] = False,
    row: Annotated[int | None, typer.Option(min=1, help="Do this skipped or failed row again.")] = None,
    email: Annotated[
        str | None, typer.Option(help="With --row: the right address, if no other row has it.")
    ] = None,
    website: Annotated[str | None, typer.Option(help="With --row: the site to read.")] = None,
    text: Annotated[
        str | None, typer.Option(help="With --row: text to write from, in place of a site.")
    ] = None,
    anyway: Annotated[
        bool, typer.Option("--anyway", help="With --row: write although they have a draft or a mail.")
    ] = False,
    json: Json = False,
) -> int:
    """List batches, or show how far one has come."""
    if batch is None and (export or carry_on or cancel or row):
        raise InvalidInput("Name the batch, as in: baton batches ID. `baton batches` lists them.")
    if carry_on and cancel:
        raise InvalidInput("Give --continue or --cancel, not both.")
    if row and (carry_on or cancel):
        raise InvalidInput("--row does that one row. Leave out --continue and --cancel.")
    if not row and (email or website or text or anyway):
        raise InvalidInput("Name the row to change, as in: baton batches ID --row 3 --website acme.example")
    _require_writable(export)
    with output.desk() as (desk, user):
        if batch is None:
            output.emit(desk.batches(user), _listing)
            return 0
        if row:
            change: dict[str, Any] = {"email": email, "website": website, "text": text, "anyway": anyway}
            found = follow(desk, user, desk.mend_row(user, batch, row, **change, wait=False))
        elif carry_on:
            found = follow(desk, user, desk.continue_batch(user, batch, wait=False))
        else:
            found = desk.cancel_batch(user, batch) if cancel else desk.show_batch(user, batch)
        _report(desk, user, found, export)
        if row:
            return int(desk.batch_rows(user, batch, after=row - 1, limit=1)[0].outcome == "failed")
    return int(carry_on and found.counts.failed > 0)


def _report(desk: BlockingDesk, user: User, batch: Batch, export: Path | None) -> None:
    if export:
        with atomic_write(export) as stream:
            stream.writelines(map(str.encode, spreadsheet.batch_csv(desk.batch_lines(user, batch.id))))
    _show_batch(batch, desk.batch_lines(user, batch.id))
    if export:
        say(f"The results are in {export}.", "dim", err)


def named_columns(given: list[str]) -> dict[str, str]:
    pairs = [text.partition("=") for text in given]
    if wrong := [field for field, equals, _ in pairs if not equals]:
        raise InvalidInput(f"--column takes FIELD=HEADER, such as 'email=Work Email', not {wrong[0][:60]!r}.")
    return {field: header for field, _, header in pairs}


def _require_writable(export: Path | None, besides: Path | None = None) -> None:
    """Refuse an export path that cannot be used, before the run and not after it."""
    if export is None:
        return
    if export.is_dir() or not export.parent.is_dir():
        raise InvalidInput(f"{export} cannot be written. Name a file in a folder that exists.")
    if besides and export.resolve() == besides.resolve():
        raise InvalidInput(f"{export} is the lead list itself. Export to another file.")


@contextmanager
def _interruptible(advice: str) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        raise BatonError(f"Stopped. {advice}", code="cancelled") from None


def follow(desk: BlockingDesk, user: User, batch: Batch) -> Batch:
    """Wait for the batch to end, with a progress bar, and return it."""
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    advice = (
        "What is written is kept, and the rest stays queued for any worker.\n"
        f"Carry on with: baton batches {batch.id} --continue\n"
        f"Or give up with: baton batches {batch.id} --cancel"
    )
    columns = (TextColumn(f"Batch {batch.id}"), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    bar = Progress(*columns, console=err, transient=True, disable=mode.json or not err.is_terminal)
    total = batch.counts.open + batch.revising
    with _interruptible(advice), bar:
        task = bar.add_task("", total=total)
        for latest in desk.follow_batch(user, batch.id):
            bar.update(task, completed=max(0, total - latest.counts.open - latest.revising))
    return latest


def _show_plan(plan: Plan, limit: int | None) -> None:
    if mode.json:
        unreadable = [row.number for row in plan.rows if row.reason == NO_WEBSITE]
        about = plan.model_dump(mode="json", exclude={"rows"}) | {"no_website": unreadable}
        _stream_json(about, map(_row_json, plan.rows))
        return
    say("Columns: " + "; ".join(f"{field} = {header}" for field, header in plan.columns.items()), "dim")
    if plan.warning:
        say(plan.warning, "yellow")
    for row in plan.rows:
        state = _state(row) if row.outcome != "waiting" else row.website
        has = None if row.reason else row.contacted
        _print_row(row, " · ".join(filter(None, (row.name, row.title, row.company, state, has))))
    later = plan.total - plan.skipped - plan.already - plan.to_write
    parts = {
        "to write": plan.to_write,
        f"past the limit of {limit}": later,
        "done or under way": plan.already,
    }
    say(f"\n{counted(plan.total, 'row')}: {_tally(parts | {'skipped': plan.skipped})}.", "bold")
    if twice := contacted.warning(sum(bool(row.contacted and not row.reason) for row in plan.rows)):
        say(f"{twice} {_LEAVE_OUT}", "yellow")
    if plan.to_write:
        basis = f"{counted(plan.measured_on, 'recent turn')} here" if plan.measured_on else "typical turns"
        say(f"{counted(plan.sites, 'site')}, {plan.to_research:,} to research.")
        say(f"Going by {basis}, about {_cost(plan.estimate)}.")
    say("Nothing was stored or fetched.", "dim")


def _show_batch(batch: Batch, lines: Iterable[BatchLine]) -> None:
    if mode.json:
        _stream_json(batch.model_dump(mode="json"), map(_line_json, lines))
        return
    can_mend = False
    for line in lines:
        can_mend |= bool(line.remedies)
        flags = counted(len(line.flags), "flag") if line.flags else None
        written = (line.ref, (line.delivery or line.status or "").replace("_", " "), line.subject, flags)
        failure = line.revision_error and f"not revised: {line.revision_error}"
        other = line.written_by and f"from batch {line.written_by}"
        _print_row(line, " · ".join(filter(None, (*written, other, failure))) or _state(line))
    say(f"\nBatch {batch.id}, {counted(batch.total, 'row')}: {_progress(batch)}.", "bold")
    if not batch.ended:
        say(f"A `baton worker` takes what is queued. Or do it here: baton batches {batch.id} --continue")
    elif batch.to_continue:
        say(f"Do what is left with: baton batches {batch.id} --continue")
    if can_mend:
        say(f"Do one row with: baton batches {batch.id} --row N [--email, --website, --text or --anyway]")
    if batch.counts.drafted:
        say("Go through the drafts with: baton review")


def show_sweep(sweep: Sweep, did: str) -> int:
    """Print what an action on a whole batch did, and return the exit code."""
    if mode.json:
        output.document(sweep.model_dump(mode="json"))
    else:
        for refusal in sweep.refused:
            say(f"{refusal.ref}: {refusal.message}", "yellow")
        refused = f" {len(sweep.refused):,} refused." if sweep.refused else ""
        say(f"{did} {counted(len(sweep.done), 'draft')} of batch {sweep.batch.id}.{refused}", "bold")
        if sweep.borrowed:
            say(f"{len(sweep.borrowed):,} of them had been written for another list.", "yellow")
        if sweep.batch.counts.open:
            say(f"More are being written. Stop them with: baton batches {sweep.batch.id} --cancel")
    return 3 if sweep.refused else 0


def _listing(batches: Sequence[Batch]) -> RenderableType:
    if not batches:
        return "No batches. Start one with: baton batch FILE"
    table = Table("Batch", "File", "Owner", "Goal", "Rows", "Started (UTC)", box=None, pad_edge=False)
    for batch in batches:
        cells = (batch.name, batch.owner, batch.goal, _progress(batch), f"{batch.created_at:%b %d %H:%M}")
        table.add_row(batch.id, *map(Text, cells))
    return table


def _row_json(row: PlanRow | BatchLine) -> dict[str, object]:
    if row.outcome == "skipped" and row.reason != NO_WEBSITE:
        # Scripts compare these two entries whole, as they were first released.
        is_bare = row.reason in ("duplicate", SUPPRESSED) or not row.detail
        return {"skip": row.reason} if is_bare else {"skip": row.reason, "detail": row.detail}
    return {"email": row.email, "name": row.name, "company": row.company, "website": row.website}


def _line_json(line: BatchLine) -> dict[str, object]:
    if "skip" in (row := _row_json(line)):
        return row
    return row | line.model_dump(mode="json", exclude={"body", "notes"})


def _stream_json(about: dict[str, object], rows: Iterable[dict[str, object]]) -> None:
    write = partial(print, file=mode.documents)
    write(json.dumps(about, indent=2).removesuffix("\n}"), end=',\n  "rows": [')
    for place, row in enumerate(rows):
        write("," if place else "", json.dumps(row), sep="\n    ", end="")
    write("\n  ]\n}", flush=True)


def _print_row(row: PlanRow | BatchLine, text: str) -> None:
    say(f"{row.number:<4} {row.email or '-':<30}  {text}", _STYLES.get(row.outcome, ""))


def _state(row: PlanRow | BatchLine) -> str:
    if not row.reason:
        return row.outcome
    return f"{row.outcome}: {row.why}"


def _progress(batch: Batch) -> str:
    unrevised = batch.unrevised.drafts if batch.unrevised else 0
    tally = _tally(dict(batch.counts) | {"being revised": batch.revising, "not revised": unrevised})
    return f"{tally} ({counted(batch.borrowed, 'draft')} from another list)" if batch.borrowed else tally


def _tally(counts: dict[str, int]) -> str:
    return ", ".join(f"{number:,} {what}" for what, number in counts.items() if number) or "none"


def _cost(usage: Usage) -> str:
    calls = f"{usage.calls:,} model calls and {usage.input_tokens + usage.output_tokens:,} tokens"
    if usage.cost_usd is None:
        return f"{calls}, at a price that is not known (set it under [prices] in baton.toml)"
    return f"{calls}, for {'under $0.01' if 0 < usage.cost_usd < 0.01 else f'${usage.cost_usd:,.2f}'}"
