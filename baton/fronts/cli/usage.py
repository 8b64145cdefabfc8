"""Commands for what was spent."""

import typer

app = typer.Typer()
