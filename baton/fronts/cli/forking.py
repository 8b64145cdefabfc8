"""Running a past turn again."""

import re
from pathlib import Path
from typing import Annotated

import typer

from baton.errors import InvalidInput
from baton.fronts.cli import fork_views, output, watching
from baton.fronts.cli.output import Json, err, mode, out, say
from baton.records import Control
from baton.review.forking import Start

app = typer.Typer()


@app.command()
def fork(
    target: Annotated[str, typer.Argument(metavar="TURN_OR_REF", help="A turn, or a draft that it wrote.")],
    start: Annotated[Start, typer.Option("--from", help="From research, the facts stay the same.")] = "start",
    model: Annotated[str | None, typer.Option(help="The model for every agent.")] = None,
    prompt: Annotated[
        list[str] | None, typer.Option(metavar="[AGENT=]FILE", help="An agent's prompt, or the writer's.")
    ] = None,
    control: Annotated[Control | None, typer.Option(help="By default, the original's.")] = None,
    json: Json = False,
) -> int:
    """Run a past turn again with another model, prompt or control, and show the two side by side."""
    prompts = _prompts(prompt or [])
    with output.desk() as (desk, user):
        turn = desk.fork(user, target, start=start, model=model, prompts=prompts, control=control, wait=False)
        if mode.json:
            return watching.conclude(watching.watch(desk, user, turn))
        try:
            watching.show_steps(desk, user, turn)
        except KeyboardInterrupt:
            desk.cancel(user, turn.id)
        compared = desk.beside_original(user, turn.id)
    turn = compared.fork.turn
    out.print(fork_views.view(compared, out.width))
    say(turn.reply, *(("red", err) if turn.error else ()))
    return watching.conclude(turn)


def _prompts(options: list[str]) -> dict[str, str]:
    prompts: dict[str, str] = {}
    for option in options:
        named = re.fullmatch(r"(\w+)=(.+)", option)
        agent, file = named.groups() if named else ("writer", option)
        if agent in prompts:
            raise InvalidInput(f"There are two prompts for the {agent}. Give one.")
        prompts[agent] = output.read_text(Path(file).expanduser())
    return prompts
