"""A draft's earlier versions: going back to one, and the flags that come back with their words."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from baton.persistence import drafts
from baton.persistence.tables import VersionRow
from baton.records import NOT_REVISED, Assignment, Draft, Flag, Research, Source
from baton.review import wording
from baton.review.links import Correspondence
from baton.review.wording import MEANING, Wording
from baton.settings.kinds import Kind
from baton.settings.mail import Sender

# These are worked out for each new version.
_OF_ONE_VERSION = ("no_sender", "poor_fit", NOT_REVISED)


def up_to(session: Session, latest: Draft) -> list[Wording]:
    """The wording of each version from the first to this one."""
    query = select(VersionRow).where(VersionRow.draft_id == latest.id, VersionRow.number <= latest.version)
    return [
        Wording(
            subject=row.subject,
            text=row.body.removesuffix(row.footer).rstrip(),
            claims=row.claims,
            sender_claims=row.sender_claims,
            flags=[flag for flag in drafts.own_flags(row) if flag["kind"] not in _OF_ONE_VERSION],
            risk=row.risk,
            model=row.model,
            prompt_hash=row.prompt_hash,
        )
        for row in session.scalars(query.order_by(VersionRow.number))
    ]


def restored(
    old: Wording,
    assignment: Assignment,
    research: Research,
    sender: Sender,
    thread: Correspondence,
    kind: Kind,
) -> Wording:
    """The same words, sources and flags, and any flag that the facts or the sender now give cause for."""
    text = with_citations(old, research)
    today = wording.check(old.subject, text, assignment, research, sender, thread, kind)
    return old.adding(today.flags)


def with_citations(words: Wording, research: Research) -> str:
    """The text with the marks by which a writer would cite today's facts."""
    text = words.text
    for claim in {claim.text: claim for claim in words.claims}.values():
        used = (n for n, fact in enumerate(research.facts, 1) if set(fact.sources) & set(claim.sources))
        text = text.replace(claim.text, claim.text + "".join(f" [{number}]" for number in used), 1)
    return text


def standing_flags(words: Wording, versions: list[Wording]) -> list[Flag]:
    """The approver's earlier flags on words that are still there, or back, and have no new source."""
    return [flag for old in versions for flag in old.flags if _stands(flag, old, words)]


def _stands(flag: Flag, old: Wording, new: Wording) -> bool:
    if flag.kind == "objection":
        return (old.subject, old.text) == (new.subject, new.text) and _sources(new) <= _sources(old)
    sentence = flag.sentence or ""
    is_there = flag.kind == MEANING and sentence in f"{new.subject}\n{new.text}"
    return is_there and _sources(new, sentence) <= _sources(old, sentence)


def _sources(words: Wording, sentence: str = "") -> set[Source]:
    claims = (claim for claim in (*words.claims, *words.sender_claims) if sentence in claim.text)
    return {source for claim in claims for source in claim.sources if source.url != "operator:request"}
