"""What a person's words ask about the recipient of a draft: someone else, or someone more.

Code reads this and not a model, as a wrong guess leaves two drafts that can both be sent.
"""

import re
from collections.abc import Collection
from typing import Literal

from baton.errors import InvalidInput
from baton.records import Record
from baton.text import OwnWords, address, addresses_in, company_domain, without_addresses

Intent = Literal["instead", "also", "content", "unclear"]

# In these patterns "@" stands for an address.
_SEND = r"(?:send|sent|go|goes|write|draft|e-?mail|mail|forward|redirect|do)"
_WHOM = r"(?:person|recipient|contact|guy|(?:e-?mail |mail )?address(?:ee)?)"
_THE = r"(?:the |her |his |their )?"
_NEAR = r"(?:[^.;!?\n@]|(?<=\b(?:mr|ms|dr))\.|(?<=\bmrs)\.){0,60}?"
_CLAUSE = r"(?:(?!\b(?:and|but|then)\b|, (?!@|too\b|as well\b))[^.;!?\n@]|(?<=p\.s)\.){0,80}"
_IT = r"(?:it|this|that|the \w+(?: one)?|\w+@\d+)"

_AS_RECIPIENT = r"@ (?:as the (?:new )?recipient|in the to\b)"
_AS_FURTHER_RECIPIENT = r"@ as (?:a second|another|an? (?:extra|additional)) recipient"
_FOR_THE_TEXT = (
    r"\b(?:mention|say|sign|quote|refer\w*|introduc\w+|recommend\w*|include|append|insert|put|p\.?s|b?cc"
    r"|remove|drop|delete|add(?! (?:a |the |another )?(?:recipient|second)))\b"
    rf"{_CLAUSE}(?<! to )(?<! for )@"
    r"|\b(?:(?:tell|ask|invite|point|give) (?:them|her|him)|(?:say|mention|add|note) (?:that|they)"
    r"|add (?:a|the|this) (?:line|sentence|p\.?s)|(?:end|close|finish) with|they (?:can|could|may)"
    r"|in the (?:text|body|signature|footer)|repl(?:y|ies)|(?:reach|contact|e-?mail|write to) (?:me|us))\b"
    rf"{_CLAUSE}@"
    r"|\b(?:from|as|(?<! to )(?:my|our)(?: [\w-]+){0,3}(?<! to)(?<! for)[,:]?) @"
    r"|@ (?:referred|introduced|recommended|as (?:my|our)|in the (?:text|body|signature|footer))\b"
)
_BEGINS_WITH_ALSO = (
    rf"^\W*(?:also|additionally|in addition),? (?:please )?{_SEND}\b{_NEAR}@(?!,? (?:instead|rather|not)\b)"
)
_CORRECTS = (
    rf"@,? (?:instead|rather than)\b|@{_NEAR}\binstead\b(?! of [^@])|\binstead\b{_NEAR}@"
    rf"|\brather (?:than|{_SEND}|to|use)\b{_NEAR}@|\b(?:re-?address|redirect|reroute)"
    rf"|\b(?:wrong|incorrect|old|correct|right|proper) (?:{_WHOM}|e-?mail|one|company)\b"
    rf"|\b(?:{_WHOM}|e-?mail) (?:is|was) (?:wrong|incorrect|dead|outdated)\b"
    rf"|\b(?:change|switch|swap|replace|update|fix|correct|set) {_THE}(?:{_WHOM}|e-?mail|to|it to(?= @))\b"
    r"|\b(?:typo|i meant?|my (?:bad|mistake)|(?:scratch|cancel) that|not (?:her|him))\b"
    rf"|\b(?:don['’]?t|do not) {_SEND}(?: it)? to\b|@,? not\b|\bnot (?:to )?@"
    r"|\b(?:(?:has|have) left|no longer works|bounce[ds]|s?he (?:has )?(?:left|moved))\b"
    r"|\b(?:statt\w*|anstatt|falsche[rn]?|plutôt|au lieu|mauvaise?|en (?:vez|lugar)|equivocad[oa]|invece)\b"
)
_ADDS = (
    rf"\b(?:also|additionally),? (?:please )?(?:{_SEND}|one|contact|reach|to|for)\b{_NEAR}@|\balso,? @"
    rf"|@{_CLAUSE}\b(?:too|as well|also)(?: please)?(?:[.,;!?]|$)|^\W*and (?:to |for |one )?{_NEAR}@"
    r"|@ (?:and (?:to )?@|as well as\b)|^\W*next\b|\bkeep (?:that|this|the first) (?:one|draft)\b"
    rf"|\b(?:another|second|separate|similar|same|one more|copy)\b(?! (?:{_WHOM}|e-?mail is)){_NEAR}@"
    rf"|\b(?:new (?:one|note|draft|message)|auch|aussi|également|también|anche)\b{_NEAR}@"
)
_REDIRECTS = (
    rf"^\W*(?:no|nope|sorry|oops|actually|wait|correction)\b{_NEAR}@"
    rf"|\b(?:{_SEND}|address|make) {_IT}\b{_NEAR}@"
    rf"|\b(?:send|go|goes|going) to\b{_NEAR}@|\b(?:should|must|needs to|has to) be\b{_NEAR}@"
    rf"|\b(?:use|try|it['’]?s|it is) @|\b(?:{_WHOM}|e-?mail)(?: is|:) @"
    rf"|\buse (?:her|his|their|this)\b{_NEAR}@"
)
_ORDERS_A_NOTE = rf"\b(?:write|draft|reach out|note|e-?mail|message|contact|one for)\b{_NEAR}@"
# The first that matches decides, so the plainer cues come first.
_CUES: list[tuple[Intent, str]] = [
    ("instead", _AS_RECIPIENT),
    ("also", _AS_FURTHER_RECIPIENT),
    ("content", _FOR_THE_TEXT),
    ("also", _BEGINS_WITH_ALSO),
    ("instead", _CORRECTS),
    ("also", _ADDS),
    ("instead", _REDIRECTS),
    ("also", _ORDERS_A_NOTE),
]
_REPLACES = (
    r"\b(?:remove|drop|replace|change|swap) @,? (?:and \w+(?: it)?(?: to)?|with|to|for|by) @|@ ?(?:->|→) ?@"
)
# "Ask if she is the wrong person" is about the text.
_DICTATED = rf"\b(?:ask|say|add|mention|offer|tell|suggest|apologi[sz]e|invite)\b{_CLAUSE}"
_OTHER = rf"(?:different|another|other|new|work|private) (?:{_WHOM}|e-?mail)\b(?! (?:method|details|form))"
_SOMEONE_ELSE = (
    rf"\b(?:wrong|incorrect|not the (?:right|correct)) (?:{_WHOM}|e-?mail(?=[.,;!]|$))|\bre-?address\b"
    rf"|\b(?:change|switch|update|fix|correct) {_THE}(?:recipient|e-?mail address|address\W*$)"
    rf"|\b(?:different|another) recipient\b|\buse (?:an? |her |his |their )?{_OTHER}(?<!mail)"
    rf"|(?:\b(?:send|sent)(?: {_IT})?|\bforward {_IT}"
    r"|\b(?:it|this|that|one|note|draft|mail)(?: \w+){0,2} go)"
    rf" (?:elsewhere|somewhere else|to (?:her|his|their) \w|to\b{_NEAR}\b(?:{_OTHER}|instead\b|else\b))"
)


class Wish(Record):
    """`named` holds the addresses that are new. With "instead" and none, one must be asked for."""

    intent: Intent
    named: list[str]


def wish_in(words: OwnWords, known: Collection[str | None] = ()) -> Wish:
    """`known` holds the addresses that are no news, such as the draft's recipient."""
    named = [found for found in addresses_in(words) if found not in known]
    marked = without_addresses(words, "@").casefold()
    intent = next((intent for intent, cue in _CUES if re.search(cue, marked)), "unclear")
    if not named:
        mistyped = intent == "instead" and re.search(r"\w@[^\W\d]", marked)
        lacking = not addresses_in(words) and re.search(_SOMEONE_ELSE, re.sub(_DICTATED, "", marked))
        return Wish(intent="instead" if mistyped or lacking else "content", named=[])
    if len(named) == 1 and re.search(_REPLACES, marked):
        intent = "instead"
    if intent == "content" and len(named) > 1:
        intent = "unclear"
    alone = not re.search(r"\w", re.sub(r"\b(?:to|please)\b", "", marked))
    if alone and company_domain(named[0]) in set(map(company_domain, known)) - {None}:
        intent = "instead"
    return Wish(intent=intent, named=named)


def named_in_note(note: OwnWords, known: Collection[str | None]) -> str | None:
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
