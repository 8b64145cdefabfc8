"""Propose a sender's profile by quoting their site: its name, what it does, and sentences with figures."""

from baton.models.extractive import researcher
from baton.models.extractive.brief import Brief, use
from baton.models.extractive.prose import CUES
from baton.models.in_process import Choice

MOST_PROOF_POINTS = 3


def choose(brief: Brief) -> Choice:
    company = str(researcher.choose(brief).arguments["company"])
    found = researcher.best_statements(brief.evidence, company, "", "")
    usable = [one for one in found if one.worth >= researcher.GOOD and researcher.is_about(one.text, company)]
    offers = [one for one in usable if CUES["business"].search(one.text)][:1] or usable[:1]
    figures = [one for one in usable if one not in offers and any(map(str.isdigit, one.text))]
    proofs = sorted(figures, key=lambda one: -one.worth)[:MOST_PROOF_POINTS]
    quoted = [
        {"field": field, "text": one.text, "passages": [one.number]}
        for field, statements in (("offer", offers), ("proof_points", proofs))
        for one in statements
    ]
    return use("propose_sender", entries=[{"field": "company", "text": company, "passages": []}, *quoted])
