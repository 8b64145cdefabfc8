"""Dropping what is no longer needed."""

from typing import Annotated

import typer

from baton.desk.pruning import KEEP_DAYS, Pruned
from baton.fronts.cli import output
from baton.fronts.cli.output import Json
from baton.text import counted

app = typer.Typer()


@app.command()
def prune(
    days: Annotated[
        float, typer.Option(help="Keep newer page text and notifications. 0 keeps none.")
    ] = KEEP_DAYS,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count, and drop nothing.")] = False,
    json: Json = False,
) -> None:
    """Drop finished workflows, old page text and old notifications. Drafts, quotes and decisions stay."""
    with output.desk() as (desk, user):
        output.emit(desk.prune(user, days=days, dry_run=dry_run), _report)


def _report(pruned: Pruned) -> str:
    counts = {
        "workflow": pruned.workflows,
        "page": pruned.pages,
        "model input": pruned.inputs,
        "notification": pruned.notifications,
        "dead executor": pruned.executors,
    }
    dropped = ", ".join(counted(count, name) for name, count in counts.items())
    freed = "" if pruned.freed_bytes is None else f"\nThe files are {pruned.freed_bytes:,} bytes smaller."
    return f"{'Would drop' if pruned.dry_run else 'Dropped'} {dropped}: {pruned.bytes:,} bytes.{freed}"
