"""Commands for what was spent, and what came of it."""

from typing import Annotated, cast

import typer
from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from baton.delivery.outcomes import MailCounts, MailReport
from baton.desk.usage import BREAKDOWNS, Balance, UsageReport
from baton.fronts.cli import output
from baton.fronts.cli.output import Json
from baton.persistence.prompt_stats import PromptShare
from baton.persistence.usage import Breakdown, Sum
from baton.settings.sections import format_amount
from baton.text import one_line

app = typer.Typer()


@app.command()
def usage(
    by: Annotated[
        list[str] | None, typer.Option(metavar="|".join(BREAKDOWNS), help="Only this breakdown. Repeatable.")
    ] = None,
    since: Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help="The first day, in UTC.")] = None,
    until: Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help="The last day, in UTC.")] = None,
    batch: Annotated[str | None, typer.Option(metavar="ID", help="Only this batch.")] = None,
    json: Json = False,
) -> None:
    """Show calls, tokens and cost, what is left of the budgets, and how drafts and sent mail fared."""
    with output.desk() as (desk, user):
        breakdowns = cast(list[Breakdown], by) or BREAKDOWNS
        output.emit(desk.usage(user, breakdowns, since=since, until=until, batch=batch), _report)


def _report(report: UsageReport) -> RenderableType:
    spent = _table(report) if report.total.calls else "No model calls."
    title = [Text("\nDrafts approved unedited, by prompt and model", "bold")] if report.prompts else []
    mail: list[RenderableType] = ["", _mail(report.mail)] if report.mail.total.sent else []
    return Group(spent, *map(_balance, report.budgets), *title, *map(_fared, report.prompts), *mail)


def _mail(report: MailReport) -> Table:
    figures = (Column(title, justify="right") for title in ("Sent", "Replied", "Bounced", "Opted out"))
    table = Table(Column("Notes and follow-ups", overflow="fold"), *figures, box=None, pad_edge=False)
    for grouping, shares in report.by.items():
        table.add_row(f"By {grouping}", style="bold")
        for share in shares:
            table.add_row(Text(f"  {one_line(share.name or '(none)')}"), *_rates(share))
    table.add_row("Total", *_rates(report.total), style="bold")
    return table


def _rates(mail: MailCounts) -> list[str]:
    counts = (mail.replied, mail.bounced, mail.opted_out)
    return [f"{mail.sent:,}", *(f"{count:,} ({count / mail.sent:.0%})" for count in counts)]


def _table(report: UsageReport) -> Table:
    titles = ("Calls", "Tokens in", "Cached", "Tokens out", "Cost")
    figures = (Column(title, justify="right") for title in titles)
    table = Table(Column("", overflow="fold"), *figures, box=None, pad_edge=False)
    for breakdown, shares in report.by.items():
        table.add_row(f"By {breakdown}", style="bold")
        for share in shares:
            table.add_row(Text(f"  {one_line(share.name)}"), *_figures(share))
    table.add_row("Total", *_figures(report.total), style="bold")
    return table


def _figures(used: Sum) -> list[str]:
    counts = (used.calls, used.input_tokens, used.cached_tokens, used.output_tokens)
    return [*(f"{count:,}" for count in counts), _cost(used)]


def _cost(used: Sum) -> str:
    if used.cost_usd is not None:
        return f"${used.cost_usd:,.4f}"
    return f"${used.known_cost_usd:,.4f} + unknown" if used.known_cost_usd else "unknown"


def _balance(balance: Balance) -> str:
    left, limit = (format_amount(amount, balance.unit) for amount in (balance.left, balance.limit))
    return f"{left} left of {limit} ({balance.setting})"


def _fared(one: PromptShare) -> Text:
    origin = one.origin or ("single agent" if one.agent == "single" else "not in use")
    setup = f"{one.prompt_hash} ({origin}), {one_line(one.model)}, last on {one.last_written_at:%Y-%m-%d}"
    counted = f"{one.approved_unedited:,} of {one.decided:,}"
    share = "none decided" if one.share is None else f"{one.share:.0%} ({counted})"
    others = f"{one.edited:,} edited, {one.revised:,} revised, {one.rejected:,} rejected"
    return Text.assemble(f"  {setup}\n    ", (share, "bold"), f": {others}; {one.undecided:,} undecided")
