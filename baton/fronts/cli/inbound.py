"""The commands for mail that comes in: `receive` and `received`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from baton import replies
from baton.desk.inbound import Finding
from baton.fronts.cli import output
from baton.fronts.cli.output import Json
from baton.records import Received

app = typer.Typer()

LISTED = 200


@app.command()
def receive(
    files: Annotated[list[Path] | None, typer.Argument(help="Messages, as .eml files.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what each is, and store nothing.")] = False,
    json: Json = False,
) -> None:
    """Take in replies and bounces from these files, or else from the senders' mailboxes."""
    with output.desk() as (desk, user):
        output.emit(desk.receive(user, files or (), dry_run=dry_run), _taken_in)


@app.command()
def received(
    number: Annotated[int | None, typer.Argument(metavar="[ID]", help="One to show or resolve.")] = None,
    finding: Annotated[
        Finding | None,
        typer.Argument(
            help="read lets mail go, dismiss also says that it needs no answer, opt-out suppresses, "
            "and undo (for admins) takes back what was inferred."
        ),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="List what holds no mail too.")] = False,
    json: Json = False,
) -> None:
    """List the received mail that someone must read, show one, or say what it was."""
    with output.desk() as (desk, user):
        if number is None:
            output.emit(desk.received(user, everything=everything, limit=LISTED), _listed)
        elif finding is None:
            output.emit(desk.show_received(user, number), lambda one: replies.received(one, whole=True))
        else:
            output.emit(desk.resolve_received(user, number, finding), replies.received)


def _taken_in(found: Sequence[Received]) -> str:
    return "\n".join(map(replies.received, found)) or "Nothing new came in."


def _listed(found: Sequence[Received]) -> str:
    return "\n\n".join(replies.received(one, whole=True) for one in found) or "No received mail is unread."
