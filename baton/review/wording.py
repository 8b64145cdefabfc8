"""The text of a version, cleaned and checked in the same way whoever wrote it."""

import re
from collections.abc import Callable, Iterable
from functools import partial

from baton.errors import InvalidInput
from baton.evidence import checks
from baton.records import UNLISTED, Assignment, Claims, Contact, Flag, Flags, Record, Research, bounded_flags
from baton.review import senders
from baton.settings.mail import Sender
from baton.text import one_line, plain

MAX_SUBJECT_CHARS = 200
MAX_BODY_CHARS = 20_000
MAX_GREETED_WORDS = 4
# The kind of flag that the approver puts on a sentence.
MEANING = "meaning"
# The flags that say that some words have no source.
_UNSOURCED = (
    "number",
    "money",
    "date",
    "name",
    "link",
    "address",
    "offer",
    "negation",
    "citation",
    "placeholder",
    "unsupported",
    MEANING,
    UNLISTED,
)


class Wording(Record):
    subject: str
    text: str
    claims: Claims
    sender_claims: Claims
    flags: Flags
    risk: str | None = None
    model: str | None = None
    prompt_hash: str | None = None

    def flagged(self, kind: str, text: str) -> "Wording":
        return self.adding([Flag(kind=kind, text=text)])

    def adding(self, flags: Iterable[Flag]) -> "Wording":
        return self.model_copy(update={"flags": bounded_flags(list(dict.fromkeys([*self.flags, *flags])))})


def check(subject: str, text: str, assignment: Assignment, research: Research, sender: Sender) -> Wording:
    """Citation marks such as [2] are taken out of the text and become its claims' sources."""
    return _checked(subject, text, _grounds(assignment, research, sender), lambda subject, body: ())


def mend_and_check(
    subject: str, text: str, assignment: Assignment, research: Research, sender: Sender
) -> Wording:
    """Check a model's text, after taking out its markup and sign-off. A person's text is never mended."""
    from baton.evidence.checks import formatting

    signers = [sender.name, sender.name.partition(" ")[0], sender.company, sender.address]
    signers += sender.signature.splitlines()
    # Text that is far too long is refused as it is.
    if len(text) <= 2 * MAX_BODY_CHARS:
        text = formatting.plain_body(plain(text), signers)
    grounds = _grounds(assignment, research, sender)
    return _checked(
        formatting.plain_subject(subject),
        text,
        grounds,
        partial(formatting.check_formatting, signers=signers),
    )


def sure_flags(words: Wording, assignment: Assignment, research: Research, sender: Sender) -> list[Flag]:
    """Those of its flags that need no model's judgement."""
    return checks.surely_right(words.flags, _grounds(assignment, research, sender)) if words.flags else []


def readdressed(words: Wording, before: str, names: str) -> Wording:
    """Flag a greeting that is unchanged though the recipient is new, unless `names` holds whom it greets."""
    greeting = words.text.partition("\n")[0]
    greeted = [word for word in re.findall(r"[^\W\d_]{3,}", greeting)[1:] if word.istitle()]
    is_greeting = greeting.endswith((",", "!", ":")) and 0 < len(greeted) <= MAX_GREETED_WORDS
    if not (is_greeting and before.startswith(greeting)) or any(w.lower() in names.lower() for w in greeted):
        return words
    flag = Flag(
        kind="greeting", text="The recipient has changed, but the greeting has not.", sentence=greeting
    )
    return words.adding([flag])


def remembering(assignment: Assignment, flags: Iterable[Flag], told_before: list[str]) -> Assignment:
    """The assignment with these flags on record, so that no later note can back what they name."""
    unsourced = [flag for flag in flags if flag.kind in _UNSOURCED]
    if not unsourced:
        return assignment
    flagged = bounded_flags(list({flag.text: flag for flag in (*assignment.flagged, *unsourced)}.values()))
    early = assignment.told_before_flags if assignment.flagged else told_before
    return assignment.model_copy(update={"flagged": flagged, "told_before_flags": early})


def _checked(
    subject: str, text: str, grounds: "checks.Grounds", more_flags: Callable[[str, str], Iterable[Flag]]
) -> Wording:
    subject, text = one_line(subject), plain(text)
    for name, value, limit in (("subject", subject, MAX_SUBJECT_CHARS), ("body", text, MAX_BODY_CHARS)):
        if not 0 < len(value) <= limit:
            raise InvalidInput(f"The {name} has {len(value):,} characters. It must have 1 to {limit:,}.")
    checked = checks.check_draft(subject, text, grounds)
    return Wording(
        subject=subject,
        text=checked.body,
        claims=checked.claims,
        sender_claims=checked.sender_claims,
        flags=[*checked.flags, *more_flags(subject, checked.body)],
    )


def _grounds(assignment: Assignment, research: Research, sender: Sender) -> "checks.Grounds":
    names = [assignment.to, research.source, research.company, *(one.name for one in research.people)]
    if sender is not senders.UNSET:
        names += [sender.name, sender.company, sender.address, sender.signature]
    return checks.Grounds(
        facts=research.facts,
        profile=senders.statements(sender),
        sender=sender.company,
        prospect=[research.company, (assignment.to or "").rpartition("@")[2]],
        told=assignment.told,
        flagged=assignment.flagged,
        told_before_flags=assignment.told_before_flags,
        contact=assignment.contact or Contact(),
        names=list(filter(None, names)),
    )
