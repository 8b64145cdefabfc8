"""Batches in a terminal, or as JSON. Rows are printed as they are read, however many there are."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from baton.desk import BlockingDesk
from baton.desk.batches.records import NO_WEBSITE, Batch, BatchLine, Plan, PlanRow, Sweep
from baton.errors import BatonError
from baton.fronts.cli import output
from baton.fronts.cli.output import err, mode, say
from baton.records import Usage, User
from baton.text import counted

_STYLES = {"skipped": "dim", "failed": "red", "cancelled": "yellow"}
_EXPLAINED = {
    NO_WEBSITE: "no website, so it cannot be researched",
    "suppressed": "on the suppression list",
}


@contextmanager
def interruptible(advice: str) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        raise BatonError(f"Stopped. {advice}", code="cancelled") from None


def follow(desk: BlockingDesk, user: User, batch: Batch) -> Batch:
    """The batch once it has ended, with a bar meanwhile."""
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    advice = (
        "What is written is kept, and the rest stays queued for any worker.\n"
        f"Carry on with: baton batches {batch.id} --continue\n"
        f"Or give up with: baton batches {batch.id} --cancel"
    )
    columns = (TextColumn(f"Batch {batch.id}"), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    bar = Progress(*columns, console=err, transient=True, disable=mode.json or not err.is_terminal)
    total = batch.counts.open + batch.revising
    with interruptible(advice), bar:
        task = bar.add_task("", total=total)
        for latest in desk.follow_batch(user, batch.id):
            bar.update(task, completed=max(0, total - latest.counts.open - latest.revising))
    return latest


def show_plan(plan: Plan, limit: int | None) -> None:
    if mode.json:
        unreadable = [row.number for row in plan.rows if row.reason == NO_WEBSITE]
        about = plan.model_dump(mode="json", exclude={"rows"}) | {"no_website": unreadable}
        _document(about, map(_contracted, plan.rows))
        return
    say("Columns: " + "; ".join(f"{field} = {header}" for field, header in plan.columns.items()), "dim")
    if plan.warning:
        say(plan.warning, "yellow")
    for row in plan.rows:
        state = _state(row) if row.outcome != "waiting" else row.website
        _print_row(row, " · ".join(filter(None, (row.name, row.title, row.company, state))))
    later = plan.total - plan.skipped - plan.already - plan.to_write
    parts = {
        "to write": plan.to_write,
        f"past the limit of {limit}": later,
        "done or under way": plan.already,
    }
    say(f"\n{counted(plan.total, 'row')}: {_tally(parts | {'skipped': plan.skipped})}.", "bold")
    if plan.to_write:
        basis = f"{counted(plan.measured_on, 'recent turn')} here" if plan.measured_on else "typical turns"
        say(f"{counted(plan.sites, 'site')}, {plan.to_research:,} to research.")
        say(f"Going by {basis}, about {_cost(plan.estimate)}.")
    say("Nothing was stored or fetched.", "dim")


def show_batch(batch: Batch, lines: Iterable[BatchLine]) -> None:
    if mode.json:
        _document(batch.model_dump(mode="json"), map(_result, lines))
        return
    for line in lines:
        flags = counted(len(line.flags), "flag") if line.flags else None
        written = (line.ref, (line.delivery or line.status or "").replace("_", " "), line.subject, flags)
        _print_row(line, " · ".join(filter(None, written)) or _state(line))
    say(f"\nBatch {batch.id}, {counted(batch.total, 'row')}: {_standing(batch)}.", "bold")
    if not batch.ended:
        say(f"A `baton worker` takes what is queued. Or do it here: baton batches {batch.id} --continue")
    elif batch.counts.left:
        say(f"Do what is left with: baton batches {batch.id} --continue")
    if batch.counts.drafted:
        say("Go through the drafts with: baton review")


def show_sweep(sweep: Sweep, did: str) -> int:
    """Returns the exit code."""
    if mode.json:
        output.document(sweep.model_dump(mode="json"))
    else:
        for refusal in sweep.refused:
            say(f"{refusal.ref}: {refusal.message}", "yellow")
        refused = f" {len(sweep.refused):,} refused." if sweep.refused else ""
        say(f"{did} {counted(len(sweep.done), 'draft')} of batch {sweep.batch.id}.{refused}", "bold")
        if sweep.batch.counts.open:
            say(f"More are being written. Stop them with: baton batches {sweep.batch.id} --cancel")
    return 3 if sweep.refused else 0


def listing(batches: Sequence[Batch]) -> RenderableType:
    if not batches:
        return "No batches. Start one with: baton batch FILE"
    table = Table("Batch", "File", "Owner", "Goal", "Rows", "Started (UTC)", box=None, pad_edge=False)
    for batch in batches:
        cells = (batch.name, batch.owner, batch.goal, _standing(batch), f"{batch.created_at:%b %d %H:%M}")
        table.add_row(batch.id, *map(Text, cells))
    return table


def _contracted(row: PlanRow | BatchLine) -> dict[str, object]:
    if row.outcome == "skipped" and row.reason != NO_WEBSITE:
        return {"skip": row.reason, "detail": row.detail} if row.detail else {"skip": row.reason}
    return {"email": row.email, "name": row.name, "company": row.company, "website": row.website}


def _result(line: BatchLine) -> dict[str, object]:
    if "skip" in (row := _contracted(line)):
        return row
    return row | line.model_dump(mode="json", exclude={"body", "notes"})


def _document(about: dict[str, object], rows: Iterable[dict[str, object]]) -> None:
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
    detail = f" ({row.detail})" if row.detail else ""
    return f"{row.outcome}: {_EXPLAINED.get(row.reason, row.reason)}{detail}"


def _standing(batch: Batch) -> str:
    return _tally(dict(batch.counts) | {"being revised": batch.revising})


def _tally(counts: dict[str, int]) -> str:
    return ", ".join(f"{number:,} {what}" for what, number in counts.items() if number) or "none"


def _cost(usage: Usage) -> str:
    calls = f"{usage.calls:,} model calls and {usage.input_tokens + usage.output_tokens:,} tokens"
    if usage.cost_usd is None:
        return f"{calls}, at a price that is not known (set it under [prices] in baton.toml)"
    return f"{calls}, for {'under $0.01' if 0 < usage.cost_usd < 0.01 else f'${usage.cost_usd:,.2f}'}"
