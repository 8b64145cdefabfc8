"""Commands for past turns."""

import re
from pathlib import Path
from typing import Annotated

import typer

from baton.desk.history import KEEP_DAYS, Pruned
from baton.errors import InvalidInput
from baton.fronts.cli import comparison, output, watching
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
    out.print(comparison.view(compared, out.width))
    say(turn.reply, *(("red", err) if turn.error else ()))
    return watching.conclude(turn)


@app.command()
def prune(
    days: Annotated[float, typer.Option(help="Keep newer page text. 0 keeps none.")] = KEEP_DAYS,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count, and drop nothing.")] = False,
    json: Json = False,
) -> None:
    """Drop finished workflows and old page text. Every draft, cited quote and decision is kept."""
    with output.desk() as (desk, user):
        output.emit(desk.prune(user, days=days, dry_run=dry_run), _report)


def _prompts(options: list[str]) -> dict[str, str]:
    prompts: dict[str, str] = {}
    for option in options:
        named = re.fullmatch(r"(\w+)=(.+)", option)
        agent, file = named.groups() if named else ("writer", option)
        if agent in prompts:
            raise InvalidInput(f"There are two prompts for the {agent}. Give one.")
        prompts[agent] = output.read_text(Path(file).expanduser())
    return prompts


def _report(pruned: Pruned) -> str:
    counts = {
        "workflow": pruned.workflows,
        "page": pruned.pages,
        "model input": pruned.inputs,
        "notification": pruned.notifications,
        "dead executor": pruned.executors,
    }
    dropped = ", ".join(f"{count:,} {name}{'s' * (count != 1)}" for name, count in counts.items())
    freed = "" if pruned.freed_bytes is None else f"\nThe files are {pruned.freed_bytes:,} bytes smaller."
    return f"{'Would drop' if pruned.dry_run else 'Dropped'} {dropped}: {pruned.bytes:,} bytes.{freed}"
