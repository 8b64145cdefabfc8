"""Which of a site's published addresses the operator's words pick.

The page chooses the addresses and their labels, so a word counts only where it stands for a recipient.
"""

import re
from collections.abc import Collection, Iterator, Sequence

from baton.evidence.checks.words import is_everyday
from baton.evidence.sources import host_of
from baton.records import PublishedAddress
from baton.text import OwnWords, addresses_in, company_domain, without_addresses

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
# Without one of these, "use bullet points" and "try German" may well be about the text.
_OF_A_RECIPIENT = re.compile(
    r"\b(?:send|sent|(?:re)?address|e-?mail|inbox|one|(?:write|draft|mail) to)\b|^\s*to "
)
_PRONOUNS = {"him", "her", "ihm", "ihr", "lui"}
MAX_LOOK_BACK = 4
_YES = {"yes", "yep", "yeah", "correct", "ja", "genau", "oui", "si", "sí", "sim", "send", "him", "her"}
_WITH_YES = {"ok", "okay", "great", "good", "fine", "perfect", "please", "thanks", "bitte", "do", "use", "it"}
_WITH_YES |= {
    "that",
    "one",
    "address",
    "them",
    "to",
    "is",
    "s",
    "right",
    "go",
    "ahead",
    "then",
    "write",
    "with",
}


def picked(
    words: OwnWords, published: Sequence[PublishedAddress], hosts: Collection[str], *, unaddressed: bool
) -> str | None:
    """The one address that the words pick by its name or its person, or by its place while `unaddressed`.

    A page can label an address with any words. So a name counts only if two of these hold: the words
    speak of a recipient, the work is `unaddressed`, and the address is at one of the company's `hosts`.
    """
    if not published:
        return None
    found = {
        one.address
        for whom, is_plain in _choices(words, unaddressed)
        for place, one in enumerate(published, 1)
        if (
            whom <= _words(f"{one.address.partition('@')[0]} {one.label}")
            and is_plain + unaddressed + (host_of(one.address.partition("@")[2]) in hosts) >= 2
        )
        or (unaddressed and len(whom) == 1 and whom <= _places(place, len(published)))
    }
    return found.pop() if len(found) == 1 else None


def greeted(text: str, published: Sequence[PublishedAddress]) -> PublishedAddress | None:
    """The one address of the person whom a draft greets. It is proposed to the operator, and no more."""
    names = {word for word in re.findall(r"[^\W\d_]{2,}", text.partition("\n")[0][:80])[1:] if word.istitle()}
    found = [one for one in published if _words(" ".join(names)) & _words(one.label.partition(",")[0])]
    return found[0] if len(found) == 1 else None


def agreed(words: OwnWords, reply: str, published: Sequence[PublishedAddress], draft: str) -> str | None:
    """The address that the words agree to, and say nothing else, of those in the last reply.

    "Yes" agrees to that of the person whom the draft greets. "Her then" also agrees to a reply's only one.
    """
    said, shown = _words(words), [one for one in published if one.address in addresses_in(reply)]
    if "?" in words or not said & _YES or not said <= _YES | _WITH_YES:
        return None
    if (person := greeted(draft, published)) and person in shown:
        return person.address
    return shown[0].address if len(shown) == 1 and said & _PRONOUNS else None


def is_meant(
    person: PublishedAddress, published: Sequence[PublishedAddress], said: Sequence[OwnWords], host: str
) -> bool:
    """Whether the operator's words bear out a model's choice of an address at the company's own domain.

    They must give the person's name or whole role, in the latest message or, after "him" or "her", the
    few before it. `said` has the latest first.
    """
    latest = said[0].casefold()
    if host_of(company_domain(person.address) or "") != host or "?" in latest or _DOUBT.search(latest):
        return False
    for words in said[:MAX_LOOK_BACK] if _words(latest) & _PRONOUNS else said[:1]:
        if named := [one for one in published if _names(words, one, host)]:
            return named == [person]
    return False


def _names(words: OwnWords, person: PublishedAddress, host: str) -> bool:
    name, _, role = person.label.partition(",")
    names = {word for word in _words(name) if len(word) > 2 and word not in host and not is_everyday(word)}
    return bool(role) and (
        bool(_words(words) & names - _NO_NAME) or f" {role.strip().casefold()}" in words.casefold()
    )


def _choices(words: OwnWords, bare: bool) -> Iterator[tuple[set[str], bool]]:
    """The words that may name a recipient, and whether their clause plainly speaks of one."""
    for clause in _CLAUSE_END.split(without_addresses(words, " at ").casefold()):
        if len(clause) < 200 and not _DOUBT.search(clause) and (found := _CHOICE.fullmatch(clause)):
            whom = _words(found["whom"]) - _FILLER
            if whom and not whom & _NO_NAME and (found["verb"] or (bare and "?" not in clause)):
                yield whom, _OF_A_RECIPIENT.search(clause) is not None


def _places(place: int, count: int) -> set[str]:
    last = ["last"] if place == count else []
    return {str(place), *_ORDINALS[place - 1 : place], *last}


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.casefold()))
