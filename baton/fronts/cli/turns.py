"""The commands that start turns (`draft`, `chat`) or list their steps, and the live view of a turn."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import Annotated

import typer
from rich.console import Group, RenderableType
from rich.live import Live
from rich.padding import Padding
from rich.spinner import Spinner
from rich.text import Text

from baton.desk import BlockingDesk, commands
from baton.errors import BatonError, InvalidInput, Refused
from baton.fronts import checking, reply_lines
from baton.fronts.cli import output, views
from baton.fronts.cli.output import Json, err, mode, out, say
from baton.records import Control, Draft, Turn, User
from baton.text import one_line

app = typer.Typer()

ControlOption = Annotated[
    Control | None, typer.Option(help="Who picks the next step. By default, the setting `control`.")
]
Language = Annotated[str | None, typer.Option(help="The draft's language, such as German.")]
Sender = Annotated[str | None, typer.Option("--from", "--sender", help="A sender in baton.toml.")]
Kind = Annotated[str | None, typer.Option(help="email (the default), text, or a kind in baton.toml.")]
Key = Annotated[str | None, typer.Option(help="An idempotency key: a repeat with it gets the first result.")]
Fresh = Annotated[bool, typer.Option("--fresh", help="Read the site again, even if research is stored.")]


@app.command()
def draft(
    source: Annotated[
        str | None, typer.Argument(help="A URL, a domain or a file. A kind with no research needs none.")
    ] = None,
    to: Annotated[str | None, typer.Option(help="The recipient's address.")] = None,
    sender: Sender = None,
    goal: Annotated[str | None, typer.Option(help="What the text is for.")] = None,
    kind: Kind = None,
    key: Key = None,
    language: Language = None,
    fresh: Fresh = False,
    control: ControlOption = None,
    json: Json = False,
) -> int:
    """Research a company and write a draft, which then waits for review."""
    with output.desk() as (desk, user):
        turn = desk.draft(
            user,
            source,
            to=to,
            sender=sender,
            goal=goal,
            language=language,
            fresh=fresh,
            control=control,
            kind=kind,
            key=key,
            wait=False,
        )
        return conclude(watch(desk, user, turn))


@app.command()
def chat(
    message: Annotated[str | None, typer.Argument(help="Without one, a prompt opens.")] = None,
    conversation: Annotated[str | None, typer.Option(help="Carry on this conversation.")] = None,
    latest: Annotated[bool, typer.Option("--continue", "-c", help="Carry on your latest one.")] = False,
    language: Language = None,
    fresh: Fresh = False,
    control: ControlOption = None,
    json: Json = False,
) -> int:
    """Work by conversation. /help lists the commands that it takes."""
    if message is None and output.mode.json:
        raise InvalidInput("With --json, give the message as an argument.")
    with output.desk() as (desk, user):
        conversation = conversation or (desk.latest_conversation(user) if latest else None)
        send = partial(desk.chat, user, language=language, fresh=fresh, control=control, wait=False)
        if message is not None:
            return conclude(_exchange(desk, user, message, send(message, conversation)))
        for line in _prompt():
            try:
                conversation = _exchange(desk, user, line, send(line, conversation)).conversation
            except (InvalidInput, Refused) as error:
                say(str(error), "red", err)
        if conversation:
            say(f"Carry on with: baton chat --conversation {conversation}", "dim", err)
    return 0


@app.command()
def timeline(
    conversation: str,
    full: Annotated[bool, typer.Option("--full", help="With each step's input and output.")] = False,
    json: Json = False,
) -> None:
    """Every step of a conversation, in order."""
    with output.desk() as (desk, user):
        output.emit(desk.timeline(user, conversation, full=full), partial(views.timeline, full=full))


def _prompt() -> Iterator[str]:
    if interactive := output.at_terminal():
        with suppress(ImportError):
            import_module("readline")
        say("Name a company's site and whom to write to. /help lists commands; Ctrl-D leaves.", "dim")
    with suppress(EOFError, KeyboardInterrupt):
        while (line := input("\nyou> " if interactive else "").strip()) not in ("/quit", "/exit"):
            if line:
                yield line


def _exchange(desk: BlockingDesk, user: User, message: str, turn: Turn) -> Turn:
    """A call from another conversation goes on there, and this may be the only process to run it."""
    call, turn = commands.decided_call(message, turn), watch(desk, user, turn)
    if call:
        go_on(desk, user, call)
    return turn


def watch(desk: BlockingDesk, user: User, turn: Turn) -> Turn:
    """Show a turn's steps as they happen, then its outcome. Ctrl-C cancels the turn."""
    turn = _ended(desk, user, turn)
    if mode.json:
        output.document(turn.model_dump(mode="json"))
    else:
        _show_outcome(turn)
    return turn


def go_on(desk: BlockingDesk, user: User, decided: Draft) -> list[Draft]:
    """Let the agent go on from its tool's call, if this is one. Returns what it then put up for review.

    The decision stands whatever happens here, so a failure is only reported.
    """
    try:
        if not (decided.call and (turn := desk.turn_after(user, decided.ref, wait=False))):
            return []
        turn = reply_lines.without_state(_ended(desk, user, turn), decided)
    except BatonError as error:
        say(f"The agent could not go on. {error}", "red", err)
        return []
    if turn.error or not mode.json:
        _show_outcome(turn)
    return turn.for_review


def _ended(desk: BlockingDesk, user: User, turn: Turn) -> Turn:
    try:
        if not (mode.json or turn.ended):
            show_steps(desk, user, turn)
        return desk.wait(user, turn.id)
    except KeyboardInterrupt:
        return desk.cancel(user, turn.id)


def _show_outcome(turn: Turn) -> None:
    for draft in turn.drafts:
        out.print(views.draft(draft), "")
    if turn.error:
        say(turn.reply, "red", err)
    else:
        out.print(views.reply(turn, out.width if out.is_terminal else None), soft_wrap=True)


def conclude(turn: Turn) -> int:
    """Print the next step and the turn's usage, and return the exit code."""
    if not mode.json:
        for line in filter(None, map(views.next_step, turn.for_review)):
            say(line, "bold")
        say(views.receipt(turn), "dim", err)
    return output.exit_code(BatonError.named(turn.error.code)) if turn.error else 0


def _working(agent: str, being_checked: str | None) -> RenderableType:
    if not being_checked:
        return Spinner("dots", f"{agent} is working", style="dim")
    text = Padding(Text("\n".join(map(one_line, being_checked.splitlines()))), (1, 2, 0, 2))
    return Group(Spinner("dots", "Being checked. It may still change.", style="dim"), text)


def show_steps(desk: BlockingDesk, user: User, turn: Turn) -> None:
    events = []
    with Live(console=err, transient=True) as live:
        for event in desk.follow(user, turn.id):
            events.append(event)
            if event.type == "step_start":
                err.print(views.step(event), soft_wrap=True)
                live.update(_working(str(event.agent), checking.text_of(desk, user, events)))
            elif event.type in ("branch", "wait") or (event.type == "tool_call" and event.status == "failed"):
                err.print(Padding.indent(Text(one_line(views.summary(event)), "dim"), 12))
