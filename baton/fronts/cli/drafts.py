"""The commands for reading drafts and deciding on them."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from baton import replies
from baton.desk import BlockingDesk
from baton.errors import InvalidInput
from baton.fronts.cli import batches, editor, output, views
from baton.fronts.cli.output import Json, err, out, say
from baton.fronts.cli.preferences import warn_if_unfollowed
from baton.fronts.cli.turns import Key, Kind, Sender, conclude, go_on, watch
from baton.records import Control, Draft, User
from baton.review.preferences import Keep

SCREENFUL = 50
BODY_FILE = "UTF-8 text, or - for standard input."

app = typer.Typer()

Ref = Annotated[str, typer.Argument(help="One version of a draft, such as 7k2m@2.")]
OptionalRef = Annotated[str | None, typer.Argument(metavar="[REF]", help="One version, such as 7k2m@2.")]
WholeBatch = Annotated[
    str | None, typer.Option(metavar="ID", help="Every draft of this batch, in place of REF.")
]
Note = Annotated[str | None, typer.Option(help="Recorded with the decision.")]
Kept = Annotated[
    Keep | None, typer.Option(help="Keep the note as a preference for the draft's sender or company.")
]
Listed = Literal[
    "pending", "approved", "rejected", "changes_requested", "superseded", "expired", "withdrawn", "all"
]


def _never_a_batch(batch: str | None) -> None:
    if batch is not None:
        raise InvalidInput(
            "An approval says that a person read this very message, so there is none for a whole batch. "
            "`baton review` goes through them with a key for each."
        )


@app.command()
def inbox(
    status: Listed = "pending",
    search: Annotated[
        str, typer.Option(help="Words of the company, person, ref, kind, subject or text.")
    ] = "",
    company: Annotated[str, typer.Option(help="Words of the company's name or site.")] = "",
    person: Annotated[str, typer.Option(help="Words of the recipient's address or name.")] = "",
    batch: Annotated[str | None, typer.Option(metavar="ID", help="Only this batch's drafts.")] = None,
    sender: Annotated[str | None, typer.Option(help="Only this sender's drafts.")] = None,
    flagged: Annotated[bool, typer.Option("--flagged", help="Only those with a flag or a warning.")] = False,
    needs_me: Annotated[bool, typer.Option("--needs-me", help="Only those that you may approve.")] = False,
    limit: Annotated[
        int | None, typer.Option(min=1, max=10**9, help="At most this many, newest first.")
    ] = None,
    json: Json = False,
) -> None:
    """List the replies that need an answer, and the drafts that wait for review."""
    with output.desk() as (desk, user):
        wanted = None if status == "all" else status
        words = partial(desk.inbox, user, search=search, company=company, person=person)
        listing = partial(words, batch=batch, sender=sender, flagged=flagged, needs_me=needs_me)
        is_filtered = any((search, company, person, batch, sender, flagged, needs_me))
        most = limit or (SCREENFUL + 1 if output.at_terminal() else None)
        found = listing(wanted, limit=most)
        lists_replies = status == "pending" and not (output.mode.json or is_filtered)
        if lists_replies and (came_in := desk.needs_attention(user, limit=views.LISTED_REPLIES + 1)):
            out.print(views.needing_attention(came_in))
        shown = found if most == limit else found[:SCREENFUL]
        output.emit(shown, views.inbox)
        if len(found) > len(shown):
            say(
                f"These are the newest {SCREENFUL}. Give --search or --limit, or walk them: baton review",
                "dim",
            )
        elif is_filtered and not (found or output.mode.json) and wanted and listing(None, limit=1):
            say("Drafts of another status match. To list them, add: --status all", "dim")


@app.command()
def submit(
    *,
    subject: Annotated[str, typer.Option(help="Needed if the kind has one, as mail does.")] = "",
    body_file: Annotated[Path, typer.Option(help=BODY_FILE)],
    to: Annotated[str | None, typer.Option(help="The recipient's address.")] = None,
    kind: Kind = None,
    evidence: Annotated[
        list[str] | None,
        typer.Option(metavar="SOURCE", help="A URL or a file that backs it. Repeat for more."),
    ] = None,
    sender: Sender = None,
    key: Key = None,
    json: Json = False,
) -> None:
    """Put a text of your own through the checks and up for review. No model runs."""
    body = output.read_text(body_file)
    with output.desk() as (desk, user):
        made = desk.submit(
            user, subject, body, to=to, sender=sender, kind=kind, sources=evidence or (), key=key
        )
        _report(_display(desk, user, made))


@app.command()
def show(ref: Ref, json: Json = False) -> None:
    """A version with its sources, flags and decisions, and what changed since the one before."""
    with output.desk() as (desk, user):
        _report(_display(desk, user, desk.show(user, ref)))


@app.command()
def approve(
    ref: Ref,
    note: Note = None,
    keep: Kept = None,
    batch: Annotated[str | None, typer.Option(hidden=True, callback=_never_a_batch)] = None,
    json: Json = False,
) -> int:
    """Approve exactly this version: deliver it or run its tool, once, or release it to copy."""
    with output.desk() as (desk, user):
        shown = _confirmed(desk, user, ref, "Approve")
        ref, seen = (shown.ref, shown.warnings) if shown else (ref, None)
        draft = _report(desk.approve(user, ref, note, keep=keep, seen=seen))
        _report_note(desk, draft, note, keep)
        _go_on(desk, user, draft)
    return int(draft.delivery is not None and draft.delivery.went_wrong)


@app.command()
def reject(
    ref: OptionalRef = None,
    note: Note = None,
    keep: Kept = None,
    batch: WholeBatch = None,
    json: Json = False,
) -> int:
    """Reject this version."""
    target = _one_of(ref, batch, keep)
    with output.desk() as (desk, user):
        if batch:
            return batches.show_sweep(desk.reject_batch(user, batch, note), "Rejected")
        draft = _report(desk.reject(user, _exact(desk, user, target, "Reject"), note, keep=keep))
        _report_note(desk, draft, note, keep)
        _go_on(desk, user, draft)
    return 0


@app.command()
def revise(
    ref: OptionalRef = None,
    *,
    note: Annotated[str, typer.Option(help="What the writer should change.")],
    keep: Kept = None,
    batch: WholeBatch = None,
    control: Annotated[
        Control | None, typer.Option(help="By default, that of the draft's last turn.")
    ] = None,
    json: Json = False,
) -> int:
    """Send this version back to the writer."""
    target = _one_of(ref, batch, keep)
    with output.desk() as (desk, user):
        if batch:
            return _revise_all(desk, user, batch, note, control)
        target = _exact(desk, user, target, "Send back")
        turn = desk.revise(user, target, note, keep=keep, control=control, wait=False)
        _report_kept(desk, keep)
        return conclude(watch(desk, user, turn))


@app.command()
def edit(
    ref: Ref,
    to: str | None = None,
    subject: str | None = None,
    body_file: Annotated[Path | None, typer.Option(help=BODY_FILE)] = None,
    values: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="An argument of a tool's call. Repeat for more."),
    ] = None,
    json: Json = False,
) -> None:
    """Change it yourself, with these options or in $EDITOR. The result is a new version."""
    arguments = _arguments(values or [])
    with output.desk() as (desk, user):
        if (to, subject, body_file) == (None, None, None) and not arguments:
            edited = editor.edit(desk, user, desk.show(user, ref))
        else:
            body = output.read_text(body_file) if body_file else None
            edited = desk.edit(user, ref, to=to, subject=subject, body=body, arguments=arguments)
        _report(_display(desk, user, edited))


@app.command()
def reopen(ref: Ref, json: Json = False) -> None:
    """Put the text of an expired, rejected or withdrawn version up for review again, as a new version."""
    with output.desk() as (desk, user):
        _report(desk.reopen(user, ref))


@app.command()
def withdraw(ref: OptionalRef = None, batch: WholeBatch = None, json: Json = False) -> int:
    """Close a review, and stop its message if it has not left."""
    target = _one_of(ref, batch)
    with output.desk() as (desk, user):
        if batch:
            return batches.show_sweep(desk.withdraw_batch(user, batch), "Withdrew")
        _report(desk.withdraw(user, target))
    return 0


def _one_of(ref: str | None, batch: str | None, keep: Keep | None = None) -> str:
    if (ref is None) == (not batch):
        raise InvalidInput("Give either a ref, such as 7k2m@2, or --batch ID.", code="usage")
    if batch and keep:
        raise InvalidInput(
            "--keep is for a note on one draft. For a batch, run `baton remember` first.", code="usage"
        )
    return ref or batch or ""


def _arguments(options: list[str]) -> dict[str, str]:
    found = {}
    for name, equals, value in (option.partition("=") for option in options):
        if not equals or name in found:
            raise InvalidInput("Give each argument once, as in: --set amount=20", code="usage")
        found[name] = value
    return found


def _go_on(desk: BlockingDesk, user: User, decided: Draft) -> None:
    for line in filter(None, map(views.next_step, go_on(desk, user, decided))):
        if not output.mode.json:
            say(line, "bold")


def _revise_all(desk: BlockingDesk, user: User, batch: str, note: str, control: Control | None) -> int:
    sweep = desk.revise_batch(user, batch, note, control=control, wait=False)
    ended = batches.follow(desk, user, sweep.batch)
    code = batches.show_sweep(sweep.model_copy(update={"batch": ended}), "Sent back")
    if failed := ended.unrevised:
        say(f"The writer made no new version of {failed.drafts:,}. {failed.reason}", "red", err)
        say("Run this again to ask once more.", "red", err)
    return 1 if failed else code


def _exact(desk: BlockingDesk, user: User, ref: str, verb: str) -> str:
    shown = _confirmed(desk, user, ref, verb)
    return shown.ref if shown else ref


def _confirmed(desk: BlockingDesk, user: User, ref: str, verb: str) -> Draft | None:
    """For a bare id at a terminal, show the newest version and ask to confirm it. Otherwise None."""
    if "@" in ref or not output.at_terminal():
        return None
    draft = _display(desk, user, desk.show(user, ref))
    typer.confirm(f"{verb} {draft.ref}?", abort=True)
    return draft


def _display(desk: BlockingDesk, user: User, draft: Draft) -> Draft:
    if not output.mode.json:
        previous = desk.show(user, draft.previous) if draft.previous else None
        out.print(views.draft(draft, previous, desk.thread_of(user, draft.ref)))
    return draft


def _report(draft: Draft) -> Draft:
    if output.mode.json:
        output.document(draft.model_dump(mode="json"))
    else:
        say(views.standing(draft))
    return draft


def _report_note(desk: BlockingDesk, draft: Draft, note: str | None, keep: Keep | None) -> None:
    if not keep and replies.loses_note(draft, note):
        say(replies.NOTE_NOT_KEPT, console=err)
    _report_kept(desk, keep)


def _report_kept(desk: BlockingDesk, keep: Keep | None) -> None:
    if keep:
        say(f"The note is kept for this {keep}. See it with: baton preferences", console=err)
        warn_if_unfollowed(desk.settings)


@app.command()
def review(
    batch: Annotated[str | None, typer.Option(metavar="ID", help="Only the drafts of this batch.")] = None,
    json: output.Json = False,
) -> None:
    """Walk through the drafts that wait, with one key for each decision."""
    if sys.platform == "win32" or not output.at_terminal():
        raise InvalidInput(
            "`baton review` needs a POSIX terminal, and prints no JSON. Use `baton inbox` and "
            "`baton show REF`, then `baton approve REF`, `reject`, `revise` or `edit`."
        )
    # Imported late: Windows has no termios.
    from baton.fronts.cli.keyboard import Keyboard
    from baton.fronts.cli.review_loop import ReviewLoop

    with output.desk() as (desk, user), Keyboard() as keyboard:
        ReviewLoop(desk, user, keyboard, batch).run()
