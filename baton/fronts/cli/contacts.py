"""The commands for contacts and their threads."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated

import typer
from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from baton.delivery.contacts import ContactStatus, ContactSummary
from baton.delivery.threads import Thread, ThreadMessage
from baton.fronts import thread_labels as labels
from baton.fronts.cli import output, views
from baton.fronts.cli.output import Json, out, say
from baton.text import one_line, plain

SCREENFUL = 50

app = typer.Typer()


@app.command()
def contacts(
    status: ContactStatus | None = None,
    search: Annotated[str, typer.Option(help="Words of the address, the name or the company.")] = "",
    limit: Annotated[int | None, typer.Option(min=1, max=10**9, help="At most this many.")] = None,
    json: Json = False,
) -> None:
    """List everyone who has a draft or has had mail, and where things stand."""
    with output.desk() as (desk, user):
        if limit or not output.at_terminal():
            return output.emit(desk.contacts(user, status=status, search=search, limit=limit), _contacts)
        found = desk.contacts(user, status=status, search=search, limit=SCREENFUL + 1)
        out.print(_contacts(found[:SCREENFUL]))
        if len(found) > SCREENFUL:
            say(f"These are the newest {SCREENFUL}. For more, give --limit, --status or --search.", "dim")
        return None


@app.command()
def thread(address: str, json: Json = False) -> None:
    """Show all that went to an address and came back, oldest first."""
    with output.desk() as (desk, user):
        output.emit(desk.thread(user, address), _thread)


def _contacts(listed: Sequence[ContactSummary]) -> RenderableType:
    if not listed:
        return "No contacts."
    table = views.table_of("Address", "Who", "Status", "Last sent", "Follow-up due")
    for one in listed:
        who = "(someone else's)" if one.restricted else _who(one)
        table.add_row(one.address, who, one.status, _day(one.last_sent_at), _day(one.follow_up_due_at))
    return table


def _thread(shown: Thread) -> RenderableType:
    contact = shown.contact
    facts = [
        _who(contact),
        contact.status,
        f"last sent {_day(contact.last_sent_at)}" if contact.last_sent_at else None,
        f"follow-up due {_day(contact.follow_up_due_at)}" if contact.follow_up_due_at else None,
    ]
    parts: list[RenderableType] = [Text(" · ".join([contact.address, *filter(None, facts)]), "bold")]
    if contact.restricted:
        parts.append(labels.RESTRICTED)
    for message in shown.messages:
        parts += ["", views.mail_heading(message), Padding.indent(_text(message), 2)]
    for draft in shown.unsent:
        parts += ["", Text(f"{labels.ours(draft.kind)} {draft.ref} is not sent: {draft.state}.", "yellow")]
    return Group(*parts)


def _text(message: ThreadMessage) -> RenderableType:
    """Received text stands behind a bar, so that it cannot pass for a line of Baton's."""
    if (mail := message.received) is None:
        return Text.assemble((message.subject, "dim"), "\n", message.text)
    quoted = (f"│ {line}" for line in [one_line(mail.subject), *plain(mail.text).splitlines()] if line)
    remarks = [Text(one_line(remark), "dim") for remark in labels.remarks(mail)]
    held = [Text(labels.HELD, "red")] if mail.holds_mail else []
    return Group(Text("\n".join(quoted)), *remarks, *held)


def _who(contact: ContactSummary) -> str:
    return one_line(", ".join(filter(None, (contact.name, contact.company))))


def _day(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d}" if moment else ""
