"""Commands for reading drafts and deciding on them."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from baton.desk import BlockingDesk
from baton.fronts.cli import editor, output, views
from baton.fronts.cli.output import Json, out, say
from baton.fronts.cli.watching import conclude, watch
from baton.records import Control, Draft, User

app = typer.Typer()

Ref = Annotated[str, typer.Argument(help="One version of a draft, such as 7k2m@2.")]
Note = Annotated[str | None, typer.Option(help="Kept with the decision.")]
Listed = Literal[
    "pending", "approved", "rejected", "changes_requested", "superseded", "expired", "withdrawn", "all"
]


@app.command()
def inbox(
    status: Listed = "pending",
    limit: Annotated[
        int | None, typer.Option(min=1, max=10**9, help="At most this many, newest first.")
    ] = None,
    json: Json = False,
) -> None:
    """List the drafts that wait for review."""
    with output.desk() as (desk, user):
        output.emit(desk.inbox(user, None if status == "all" else status, limit=limit), views.inbox)


@app.command()
def show(ref: Ref, json: Json = False) -> None:
    """A version with its sources, flags and decisions, and what changed since the one before."""
    with output.desk() as (desk, user):
        _report(_display(desk, user, desk.show(user, ref)))


@app.command()
def approve(ref: Ref, note: Note = None, json: Json = False) -> int:
    """Approve exactly this version, and deliver it once."""
    with output.desk() as (desk, user):
        draft = _report(desk.approve(user, _exact(desk, user, ref, "Approve"), note))
    return int(draft.delivery is not None and draft.delivery.state in ("failed", "uncertain", "cancelled"))


@app.command()
def reject(ref: Ref, note: Note = None, json: Json = False) -> None:
    """Reject this version."""
    with output.desk() as (desk, user):
        _report(desk.reject(user, _exact(desk, user, ref, "Reject"), note))


@app.command()
def revise(
    ref: Ref,
    note: Annotated[str, typer.Option(help="What the writer should change.")],
    control: Annotated[
        Control | None, typer.Option(help="By default, that of the draft's last turn.")
    ] = None,
    json: Json = False,
) -> int:
    """Send this version back to the writer."""
    with output.desk() as (desk, user):
        turn = desk.revise(user, _exact(desk, user, ref, "Send back"), note, control=control, wait=False)
        return conclude(watch(desk, user, turn))


@app.command()
def edit(
    ref: Ref,
    to: str | None = None,
    subject: str | None = None,
    body_file: Annotated[Path | None, typer.Option(help="UTF-8 text, or - for standard input.")] = None,
    json: Json = False,
) -> None:
    """Change it yourself, with these options or in $EDITOR. The result is a new version."""
    with output.desk() as (desk, user):
        if (to, subject, body_file) == (None, None, None):
            edited = editor.edit(desk, user, desk.show(user, ref))
        else:
            body = output.read_text(body_file) if body_file else None
            edited = desk.edit(user, ref, to=to, subject=subject, body=body)
        _report(_display(desk, user, edited))


@app.command()
def reopen(ref: Ref, json: Json = False) -> None:
    """Put the text of an expired, rejected or withdrawn version up for review again, as a new version."""
    with output.desk() as (desk, user):
        _report(desk.reopen(user, ref))


@app.command()
def withdraw(ref: Ref, json: Json = False) -> None:
    """Close a review, and stop its message if it has not left."""
    with output.desk() as (desk, user):
        _report(desk.withdraw(user, ref))


def _exact(desk: BlockingDesk, user: User, ref: str, verb: str) -> str:
    """At a terminal a bare id will do, once its newest version has been shown."""
    if "@" in ref or not output.at_terminal():
        return ref
    draft = _display(desk, user, desk.show(user, ref))
    typer.confirm(f"{verb} {draft.ref}?", abort=True)
    return draft.ref


def _display(desk: BlockingDesk, user: User, draft: Draft) -> Draft:
    if not output.mode.json:
        previous = desk.show(user, f"{draft.id}@{draft.version - 1}") if draft.version > 1 else None
        out.print(views.draft(draft, previous))
    return draft


def _report(draft: Draft) -> Draft:
    if output.mode.json:
        output.document(draft.model_dump(mode="json"))
    else:
        say(views.standing(draft))
    return draft
