"""What a draft may rest on, sorted by whom it can speak for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from baton.evidence.checks.origins import Provenance, attribute, denials
from baton.evidence.checks.quantities import read
from baton.evidence.checks.rules import check_figures, check_links, check_offers, check_strong_claims
from baton.evidence.checks.sentences import split
from baton.evidence.checks.statement import Statement, Support, links_in, prose, stems_of, words_of
from baton.evidence.checks.words import is_everyday, language, substance, words
from baton.records import UNLISTED, Contact, Fact, Flag, Record, Source
from baton.text import fold

_FIGURES = ("number", "money", "date")
_RULES = (check_figures, check_offers, check_links, check_strong_claims)
_JOINT = re.compile(r"[,;] (?!\d)| (?:and|but) (?!\w{1,9}ty\b)")

_STATED = "operator:stated"
# An added fact is about the prospect, unless it says otherwise.
_OF_US = re.compile(r"\b(?:we|our|us|i|my|wir|unser\w*|nous|notre|nos|nuestr\w+)\b|^offer\b")


class Disputes:
    """What earlier versions were flagged for, so that a note which only repeats it clears no flag.

    `known` are the stems that the facts and the profile hold.
    """

    def __init__(self, flags: list[Flag], known: set[str]) -> None:
        self._values = [_FlaggedValue(flag, known) for flag in flags]
        self._named = {(flag.kind, words_of(flag).casefold()) for flag in flags}
        # Flags that were only counted could be about anything.
        self._is_everything = any(flag.kind == UNLISTED for flag in flags)

    def repeats(self, flag: Flag) -> bool:
        return (flag.kind, words_of(flag).casefold()) in self._named

    def undisputed(self, note: str) -> str:
        """The note without the clauses that speak of a flagged value, in whatever spelling."""
        return "" if self._is_everything else "\n".join(self._undisputed(note))

    def _undisputed(self, note: str) -> Iterator[str]:
        for sentence in split(note):
            clauses = _JOINT.split(sentence)
            kept = [clause for clause in clauses if not self._is_disputed(Support(clause, []))]
            yield from [sentence] if kept == clauses else kept

    def _is_disputed(self, clause: Support) -> bool:
        return any(value.is_in(clause) for value in self._values)


class _FlaggedValue:
    """What one flag names: an amount, something that one of the rules knows, or else just words."""

    def __init__(self, flag: Flag, known: set[str]) -> None:
        words = words_of(flag)
        self._folded, self._statement = fold(words), Statement(words, words, [])
        self._marks = {amount.mark for amount in read(words).amounts if flag.kind in _FIGURES}
        # The sentence is read too, since a note's "480" would back its "about 500".
        self._amounts = [one for one in read(prose(flag.sentence or "")).amounts if one.mark in self._marks]
        unbacked = {rule: list(rule(self._statement)) for rule in _RULES if not self._marks}
        self._unbacked = {rule: flags for rule, flags in unbacked.items() if flags}
        self._is_words = words == flag.sentence or not (self._marks or self._unbacked)
        self._stems = substance(prose(words)) - known

    def is_in(self, clause: Support) -> bool:
        for line in clause.lines:
            for said in line.figures.amounts if self._marks else ():
                if said.mark in self._marks or any(amount.fits(said) for amount in self._amounts):
                    return True
            if self._is_words and (self._folded in line.folded or not self._stems.isdisjoint(line.content)):
                return True
        return any(
            list(rule(replace(self._statement, evidence=[clause]))) != flags
            for rule, flags in self._unbacked.items()
        )


class Grounds(Record):
    """All that a draft may say.

    `facts` are numbered from 1. Only their quotes are evidence: a fact's text is a model's paraphrase.
    `profile` is the sender's offer and proof points, and `told` the operator's messages.
    `flagged` holds the flags of earlier versions, which only a message in `told_before_flags` may clear.
    `names` are names, addresses and URLs that may simply be used.
    `sender` is the sender's company: what a sentence says of it must rest on the profile.
    `signer` is the sender's own name, and `people` the names and addresses known of the other side.
    `prospect` holds the company's name and the recipient's domain, neither of which a draft is from.
    `contact` is what the operator's lead list says of the recipient. `received` is what they wrote to us.
    """

    facts: list[Fact]
    profile: list[str]
    told: list[str]
    names: list[str]
    sender: str = ""
    signer: str = ""
    people: list[str] = []
    prospect: list[str] = []
    contact: Contact = Contact()
    received: list[Source] = []
    flagged: list[Flag] = []
    told_before_flags: list[str] = []


@dataclass(frozen=True)
class Evidence:
    """The grounds, sorted by what each may back.

    `facts` are all that tells of the prospect: the `numbered` ones, and `hearsay`, quoted or received.
    `asked` holds the operator's questions and doubts, which can only name the recipient.
    `denied` holds the operator's denials, from before anything was flagged.
    """

    numbered: list[Support]
    hearsay: list[Support]
    facts: list[Support]
    asked: list[Support]
    denied: list[str]
    disputes: Disputes
    profile: list[Support]
    told: list[Support]
    listed: list[Support]
    names: list[Support]
    sender_names: set[str]
    company_names: set[str]
    not_from: set[str]
    not_to: set[str]

    @property
    def operators(self) -> list[Support]:
        """The operator's word, in a request or in a lead list."""
        return self.told + self.listed


def sort_evidence(grounds: Grounds) -> Evidence:
    quotes = ["\n".join(source.quote for source in fact.sources) for fact in grounds.facts]
    urls = [source.url for fact in grounds.facts for source in fact.sources]
    page_language, profile_language = language(" ".join(quotes)), language(" ".join(grounds.profile))
    sender_names, company_names = _sides(grounds, " ".join(quotes), urls)
    contact = grounds.contact
    facts = [
        Support(text, fact.sources, page_language) for text, fact in zip(quotes, grounds.facts, strict=True)
    ]
    profile = [Support(text, [_operator("baton.toml", text)], profile_language) for text in grounds.profile]
    profile += [support for support, fact in zip(facts, grounds.facts, strict=True) if fact.ours]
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
    hearsay += [Support(mail.quote, [mail], language(mail.quote, page_language)) for mail in grounds.received]
    notes = split(_backing(contact.notes, Provenance.OWN, Provenance.HEARSAY))
    return Evidence(
        numbered=facts,
        facts=facts + hearsay,
        hearsay=hearsay,
        profile=profile,
        told=said(Provenance.OWN, "operator:request") + stated,
        asked=said(Provenance.DOUBT, "operator:request"),
        denied=[
            denial
            for text in (grounds.told_before_flags if grounds.flagged else grounds.told)
            for denial in denials(text)
        ],
        listed=[
            Support(text, [_operator("operator:lead-list", text)], profile_language)
            for text in filter(None, (contact.title, *notes))
        ],
        names=names,
        disputes=disputes,
        sender_names=sender_names,
        company_names=company_names,
        not_from=company_names | (_first_words(grounds.prospect) - set(words(grounds.sender))),
        not_to=sender_names | _only_the_signers(grounds),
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


def _only_the_signers(grounds: Grounds) -> set[str]:
    """The signer's first name, unless anything suggests that the recipient shares it."""
    contact, received = grounds.contact, (mail.quote for mail in grounds.received)
    theirs = " ".join([*grounds.people, contact.name, contact.greeting, *grounds.told, *received])
    return _first_words([grounds.signer]) - set(words(theirs))


def _first_words(names: list[str]) -> set[str]:
    return {word for name in names for word in re.findall(r"\w+", fold(name))[:1]} - {"the"}


def _lead(name: str) -> str:
    return next((word for word in words(name) if not is_everyday(word)), "")
