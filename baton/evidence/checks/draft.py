"""Tie each sentence of a draft to its sources, and flag what has none."""

import re

from baton.evidence.checks.sentences import read_markers
from baton.records import Claim, Fact, Flag, Record


class Grounds(Record):
    facts: list[Fact]
    profile: list[str]
    told: list[str]
    names: list[str]


class Checked(Record):
    body: str
    claims: list[Claim]
    sender_claims: list[Claim]
    flags: list[Flag]


def check_claim(claim: str, evidence: str) -> list[Flag]:
    known = set(re.findall(r"\d+", evidence))
    return [
        Flag(kind="number", text=f"“{number}” is not in the evidence.", sentence=claim)
        for number in re.findall(r"\d+", claim)
        if number not in known
    ]


def check_draft(subject: str, body: str, grounds: Grounds) -> Checked:
    text, sentences = read_markers(body)
    quotes = [source.quote for fact in grounds.facts for source in fact.sources]
    evidence = "\n".join([*quotes, *grounds.profile, *grounds.told, *grounds.names])
    claims, flags = [], check_claim(subject, evidence)
    for sentence in sentences:
        facts = [fact for number, fact in enumerate(grounds.facts, 1) if number in sentence.cited]
        if sources := [source for fact in facts for source in fact.sources]:
            claims.append(Claim(text=sentence.text, sources=sources))
        if not sentence.text.endswith("?"):
            flags += check_claim(sentence.text, evidence)
    return Checked(body=text, claims=claims, sender_claims=[], flags=flags)
