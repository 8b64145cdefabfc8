"""What Baton says in a conversation. Whatever concerns drafts and sends is written here, from records."""

from collections.abc import Mapping, Sequence

from baton import next_steps
from baton.records import (
    EXTRACTIVE,
    NOT_REVISED,
    SUPPLIED,
    Action,
    DeliveryState,
    Draft,
    PublishedAddress,
    Received,
    Research,
    Source,
    User,
)
from baton.text import counted, one_line, plain

NOTHING_DONE = "Nothing was drafted or sent."
NOTHING_CHANGED = "Nothing was drafted, changed or sent just now."
NOT_A_DRAFT = "That text is no draft: it has not been checked, and cannot be approved or sent."
NO_BUTTON = "A suggested command was left out, as it did not come from your own words or drafts. See /help."
NO_ATTACHMENTS = "Baton cannot attach files. It can put a link in the text, if you give one."
NO_COPIES = "Baton cannot add cc or bcc: a draft has one recipient."
NO_SCHEDULING = "Baton cannot send at a chosen time. Mail leaves once it is approved, so approve it then."
NOBODY_TO_FOLLOW_UP = "There is nobody to write a follow-up to."
FACTS_LISTED = "Listed the facts found."
NOTE_NOT_KEPT = "Your note was not recorded, as this answer made no new decision."
WHICH_ADDRESS = "Which address should it go to?"
WHICH_DRAFT = "Which draft do you mean?"
WHICH_SENDER = "Whom is it from?"
WHICH_THREAD = "Whose thread do you mean?"
QUESTIONS = {"address": WHICH_ADDRESS, "draft": WHICH_DRAFT, "sender": WHICH_SENDER}
START_ROWS = 'Shall I start? Say "yes", or for instance "do the first three".'
LISTED_DRAFTS = 10
NOTE_CHARS = 200
REASON_CHARS = 2_000

_DONE = {"email": "sent", "transport": "sent", "copy": "released", "tool": "run"}
_NOT_YET = {
    "email": "Nothing has been sent.",
    "transport": "Nothing has been sent.",
    "copy": "Once it is approved, you can copy it. Baton sends it nowhere.",
    "tool": "The tool has not run.",
}


def model_label(model: str) -> str:
    return f"{model} (rules and a template, not an LLM)" if model == EXTRACTIVE else model


def state(draft: Draft) -> str:
    """Where one version stands, in a sentence or two."""
    who = " and ".join(decision.reviewer for decision in draft.decisions if decision.counts)
    if draft.status == "pending":
        so_far = f" It needs {draft.approvals_needed} approvals{who and f', and has that of {who}'}."
        count = so_far if draft.approvals_needed > 1 else ""
        if len(draft.approvers) >= draft.approvals_needed:
            count = f" A warning has gone, so the approval of {who} is enough. To close it, approve it again."
        return f"{draft.ref} is waiting for review.{count}{_warned(draft)} {_NOT_YET[draft.action]}"
    if draft.status == "approved":
        return f"{draft.ref} was approved by {who}.{_warned(draft)} {_delivery(draft)}"
    outcome = {
        "rejected": f"was rejected by {draft.decisions[-1].reviewer if who else ''}",
        "changes_requested": "was sent back for changes",
        "superseded": "was replaced by a newer version",
        "expired": "expired before it was decided",
        "withdrawn": "was withdrawn",
    }[draft.status]
    return f"{draft.ref} {outcome}. It will not be {_DONE[draft.action]}."


def loses_note(draft: Draft, note: str | None) -> bool:
    """Whether no decision holds this note, as when it came with a repeat, which changes nothing."""
    return one_line(note or "") not in ("", *(one_line(made.note or "") for made in draft.decisions))


def _warned(draft: Draft) -> str:
    """Whoever approves by ref may have read the draft before a warning arose, or not at all."""
    label = "Warning" if draft.status == "pending" else "Warning at the time"
    return "".join(f" {label}: {text}" for text in draft.warnings) if draft.decisions else ""


def _delivery(draft: Draft) -> str:
    if draft.action == "copy":
        return "It is released to copy. Baton sends it nowhere."
    if draft.delivery is None:
        return "It has no recipient, so nothing was sent."
    if draft.action != "email":
        return f"{_not_mail(draft.action, draft.delivery.state)} {draft.delivery.receipt or ''}".rstrip()
    as_file = (draft.delivery.receipt or "").endswith(".eml")
    outcome = {
        "queued": f"It is queued for {draft.to}.",
        "sending": f"It is being sent to {draft.to}.",
        "sent": f"Delivered for {draft.to}{' to the outbox folder, not by mail' if as_file else ''}:",
        "failed": "It was not sent:",
        "uncertain": "It may or may not have been sent:",
        "cancelled": "It was not sent:",
    }[draft.delivery.state]
    return f"{outcome} {draft.delivery.receipt or ''}".rstrip()


def _not_mail(action: Action, state: DeliveryState) -> str:
    if state == "sent":
        return "It has run, with this result:" if action == "tool" else "Its transport took it:"
    return {
        "queued": "It is queued.",
        "sending": f"It is being {_DONE[action]}.",
        "uncertain": f"It may or may not have been {_DONE[action]}:",
    }.get(state, f"It was not {_DONE[action]}:")


def called(draft: Draft) -> str:
    assert draft.call
    return f"The {draft.call.agent} agent wants to call {draft.call.tool}, which needs approval."


def after_call(reply: str, call: Draft) -> str:
    """The reply of the turn that went on from a call, without code's words on what became of the call."""
    return "\n".join(filter(None, (part.strip() for part in reply.split(state(call), 1))))


def how_to_decide(ref: str) -> str:
    return f"To decide: /approve {ref}, /reject {ref} or /revise {ref} NOTE"


def start_rows(count: int) -> str:
    return f"{counted(count, 'row')} to do, and none is started. {START_ROWS}"


def rows_left(count: int) -> str:
    return f'{counted(count, "row")} not done. To go on, or to try again, say "do the rest".'


def kept(refs: Sequence[str]) -> str:
    return f"What was written stays: {', '.join(refs)}."


def readdressed(draft: Draft, old: str) -> str:
    return f"It now goes to {draft.to}, and not to {old}. There is no second draft."


def beside(other: Draft) -> str:
    return (
        f"This is a second draft: {other.ref} {destination(other)} is waiting too. "
        f"To drop that one: /withdraw {other.ref}"
    )


def cancelled(user: User) -> str:
    return f"Cancelled by {user.name}."


def not_revised(reviewer: str, note: str, reason: str) -> str:
    asked = one_line(note if len(note) <= NOTE_CHARS else f"{note[:NOTE_CHARS]}…")
    return f"{reviewer} asked for changes (“{asked}”), and none were made. {one_line(reason)[:REASON_CHARS]}"


def after_failed_revision(draft: Draft) -> str:
    if draft.status == "pending" and any(flag.kind == NOT_REVISED for flag in draft.flags):
        return f"It is back in the inbox as {draft.ref}, unchanged. {next_steps.SHOW(ref=draft.ref)}"
    if draft.status != "changes_requested":
        return state(draft)
    return f"{draft.ref} is out of the inbox. {next_steps.REOPEN(ref=draft.ref)}"


def listed(draft: Draft) -> str:
    warnings = "".join(f"\n  Warning: {text}" for text in draft.warnings)
    return f"- {draft.ref} {destination(draft)}: {draft.title}{warnings}"


def destination(draft: Draft) -> str:
    """Whom it goes to or, if it needs no recipient, what it is."""
    if draft.to or draft.action == "email":
        return f"to {draft.to or 'nobody yet'}"
    return "(tool call)" if draft.action == "tool" else f"({draft.kind.replace('_', ' ')})"


def waiting(drafts: Sequence[Draft]) -> str:
    """Pass one more than `LISTED_DRAFTS`, so that it can say when there are more."""
    if not drafts:
        return "Nothing is waiting for review."
    lines = map(listed, drafts[:LISTED_DRAFTS])
    rest = [next_steps.MORE_WAITING()] if len(drafts) > LISTED_DRAFTS else []
    return "\n".join(["Waiting for review:", *lines, *rest, how_to_decide(drafts[0].ref)])


def sources(cited: Mapping[int, Source]) -> str:
    return "\n".join(["Sources:", *(f"[{n}] “{one.quote}” {one.url}" for n, one in cited.items())])


def assessment(found: Research) -> list[str]:
    """What research holds besides its facts."""
    people = (f"{one.name} ({one.role})" if one.role else one.name for one in found.people)
    parts = {
        "Fit": found.fit and f"{found.fit.verdict}. {found.fit.reason}",
        "Angle": found.angle,
        "Site's language": found.language,
        "People": "; ".join(people),
    }
    return [f"{label}: {text}" for label, text in parts.items() if text]


def poor_fit(found: Research, sender: str) -> str | None:
    """The verdict, if it is poor and was reached for this sender."""
    if not found.fit or found.fit.verdict != "poor" or found.sender != sender:
        return None
    return f"The researcher finds {found.company} a poor fit. {found.fit.reason}".strip()


def shall_it_go_to(person: PublishedAddress) -> str:
    whom = f"{person.address} ({person.label}), from their site"
    return f'It has no recipient yet. Shall it go to {whom}? Say "yes".'


def published(found: Research) -> list[str]:
    """The site's addresses, numbered as the operator may pick them."""
    lines = [
        f"{number}. {one.address}{one.label and f' ({one.label})'}"
        for number, one in enumerate(found.addresses, 1)
    ]
    return ["The site publishes these addresses:", *lines] if lines else []


def supplied_by(url: str) -> str | None:
    """What to show in place of a source's URL, if a user handed it in and Baton fetched nothing."""
    return f"supplied by {url.removeprefix(SUPPLIED)}" if url.startswith(SUPPLIED) else None


def facts(research: Research) -> str:
    lines = [f"Facts on {research.company}:" if research.company else "Facts:"]
    for number, fact in enumerate(research.facts, 1):
        urls = ", ".join(dict.fromkeys(source.url for source in fact.sources))
        source = "from the operator" if fact.origin == "operator" else urls
        source = supplied_by(urls) or source
        lines.append(f"{number}. {fact.text} ({f'{fact.date}, ' if fact.date else ''}{source})")
    return "\n".join([*lines, *assessment(research), *published(research)])


def received(mail: Received, *, whole: bool = False) -> str:
    """What came in and what followed from it. `whole` adds its text, quoted."""
    number = f"{mail.id}: " if mail.id else ""
    about = (
        f" about {', '.join(mail.addresses[:3])}" if mail.addresses not in ([], [mail.from_address]) else ""
    )
    who = f" from {mail.from_address}" if mail.from_address else ""
    lines = [
        f"{number}{mail.kind.replace('_', ' ')}{who}{about}{f', to {mail.ref}' if mail.ref else ''}.",
        mail.duplicate and "It was taken in before.",
        mail.note,
        mail.suppressed and f"No more mail goes to {' or '.join(mail.suppressed)}.",
        mail.read_by and f"Read by {mail.read_by}.",
        mail.undone_by and f"{mail.undone_by} undid what was inferred from it.",
    ]
    said = [" ".join(line for line in lines if isinstance(line, str) and line)]
    if whole:
        said += [f"> {line}" for line in (mail.subject, *mail.text.splitlines()) if line]
    if mail.holds_mail:
        said.append(f"Mail to them waits. {next_steps.MARK_RECEIVED(id=mail.id)}")
    return plain("\n".join(said))
