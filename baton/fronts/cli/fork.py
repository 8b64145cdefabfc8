"""`baton fork`: runs a past turn again, and shows it beside the original."""

import re
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.table import Column, Table
from rich.text import Text

from baton import replies
from baton.errors import InvalidInput
from baton.fronts.cli import output, turns
from baton.fronts.cli.output import Json, err, mode, out, say
from baton.records import Control
from baton.text import plain
from baton.turn.forks import Attempt, Comparison, Start

app = typer.Typer()

SIDE_BY_SIDE_COLUMNS = 100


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
            return turns.conclude(turns.watch(desk, user, turn))
        try:
            turns.show_steps(desk, user, turn)
        except KeyboardInterrupt:
            desk.cancel(user, turn.id)
        compared = desk.beside_original(user, turn.id)
    turn = compared.fork.turn
    out.print(_side_by_side(compared, out.width))
    say(turn.reply, *(("red", err) if turn.error else ()))
    return turns.conclude(turn)


def _prompts(options: list[str]) -> dict[str, str]:
    prompts: dict[str, str] = {}
    for option in options:
        named = re.fullmatch(r"(\w+)=(.+)", option)
        agent, file = named.groups() if named else ("writer", option)
        if agent in prompts:
            raise InvalidInput(f"There are two prompts for the {agent}. Give one.")
        prompts[agent] = output.read_text(Path(file).expanduser())
    return prompts


def _side_by_side(compared: Comparison, width: int) -> RenderableType:
    panels = _panel("Original", compared.original), _panel("Fork", compared.fork)
    if width < SIDE_BY_SIDE_COLUMNS:
        return Group(*panels)
    table = Table.grid(Column(ratio=1), Column(ratio=1), expand=True, padding=(0, 1))
    table.add_row(*panels)
    return table


def _panel(title: str, attempt: Attempt) -> Panel:
    turn = attempt.turn
    if not turn.drafts:
        words = Text(plain(turn.reply), "red" if turn.error else "")
        heading = f" {turn.status}, no draft"
    else:
        draft = turn.drafts[0]
        flags = (Text(f"\n! {flag.kind}: {plain(flag.text)}", "red") for flag in draft.flags)
        words = Text.assemble((draft.subject and f"{draft.subject}\n\n", "bold"), draft.text, *flags)
        heading = f" {draft.ref} {draft.status}"
    return Panel(
        Group(_figures(attempt), "", words), title=Text.assemble((title, "bold"), heading), title_align="left"
    )


def _figures(attempt: Attempt) -> Table:
    turn, usage = attempt.turn, attempt.turn.usage
    draft = next(iter(turn.drafts), None)
    own = f" (replaced: {', '.join(attempt.own_prompts)})" if attempt.own_prompts else ""
    figures = {
        "Turn": turn.id,
        "Model": replies.model_label((draft and draft.model) or turn.model),
        "Prompt": f"{attempt.prompt_hash or '-'}{own}",
        "Control": turn.control,
        "Calls": str(usage.calls),
        "Tokens": f"{usage.input_tokens:,} in, {usage.output_tokens:,} out",
        "Cost": "unknown" if usage.cost_usd is None else f"${usage.cost_usd:.4f}",
        "Flags": str(len(draft.flags)) if draft else "-",
        "To": (draft and draft.to) or "nobody",
    }
    table = Table.grid(Column(style="dim", no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    for name, value in figures.items():
        table.add_row(name, Text(value))
    return table
