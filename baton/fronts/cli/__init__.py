"""The `baton` command."""

import sys
from importlib import import_module
from io import TextIOWrapper
from itertools import chain
from typing import NoReturn

import typer

from baton.errors import BatonError, InvalidInput
from baton.fronts.cli import output

PANELS = {
    "Start": ("quickstart", "serve"),
    "Ask": ("turns", "follow_ups", "batches", "fork", "controls"),
    "Review": ("drafts",),
    "Writing": ("preferences", "prompts"),
    "Evidence": ("evidence",),
    "Mail": ("contacts", "inbound", "mail"),
    "Team": ("team", "usage", "maintenance"),
}


def whole_app() -> typer.Typer:
    about = "Researched outreach that a named person approves before it is sent, once."
    app = typer.Typer(name="baton", help=about, add_completion=False, no_args_is_help=True, callback=_options)
    for panel, modules in PANELS.items():
        for commands in map(_commands, modules):
            for command in commands.registered_commands:
                command.rich_help_panel = panel
            app.add_typer(commands)
    return app


def _app_for(named: list[str]) -> typer.Typer:
    """An app with only the named command, or else the whole app.

    Loading and building every command would be a tenth of the time of `approve`.
    """
    for module in chain(PANELS["Review"], *PANELS.values()):
        for command in _commands(module).registered_commands:
            if command.callback and [command.name or command.callback.__name__] == named:
                alone = typer.Typer(add_completion=False, callback=_options)
                alone.registered_commands.append(command)
                return alone
    return whole_app()


def _commands(module: str) -> typer.Typer:
    app: typer.Typer = import_module(f"{__name__}.{module}").app
    return app


def _options(json: output.Json = False) -> None:
    """Lets --json stand before the command as well as after it."""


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
