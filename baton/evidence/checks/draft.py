"""Run every rule on a draft, or on one claim, each against the evidence that may back it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

from baton.evidence.checks.figures import check_figures
from baton.evidence.checks.grounds import Grounds, shelve
from baton.evidence.checks.links import PLACEHOLDER, check_links, check_placeholders
from baton.evidence.checks.names import check_names
from baton.evidence.checks.polarity import check_polarity
from baton.evidence.checks.sentences import Sentence, read_markers, split
from baton.evidence.checks.sourcing import Sourcing
from baton.evidence.checks.statement import Statement
from baton.evidence.checks.support import Support
from baton.evidence.checks.terms import check_offers, check_weighty_words
from baton.evidence.checks.voice import Part, asks_for_call
from baton.evidence.checks.words import language, substance
from baton.records import Claim, Flag, Record, Source

_R = TypeVar("_R", bound=Record)
_PROFILE = "the sender's profile"


class Checked(Record):
    """`body` has no markers, and each claim's text is a part of it."""

    body: str
    claims: list[Claim]
    sender_claims: list[Claim]
    flags: list[Flag]


def check_draft(subject: str, body: str, grounds: Grounds) -> Checked:
    """Check a draft whose sentences may cite facts with markers such as `[2]`."""
    shelves = shelve(grounds)
    text, sentences = read_markers(body)
    draft_language = language(text)
    heading = Sourcing(Sentence(read_markers(subject)[0]), shelves, draft_language)
    flags = list(_check_details(heading, shelves.facts, is_title=True))
    claims, sender_claims = [], []
    for sentence in sentences:
        sourcing = Sourcing(sentence, shelves, draft_language)
        details = list(_check_details(sourcing, sourcing.facts))
        flags += details + list(sourcing.flags())
        if sourcing.facts and (sourcing.is_backed or sourcing.cited):
            claims.append(_claim(sentence, sourcing.facts))
        if sourcing.points and sourcing.is_backed:
            sender_claims.append(_claim(sentence, sourcing.points))
    return Checked(body=text, claims=claims, sender_claims=sender_claims, flags=_once(flags))


def check_claim(claim: str, evidence: str) -> list[Flag]:
    """Check a free-standing claim, for which all the evidence speaks."""
    support = Support(evidence, [Source(url="", quote=evidence)])
    flags: list[Flag] = []
    for sentence in split(claim):
        whole = Statement(sentence, sentence, [support], language=language(sentence, support.language))
        rest = replace(whole, text=PLACEHOLDER.sub(" ", sentence))
        flags += check_placeholders(whole)
        for rule in (
            check_figures,
            check_names,
            check_links,
            check_offers,
            check_weighty_words,
            check_polarity,
        ):
            flags += rule(rest)
        stems = substance(rest.text)
        if not whole.translated and 5 * len(stems & support.stems) < len(stems):
            flags.append(whole.unbacked("unsupported", sentence))
    return _once(flags)


def _check_details(sourcing: Sourcing, facts: list[Support], is_title: bool = False) -> Iterator[Flag]:
    shelves, sentence = sourcing.shelves, sourcing.sentence.text
    given = shelves.told + shelves.names
    whole = Statement(
        text=sourcing.text,
        sentence=sentence,
        evidence=shelves.facts + shelves.profile + given,
        language=sourcing.language,
        asks_for_call=asks_for_call(sentence),
        is_title=is_title,
    )
    yield from check_placeholders(replace(whole, text=sentence))
    yield from check_names(whole)
    yield from check_polarity(replace(whole, evidence=facts + sourcing.points))
    for part in sourcing.parts:
        anyone = replace(whole, text=part.text)
        ours = replace(anyone, evidence=shelves.profile + given, basis=_PROFILE)
        if part.voice == "sender":
            statement = ours
            yield from _borrowed_names(whole, ours)
        elif part.voice == "company" and not sourcing.speaks_for_sender and not is_title:
            statement = replace(anyone, evidence=_theirs(sourcing, facts) + sourcing.points + given)
        else:
            statement = replace(anyone, evidence=_theirs(sourcing, facts) + ours.evidence)
        yield from check_figures(statement)
        yield from check_weighty_words(statement)
        for rule in (check_offers, check_links):
            yield from rule(statement if _reports_on_company(part, sourcing) else ours)


def _theirs(sourcing: Sourcing, facts: list[Support]) -> list[Support]:
    """Words cannot show which fact a translated sentence uses, so any may back it."""
    translated = [fact for fact in sourcing.shelves.facts if fact.language != sourcing.language]
    return facts + translated


def _borrowed_names(whole: Statement, ours: Statement) -> list[Flag]:
    """Names from the prospect's pages that are given as the sender's customers or products."""
    return [] if "yours" in whole.text else list(check_names(ours)) if not list(check_names(whole)) else []


def _reports_on_company(part: Part, sourcing: Sourcing) -> bool:
    """Whether an offer or a link here is the prospect's own, and not one made to them."""
    if not sourcing.speaks_for_sender:
        return part.voice == "company" or (part.voice == "open" and len(sourcing.parts) > 1)
    first_pitch = next(other for other in sourcing.parts if other.voice in ("sender", "pitch"))
    return part.voice == "company" and sourcing.parts.index(part) < sourcing.parts.index(first_pitch)


def _claim(sentence: Sentence, supports: list[Support]) -> Claim:
    return Claim(
        text=sentence.text, sources=_once(source for support in supports for source in support.sources)
    )


def _once(records: Iterable[_R]) -> list[_R]:
    return list(dict.fromkeys(records))
