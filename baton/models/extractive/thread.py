"""Follow-ups and answers by rule: seeing that one is asked for, and filling their templates."""

import re

from baton.models.extractive.brief import Brief, use
from baton.models.extractive.note import PARAGRAPH, Line, Material, Note, as_sentence
from baton.models.extractive.prose import sentences, unquoted
from baton.models.in_process import Choice
from baton.replies import WHICH_THREAD
from baton.text import addresses_in, one_line

TO_WRITER = "transfer_to_writer_in_thread"
MOST_QUESTION_CHARS = 300

_FOLLOW_UP = re.compile(
    r"\b(?:follow[- ]?ups?|follow (?:\w+ )up|nudge|chase|nachfassen|relance)\b", re.IGNORECASE
)
_ANSWER = re.compile(
    r"\b(?:(?:draft|write)(?: \w+){0,2} (?:answer|reply|response)|(?:reply|respond) to)\b"
    r"|(?:^|[,.;:!] |\band |\bplease )answer\b",
    re.IGNORECASE,
)
_EVERYONE = re.compile(r"\b(?:those|everyone|everybody|anyone|all|both|whoever|the rest)\b", re.IGNORECASE)
_DICTATED = re.compile(
    r"\b(?:say(?:ing)?|tell (?:her|him|them))(?: that)?:? [\"“]?([^\"”]{3,})", re.IGNORECASE
)
_BLANK = re.compile(r"\[[^\[\]\d][^\[\]]*\]")


def route(brief: Brief, message: str) -> Choice | None:
    """Triage's choice, if the message asks for a follow-up or an answer."""
    addresses = addresses_in(unquoted(message))
    if brief["earlier"].endswith(WHICH_THREAD):
        message = brief["earlier"].rpartition("operator: ")[2].partition("\n")[0]
    said = unquoted(message)
    kind = "reply" if _ANSWER.search(said) else "follow_up" if _FOLLOW_UP.search(said) else None
    # "Make the follow-up shorter" is a change, and "a follow-up call" on a new site is a goal.
    is_new = not re.search(r"\b(?:the|that|this) follow", said, re.IGNORECASE) and not re.search(
        r"https?://", said
    )
    if not (kind and is_new and TO_WRITER in brief.tools):
        return None
    if kind == "follow_up" and (len(addresses) > 1 or (_EVERYONE.search(said) and not addresses)):
        return use("follow_up_several", contacts=addresses or None)
    return use(TO_WRITER, kind=kind, contact=next(iter(addresses), None))


def question_for_operator(brief: Brief, wish: str) -> str | None:
    """What they asked, if nothing that the operator has said answers it."""
    if brief.value("thread", "Write") != "reply" or brief["previous"] or _told(brief, wish):
        return None
    asked = _their_questions(brief)
    return f"They ask: “{asked}” What shall I tell them?" if asked else None


def write(brief: Brief, material: Material, wish: str) -> Note:
    ours = Note.read(PARAGRAPH + brief["our_mail"].partition("\n")[2])
    language, first = ours.language, ours.lines[0]

    def line(part: str, **slots: str) -> Line:
        return Line.of(part, language, "plain", PARAGRAPH, **slots)

    greeting = first if first.text.endswith((",", ":")) else line("greeting")
    question = Line.of("question", language, "short", PARAGRAPH)
    if brief.value("thread", "Write") == "follow_up":
        rest = [line("again"), *_something_new(brief, material, language), question]
    else:
        told = _told(brief, wish)
        # Rules cannot tell a yes from a no, so they propose a call only to someone who asks something.
        rest = [line("thanks"), Line(as_sentence(told), PARAGRAPH) if told else line("blank")]
        rest += [question] if _their_questions(brief) else []
    return Note(brief.value("thread", "Subject"), [greeting, *rest])


def filled(brief: Brief, wish: str) -> Note | None:
    """The previous draft with the operator's words in its placeholder, if it has one."""
    note = Note.read(brief["previous"])
    blank = next((line for line in note.lines if _BLANK.fullmatch(line.text)), None)
    if not (blank and brief["thread"]):
        return None
    note.put(blank, Line(as_sentence(_told(brief, wish))))
    return note


def _something_new(brief: Brief, material: Material, language: str) -> list[Line]:
    """A proof or a fact that no mail of the thread has used."""
    if proof := next((one for one in material.proof if one.rstrip(".") not in brief["our_mail"]), None):
        return [Line(proof)]
    unused = [fact.text for fact in material.facts if fact.text not in brief["our_mail"]]
    return [Line.of("more", language, quote=quote) for quote in unused[:1]]


def _told(brief: Brief, wish: str) -> str:
    dictated = _DICTATED.search(wish or brief["request"])
    return one_line(dictated[1] if dictated else wish)


def _their_questions(brief: Brief) -> str:
    theirs = one_line(brief["their_mail"].partition("\n")[2])
    return " ".join(one for one in sentences(theirs) if one.endswith("?"))[:MOST_QUESTION_CHARS]
