"""`baton demo`: the example site on loopback, a scratch home, and one job from request to decision."""

import os
import shlex
import sys
import threading
import webbrowser
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import typer

from baton import replies
from baton.desk import Desk, example, setup
from baton.fronts.cli import output, serve, views
from baton.fronts.cli.output import err, say
from baton.fronts.cli.turns import watch
from baton.settings import Settings


def run_job() -> int:
    hidden, home = _hide_environment(), Path(mkdtemp(prefix="baton-demo-"))
    with example.site() as url, output.desk(_settings(home)) as (desk, user):
        say(f"baton draft {url}/northwind/ --to {example.RECIPIENT}", "bold", err)
        turn = watch(desk, user, desk.draft(user, f"{url}/northwind/", to=example.RECIPIENT, wait=False))
        say(views.receipt(turn), "dim", err)
        if not turn.drafts:
            return 1
        ref = turn.drafts[0].ref
        if output.at_terminal():
            approved = typer.confirm(f"\nApprove {ref}? It goes to a folder, not to anyone")
            say(replies.state(desk.approve(user, ref) if approved else desk.reject(user, ref)))
            say(f"See every step with:\n{_command(home, hidden)} timeline {turn.conversation}", "dim")
        else:
            say(
                f"Decide with:\n{_command(home, hidden)} approve {ref}",
                console=err if output.mode.json else output.out,
            )
    return 0


def run_console(port: int) -> int:
    """Serve the console on example data, which is deleted when it stops."""
    _hide_environment()
    with TemporaryDirectory(prefix="baton-demo-") as home, example.site() as url:
        desk = Desk(_settings(Path(home)))
        with desk.blocking:
            user = desk.blocking.identify()
            say("Running jobs on three example companies. Mail goes to a folder, not to anyone.", "dim", err)
            example.populate(desk.blocking, user, url)
            say(
                f"To try in the chat: Look at {url}/northwind/ and draft a note to ops@northwind.example",
                console=err,
            )
            serve.run(desk, user, port=port, on_ready=_open_browser if output.at_terminal() else None)
    return 0


def _open_browser(link: str) -> None:
    # A text browser would not return until it had been served.
    threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()


def _hide_environment() -> list[str]:
    """Unset the user's variables and return their names, so that their store, mail and model go unused."""
    hidden = [name for name in os.environ if name.startswith(("BATON_", "OPENAI_"))]
    for name in hidden:
        del os.environ[name]
    return hidden


def _settings(home: Path) -> Settings:
    setup.write_settings(home / "baton.toml", example.SENDER)
    return Settings(home=home, allow_hosts=["127.0.0.1"])


def _command(home: Path, hidden: list[str]) -> str:
    cleared = [f"{name}=" for name in hidden if name.startswith("BATON_") and name != "BATON_HOME"]
    return " ".join(
        [*cleared, f"BATON_HOME={shlex.quote(str(home))}", shlex.quote(sys.executable), "-m baton"]
    )
