"""Read an operator's words as edits. Every clause must be understood, so that none is silently skipped."""

import re
from collections.abc import Callable, Iterator

from baton.models.extractive.note import LANGUAGES
from baton.models.extractive.prose import QUOTATION, unquoted
from baton.models.extractive.recipient import name_in, name_told
from baton.models.extractive.revision import Beyond, Revision
from baton.recipients import wish_in
from baton.text import addresses_in

Edit = Callable[[Revision, re.Match[str]], None]

_TONGUES = "|".join(LANGUAGES) + (
    "|italian|portuguese|dutch|polish|czech|swedish|danish|norwegian|finnish|greek|turkish|russian|ukrainian"
    "|romanian|hungarian|arabic|hebrew|hindi|bengali|chinese|mandarin|japanese|korean|vietnamese|thai"
    "|indonesian|malay|catalan|welsh|persian|swahili|italiano|português"
)
LANGUAGE = re.compile(
    rf"(?:\b(?:in|into|auf|en|translated?(?: \w+)? to|make it|use|switch to) |^)({_TONGUES})\b"
    r"(?=$|[,.;:!?)]| (?:please|is|then|instead|and|to|for|about|at|with|from|version)\b)",
    re.IGNORECASE,
)
_QUOTED = r"(?:[\"“„«]|(?<!\w)['‘])(.{1,600}?)(?:[\"”“»]|['’](?!\w))"
_BREAK = re.compile(
    rf"{QUOTATION.pattern}|(?<!\w)'[^'\n]{{1,600}}'(?!\w)|\b(?:Mrs?|Ms|Dr|Prof)\. "
    r"|(?P<gap>[.,;!?] |\n| (?:and|but|then) )"
)
# Code changes the sender and the signature, so the text can stay.
_OTHER_SENDER = re.compile(r"\b(?:send|sign) (?:it|this|that) (?:from|as)\b|\bsender\b", re.IGNORECASE)
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth")
_PLEASANTRY = re.compile(
    r"(?:\b(?:please|thanks|thank you|ok|okay|yes|no|hi|good|great|nice|fine|looks?|actually|also|now|sorry"
    r"|hmm|but|oops|wait|typo|almost|otherwise|this|that|is|it|s|i like|as"
    r"|keep (?:the rest|everything else|my edits?))\b|\W)*+",
    re.IGNORECASE,
)
_REMOVE = (
    r"\b(?:remove|drop|delete|omit|lose|(?:take|leave|cut) out|cut(?= the (?!length))|get rid of"
    r"|(?:don['’]?t|do not) mention) (?:the )?(?:(?:sentence|line|part|bit|mention|reference)s? \w+ )?"
    r"(.{1,200}?)(?: sentence| line| points?)?\W?$"
)
_SHORTER = (
    r"\b(?:short(?:er|en)?|brief(?:er)?|concise|trim|tight(?:er|en)|condense|cut (?:it|down|the length)"
    r"|kürzer|too long|wordy|fewer words)\b"
)
_LONGER = r"\b(?:longer|lengthen|expand|too (?:short|brief)|more detail\w*|flesh)\b"
_FORMAL = r"\b(?:formal(?:ly)?|professional|polite|(?:less|too) (?:casual|informal|chatty|friendly))\b"
_WARM = (
    r"\b(?:(?:less|too) (?:formal|stiff|cold)"
    r"|(?<!too )(?<!less )(?:warm(?:er)?|friendl(?:y|ier)|casual|informal))\b"
)
_OTHER_FACT = (
    r"\b(?:another|different|other|better|new|change the|swap the) (?:fact|quote|angle|hook)\b"
    r"|\b(?:try again|redo|rewrite it)\W*$"
)
_MENTION = r"\b(?:mention|(?:talk|something|fact|sentence|line|one) about|focus on|lead with|refer to) (.+)"
_ADD = rf"\b(?:add|append|insert|include|say|end with)\b[^\"“']{{0,30}}{_QUOTED}"
_SWAP = rf"\b(?:replace|change|swap) {_QUOTED} (?:with|to|for|by) {_QUOTED}"

# The first rule that matches a clause is its meaning.
_RULES: dict[str, Edit] = {
    rf"\bsubject\b[^\"“']{{0,30}}{_QUOTED}": lambda draft, found: draft.set_subject(found[1]),
    r"\bsubject(?: line)?(?: to| should be| should say|:) (.+)": (
        lambda draft, found: draft.set_subject(found[1])
    ),
    _SWAP: lambda draft, found: draft.swap(found[1], found[2]),
    _ADD: lambda draft, found: draft.add_sentence(found[1]),
    r"\bsubject\b": lambda draft, _: _refuse("needs the new subject word for word, in quotation marks"),
    _REMOVE: lambda draft, found: draft.drop(found[1]),
    r"\b(?:don['’]?t|not(?! \S+@)|never|no longer)\b": lambda draft, _: _refuse("cannot make that change"),
    _MENTION: lambda draft, found: draft.mention(found[1]),
    _LONGER: lambda draft, _: draft.lengthen(),
    _SHORTER: lambda draft, _: draft.shorten(),
    _WARM: lambda draft, _: draft.set_tone("warm"),
    _FORMAL: lambda draft, _: draft.set_tone("formal"),
    r"\b(?:proof|credibility|track record)\b": lambda draft, _: draft.add_proof(),
    r"\badd (?:another|a second|one more|a) (?:fact|quote)\b": lambda draft, _: draft.add_fact(),
    r"\bfact (?:number |no\.? |#)?(\d{1,3})\b": lambda draft, found: draft.use_fact(int(found[1])),
    rf"\b({'|'.join(_ORDINALS)}) (?:fact|quote)\b": (
        lambda draft, found: draft.use_fact(_ORDINALS.index(found[1].casefold()) + 1)
    ),
    _OTHER_FACT: lambda draft, _: draft.other_fact(),
    # Every revision already brings the facts up to date, which is all that this asks.
    r"\b(?:write|draft)(?: it)?(?: again| now)?\W*$": lambda draft, _: None,
}


def apply(change: str, draft: Revision) -> None:
    """Raises `Beyond` if any part of the change cannot be made."""
    clauses = [clause for clause in _clauses(change) if not _PLEASANTRY.fullmatch(clause)]
    done: list[Edit] = []
    if not clauses or not all(_apply_clause(clause, draft, done) for clause in clauses):
        raise Beyond("cannot make that change")


def _apply_clause(clause: str, draft: Revision, done: list[Edit]) -> bool:
    said = unquoted(clause)
    if language := LANGUAGE.search(said):
        draft.translate(language[1])
    if name := name_told(clause):
        draft.greet(name)
    if (readdressed := bool(addresses_in(said))) and not name and not clause.startswith("not "):
        _readdress(said, draft)
    for pattern, edit in _RULES.items():
        if found := re.search(pattern, clause, re.IGNORECASE):
            # "Too long, make it shorter" asks for one thing.
            if found.groups() or edit not in done:
                edit(draft, found)
                done.append(edit)
            return True
    other_people = readdressed or _OTHER_SENDER.search(said) or wish_in(said).intent == "instead"
    return bool(language or name or other_people)


def _readdress(clause: str, draft: Revision) -> None:
    """Code changes the recipient. The note only has to stop greeting the old one."""
    name = name_in(clause, draft.material.company)
    if name or draft.note.having("named_greeting"):
        draft.greet(name)


def _clauses(change: str) -> Iterator[str]:
    start = 0
    for found in _BREAK.finditer(change):
        if found["gap"]:
            yield change[start : found.start()].strip()
            start = found.end()
    yield change[start:].strip()


def _refuse(reason: str) -> None:
    raise Beyond(reason)
