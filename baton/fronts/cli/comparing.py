"""Measuring the controls against each other."""

import typer

app = typer.Typer()
