"""Showing a turn live, and then its outcome."""

from rich.live import Live
from rich.padding import Padding
from rich.spinner import Spinner
from rich.text import Text

from baton.desk import BlockingDesk
from baton.errors import BatonError
from baton.fronts.cli import output, views
from baton.fronts.cli.output import err, mode, out, say
from baton.records import Turn, User
from baton.text import one_line


def watch(desk: BlockingDesk, user: User, turn: Turn) -> Turn:
    """Ctrl-C cancels the turn."""
    try:
        if not (mode.json or turn.ended):
            show_steps(desk, user, turn)
        turn = desk.wait(user, turn.id)
    except KeyboardInterrupt:
        turn = desk.cancel(user, turn.id)
    if mode.json:
        output.document(turn.model_dump(mode="json"))
        return turn
    for draft in turn.drafts:
        out.print(views.draft(draft))
    say(turn.reply, *(("red", err) if turn.error else ()))
    return turn


def conclude(turn: Turn) -> int:
    """What a single command prints last, and its exit code."""
    if not mode.json:
        for line in filter(None, map(views.next_step, turn.drafts)):
            say(line, "bold")
        say(views.receipt(turn), "dim", err)
    return output.exit_code(BatonError.named(turn.error.code)) if turn.error else 0


def show_steps(desk: BlockingDesk, user: User, turn: Turn) -> None:
    with Live(console=err, transient=True) as live:
        for event in desk.follow(user, turn.id):
            if event.type == "step_start":
                err.print(views.step(event), soft_wrap=True)
                live.update(Spinner("dots", f"{event.agent} is working", style="dim"))
            elif event.type in ("branch", "wait") or (event.type == "tool_call" and event.status == "failed"):
                err.print(Padding.indent(Text(one_line(views.summary(event)), "dim"), 12))
