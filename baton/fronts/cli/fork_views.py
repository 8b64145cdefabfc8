"""A fork beside its original, as a person reads them in a terminal."""

from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.table import Column, Table
from rich.text import Text

from baton import replies
from baton.desk.forking import Attempt, Comparison
from baton.text import plain

SIDE_BY_SIDE_COLUMNS = 100


def view(compared: Comparison, width: int) -> RenderableType:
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
        words = Text.assemble((draft.subject, "bold"), "\n\n", draft.text, *flags)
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
