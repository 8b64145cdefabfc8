"""Records as a person reads them in a terminal."""

import json
import re
import textwrap
from collections.abc import Sequence
from itertools import pairwise

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.panel import Panel
from rich.table import Column, Table
from rich.text import Text

from baton import differences, replies
from baton.delivery.threads import ThreadMessage
from baton.fronts import draft_labels, reply_lines, thread_labels
from baton.records import Account, Claim, Decision, Draft, Event, ProposedCall, Received, Turn
from baton.text import counted, one_line, plain

AGENT_STYLES = {
    "triage": "cyan",
    "researcher": "blue",
    "writer": "magenta",
    "approver": "yellow",
    "single": "green",
}
STATUS_STYLES = {"pending": "yellow", "approved": "green", "rejected": "red"}
LINE_STYLES = {"correction": "bold yellow", "source": "dim"}
WIDTH = 100
EXCERPT_CHARS = 300
LISTED_REPLIES = 10

_COMMAND = re.compile(r"(?:^|[ `])(?:baton |/)[a-z]")


def draft(
    shown: Draft, previous: Draft | None = None, thread: Sequence[ThreadMessage] = ()
) -> RenderableType:
    parts = [*_thread_so_far(shown, thread), _message(shown)]
    parts += _titled("Sources", [_claim(number, claim) for number, claim in enumerate(shown.claims, 1)])
    parts += _titled("From the sender", [_sender_claim(claim) for claim in shown.sender_claims])
    parts += _titled("Flags", [Text(f"! {flag.kind}: {plain(flag.text)}", "red") for flag in shown.flags])
    parts += _titled("The approval agent notes", [Text(shown.risk)] if shown.risk else [])
    if previous:
        parts += _titled(
            f"Changes since {previous.ref}", [*map(_decision, previous.decisions), _changes(previous, shown)]
        )
    return Group(*parts, *_titled("Decisions", [*map(_decision, shown.decisions)]))


def reply(turn: Turn, width: int | None) -> Text:
    """The reply and its suggestions. Lines are wrapped at words, but for those with a command to copy."""
    lines = []
    for kind, text in reply_lines.of(plain(turn.reply)):
        if width and not _COMMAND.search(text):
            indent = "  " if kind in ("item", "source") else ""
            text = textwrap.fill(
                text,
                min(width, WIDTH),
                subsequent_indent=indent,
                break_long_words=False,
                break_on_hyphens=False,
            )
        lines.append(Text(text, LINE_STYLES.get(kind, "")))
    if turn.suggestions:
        lines.append(Text(f"\n{reply_lines.SUGGESTED}", "dim"))
        lines += [Text(one_line(command), "bold") for command in turn.suggestions]
    return Text("\n").join(lines)


def standing(shown: Draft) -> str:
    """A text that is released comes once more, with no frame or marks, so that it can be copied."""
    released = f"\n{shown.body}" if shown.action == "copy" and shown.status == "approved" else ""
    return "\n".join(filter(None, (replies.state(shown), next_step(shown), released)))


def next_step(shown: Draft) -> str:
    if shown.status != "pending":
        return ""
    edit = "edit --set NAME=VALUE" if shown.call else "edit"
    return f"Decide with: baton approve {shown.ref}   (or reject, revise, {edit})"


def inbox(drafts: Sequence[Draft]) -> RenderableType:
    if not drafts:
        return "No drafts."
    table = table_of("Ref", "Status", "To", "Subject", "Flags", "Written (UTC)")
    for listed in drafts:
        status: str = listed.delivery.state if listed.delivery else listed.status
        status = {"sent": "ran", "sending": "running"}.get(status, status) if listed.call else status
        if status == "pending" and listed.approvals_needed > 1:
            status = f"{len(listed.approvers)} of {listed.approvals_needed} approvals"
        table.add_row(
            listed.ref,
            Text(status, STATUS_STYLES.get(listed.status, "")),
            listed.to or ("-" if listed.action == "email" else replies.destination(listed)),
            Text(listed.title),
            Text(str(len(listed.flags) or ""), "red"),
            f"{listed.created_at:%b %d %H:%M}",
        )
    return table


def needing_attention(listed: Sequence[Received]) -> RenderableType:
    """The first few of the replies that need an answer, and of the mail that holds ours."""
    lines = [
        Text.assemble(
            (str(mail.contact), "bold"),
            f"  {thread_labels.theirs(mail)}",
            (", unread" if mail.holds_mail else "", "red"),
            (f"  {one_line(mail.text or mail.subject)}", "dim"),
            no_wrap=True,
            overflow="ellipsis",
        )
        for mail in listed[:LISTED_REPLIES]
    ]
    more = "These are the newest. " if listed[LISTED_REPLIES:] else ""
    advice = Text(f"{more}Read one with `baton thread ADDRESS`, and answer with `baton answer ADDRESS`.")
    return Group(*_titled("Came in and needs you", [*lines, advice]), "")


def mail_heading(message: ThreadMessage) -> Text:
    when = f"{message.at:%Y-%m-%d %H:%M} UTC"
    if mail := message.received:
        sender = one_line(mail.from_address or "an unknown sender")
        return Text(f"← {thread_labels.theirs(mail)} from {sender}, {when} (#{mail.id})", "cyan")
    state = "" if message.state == "sent" else f", {message.state}"
    return Text(f"→ {thread_labels.ours(message.kind)} {message.ref} to {message.to}, {when}{state}", "green")


def accounts(listed: Sequence[Account]) -> RenderableType:
    table = table_of("Name", "Roles", "Email", "Slack", "Token")
    for account in listed:
        token = f"until {account.expires_at:%Y-%m-%d %H:%M} UTC" if account.expires_at else "does not expire"
        standing = "disabled" if account.disabled else token
        table.add_row(account.name, ", ".join(account.roles), account.email, account.slack_id, standing)
    return table if listed else "No users are registered. Add one with: baton users add NAME --role reviewer"


def timeline(events: Sequence[Event], full: bool) -> RenderableType:
    table = table_of("#", "Agent", "Event", "What", "Tokens", "ms")
    for event in events:
        tokens = f"{event.input_tokens}+{event.output_tokens}" if event.input_tokens else ""
        what = plain(_whole(event)) if full else one_line(summary(event))[:160]
        table.add_row(
            str(event.seq),
            Text(event.agent or "", AGENT_STYLES.get(event.agent or "", "")),
            event.type,
            Text(what, "red" if event.status == "failed" else ""),
            tokens,
            str(event.elapsed_ms or ""),
        )
    return table


def summary(event: Event) -> str:
    keys = (
        "text",
        "doing",
        "tool",
        "url",
        "urls",
        "skipped",
        "called",
        "to",
        "reasons",
        "ref",
        "action",
        "state",
        "user",
        "reply",
        "error",
    )
    values = [event.data[key] for key in keys if event.data.get(key)]
    return " · ".join(", ".join(value) if isinstance(value, list) else str(value) for value in values)


def step(event: Event) -> Text:
    agent = event.agent or ""
    return Text.assemble(
        (f"{agent:>10}", f"bold {AGENT_STYLES.get(agent, '')}"), "  ", one_line(event.data["doing"])
    )


def receipt(turn: Turn) -> str:
    usage = turn.usage
    model = replies.model_label(turn.model)
    spent = [f"model {model}", counted(usage.calls, "call")] if usage.calls else []
    if usage.input_tokens:
        spent.append(f"{usage.input_tokens + usage.output_tokens:,} tokens")
    if usage.cost_usd:
        spent.append(f"${usage.cost_usd:.4f}")
    return " · ".join([f"conversation {turn.conversation}", *spent])


def _thread_so_far(shown: Draft, thread: Sequence[ThreadMessage]) -> list[RenderableType]:
    """The other mail of a draft's thread, cut short unless it is unread."""
    lines = []
    for message in thread:
        if message.received or message.ref != shown.ref:
            excerpt = one_line(message.text)
            if len(excerpt) > EXCERPT_CHARS and not (message.received and message.received.holds_mail):
                excerpt = f"{excerpt[:EXCERPT_CHARS]} …"
            lines += [mail_heading(message), Text(f"│ {excerpt}")]
    return _titled(f"Thread (in full: baton thread {shown.to})", lines)


def _message(shown: Draft) -> Panel:
    lines = [
        Text.assemble((f"{name:<9}", "dim"), (value, "bold" if name in ("Subject", "Tool") else ""))
        for name, value in draft_labels.headers(shown).items()
    ]
    origin = (
        f"written by {shown.model}" if shown.model and not shown.edited_by else draft_labels.origin(shown)
    )
    if shown.call:
        body, below = _arguments(shown.call), draft_labels.RUNS_THE_TOOL if shown.status == "pending" else ""
    else:
        body, below = _marked(shown), shown.footer
    return Panel(
        Group(*lines, "", body, *[Text(f"\n{below}", "dim")] * bool(below)),
        title=Text.assemble((shown.ref, "bold"), f" {shown.status}"),
        subtitle=Text(f"{origin} · conversation {shown.conversation} · hash {shown.hash[:8]}"),
        title_align="left",
        subtitle_align="right",
        border_style=STATUS_STYLES.get(shown.status, "dim"),
        width=WIDTH,
    )


def _arguments(call: ProposedCall) -> RenderableType:
    table = Table.grid(Column(style="cyan", overflow="fold"), Column(overflow="fold"), padding=(0, 2))
    for name, value in call.fields.items():
        table.add_row(Text(one_line(name)), Text(value) if value else Text("(empty)", "dim"))
    return table if call.fields else "It has no arguments."


def _marked(shown: Draft) -> Text:
    marked = shown.text
    for number, claim in enumerate(shown.claims, 1):
        marked = marked.replace(claim.text, claim.text + _mark(number), 1)
    body = Text(marked)
    body.highlight_words([claim.text for claim in shown.claims], "cyan")
    body.highlight_words([flag.sentence for flag in shown.flags if flag.sentence], "red underline")
    return body


def _claim(number: int, claim: Claim) -> RenderableType:
    table = Table.grid(Column(style="cyan", no_wrap=True), Column(overflow="fold"), padding=(0, 1))
    for source in claim.sources:
        table.add_row(
            _mark(number),
            Text.assemble(f"“{plain(source.quote)}”\n", (plain(draft_labels.where_from(source)), "dim")),
        )
    return table


def _mark(number: int) -> str:
    """A source's number in superscript, which nobody will take for part of the message."""
    return str(number).translate(str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹"))


def _sender_claim(claim: Claim) -> Text:
    return Text.assemble(
        claim.text, (f" ({', '.join(dict.fromkeys(map(draft_labels.where_from, claim.sources)))})", "dim")
    )


def _changes(old: Draft, new: Draft) -> Text:
    text = Text()
    for (change, words), (then, _) in pairwise([*differences.between(old, new), ("same", "")]):
        core, space = words.rstrip(), words[len(words.rstrip()) :]
        if (change, then) == ("removed", "added"):
            space = space and " "
        if change == "same":
            text.append(words if len(words) < 100 else f"{words[:40]} … {words[-40:]}", "dim")
        else:
            # The brackets say it where there is no colour.
            text.append(
                *((f"[-{core}-]", "red") if change == "removed" else (f"{{+{core}+}}", "green"))
            ).append(space)
    return text


def _whole(event: Event) -> str:
    shown = {
        key: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for key, value in event.data.items()
    }
    return "\n".join(f"{key}: {value}" for key, value in shown.items())


def _decision(made: Decision) -> Text:
    note = f": {made.note}" if made.note else ""
    return Text(f"{made.verdict} by {made.reviewer} ({made.auth}), {made.at:%Y-%m-%d %H:%M} UTC{note}")


def _titled(title: str, lines: Sequence[RenderableType]) -> list[RenderableType]:
    return [Text(title, "bold"), Padding.indent(Group(*lines), 2)] if lines else []


def table_of(*headings: str) -> Table:
    table = Table(box=None, pad_edge=False, header_style="dim")
    for heading in headings:
        table.add_column(
            heading,
            overflow="fold",
            no_wrap=heading not in ("To", "Subject", "What", "Roles", "Email", "Token", "Address", "Who"),
        )
    return table
