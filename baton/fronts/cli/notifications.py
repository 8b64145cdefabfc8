"""`baton notifications`."""

from collections.abc import Sequence
from typing import Annotated

import typer
from rich.console import RenderableType
from rich.text import Text

from baton.delivery.notifications.records import Notification
from baton.errors import InvalidInput
from baton.fronts.cli import output
from baton.fronts.cli.output import Json


def notifications(
    ids: Annotated[list[str] | None, typer.Argument(help="With --retry, only these.")] = None,
    retry: Annotated[bool, typer.Option("--retry", help="Try them again now.")] = False,
    finished: Annotated[bool, typer.Option("--all", help="List those that arrived too.")] = False,
    json: Json = False,
) -> int:
    """List the notifications that have not reached their webhook, and why, or try them again."""
    if ids and not retry:
        raise InvalidInput("To send a notification again: baton notifications --retry ID")
    if retry and finished:
        raise InvalidInput("Give --retry or --all, but not both. To repeat one that arrived, name its id.")
    with output.desk() as (desk, user):
        listed = (
            desk.retry_notifications(user, ids or ())
            if retry
            else desk.notifications(user, finished=finished)
        )
        output.emit(listed, _view)
    return int(retry and any(one.state in ("queued", "failed") for one in listed))


def _view(listed: Sequence[Notification]) -> RenderableType:
    if not listed:
        return "No notification is waiting or has failed."
    lines = []
    for one in listed:
        state = (one.state, "red" if one.state == "failed" else "")
        lines.append(Text.assemble((one.id, "bold"), "  ", state, f"  {one.webhook}  {one.type}  {one.ref}"))
        if one.problem:
            retry = f" Next try: {one.retry_at:%Y-%m-%d %H:%M:%S} UTC." if one.retry_at else ""
            lines.append(Text(f"  {one.problem} Attempts: {one.attempts}.{retry}", "dim"))
    if any(one.problem for one in listed):
        lines.append(Text("Try again now with: baton notifications --retry [ID...]"))
    return Text("\n").join(lines)
