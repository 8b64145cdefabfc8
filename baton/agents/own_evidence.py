"""The team's own evidence for a kind of text: its pages and files, and the results of its approved tools.

Code picks the passages that bear on the request, so it takes no researcher.
"""

import asyncio
import time

from sqlalchemy.orm import Session

from baton.agents import reading
from baton.evidence import own_pages, ranking
from baton.persistence import research
from baton.persistence.tables import ResearchRow
from baton.records import OUTREACH, Draft, Fact, Research, Source
from baton.review import facts
from baton.text import one_line
from baton.turn.context import TurnContext

PASSAGES = 12
# A change may need more, and a draft has room for `facts.MAX_FACTS`.
PASSAGES_FOR_A_CHANGE = 3


async def add(turn: TurnContext) -> None:
    """Add it to the research in hand. A draft with neither gets research that is empty."""
    work, known = turn.work, turn.work.assignment.research
    if work.assignment.draft_kind in OUTREACH:
        return
    ran = [_result(draft) for draft in turn.opening.drafts if draft.call and _has_run(draft)]
    if known and not (ran or turn.kind.evidence):
        return
    found = [*ran, *await _passages(turn)]
    draft = work.parent.id if work.parent and not turn.request.fork else None

    def store(session: Session) -> Research:
        old = research.get(session, known) if known else None
        if old and work.parent:
            later = old.model_copy(update={"facts": found})
            return facts.extend(session, ResearchRow(), later, old.id, draft)
        if old is None:
            return research.save_own(session, found)
        # What was picked for an earlier request makes room for what bears on this one.
        theirs = [fact for fact in old.facts if not fact.ours]
        new = old.model_copy(update={"facts": [*theirs, *found][: facts.MAX_FACTS]})
        return research.save_research(session, ResearchRow(**research.content(new)))

    work.research = await turn.journal.step("own_facts", Research, lambda: turn.store.awrite(store))
    work.assign(research=work.research.id)


async def _passages(turn: TurnContext) -> list[Fact]:
    if not turn.kind.evidence:
        return []
    assignment, started = turn.work.assignment, time.monotonic()
    is_change = turn.work.parent is not None
    words = " ".join([assignment.feedback] if is_change else [*assignment.told, *assignment.advice])

    async def read() -> list[Fact]:
        since, network = reading.cutoff(turn), turn.services.network
        pages = await own_pages.read(turn.store, turn.kind, since, network, turn.pacer.for_site)
        most = PASSAGES_FOR_A_CHANGE if is_change else PASSAGES
        best = await asyncio.to_thread(ranking.relevant, pages, words, most)
        return [facts.ours(Source(url=page.url, quote=passage.text)) for page, passage in best]

    found = await turn.journal.step("own_evidence", list[Fact], read)
    turn.journal.log_tool("read_evidence", started, urls=sorted({fact.sources[0].url for fact in found}))
    return found


def _has_run(draft: Draft) -> bool:
    return draft.delivery is not None and draft.delivery.state == "sent"


def _result(draft: Draft) -> Fact:
    assert draft.call
    assert draft.delivery
    given = ", ".join(f"{name} {value}" for name, value in draft.call.fields.items() if value)
    said = f"We have run {draft.subject.replace('_', ' ')} with {given or 'no arguments'}."
    quote = one_line(f"{said} The result: {draft.delivery.receipt}")[: facts.MAX_FACT_CHARS]
    return facts.ours(Source(url=f"tool:{draft.subject}", quote=quote, origin="tool"))
