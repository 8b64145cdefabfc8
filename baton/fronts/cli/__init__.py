"""The `baton` command."""

import sys
from io import TextIOWrapper
from typing import NoReturn

import typer

from baton.errors import BatonError, InvalidInput
from baton.fronts.cli import (
    batches,
    comparing,
    diagram,
    evidence,
    forking,
    mail,
    output,
    preferences,
    prompts,
    pruning,
    reviewing,
    serving,
    starting,
    team,
    usage,
    walking,
    working,
)

app = typer.Typer(
    name="baton",
    help="Researched outreach that a named person approves before it is sent, once.",
    add_completion=False,
    no_args_is_help=True,
)
PANELS = {
    "Start": (starting, serving),
    "Ask": (working, batches, forking, comparing, diagram),
    "Review": (reviewing, walking),
    "Writing": (preferences, prompts),
    "Evidence": (evidence,),
    "Mail": (mail,),
    "Team": (team, usage, pruning),
}
for panel, modules in PANELS.items():
    for module in modules:
        for command in module.app.registered_commands:
            command.rich_help_panel = panel
        app.add_typer(module.app)


@app.callback()
def _options(json: output.Json = False) -> None:
    """Lets --json stand before the command as well as after it."""


def _app_for(named: list[str]) -> typer.Typer:
    """Building every command takes a twentieth of the time of `approve`, so only the one named is built."""
    for group in app.registered_groups:
        assert group.typer_instance
        for command in group.typer_instance.registered_commands:
            if command.callback and [command.name or command.callback.__name__] == named:
                alone = typer.Typer(add_completion=False, callback=_options)
                alone.registered_commands.append(command)
                return alone
    return app


def main() -> NoReturn:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if "--json" in sys.argv:
        # What a team's own code prints must not get into the document.
        output.mode.documents, sys.stdout = sys.stdout, sys.stderr
    try:
        sys.exit(_app_for(sys.argv[1:2])(prog_name="baton", standalone_mode=False))
    except BatonError as error:
        output.fail(error)
    except typer.Abort:
        output.fail(BatonError("Stopped.", code="cancelled"))
    except typer.TyperException as error:
        output.wrong_usage(error)
    except OSError as error:
        output.fail(InvalidInput(str(error)))
    except Exception as error:
        output.fail(
            BatonError(f"Baton failed unexpectedly: {type(error).__name__}: {error}", code="internal")
        )
