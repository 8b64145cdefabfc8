"""Commands for lead lists."""

import typer

app = typer.Typer()
