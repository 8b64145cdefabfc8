"""The commands that write follow-ups and answers."""

from typing import Annotated

import typer

from baton.errors import InvalidInput
from baton.fronts.cli import output
from baton.fronts.cli.output import Json, mode, say
from baton.fronts.cli.turns import ControlOption, conclude, watch

app = typer.Typer()


@app.command("follow-up")
def follow_up(
    address: Annotated[str | None, typer.Argument(help="Someone who has not answered.")] = None,
    due: Annotated[bool, typer.Option("--due", help="All that follow_up_days has made due.")] = False,
    note: Annotated[str | None, typer.Option(help="What it should say.")] = None,
    control: ControlOption = None,
    json: Json = False,
) -> int:
    """Write a follow-up to the last mail to an address. It then waits for review."""
    if bool(address) == due or (due and (note or control)):
        raise InvalidInput("Give an address, or else --due by itself.")
    with output.desk() as (desk, user):
        if address:
            turn = desk.follow_up(user, address, note=note, control=control, wait=False)
            return conclude(watch(desk, user, turn))
        turns = desk.follow_up_due(user)
        if mode.json:
            output.document([turn.model_dump(mode="json") for turn in turns])
        elif not turns:
            say("No follow-up is due. `baton contacts` shows when each will be.")
        return max((conclude(turn if mode.json else watch(desk, user, turn)) for turn in turns), default=0)


@app.command()
def answer(
    address: Annotated[str, typer.Argument(help="Whom we wrote to, or the colleague who replied.")],
    note: Annotated[str | None, typer.Option(help="What only you know, such as a price.")] = None,
    control: ControlOption = None,
    json: Json = False,
) -> int:
    """Write an answer to their latest reply. It then waits for review."""
    with output.desk() as (desk, user):
        return conclude(watch(desk, user, desk.answer(user, address, note=note, control=control, wait=False)))
