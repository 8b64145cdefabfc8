"""What a person's words ask about the recipient of a draft: someone else, or someone more.

Code reads this and not a model, as a wrong guess leaves two drafts that can both be sent.
"""

import re
from collections.abc import Collection
from typing import Literal

from baton.errors import InvalidInput
from baton.records import Record
from baton.text import address, addresses_in, company_domain, without_addresses

Intent = Literal["instead", "also", "content", "unclear"]

# In these patterns "@" stands for an address.
_SEND = r"(?:send|sent|go|goes|write|draft|e-?mail|mail|forward|redirect|do)"
_WHOM = r"(?:person|recipient|contact|guy|(?:e-?mail |mail )?address(?:ee)?)"
_THE = r"(?:the |her |his |their )?"
_NEAR = r"(?:[^.;!?\n@]|(?<=\b(?:mr|ms|dr))\.|(?<=\bmrs)\.){0,60}?"
_CLAUSE = r"(?:(?!\b(?:and|but|then)\b|, (?!@))[^.;!?\n@]|(?<=p\.s)\.){0,80}"
_CUES: list[tuple[Intent, str]] = [
    (
        "content",
        r"\b(?:mention|say|sign|quote|refer\w*|introduc\w+|recommend\w*|include|append|insert|put|p\.?s|b?cc"
        r"|remove|drop|delete|add(?! (?:a |the |another )?(?:recipient|second)))\b"
        rf"{_CLAUSE}(?<! to )(?<! for )@"
        r"|\b(?:(?:tell|ask|invite|point|give) (?:them|her|him)|(?:say|mention|add) (?:that|they)"
        rf"|repl(?:y|ies)|(?:reach|contact|e-?mail|write to) (?:me|us))\b{_CLAUSE}@"
        r"|\b(?:from|as|(?:my|our)(?: [\w-]+){0,3}(?<! to)(?<! for)[,:]?) @",
    ),
    (
        "instead",
        rf"@{_NEAR}\binstead\b|\b(?:instead|rather)\b{_NEAR}@|\b(?:re-?address|redirect|reroute)"
        rf"|\b(?:wrong|incorrect|old|correct|right|proper) (?:{_WHOM}|e-?mail|one)\b|\btypo\b|\bi meant?\b"
        rf"|\b(?:change|switch|swap|replace|update|fix|correct|set) {_THE}(?:{_WHOM}|e-?mail|to)\b"
        r"|@,? not\b|\bnot (?:to )?@|\b(?:has|have) left\b|\bno longer works\b|\bbounce[ds]\b"
        r"|\b(?:statt\w*|anstatt|falsche[rn]?|plutôt|au lieu|mauvaise?"
        r"|en (?:vez|lugar)|equivocad[oa]|invece)\b",
    ),
    (
        "also",
        rf"\b(?:also|additionally),? (?:please )?(?:{_SEND}|one|contact|reach|to|for)\b{_NEAR}@|\balso,? @"
        rf"|@{_NEAR}\b(?:too|as well|also)(?: please)?(?:[.,;!?]|$)|^\W*and (?:to |for |one )?{_NEAR}@"
        rf"|\b(?:another|second|separate|new|similar|same|one more|copy)\b(?! (?:{_WHOM}|e-?mail is)){_NEAR}@"
        rf"|\b(?:auch|aussi|également|también|anche)\b{_NEAR}@",
    ),
    (
        "instead",
        rf"^\W*(?:no|nope|sorry|oops|actually|wait|correction)\b{_NEAR}@"
        rf"|\b(?:{_SEND}|address|make) (?:it|this|that|the \w+(?: one)?|\w+@\d+)\b{_NEAR}@"
        rf"|\b(?:send|go|goes|going) to\b{_NEAR}@|\b(?:should|must|needs to|has to) be\b{_NEAR}@"
        rf"|\b(?:use|try|it['’]?s|it is) @|\b(?:{_WHOM}|e-?mail)(?: is|:) @",
    ),
    ("also", rf"\b(?:write|draft|reach out|note|e-?mail|message|contact)\b{_NEAR}@"),
]
_SOMEONE_ELSE = re.compile(
    rf"\b(?:wrong|incorrect) (?:{_WHOM}|e-?mail(?=[.,;!]|$))|\bre-?address\b"
    rf"|\b(?:change|switch|update|fix|correct) {_THE}(?:recipient|e-?mail address|address\W*$)"
    rf"|\b(?:send|sent|go|forward|use)\b{_NEAR}\b(?:different|another|other|new|work|private) {_WHOM}"
    rf"|\b(?:send|sent|go|forward)\b(?: it| this| that| the \w+)? to\b{_NEAR}\b(?:instead|else)\b"
)


class Wish(Record):
    """`named` holds the addresses that are new. With "instead" and none, one must be asked for."""

    intent: Intent
    named: list[str]


def wish_in(words: str, known: Collection[str | None] = ()) -> Wish:
    """`known` holds the addresses that are no news, such as the draft's recipient."""
    named = [found for found in addresses_in(words) if found not in known]
    marked = without_addresses(words, "@").casefold()
    intent = next((intent for intent, cue in _CUES if re.search(cue, marked)), "unclear")
    if not named:
        mistyped = intent == "instead" and re.search(r"\w@[^\W\d]", marked)
        lacking = not addresses_in(words) and _SOMEONE_ELSE.search(marked)
        return Wish(intent="instead" if mistyped or lacking else "content", named=[])
    if intent == "content" and len(named) > 1:
        intent = "unclear"
    alone = not re.search(r"\w", re.sub(r"\b(?:to|please)\b", "", marked))
    if alone and company_domain(named[0]) in set(map(company_domain, known)) - {None}:
        intent = "instead"
    return Wish(intent=intent, named=named)


def named_in_note(note: str, known: Collection[str | None]) -> str | None:
    """The new recipient that a reviewer's note asks for, if any. An unclear one is refused."""
    wish = wish_in(note, known)
    if wish.intent == "content":
        return None
    if wish.intent == "instead" and len(wish.named) == 1:
        return address(wish.named[0])
    if not wish.named:
        raise InvalidInput(
            'The note asks for another recipient and gives no address. Write "send it to ADDRESS instead".'
        )
    raise InvalidInput(
        f"The note names {' and '.join(wish.named[:3])}, but a draft has one recipient. To change it, write "
        '"send it to ADDRESS instead". To have an address in the text, write "mention ADDRESS". '
        "For a second draft, ask in a chat."
    )
