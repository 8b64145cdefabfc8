"""The researcher's findings: checked against their passages, stored, and used again while they are recent."""

import hashlib
import json
from typing import Annotated

from pydantic import BaseModel, Field

from baton import replies
from baton.agents import mcp, prompts, reading
from baton.errors import PageError
from baton.evidence.checks import check_claim
from baton.evidence.sources import host_of
from baton.persistence import research
from baton.persistence.tables import ResearchRow
from baton.records import Fact, Line, Page, Research, Source
from baton.turn.context import TurnContext
from baton.turn.outcome import InvalidCall, Replied

ASKED_FACTS = 4
MAX_FACTS = 6
MAX_CITATIONS = 3
MAX_NAME_CHARS = 80


class Finding(BaseModel):
    # Numbers first: a small model that has already written the fact cites at random.
    passages: list[int] = Field(json_schema_extra={"minItems": 1, "maxItems": MAX_CITATIONS})
    text: Line


Facts = Annotated[list[Finding], Field(json_schema_extra={"maxItems": ASKED_FACTS})]


class Findings(BaseModel):
    company: Line
    facts: Facts


async def save(turn: TurnContext, findings: Findings) -> None:
    """Store the findings as the research in hand. Code copies each quote, so that it is exact."""
    page = turn.evidence.page
    assert page
    if not findings.facts:
        raise PageError(
            f"Not enough evidence: {page.url} says nothing specific about the company. "
            "Try another page, or give me text with /paste.",
            code="not_enough_evidence",
        )
    facts = [_fact(turn, page, finding) for finding in findings.facts[:MAX_FACTS]]
    row = ResearchRow(
        turn_id=turn.opening.turn,
        source=turn.work.assignment.source,
        # Research with gaps is not used again, as what was down may be back.
        purpose=None if turn.evidence.gaps else _purpose(turn),
        company=_company(turn, page, findings.company),
        facts=[fact.model_dump(exclude_defaults=True) for fact in facts],
    )

    async def store() -> Research:
        return await turn.store.awrite(lambda session: research.save_research(session, row))

    _adopt(turn, await turn.journal.step("facts", Research, store))


async def reuse(turn: TurnContext) -> bool:
    """Use stored research in place of new, if it is recent enough or the draft in hand rests on it."""
    if turn.request.fork:
        return False
    if turn.work.parent:
        return True
    source, since = turn.work.assignment.source or "", reading.cutoff(turn)
    if since is None:
        return False
    purpose, user = _purpose(turn), turn.opening.user.id
    found = await turn.journal.read_step(
        "recall",
        list[Research],
        lambda session: research.recent_research(session, source, purpose, user, since),
    )
    if found:
        turn.work.notices.append(f"Used research from {found[0].created_at:%Y-%m-%d}.")
        _adopt(turn, found[0])
    return bool(found)


def listed(turn: TurnContext) -> Replied:
    """The end of a turn that was asked for research only."""
    assert turn.work.research
    facts = replies.facts(turn.work.research)
    text = f'{facts}\nSay "now write" for a draft, or amend them: /strike, /correct, /add.'
    return Replied(text, gist=replies.FACTS_LISTED)


def _fact(turn: TurnContext, page: Page, finding: Finding) -> Fact:
    numbers, passages = list(dict.fromkeys(finding.passages))[:MAX_CITATIONS], turn.evidence.passages
    if not numbers or not all(1 <= number <= len(passages) for number in numbers):
        raise InvalidCall(f"A fact cites {numbers}, but the passages are numbered 1 to {len(passages)}.")
    cited = [passages[number - 1] for number in numbers]
    sources = [Source(url=where.url, quote=passage.text, origin=where.origin) for where, passage in cited]
    quoted = " ".join(source.quote for source in sources)
    # The operator is shown this text, so a summary that strays from its passages gives way to them.
    is_short = 0 < len(finding.text) <= 2 * len(quoted)
    if not (faithful := is_short and not check_claim(finding.text, f"{_names(page)}\n{quoted}")):
        turn.journal.log_repair("quoted_fact")
    return Fact(text=finding.text if faithful else quoted, sources=sources, origin=sources[0].origin)


def _company(turn: TurnContext, page: Page, name: str) -> str:
    """The model's name for the company only if the page spells it so: drafts may use it unflagged."""
    seen = " ".join([_names(page), *(passage.text for _, passage in turn.evidence.passages)])
    if 1 < len(name) <= MAX_NAME_CHARS and name in seen:
        return name
    return page.site_name[:MAX_NAME_CHARS] or host_of(page.url) or "the company"


def _names(page: Page) -> str:
    return f"{page.site_name}. {page.title}."


def _adopt(turn: TurnContext, found: Research) -> None:
    turn.work.research = found
    turn.work.assign(research=found.id, feedback="")


def _purpose(turn: TurnContext) -> str:
    """A hash of all that shapes research. Stored research is used again only for the same one."""
    settings, goal = turn.settings, turn.work.assignment.goal.casefold()
    servers = [(name, settings.mcp[name].tools) for name in mcp.servers_of(turn, "researcher")]
    shaping = (goal, turn.sender.offer, turn.model_for("researcher"), prompts.for_turn(turn, "researcher"))
    return hashlib.sha256(json.dumps([*shaping, *settings.sources, *servers]).encode()).hexdigest()[:16]
