"""Which of a site's published addresses the operator's words pick.

The page chooses the addresses and their labels, so a word counts only where it stands for a recipient.
"""

import re
from collections.abc import Iterator, Sequence

from baton.records import PublishedAddress
from baton.text import OwnWords, without_addresses

_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth")
_FILLER = {"the", "their", "one", "address", "email", "mail", "inbox", "team", "number", "please", "instead"}
_FILLER |= {"too", "then", "s", "mr", "ms", "mrs", "dr", "at", "anyway"}
_NO_NAME = {"it", "them", "him", "her", "me", "us", "this", "that", "yes", "ok", "okay", "no", "thanks"}
_NO_NAME |= {"write", "draft", "send", "again", "review", "approve", "now", "more", "less", "go", "sure"}
_NO_NAME |= {"shorter", "longer", "warmer", "friendlier", "simpler", "good", "great", "fine", "hi", "hello"}
_CLAUSE_END = re.compile(r"(?<=[,;!?\n])|(?<=\.)(?<!\bmr\.)(?<!\bms\.)(?<!\bdr\.)\s|\b(?:and|but)\b")
_DOUBT = re.compile(r"\b(?:not|never|except|without|instead of|rather than|or|who|why|if)\b|n['’]t\b")
_CHOICE = re.compile(
    r"\s*(?:(?:ok|okay|yes|now|then|please|just|also|actually|let['’]s|can you|could you) )*"
    r"(?P<verb>(?:(?:send|write|address|readdress|draft|e?-?mail)\b.{0,30}?\bto|use|pick|take|try|go with"
    r"|e?-?mail|to) )?(?P<whom>.+?)(?: (?:about|with|saying|as well)\b.*)?\W*"
)
_YES = re.compile(
    r"\W*(?:yes|yep|yeah|correct|ja|genau|oui|s[ií]m?)\b"
    r"(?:\W+(?:please|thanks|bitte|do|use|it|that|one|address|him|her|them|to|is|s|right|send|go|ahead)\b)*\W*"
)


def picked(words: OwnWords, published: Sequence[PublishedAddress], *, unaddressed: bool) -> str | None:
    """The one address that the words pick by its name or its person.

    While the work is `unaddressed`, so does its place in the list, or a name with no verb.
    """
    if not published:
        return None
    found = {
        one.address
        for whom in _choices(words, unaddressed)
        for place, one in enumerate(published, 1)
        if whom <= _words(f"{one.address.partition('@')[0]} {one.label}")
        or (unaddressed and len(whom) == 1 and whom <= _places(place, len(published)))
    }
    return found.pop() if len(found) == 1 else None


def greeted(text: str, published: Sequence[PublishedAddress]) -> PublishedAddress | None:
    """The one address of the person whom a draft greets. It is proposed to the operator, and no more."""
    names = {word for word in re.findall(r"[^\W\d_]{2,}", text.partition("\n")[0][:80])[1:] if word.istitle()}
    found = [one for one in published if _words(" ".join(names)) & _words(one.label.partition(",")[0])]
    return found[0] if len(found) == 1 else None


def agrees(words: OwnWords) -> bool:
    """Whether the words say yes and nothing else."""
    return _YES.fullmatch(words.casefold()) is not None


def _choices(words: OwnWords, bare: bool) -> Iterator[set[str]]:
    for clause in _CLAUSE_END.split(without_addresses(words, " at ").casefold()):
        if len(clause) < 200 and not _DOUBT.search(clause) and (found := _CHOICE.fullmatch(clause)):
            whom = _words(found["whom"]) - _FILLER
            if whom and not whom & _NO_NAME and (found["verb"] or (bare and "?" not in clause)):
                yield whom


def _places(place: int, count: int) -> set[str]:
    last = ["last"] if place == count else []
    return {str(place), *_ORDINALS[place - 1 : place], *last}


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.casefold()))
