"""Backing a store up and restoring it."""

from pathlib import Path
from typing import Annotated

import typer

from baton.desk.backups import Restored
from baton.fronts.cli import output
from baton.fronts.cli.output import Json
from baton.text import counted, plain

app = typer.Typer()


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
        output.emit(desk.restore(user, file), _report)


def _report(restored: Restored) -> str:
    lines = [f"Restored {counted(restored.rows, 'row')}, as of {restored.backed_up_at:%Y-%m-%d %H:%M} UTC."]
    if restored.uncertain:
        unsent = counted(restored.uncertain, "unsent message")
        lines.append(f"{unsent} may have been sent since. Resolve each with: baton deliveries")
    if restored.reviews:
        lines.append(f"{counted(restored.reviews, 'waiting draft')} may have been sent since.")
    lines.append("All mail is paused. Add any opt-outs that came since.\nThen: baton pause --lift")
    return "\n".join(lines)
