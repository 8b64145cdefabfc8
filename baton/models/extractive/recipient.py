"""Whom a note is to, where a lead list, the operator's words or the address plainly say."""

import re
from dataclasses import dataclass
from typing import Self

from baton import names
from baton.models.extractive.brief import Brief
from baton.text import addresses_in

_NAME = (
    r"(?P<title>(?:Mr|Mrs|Ms|Dr|Prof|Herr|Frau)\.? )?"
    r"(?P<name>[^\W\d_a-z][^\W\d_]{1,20}(?:[ -][A-ZÀ-Þ][^\W\d_]{1,20}){0,2})"
)
_BESIDE_ADDRESS = re.compile(
    rf"\b(?:to|for|[Ee]-?mail|[Cc]ontact) {_NAME}(?:,? (?:at )?| ?[(‹])[\w.+-]{{1,64}}@"
)
_TOLD = re.compile(
    r"\b(?i:address (?:it|this|that|the \w+) to|address (?:her|him|them)(?: as)?|address(?:ed)?(?: to)?|greet"
    r"|call (?:her|him|them)|name is|name['’]s|say (?:hi|hello) to|(?:start|open) with|greeting to)"
    rf" [\"“']?(?:(?i:hi|hello|dear) )?{_NAME}(?![\w@]|\.\w)"
)
_WRITTEN_TO = re.compile(rf"\b(?:note|e-?mail|message|[Ww]rite) to {_NAME}(?: at | from |, (?:the|their) )")
_FIRST_DOT_LAST = re.compile(r"([^\W\d_]{3,20})[._]([^\W\d_]{2,30})")
_ROLES = re.compile(
    r"info|hello|contact|kontakt|sales|support|team|office|admin|press|mail|help|service|customer|client|marketing"
    r"|billing|account|job|career|partner|business|general|enquir|inquir|front|head|new|web|reply|desk|ops|media"
    r"|order|purchas|buy|financ|legal|dev|tech|product|people|recruit|vertrieb|einkauf|the$|our$|get$|ask$"
)
_LISTED_TITLE = re.compile(r"[^\W\d_][\w ,&/'’()-]{1,60}")
# All that is ever repeated from a note: the rest may be an opinion that was not meant for its subject.
_MET = re.compile(
    r"(?:^|[.;] )(?:[Ww]e met|[Mm]et)(?: her| him| them)? at "
    r"((?:the )?[A-Z][\w'’-]{1,24}(?: (?:[A-Z][\w'’-]{1,24}|20\d\d)){0,4})(?=$|[.,;]| in | last | on )"
)


@dataclass(frozen=True)
class Recipient:
    """What of a lead list's row is fit to be written to that person, and words to pick a fact by."""

    name: names.Name
    title: str
    met_at: str
    interests: str

    @classmethod
    def of(cls, brief: Brief) -> Self:
        labels = ("Name", "Greeting", "Title", "Notes")
        name, greeting, title, notes = (brief.value("recipient", label) for label in labels)
        return cls(
            name=names.Name(name, greeting) if greeting else names.to_greet(name),
            title=title if _LISTED_TITLE.fullmatch(title) else "",
            met_at=found[1] if (found := _MET.search(notes)) else "",
            interests=f"{title} {notes}",
        )

    def greeted(self, *, formally: bool) -> str:
        return self.name.full if formally else self.name.greeting


def name_told(text: str) -> str | None:
    found = _TOLD.search(text)
    return _as_greeted(found) if found else None


def name_in(text: str, company: str) -> str | None:
    """The name to greet, from the words or from a `first.last` address.

    A lone word before the @ does not count, as it may be a department or a surname.
    """
    found = _TOLD.search(text) or _BESIDE_ADDRESS.search(text) or _WRITTEN_TO.search(text)
    if found and _is_person(found["name"].split()[0], company):
        return _as_greeted(found)
    address = next(iter(addresses_in(text)), "")
    parts = _FIRST_DOT_LAST.fullmatch(address.partition("@")[0])
    if parts and _is_person(parts[1], company) and not _ROLES.fullmatch(parts[2]):
        return names.to_greet(f"{parts[1]} {parts[2]}").greeting or None
    return None


def _as_greeted(found: re.Match[str]) -> str | None:
    if found["title"]:
        return str(found["title"] + found["name"].split()[-1])
    return names.to_greet(found["name"]).greeting or None


def _is_person(first_name: str, company: str) -> bool:
    first = first_name.casefold()
    return first not in company.casefold().split() and not _ROLES.match(first)
