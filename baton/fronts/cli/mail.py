"""The commands for outgoing mail and notifications, and `doctor`, which checks the set-up."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from baton import replies
from baton.batches.sheets import MAX_BYTES, Upload
from baton.batches.suppressions import Imported
from baton.delivery.holds import Pause
from baton.delivery.notifications import Notification
from baton.delivery.states import DeliveryReport, Resolution
from baton.delivery.suppression import Suppressing, Suppression
from baton.desk.doctor import Finding
from baton.errors import InvalidInput, StoreError
from baton.fronts.cli import output
from baton.fronts.cli.batches import Encoding, named_columns
from baton.fronts.cli.output import Json
from baton.fronts.cli.turns import go_on
from baton.records import WENT_WRONG

app = typer.Typer()

LISTED_LINES = 20
HOW_TO_RESOLVE = (
    "For an uncertain one, look in the sender's Sent folder, the server's log or the tool's records first.\n"
    "Resolve with: baton deliveries REF sent|not-sent|retry --attempt N"
)


@app.command()
def deliveries(
    ref: Annotated[str | None, typer.Argument(help="A failed or uncertain delivery to resolve.")] = None,
    outcome: Annotated[Resolution | None, typer.Argument(help="What became of it.")] = None,
    attempt: Annotated[
        int | None, typer.Option(metavar="N", help="The attempt that you saw. Refused if there was another.")
    ] = None,
    finished: Annotated[bool, typer.Option("--all", help="List sent and cancelled ones too.")] = False,
    json: Json = False,
) -> int:
    """List the mail that is held or needs a person, or resolve one delivery."""
    with output.desk() as (desk, user):
        if ref is None:
            output.emit(desk.deliveries(user, finished=finished), _deliveries)
            return 0
        if outcome is None:
            raise InvalidInput(f"Say what became of it: baton deliveries {ref} sent|not-sent|retry")
        draft = desk.resolve_delivery(user, ref, outcome, attempt=attempt)
        output.emit(draft, replies.state)
        go_on(desk, user, draft)
    state = draft.delivery.state if draft.delivery else None
    return int(outcome == "retry" and state in WENT_WRONG)


@app.command()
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
        output.emit(listed, _notifications)
    return int(retry and any(one.state in ("queued", "failed") for one in listed))


@app.command()
def suppress(
    entries: Annotated[list[str] | None, typer.Argument(help="Addresses or domains.")] = None,
    file: Annotated[Path | None, typer.Option(help="Import a list, CSV or xlsx, or - for input.")] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FIELD=HEADER",
            help="Say which column holds email or domain, or give sheet=NAME. "
            "opted_out= takes every row, even one marked as not opted out.",
        ),
    ] = None,
    encoding: Encoding = None,
    remove: Annotated[str | None, typer.Option(metavar="ENTRY", help="Take one off the list.")] = None,
    reason: str = "",
    json: Json = False,
) -> None:
    """Never write to these addresses or domains. With none, show the list.

    A file needs no header. Under one, a person's own addresses and any domains are read, but not an owner's.

    In a workbook, sheets named like "Unsubscribed" are read. --column sheet=NAME picks another.

    --column opted_out= takes every row, even those marked as not opted out.
    """
    if sum(map(bool, (entries, file, remove))) > 1:
        raise InvalidInput("Give entries, --file or --remove, but only one of them.")
    if (column or encoding) and not file:
        raise InvalidInput("--column and --encoding say how to read a file. Name one with --file.")
    with output.desk() as (desk, user):
        if entries:
            output.emit(desk.suppress(user, entries, reason), _added)
        elif file:
            listed = Upload("The input", sys.stdin.buffer.read(MAX_BYTES + 1)) if str(file) == "-" else file
            columns = named_columns(column or [])
            done = desk.import_suppressions(user, listed, reason, columns=columns, encoding=encoding)
            output.emit(done, _imported)
        elif remove:
            output.emit(desk.unsuppress(user, remove), lambda gone: f"{gone.entry} is off the list.")
        else:
            output.emit(desk.suppressions(user), _suppressions)


@app.command()
def pause(
    lift: Annotated[bool, typer.Option("--lift", help="Let mail go again, from held senders too.")] = False,
    reason: str = "",
    json: Json = False,
) -> None:
    """Hold all mail, in every process, until the pause is lifted."""
    with output.desk() as (desk, user):
        output.emit(desk.lift_pause(user) if lift else desk.pause(user, reason), _pause)


@app.command()
def doctor(json: Json = False) -> int:
    """Check the database, each model, mail log-in and MCP server, and say what to fix.

    A model on a server does an example job of about 12 calls, which its provider charges for.
    """
    try:
        with output.desk() as (desk, user):
            findings = desk.doctor(user)
    except StoreError as error:
        fix = "Check BATON_DATABASE_URL and BATON_HOME. Nothing else was checked."
        findings = [Finding(check="database", ok=False, detail=f"{error}\n{fix}")]
    output.emit(findings, _findings)
    return int(not all(finding.ok for finding in findings))


def _deliveries(reports: Sequence[DeliveryReport]) -> RenderableType:
    if not reports:
        return "No mail is held or needs a person."
    lines = []
    for report in reports:
        retry = f" Next try: {report.retry_at:%Y-%m-%d %H:%M} UTC." if report.retry_at else ""
        state = (report.state, "red" if report.needs_person else "")
        what = f"call of {report.subject}" if report.action == "tool" else report.to or "-"
        attempt = f"  attempt {report.attempts}" if report.attempts else ""
        lines.append(Text.assemble((report.ref, "bold"), "  ", state, f"  {what}{attempt}"))
        lines.append(Text(f"  {report.receipt or report.subject}{retry}", "dim"))
    if any(report.needs_person for report in reports):
        lines.append(Text(HOW_TO_RESOLVE))
    return Text("\n").join(lines)


def _added(result: Suppressing) -> str:
    return f"Added {result.added:,}; {result.known:,} on the list already."


def _imported(result: Imported) -> str:
    said = [_added(result)]
    if result.skipped:
        said.append(f"Skipped for want of a valid address or domain: {_lines(result.skipped)}.")
    if result.unmarked:
        said.append(f"Left out, as they are not marked as opted out: {_lines(result.unmarked)}.")
        said.append("To suppress those too, give --column opted_out=")
    return "\n".join([*said, result.warning] if result.warning else said)


def _lines(numbers: list[int]) -> str:
    more = f" and {len(numbers) - LISTED_LINES:,} more" if numbers[LISTED_LINES:] else ""
    return f"line {', '.join(map(str, numbers[:LISTED_LINES]))}{more}"


def _suppressions(listed: Sequence[Suppression]) -> str:
    lines = (f"{item.created_at:%Y-%m-%d}  {item.entry or '(forgotten)'}  {item.reason}" for item in listed)
    return "\n".join(lines) or "The suppression list is empty."


def _pause(current: Pause) -> str:
    if current.paused:
        return "All mail is held. Lift the pause with: baton pause --lift"
    return "Mail is no longer paused. What was held goes with `baton worker`, or now with: baton resume"


def _findings(findings: Sequence[Finding]) -> RenderableType:
    table = Table.grid(padding=(0, 2))
    for finding in findings:
        verdict = Text("ok", "green") if finding.ok else Text("FAILED", "red")
        table.add_row(verdict, finding.check, Text(finding.detail, overflow="fold"))
    return table


def _notifications(listed: Sequence[Notification]) -> RenderableType:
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
