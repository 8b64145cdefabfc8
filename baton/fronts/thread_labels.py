"""What the terminal and the console call a contact's status and each kind of mail."""

from baton.delivery.contacts import ContactStatus
from baton.records import Received

STATUSES: dict[ContactStatus, str] = {
    "drafted": "Drafted",
    "sent": "No reply yet",
    "replied": "Replied",
    "away": "Away",
    "bounced": "Bounced",
    "opted_out": "Opted out",
}
RESTRICTED = "This is someone else’s contact, so you see only its status and date."
HELD = "Mail to them is held until someone has read this."
_KINDS = {"email": "Note", "follow_up": "Follow-up", "reply": "Answer"}
_RECEIVED = {"opt_out": "Opt-out", "auto_reply": "Auto-reply", "other": "Other mail"}


def ours(kind: str) -> str:
    return _KINDS.get(kind, kind.replace("_", " ").capitalize())


def theirs(mail: Received) -> str:
    if mail.kind == "opt_out" and mail.holds_mail and not mail.suppressed:
        return "Possible opt-out"
    return _RECEIVED.get(mail.kind, mail.kind.replace("_", " ").capitalize())


def remarks(mail: Received) -> list[str]:
    """What a reader should know of received mail, besides its text."""
    said = [
        mail.note,
        mail.pasted_by and f"Pasted by {mail.pasted_by}.",
        mail.read_by and f"Read by {mail.read_by}.",
        f"{mail.undone_by} undid what was inferred from it."
        if mail.undone_by
        else mail.suppressed and f"It put {', '.join(mail.suppressed)} on the suppression list.",
    ]
    return [one for one in said if isinstance(one, str) and one]
