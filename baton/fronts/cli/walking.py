"""The command that walks the inbox, a key for each decision."""

import sys
from typing import Annotated

import typer

from baton.errors import InvalidInput
from baton.fronts.cli import output

app = typer.Typer()


@app.command()
def review(
    batch: Annotated[str | None, typer.Option(metavar="ID", help="Only the drafts of this batch.")] = None,
    json: output.Json = False,
) -> None:
    """Walk through the drafts that wait, with one key for each decision."""
    if sys.platform == "win32" or not output.at_terminal():
        raise InvalidInput(
            "`baton review` needs a POSIX terminal, and prints no JSON. Use `baton inbox` and "
            "`baton show REF`, then `baton approve REF`, `reject`, `revise` or `edit`."
        )
    # Imported late: Windows has no termios.
    from baton.fronts.cli.keyboard import Keyboard
    from baton.fronts.cli.walk import Walk

    with output.desk() as (desk, user), Keyboard() as keyboard:
        Walk(desk, user, keyboard, batch).run()
