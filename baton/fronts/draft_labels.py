"""The words around a draft of any kind, for the fronts that show it as text."""

from baton import replies
from baton.records import OUTREACH, Draft, ProposedCall, Source
from baton.text import one_line

DESCRIPTION_CHARS = 300
RUNS_THE_TOOL = "Approving runs the tool, once, with exactly these arguments."


def noun(draft: Draft) -> str:
    return "Tool call" if draft.call else "Draft"


def headers(draft: Draft) -> dict[str, str]:
    """Only mail has a sender, and says so when it lacks a recipient."""
    if call := draft.call:
        does = one_line(call.description)
        does = does if len(does) <= DESCRIPTION_CHARS else f"{does[:DESCRIPTION_CHARS]}…"
        found = {"Tool": call.tool, "Does": does, "Agent": call.agent}
    else:
        is_mail = draft.action == "email"
        found = {
            "Kind": "" if draft.kind in OUTREACH else draft.kind.replace("_", " "),
            "From": draft.from_header if is_mail else "",
            "To": draft.to or ("nobody yet" if is_mail else ""),
            "Subject": draft.subject,
        }
    return {name: value for name, value in found.items() if value}


def content(draft: Draft) -> str:
    """All that would be sent, copied or run."""
    if not draft.call:
        return draft.body
    return "\n".join(f"{name}: {value}" for name, value in arguments(draft.call)) or "It has no arguments."


def arguments(call: ProposedCall) -> list[tuple[str, str]]:
    """A value's further lines are marked, so that none can pass for another argument."""
    return [(one_line(name), value.replace("\n", "\n│ ") or "(empty)") for name, value in call.fields.items()]


def origin(draft: Draft) -> str:
    if draft.by_hand:
        return draft.by_hand
    if draft.submitted_by:
        return f"submitted by {draft.submitted_by}"
    return f"written by {replies.model_label(draft.model or 'a model')}"


def where_from(source: Source) -> str:
    return replies.supplied_by(source.url) or source.url
