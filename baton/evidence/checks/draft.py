"""Run every rule on a draft, or on one claim, each against the evidence that may back it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise, takewhile
from typing import TypeVar

from baton.evidence.checks.grounds import Evidence, Grounds, sort_evidence
from baton.evidence.checks.names import check_names
from baton.evidence.checks.quantities import read
from baton.evidence.checks.rules import (
    PLACEHOLDER,
    check_figures,
    check_links,
    check_offers,
    check_placeholders,
    check_polarity,
    check_strong_claims,
    check_unlisted_offers,
)
from baton.evidence.checks.sentences import QUOTATION, Sentence, read_markers, split
from baton.evidence.checks.sourcing import Sourcing
from baton.evidence.checks.statement import Statement, Support
from baton.evidence.checks.voice import Part, asks_for_call, grants, holds_out
from baton.evidence.checks.words import language, substance
from baton.records import Claim, Flag, Record, Source
from baton.text import fold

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
    evidence = sort_evidence(grounds)
    checked = _check(subject, body, evidence)
    if not grounds.flagged or set(grounds.told) <= set(grounds.told_before_flags):
        return checked
    # A note can clear a flag without naming its value: one in another language loosens the rules.
    without_notes = _check(
        subject, body, sort_evidence(grounds.model_copy(update={"told": grounds.told_before_flags}))
    )
    standing = filter(evidence.disputes.repeats, without_notes.flags)
    return checked.model_copy(update={"flags": _once([*checked.flags, *standing])})


def _check(subject: str, body: str, evidence: Evidence) -> Checked:
    text, sentences = read_markers(body)
    draft_language = language(text)
    subject_line = Sourcing(Sentence(read_markers(subject)[0]), evidence, draft_language)
    flags = [*_check_details(subject_line, evidence.facts, is_subject=True), *subject_line.check_sides()]
    claims, sender_claims = [], []
    for sentence in sentences:
        sourcing = Sourcing(sentence, evidence, draft_language)
        details = list(_check_details(sourcing, sourcing.facts))
        flags += details + list(sourcing.flags())
        # A fact of the team's own may be among the points too, and is listed once.
        facts = sourcing.facts + [point for point in sourcing.points if point in evidence.numbered]
        points = [point for point in sourcing.points if point not in facts]
        if facts and (sourcing.is_backed or sourcing.cited):
            claims.append(_claim(sentence, facts))
        if points and sourcing.is_backed:
            sender_claims.append(_claim(sentence, points))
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
            check_strong_claims,
            check_polarity,
        ):
            flags += rule(rest)
        stems = substance(rest.text)
        if not whole.translated and 5 * len(stems & support.stems) < len(stems):
            flags.append(whole.unbacked("unsupported", sentence))
    return _once(flags)


def _check_details(sourcing: Sourcing, facts: list[Support], is_subject: bool = False) -> Iterator[Flag]:
    evidence, sentence = sourcing.evidence, sourcing.sentence.text
    given = evidence.operators + evidence.names
    # A lead list tells of the recipient. It cannot make them an offer, or send them a link.
    granted = evidence.profile + evidence.told + evidence.names
    whole = Statement(
        text=sourcing.text,
        sentence=sentence,
        evidence=evidence.facts + evidence.profile + given,
        language=sourcing.language,
        asks_for_call=asks_for_call(sentence),
        is_subject=is_subject,
    )
    unquoted = partial(_without_their_words, sourcing)
    named = whole.evidence + (evidence.asked if sourcing.greets else [])
    unknown_names = list(check_names(replace(whole, evidence=named)))
    yield from unknown_names
    yield from check_placeholders(replace(whole, text=sentence))
    yield from check_polarity(replace(whole, evidence=facts + sourcing.points))
    yield from check_unlisted_offers(
        replace(whole, text=unquoted(whole.text), evidence=granted, basis=_PROFILE)
    )

    # Words cannot show which fact a translated sentence uses, so any may back it.
    theirs = facts + [fact for fact in evidence.facts if fact.language != sourcing.language]
    points = evidence.profile if sourcing.speaks_for_sender or is_subject else sourcing.points
    reported = _reported(sourcing)
    second_hand = evidence.hearsay + evidence.listed
    for before, part in pairwise([Part("", "open"), *sourcing.parts]):
        ours = replace(whole, text=part.text, evidence=sourcing.ours + evidence.names, basis=_PROFILE)
        backing = theirs + points + given
        either = replace(whole, text=part.text, evidence=backing)
        if part.voice != "company" and part not in reported:
            backing = [one for one in backing if one not in second_hand or one in sourcing.ours]
            basis = "our own evidence" if evidence.hearsay else either.basis
            either = replace(either, evidence=backing, basis=basis)
        if part.voice == "sender" and not unknown_names and "yours" not in sentence:
            yield from check_names(ours)
        yield from check_figures(ours if part.voice == "sender" or _names_terms(before, part) else either)
        yield from check_strong_claims(ours if part.voice == "sender" else either)
        held_out = either if part in reported else replace(ours, evidence=granted)
        yield from check_offers(replace(held_out, text=unquoted(part.text)))
        yield from check_links(held_out)


def _without_their_words(sourcing: Sourcing, text: str) -> str:
    """The text without its exact quotations of the prospect, unless the sentence holds them out as ours."""
    if holds_out(QUOTATION.sub(" ", sourcing.text)):
        return text
    theirs = [fold(fact.text) for fact in sourcing.evidence.facts]
    return QUOTATION.sub(
        lambda quoted: " " if any(fold(quoted[0][1:-1]).strip(" .,") in one for one in theirs) else quoted[0],
        text,
    )


def _names_terms(before: Part, part: Part) -> bool:
    """Whether it promises a price, a percentage or a time: "we can do $99", "we can give you 5%"."""
    promised = part.voice == "pitch" or (before.voice in ("sender", "pitch") and part.text.startswith("you "))
    return promised and any(amount.unit for amount in read(part.text).amounts)


def _reported(sourcing: Sourcing) -> set[Part]:
    """The parts in which an offer or a link is the prospect's own, and not one made to them."""
    if "company" not in sourcing.voices or grants(sourcing.text):
        return set()
    return set(takewhile(lambda part: part.voice in ("company", "open"), sourcing.parts))


def _claim(sentence: Sentence, supports: list[Support]) -> Claim:
    return Claim(
        text=sentence.text, sources=_once(source for support in supports for source in support.sources)
    )


def _once(records: Iterable[_R]) -> list[_R]:
    return list(dict.fromkeys(records))
