"""Commands for writing preferences."""

from collections.abc import Sequence
from typing import Annotated

import typer
from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from baton.fronts.cli import output
from baton.fronts.cli.output import Json, err, say
from baton.review.preferences import Preference, caveats
from baton.settings import Settings

app = typer.Typer()
preferences = typer.Typer()
app.add_typer(preferences, name="preferences", rich_help_panel="Writing")

Sender = Annotated[str | None, typer.Option("--from", metavar="SENDER", help="For notes from this sender.")]
Company = Annotated[str | None, typer.Option(metavar="DOMAIN", help="For notes to this company.")]


@app.command()
def remember(text: str, sender: Sender = None, company: Company = None, json: Json = False) -> None:
    """Keep a writing preference for a sender, by default the usual one, or for a company."""
    with output.desk() as (desk, user):
        kept = desk.remember(user, text, sender=sender, company=company)
        output.emit(kept, lambda kept: f"Remembered as {kept.id}, for {kept.scope}.")
        warn_if_unfollowed(desk.settings)


@preferences.callback(invoke_without_command=True)
def list_preferences(
    context: typer.Context, sender: Sender = None, company: Company = None, json: Json = False
) -> None:
    """List the writing preferences, or delete one."""
    if context.invoked_subcommand is None:
        with output.desk() as (desk, user):
            output.emit(desk.preferences(user, sender=sender, company=company), _listed)


@preferences.command()
def delete(preference: Annotated[str, typer.Argument(metavar="ID")], json: Json = False) -> None:
    """Delete a preference. Drafts that were written with it stay as they are."""
    with output.desk() as (desk, user):
        gone = desk.delete_preference(user, preference)
        output.emit(gone, lambda gone: f"Deleted for {gone.scope}: {gone.text}")


def warn_if_unfollowed(settings: Settings) -> None:
    for caveat in caveats(settings):
        say(caveat, "yellow", err)


def _listed(found: Sequence[Preference]) -> RenderableType:
    if not found:
        return 'There are no preferences. To add one: baton remember "Never open with a compliment"'
    columns = (Column(title, overflow="fold") for title in ("From", "To", "Preference", "By"))
    table = Table(Column("Id", no_wrap=True), *columns, box=None, pad_edge=False, header_style="dim")
    for one in found:
        table.add_row(*map(Text, (one.id, one.sender or "any", one.company or "any", one.text, one.author)))
    return Group(table, Text("To delete one: baton preferences delete ID", "dim"))
