"""Drawing the controls."""

from typing import Annotated, get_args

import typer

from baton.fronts.cli import output
from baton.fronts.cli.output import Json
from baton.records import Control
from baton.settings import Settings

app = typer.Typer()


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
