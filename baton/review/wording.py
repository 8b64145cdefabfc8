"""The text of a version, cleaned and checked in the same way whoever wrote it."""

from baton.errors import InvalidInput
from baton.evidence import checks
from baton.records import Assignment, Claim, Contact, Flag, Record, Research
from baton.review import senders
from baton.settings.sections import Sender
from baton.text import one_line, plain

MAX_SUBJECT_CHARS = 200
MAX_BODY_CHARS = 20_000


class Wording(Record):
    subject: str
    text: str
    claims: list[Claim]
    sender_claims: list[Claim]
    flags: list[Flag]
    risk: str | None = None
    model: str | None = None
    prompt_hash: str | None = None

    def flagged(self, kind: str, text: str) -> "Wording":
        return self.model_copy(update={"flags": [*self.flags, Flag(kind=kind, text=text)]})


def check(subject: str, text: str, assignment: Assignment, research: Research, sender: Sender) -> Wording:
    """Citation marks such as [2] are taken out of the text and become its claims' sources."""
    subject, text = one_line(subject), plain(text)
    for name, value, limit in (("subject", subject, MAX_SUBJECT_CHARS), ("body", text, MAX_BODY_CHARS)):
        if not 0 < len(value) <= limit:
            raise InvalidInput(f"The {name} has {len(value):,} characters. It must have 1 to {limit:,}.")
    checked = checks.check_draft(subject, text, _grounds(assignment, research, sender))
    return Wording(
        subject=subject,
        text=checked.body,
        claims=checked.claims,
        sender_claims=checked.sender_claims,
        flags=checked.flags,
    )


def _grounds(assignment: Assignment, research: Research, sender: Sender) -> "checks.Grounds":
    names = [assignment.to, research.source, research.company]
    if sender is not senders.UNSET:
        names += [sender.name, sender.company, sender.address, sender.signature]
    return checks.Grounds(
        facts=research.facts,
        profile=list(filter(None, (sender.offer, *sender.proof_points))),
        sender=sender.company,
        prospect=[research.company, (assignment.to or "").rpartition("@")[2]],
        told=assignment.told,
        contact=assignment.contact or Contact(),
        names=list(filter(None, names)),
    )
