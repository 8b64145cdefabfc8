"""What a draft may rest on, sorted by whom it can speak for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from baton.evidence.checks.disputes import Disputes
from baton.evidence.checks.origins import Provenance, attribute
from baton.evidence.checks.sentences import split
from baton.evidence.checks.support import Support, links_in, stems_of
from baton.evidence.checks.words import fold, is_everyday, language, words
from baton.records import Contact, Fact, Flag, Record, Source

_STATED = "operator:stated"
# An added fact is about the prospect, unless it says otherwise.
_OF_US = re.compile(r"\b(?:we|our|us|i|my|wir|unser\w*|nous|notre|nos|nuestr\w+)\b|^offer\b")


class Grounds(Record):
    """All that a draft may say.

    `facts` are numbered from 1. Only their quotes are evidence: a fact's text is a model's paraphrase.
    `profile` is the sender's offer and proof points, and `told` the operator's messages.
    `flagged` holds the flags of earlier versions, which only a message in `told_before_flags` may clear.
    `names` are names, addresses and URLs that may simply be used.
    `sender` is the sender's company: what a sentence says of it must rest on the profile.
    `prospect` holds the company's name and the recipient's domain, neither of which a draft is from.
    `contact` is what the operator's lead list says of the recipient.
    """

    facts: list[Fact]
    profile: list[str]
    told: list[str]
    names: list[str]
    sender: str = ""
    prospect: list[str] = []
    contact: Contact = Contact()
    flagged: list[Flag] = []
    told_before_flags: list[str] = []


@dataclass(frozen=True)
class Shelves:
    """`facts` are all that tells of the prospect: the `numbered` ones, and the operator's `hearsay`.

    `asked` holds the operator's questions and doubts, which can only name the recipient.
    """

    numbered: list[Support]
    hearsay: list[Support]
    facts: list[Support]
    asked: list[Support]
    disputes: Disputes
    profile: list[Support]
    told: list[Support]
    listed: list[Support]
    names: list[Support]
    sender_names: set[str]
    company_names: set[str]
    not_from: set[str]

    @property
    def operators(self) -> list[Support]:
        """The operator's word, in a request or in a lead list."""
        return self.told + self.listed


def shelve(grounds: Grounds) -> Shelves:
    quotes = ["\n".join(source.quote for source in fact.sources) for fact in grounds.facts]
    urls = [source.url for fact in grounds.facts for source in fact.sources]
    page_language, profile_language = language(" ".join(quotes)), language(" ".join(grounds.profile))
    sender_names, company_names = _sides(grounds, " ".join(quotes), urls)
    contact = grounds.contact
    facts = [
        Support(text, fact.sources, page_language) for text, fact in zip(quotes, grounds.facts, strict=True)
    ]
    profile = [Support(text, [_operator("baton.toml", text)], profile_language) for text in grounds.profile]
    names = [
        Support(
            "\n".join(
                [grounds.sender, *grounds.names, contact.name, contact.greeting, contact.company, *urls]
            ),
            [],
        )
    ]
    disputes = Disputes(grounds.flagged, stems_of(facts + profile + names))

    def said(origin: Provenance, url: str) -> list[Support]:
        parts = [(_backing(text, origin), text in grounds.told_before_flags) for text in grounds.told]
        return [
            Support(text, [_operator(url, part)], profile_language)
            for part, is_early in parts
            if (text := part if is_early or not grounds.flagged else disputes.undisputed(part))
        ]

    stated = [
        Support(text, [_operator(_STATED, text)], profile_language) for text in _stated_of_sender(grounds)
    ]
    hearsay = said(Provenance.HEARSAY, "operator:quoted")
    notes = split(_backing(contact.notes, Provenance.OWN, Provenance.HEARSAY))
    return Shelves(
        numbered=facts,
        facts=facts + hearsay,
        hearsay=hearsay,
        profile=profile,
        told=said(Provenance.OWN, "operator:request") + stated,
        asked=said(Provenance.DOUBT, "operator:request"),
        listed=[
            Support(text, [_operator("operator:lead-list", text)], profile_language)
            for text in filter(None, (contact.title, *notes))
        ],
        names=names,
        disputes=disputes,
        sender_names=sender_names,
        company_names=company_names,
        not_from=company_names | (_first_words(grounds.prospect) - set(words(grounds.sender))),
    )


def _operator(url: str, quote: str) -> Source:
    return Source(url=url, quote=quote, origin="operator")


def _backing(text: str, *origins: Provenance) -> str:
    return "\n".join(words for origin, words in attribute(text) if origin in origins)


def _stated_of_sender(grounds: Grounds) -> Iterator[str]:
    """What the facts that the operator added or corrected say of the sender. Pasted ones say nothing."""
    for fact in grounds.facts:
        for source in fact.sources:
            for sentence in split(_backing(source.quote, Provenance.OWN)) if source.url == _STATED else ():
                if _OF_US.search(fold(sentence)) or _lead(grounds.sender) in words(sentence):
                    yield sentence


def _sides(grounds: Grounds, quotes: str, urls: list[str]) -> tuple[set[str], set[str]]:
    """The words by which a sentence names the sender, and those by which it names the prospect."""
    leads = {_lead(name) for name in grounds.names if name[:1].isalpha() and not any(links_in(name))}
    page_words, page_urls = set(words(quotes)), fold(" ".join(urls))
    company = {
        lead for lead in leads - {"", _lead(grounds.sender)} if lead in page_words or lead in page_urls
    }
    sender = (leads - company).intersection(words(" ".join(grounds.profile))) | {_lead(grounds.sender)}
    return sender, company


def _first_words(names: list[str]) -> set[str]:
    return {word for name in names for word in re.findall(r"\w+", fold(name))[:1]} - {"the"}


def _lead(name: str) -> str:
    return next((word for word in words(name) if not is_everyday(word)), "")
