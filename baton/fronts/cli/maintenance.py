"""The commands that maintain the store: `prune`, `backup` and `restore`."""

from pathlib import Path
from typing import Annotated

import typer

from baton.desk.maintenance import KEEP_DAYS, Pruned, Restored
from baton.fronts.cli import output
from baton.fronts.cli.output import Json
from baton.text import counted, plain

app = typer.Typer()


@app.command()
def prune(
    days: Annotated[
        float, typer.Option(help="Keep newer page text, received text and notifications. 0 keeps none.")
    ] = KEEP_DAYS,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count, and drop nothing.")] = False,
    json: Json = False,
) -> None:
    """Drop finished workflows, old notifications, and the old text of pages and received mail."""
    with output.desk() as (desk, user):
        output.emit(desk.prune(user, days=days, dry_run=dry_run), _pruned)


def _pruned(pruned: Pruned) -> str:
    counts = {
        "workflow": pruned.workflows,
        "page": pruned.pages,
        "model input": pruned.inputs,
        "notification": pruned.notifications,
        "received text": pruned.received,
        "dead executor": pruned.executors,
    }
    dropped = ", ".join(counted(count, name) for name, count in counts.items())
    freed = "" if pruned.freed_bytes is None else f"\nThe files are {pruned.freed_bytes:,} bytes smaller."
    return f"{'Would drop' if pruned.dry_run else 'Dropped'} {dropped}: {pruned.bytes:,} bytes.{freed}"


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(help="A new file, or an earlier backup of this store.")],
    json: Json = False,
) -> None:
    """Save the whole store to one file, for SQLite or PostgreSQL. It is safe while workers run."""
    with output.desk() as (desk, user):
        output.emit(
            desk.backup(user, file),
            lambda saved: (
                f"Saved {counted(saved.rows, 'row')} to {plain(saved.file)}.\n"
                "It holds the store's secrets and everyone's mail, so keep it private."
            ),
        )


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(help="A file from `baton backup`.")], json: Json = False
) -> None:
    """Load a backup into an empty store. Mail is then paused, and what was unsent is uncertain."""
    with output.desk() as (desk, user):
        output.emit(desk.restore(user, file), _restored)


def _restored(restored: Restored) -> str:
    lines = [f"Restored {counted(restored.rows, 'row')}, as of {restored.backed_up_at:%Y-%m-%d %H:%M} UTC."]
    if restored.uncertain:
        unsent = counted(restored.uncertain, "unsent message")
        lines.append(f"{unsent} may have been sent since. Resolve each with: baton deliveries")
    if restored.reviews:
        lines.append(f"{counted(restored.reviews, 'waiting draft')} may have been sent since.")
    lines.append("All mail is paused. Add any opt-outs that came since.\nThen: baton pause --lift")
    return "\n".join(lines)
