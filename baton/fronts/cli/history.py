"""Commands for past turns."""

import typer

app = typer.Typer()
