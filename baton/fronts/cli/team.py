"""Commands for a team: users, the audit trail, forgetting, and the worker."""

import csv
import signal
import sys
import threading
from datetime import UTC, datetime
from json import dumps
from typing import Annotated, Literal, cast

import typer

from baton import replies
from baton.desk import assistant
from baton.desk.background import Resumed
from baton.errors import InvalidInput
from baton.fronts import spreadsheet
from baton.fronts.cli import output, views
from baton.fronts.cli.output import Json, err, say
from baton.records import Account, Role
from baton.text import counted

app = typer.Typer()
users = typer.Typer(help="Register the people who may ask, review and administer.", no_args_is_help=True)
app.add_typer(users, name="users", rich_help_panel="Team")

Roles = Annotated[
    list[str] | None, typer.Option("--role", help="operator, reviewer, admin, front or inbound. Repeatable.")
]
Email = Annotated[str | None, typer.Option(help="How a chat front names them.")]
SlackId = Annotated[str | None, typer.Option(help="Their Slack member id.")]
Days = Annotated[float | None, typer.Option("--expires-days", help="By default a token does not expire.")]
Moment = Annotated[str | None, typer.Option(help="An ISO date or time; UTC unless it says otherwise.")]


@users.command()
def add(
    name: str,
    roles: Roles = None,
    email: Email = None,
    slack_id: SlackId = None,
    days: Days = None,
    json: Json = False,
) -> None:
    """Register a user, and show their token once."""
    with output.desk() as (desk, user):
        _show(desk.add_user(user, name, _roles(roles), email=email, slack_id=slack_id, expires_days=days))


@users.command()
def change(
    name: str, roles: Roles = None, email: Email = None, slack_id: SlackId = None, json: Json = False
) -> None:
    """Replace a user's roles, email address or Slack id."""
    with output.desk() as (desk, user):
        _show(desk.change_user(user, name, _roles(roles), email=email, slack_id=slack_id))


@users.command("list")
def list_users(json: Json = False) -> None:
    """List the registered users."""
    with output.desk() as (desk, user):
        output.emit(desk.users(user), views.accounts)


@users.command()
def disable(name: str, json: Json = False) -> None:
    """Shut a user out. Their past decisions keep their name."""
    with output.desk() as (desk, user):
        _show(desk.disable_user(user, name))


@users.command()
def rotate(name: str, days: Days = None, json: Json = False) -> None:
    """Replace a user's token. This also lets a disabled user back in."""
    with output.desk() as (desk, user):
        _show(desk.rotate_token(user, name, expires_days=days))


@users.command()
def token(
    name: str,
    mcp: Annotated[bool, typer.Option("--mcp", help="It works only at /mcp and for `baton mcp`.")] = False,
    json: Json = False,
) -> None:
    """Make a token for a user's assistant, and show it once. It ends when their own token does."""
    if not mcp:
        raise InvalidInput("Add --mcp. For a new token of the ordinary kind: baton users rotate NAME")
    with output.desk() as (desk, user):
        _show(assistant.issue_token(desk, user, name))


@app.command()
def audit(
    format: Literal["jsonl", "csv"] = "jsonl",
    since: Moment = None,
    until: Moment = None,
    reviewer: str | None = None,
    recipient: str | None = None,
    json: Json = False,
) -> None:
    """Export every version with its request, evidence, hash, decisions and receipt."""
    with output.desk() as (desk, user):
        entries = desk.audit(
            user, since=_moment(since), until=_moment(until), reviewer=reviewer, recipient=recipient
        )
        if output.mode.json:
            output.document([entry.model_dump(mode="json") for entry in entries])
        elif format == "csv":
            csv.writer(sys.stdout).writerows(spreadsheet.audit_rows(entries))
        else:
            for entry in entries:
                print(dumps(entry.model_dump(mode="json")))


@app.command()
def forget(email: str, json: Json = False) -> None:
    """Blank a person's data everywhere, and never write to them again. It cannot be undone."""
    if output.at_terminal():
        typer.confirm(f"Blank every draft and conversation about {email}?", abort=True)
    with output.desk() as (desk, user):
        output.emit(
            desk.forget(user, email),
            lambda done: (
                f"Forgotten and suppressed. Versions blanked: {len(done.refs)}. "
                f"Conversations blanked: {len(done.conversations)}."
            ),
        )


@app.command()
def worker(json: Json = False) -> None:
    """Run submitted and abandoned turns, expire reviews and send mail as it falls due, until stopped."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    with output.desk() as (desk, _):
        desk.warm_up()
        say("Working. Ctrl-C stops.", "dim", err)
        desk.work(stop)
    if output.mode.json:
        output.document({"stopped": True})


@app.command()
def resume(
    turns: Annotated[list[str] | None, typer.Argument(help="Only these turns, by id.")] = None,
    json: Json = False,
) -> int:
    """Finish what a killed command left, retry failed turns, and try the mail that is due."""
    with output.desk() as (desk, user):
        output.emit(resumed := desk.resume(user, turns or ()), _resumed)
    return int(any(turn.status == "failed" for turn in resumed.turns))


def _resumed(done: Resumed) -> str:
    lines = [*(turn.reply for turn in done.turns), *map(replies.state, done.deliveries)]
    if done.still_open:
        lines.append(f"Still open, with a process that is running: {counted(len(done.still_open), 'turn')}.")
    return "\n".join(lines) or "Nothing was left to do."


def _show(account: Account) -> None:
    output.emit(account, lambda shown: views.accounts([shown]))
    if account.token and not output.mode.json:
        say(f"\nThis token is shown only once:\nBATON_TOKEN={account.token}")


def _roles(given: list[str] | None) -> list[Role]:
    return cast(list[Role], ",".join(given or []).lower().replace(",", " ").split())


def _moment(text: str | None) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text) if text else None
        return moment and moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError) as error:
        raise InvalidInput(
            f"{text!r} is not an ISO date or time, such as 2026-03-01 or 2026-03-01T09:30."
        ) from error
