"""Commands for walking the inbox."""

import typer

app = typer.Typer()
