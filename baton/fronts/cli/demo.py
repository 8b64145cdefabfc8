"""`baton demo`: the example site on loopback, a scratch home, and the loop from a first note to an answer."""

import os
import shlex
import sys
import threading
import webbrowser
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import typer

from baton import replies
from baton.desk import BlockingDesk, Desk, example, setup
from baton.fronts.cli import output, serve, views
from baton.fronts.cli.output import err, say
from baton.fronts.cli.turns import watch
from baton.records import Draft, Turn, User
from baton.settings import Settings


def run_job() -> int:
    hidden, home = _hide_environment(), Path(mkdtemp(prefix="baton-demo-"))
    with example.site() as url:
        with output.desk(_settings(home)) as (desk, user):
            turn = _first_note(desk, user, url, "northwind")
            if turn.drafts and output.at_terminal():
                _after_the_note(desk, user, turn)
                say(f"See every step with:\n{_command(home, hidden)} timeline {turn.conversation}", "dim")
                return 0
        if not turn.drafts:
            return 1
        if not output.mode.json:
            say(
                "\nThat draft is left for you. The whole loop follows, with the demo approving.\n",
                "bold",
                err,
            )
            with TemporaryDirectory() as other, output.desk(_settings(Path(other))) as (desk, user):
                _after_the_note(desk, user, _first_note(desk, user, url, "tidewell"))
    command = f"{_command(home, hidden)} approve {turn.drafts[0].ref}"
    say(f"Decide the first draft with:\n{command}", console=err if output.mode.json else output.out)
    return 0


def _first_note(desk: BlockingDesk, user: User, url: str, company: str) -> Turn:
    site, to = f"{url}/{company}/", f"hello@{company}.example"
    say(f"baton draft {site} --to {to}", "bold", err)
    turn = watch(desk, user, desk.draft(user, site, to=to, wait=False))
    say(views.receipt(turn), "dim", err)
    return turn


def _after_the_note(desk: BlockingDesk, user: User, turn: Turn) -> None:
    """A follow-up, their reply and an answer, for as long as each draft is approved."""
    if not (note := _decide(desk, user, turn)):
        return
    say(f"\nSuppose that a week passes with no answer.\nbaton follow-up {note.to}", "bold", err)
    turn = watch(desk, user, desk.follow_up(user, str(note.to), wait=False))
    if not (follow_up := _decide(desk, user, turn)):
        return
    say("\nSuppose that they reply.\nbaton receive reply.eml", "bold", err)
    say(replies.received(desk.receive(user, example.reply_to(follow_up))[0], whole=True))
    say(f'\nbaton answer {note.to} --note "{example.PRICE}"', "bold", err)
    _decide(desk, user, watch(desk, user, desk.answer(user, str(note.to), note=example.PRICE, wait=False)))


def _decide(desk: BlockingDesk, user: User, turn: Turn) -> Draft | None:
    """The turn's draft, if it was approved. A person at a terminal is asked."""
    if not turn.drafts:
        return None
    ref = turn.drafts[0].ref
    wanted = not output.at_terminal() or typer.confirm(f"\nApprove {ref}? It goes to a folder, not to anyone")
    say(replies.state(decided := desk.approve(user, ref) if wanted else desk.reject(user, ref)))
    return decided if wanted else None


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
