"""The text of a version, cleaned and checked in the same way whoever wrote it."""

import re
from collections.abc import Callable, Iterable
from functools import partial

from baton.errors import InvalidInput
from baton.evidence import checks
from baton.records import (
    UNLISTED,
    Assignment,
    Claims,
    Contact,
    Flag,
    Flags,
    Record,
    Research,
    Source,
    bounded_flags,
)
from baton.review import senders
from baton.review.links import Correspondence
from baton.settings.kinds import CHECKS, EMAIL, Kind
from baton.settings.mail import Sender
from baton.text import one_line, plain

MAX_SUBJECT_CHARS = 200
MAX_BODY_CHARS = 20_000
MAX_GREETED_WORDS = 4
# How much of a received mail a model is shown, and so may rest a claim on.
MAX_REPLY_CHARS = 4_000
# The kind of flag that the approver puts on a sentence.
MEANING = "meaning"
NO_THREAD = Correspondence()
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


def check(
    subject: str,
    text: str,
    assignment: Assignment,
    research: Research,
    sender: Sender,
    thread: Correspondence = NO_THREAD,
    kind: Kind = EMAIL,
) -> Wording:
    """Citation marks such as [2] are taken out of the text and become its claims' sources."""
    grounds = _grounds(assignment, research, sender, thread)
    words = _checked(subject, text, kind, grounds, lambda subject, body: ())
    return _in_thread(words, thread)


def mend_and_check(
    subject: str,
    text: str,
    assignment: Assignment,
    research: Research,
    sender: Sender,
    thread: Correspondence = NO_THREAD,
    kind: Kind = EMAIL,
) -> Wording:
    """Check a model's text, after taking out its markup and sign-off. A person's text is never mended."""
    from baton.evidence.checks import formatting

    signers = _signers(kind, sender)
    # Text that is far too long is refused as it is.
    if len(text) <= 2 * MAX_BODY_CHARS and "formatting" in kind.checks:
        text = formatting.plain_body(plain(text), signers)
    grounds = _grounds(assignment, research, sender, thread)
    words = _checked(
        thread.subject or formatting.plain_subject(subject),
        text,
        kind,
        grounds,
        partial(formatting.check_formatting, signers=signers),
    )
    return _in_thread(words, thread)


def with_formatting_flags(words: Wording, kind: Kind, sender: Sender) -> Wording:
    """For a program's text, which is not mended, and which may hold a model's markup or sign-off."""
    from baton.evidence.checks import formatting

    found = formatting.check_formatting(words.subject, words.text, _signers(kind, sender))
    return words.adding(found if "formatting" in kind.checks else ())


def sure_flags(
    words: Wording,
    assignment: Assignment,
    research: Research,
    sender: Sender,
    thread: Correspondence = NO_THREAD,
) -> list[Flag]:
    """Those of its flags that need no model's judgement."""
    return (
        checks.surely_right(words.flags, _grounds(assignment, research, sender, thread))
        if words.flags
        else []
    )


def readdressed(words: Wording, before: str, names: str) -> Wording:
    """Flag a greeting that is unchanged though the recipient is new, unless `names` holds whom it greets."""
    greeting = words.text.partition("\n")[0]
    greeted = _greeted(words.text)
    if not (greeted and before.startswith(greeting)) or any(w.lower() in names.lower() for w in greeted):
        return words
    flag = Flag(
        kind="greeting", text="The recipient has changed, but the greeting has not.", sentence=greeting
    )
    return words.adding([flag])


def remembering(assignment: Assignment, flags: Iterable[Flag], told_before: list[str]) -> Assignment:
    """The assignment with these flags on record, so that no later note can back what they name."""
    unsourced = without_blanks([flag for flag in flags if flag.kind in _UNSOURCED], assignment)
    if not unsourced:
        return assignment
    flagged = bounded_flags(list({flag.text: flag for flag in (*assignment.flagged, *unsourced)}.values()))
    early = assignment.told_before_flags if assignment.flagged else told_before
    return assignment.model_copy(update={"flagged": flagged, "told_before_flags": early})


def without_blanks(flags: list[Flag], assignment: Assignment) -> list[Flag]:
    """The flags, less those on an answer's placeholders, which wait for what only the operator knows."""
    if not (assignment.link and assignment.link.kind == "reply"):
        return flags
    blank = {flag.sentence for flag in flags if flag.kind == "placeholder"}
    vague = ("placeholder", "unsupported", MEANING)
    return [flag for flag in flags if not (flag.sentence in blank and flag.kind in vague)]


def _signers(kind: Kind, sender: Sender) -> list[str]:
    """The names with which a text might be signed. None, if Baton adds nothing below it."""
    names = [sender.name, sender.name.partition(" ")[0], sender.company, sender.address]
    return [*names, *sender.signature.splitlines()] if kind.opt_out or kind.footer else []


def _greeted(text: str) -> list[str]:
    """The names in the first line, if that is a greeting."""
    greeting = text.partition("\n")[0]
    names = [word for word in re.findall(r"[^\W\d_]{3,}", greeting)[1:] if word.istitle()]
    return names if greeting.endswith((",", "!", ":")) and len(names) <= MAX_GREETED_WORDS else []


def _in_thread(words: Wording, thread: Correspondence) -> Wording:
    """A thread's subject was reviewed with its first note, and cannot be changed, so it gets no flag."""
    if not thread.subject or words.subject in words.text:
        return words
    return words.model_copy(update={"flags": [one for one in words.flags if one.sentence != words.subject]})


def _checked(
    subject: str,
    text: str,
    kind: Kind,
    grounds: "checks.Grounds",
    more_flags: Callable[[str, str], Iterable[Flag]],
) -> Wording:
    subject, text = one_line(subject), plain(text)
    parts = ("subject", subject, int(kind.has_subject), MAX_SUBJECT_CHARS), ("body", text, 1, MAX_BODY_CHARS)
    for name, value, least, most in parts:
        if not least <= len(value) <= most:
            size = f"has {len(value):,} characters" if value else "is empty"
            raise InvalidInput(f"The {name} {size}. It must have {least} to {most:,} characters.")
    checked = checks.check_draft(subject, text, grounds)
    flags = [*checked.flags, *more_flags(subject, checked.body)]
    return Wording(
        subject=subject,
        text=checked.body,
        claims=checked.claims,
        sender_claims=checked.sender_claims,
        flags=[flag for flag in flags if flag.kind in kind.checks or flag.kind not in CHECKS],
    )


def _grounds(
    assignment: Assignment, research: Research, sender: Sender, thread: Correspondence
) -> "checks.Grounds":
    names = [assignment.to, research.source, research.company, *(one.name for one in research.people)]
    names += [name for one in thread.messages if one.direction == "out" for name in _greeted(one.text)]
    people = list(filter(None, names))
    if sender is not senders.UNSET:
        names += [sender.name, sender.company, sender.address, sender.signature]
    return checks.Grounds(
        facts=research.facts,
        profile=senders.statements(sender),
        sender=sender.company,
        signer=sender.name,
        people=people,
        prospect=[research.company, (assignment.to or "").rpartition("@")[2]],
        received=[Source(url=f"mail:{one.ref}", quote=one.text[:MAX_REPLY_CHARS]) for one in thread.replies],
        told=[*thread.told, *assignment.vouched],
        flagged=assignment.flagged,
        told_before_flags=[*thread.told, *assignment.told_before_flags],
        contact=assignment.contact or Contact(),
        names=list(filter(None, names)),
    )
