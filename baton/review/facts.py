"""Changes to research: later findings, and an operator's amendments, which only that operator reuses."""

from sqlalchemy import ColumnElement, update
from sqlalchemy.orm import Session

from baton.accounts import access
from baton.errors import InvalidInput
from baton.persistence import events, research
from baton.persistence.tables import ConversationRow, DraftRow, ResearchRow
from baton.records import Assignment, Fact, Record, Research, Source, User, now
from baton.text import one_line

MAX_FACTS = 20
MAX_FACT_CHARS = 1_000
PASTE_BUDGET_TOKENS = 500
PASTED_FACTS = 8


class Amendment(Record):
    """Numbers are those of the list before the amendment."""

    strike: list[int] = []
    correct: dict[int, str] = {}
    add: list[Fact] = []


def stated(text: str) -> Fact:
    if not 0 < len(text := one_line(text)) <= MAX_FACT_CHARS:
        raise InvalidInput(f"A fact has 1 to {MAX_FACT_CHARS:,} characters. For longer text use /paste.")
    return quoted(Source(url="operator:stated", quote=text, origin="operator"))


def quoted(source: Source) -> Fact:
    return Fact(text=source.quote, sources=[source], origin=source.origin)


def ours(source: Source) -> Fact:
    return Fact(text=source.quote, sources=[source], origin=source.origin, ours=True)


def pasted(text: str) -> list[Fact]:
    """The best passages of a pasted text, as facts."""
    from baton.evidence.pages import page_from_text
    from baton.evidence.ranking import select

    best = select([page_from_text(text)], "", PASTE_BUDGET_TOKENS)[:PASTED_FACTS]
    return [quoted(Source(url=page.url, quote=passage.text, origin=page.origin)) for page, passage in best]


def find(
    session: Session, user: User, ref: str | None, conversation: str | None, *, lock: bool
) -> tuple[str, Research | None]:
    """The conversation and the research of a draft or, with no `ref`, of that conversation."""
    if ref:
        draft = access.version(session, user, ref, lock=lock).draft
        return draft.conversation_id, research.record(draft.research)
    row = access.conversation(session, user, conversation or "", speak=True)
    return row.id, in_hand(session, row)


def in_hand(session: Session, conversation: ConversationRow) -> Research | None:
    wanted = Assignment.model_validate(conversation.assignment).research
    return research.get(session, wanted) if wanted else None


def amend(
    session: Session, user: User, conversation: str, old: Research | None, change: Amendment
) -> Research:
    """Store an amended copy, and use it for this conversation and its drafts from now on."""
    access.require_person(user)
    row = session.get_one(ConversationRow, conversation)
    source = old.source if old else row.assignment.get("source") or "operator:pasted"
    facts = _applied(old.facts if old else [], change)
    new = old or Research(id=0, source=source, company="the company", facts=[], created_at=now())
    new = new.model_copy(update={"facts": facts})
    if gone := [fact for fact in (old.facts if old else []) if fact not in facts]:
        # The angle may rest on what is gone.
        struck = [*new.struck, *(fact for fact in gone if fact.origin != "operator")]
        new = new.model_copy(update={"struck": struck, "angle": ""})
    new = research.save_research(
        session, ResearchRow(amended_by_id=user.id, amended_in=conversation, **research.content(new))
    )
    if old:
        _move_drafts(session, DraftRow.conversation_id == conversation, old.id, new.id)
    row = events.lock_conversation(session, conversation)
    if row.assignment.get("research") == (old and old.id):
        row.assignment = row.assignment | {"research": new.id, "source": source}
    return new


def extend(session: Session, row: ResearchRow, later: Research, known: int, draft: str | None) -> Research:
    """Store later research as `row`, added to what is known, and move the conversation's drafts on to it.

    Facts and addresses keep their numbers. `draft` is being revised, and may have been amended meanwhile.
    """
    old_row = session.get_one(DraftRow, draft).research if draft else session.get_one(ResearchRow, known)
    old = research.record(old_row)
    struck = {source.quote for fact in old.struck for source in fact.sources}
    new = [
        fact
        for fact in later.facts
        if not any(source.quote in struck for source in fact.sources)
        and not any(fact.text == one.text for one in old.facts)
    ]
    listed = {one.address for one in old.addresses}
    merged = {
        "facts": [*old.facts, *new][:MAX_FACTS],
        "people": list({one.name: one for one in (*old.people, *later.people)}.values()),
        "addresses": [*old.addresses, *(one for one in later.addresses if one.address not in listed)],
        "language": later.language or old.language,
    }
    opinion = (
        {"angle": later.angle or old.angle, "fit": later.fit, "sender": later.sender} if later.fit else {}
    )
    whole = old.model_copy(update=merged | opinion)
    for column, value in research.content(whole).items():
        setattr(row, column, value)
    row.amended_by_id = old_row.amended_by_id
    saved = research.save_research(session, row)
    _move_drafts(
        session, (DraftRow.conversation_id == row.amended_in) | (DraftRow.id == draft), old.id, saved.id
    )
    return saved


def _move_drafts(session: Session, which: ColumnElement[bool], old: int, new: int) -> None:
    session.execute(update(DraftRow).where(which).filter_by(research_id=old).values(research_id=new))


def _applied(facts: list[Fact], change: Amendment) -> list[Fact]:
    for number in (*change.strike, *change.correct):
        if not 1 <= number <= len(facts):
            raise InvalidInput(f"There is no fact {number}: there are {len(facts)}.")
    kept = [
        stated(change.correct[number]) if number in change.correct else fact
        for number, fact in enumerate(facts, 1)
        if number not in change.strike
    ]
    kept += [fact for fact in change.add if fact not in kept]
    if not 0 < len(kept) <= MAX_FACTS:
        raise InvalidInput(f"That would leave {len(kept)} facts, and the writer needs 1 to {MAX_FACTS}.")
    return kept
