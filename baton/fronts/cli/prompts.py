"""The command for seeing the agents' prompts, and for starting on one's own."""

from collections.abc import Sequence
from typing import Annotated

import typer
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from baton.agents.prompts import Prompt, copy, in_use
from baton.errors import InvalidInput
from baton.fronts.cli import output
from baton.fronts.cli.output import Json, say
from baton.records import EXTRACTIVE
from baton.settings import Settings

app = typer.Typer()


@app.command()
def prompts(
    agent: Annotated[str | None, typer.Argument(metavar="[AGENT]", help="Print this one's.")] = None,
    to_edit: Annotated[bool, typer.Option("--copy", help="Copy it into the home folder, to edit.")] = False,
    json: Json = False,
) -> None:
    """List where each agent's prompt comes from, print one, or copy it to edit."""
    settings = Settings()
    if agent is None:
        if to_edit:
            raise InvalidInput("Name the agent, as in: baton prompts writer --copy", code="usage")
        output.emit([in_use(settings, name) for name in settings.agents], _listed)
    elif to_edit:
        _copy(settings, agent)
    elif output.mode.json:
        output.document(in_use(settings, agent).model_dump())
    else:
        say(in_use(settings, agent).text)


def _copy(settings: Settings, agent: str) -> None:
    file = copy(settings, agent)
    if output.mode.json:
        return output.document({"agent": agent, "file": str(file)})
    say(f"Edit {file}, and restart any server or worker. Delete it to go back.")
    if settings.model_for(agent) == EXTRACTIVE:
        say("The extractive model reads no prompts. For that, set BATON_MODEL to an LLM.", "yellow")
    return None


def _listed(found: Sequence[Prompt]) -> RenderableType:
    table = Table("Agent", "Prompt", box=None, pad_edge=False, header_style="dim")
    for prompt in found:
        table.add_row(Text(prompt.agent), Text(prompt.origin))
    return Group(table, Text("To change one: baton prompts AGENT --copy", "dim"))
