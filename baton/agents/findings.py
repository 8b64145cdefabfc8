"""The researcher's findings: checked against their passages, stored, and used again while they are recent."""

import hashlib
import json
import re
from typing import Annotated, Literal

from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from baton import replies
from baton.agents import mcp, prompts, reading
from baton.errors import PageError
from baton.evidence.checks import check_claim
from baton.evidence.pages import MAX_ADDRESSES
from baton.evidence.sources import host_of
from baton.persistence import research
from baton.persistence.tables import ResearchRow
from baton.records import Fact, Fit, Line, Page, Passage, Person, PublishedAddress, Research, Source, now
from baton.review import facts, senders
from baton.turn import intake
from baton.turn.arguments import CAPABLE
from baton.turn.context import TurnContext
from baton.turn.outcome import EarlyOutcome, InvalidCall, Replied

ASKED_FACTS = 4
MAX_FACTS = 6
MAX_CITATIONS = 3
MAX_NAME_CHARS = 80
MAX_PEOPLE = 5
MAX_OPINION_CHARS = 500

_DATE = re.compile(r"(\d{4})(?:-(?:0[1-9]|1[0-2])(?:-[0-3]\d)?)?")
_LANGUAGE = re.compile(r"[^\W\d_]{2,20}(?:[ -][^\W\d_]{2,20})?")
_MARKS = re.compile(r" ?\[[\d, ]+\]")


class Finding(BaseModel):
    # Numbers first: a small model that has already written the fact cites at random.
    passages: list[int] = Field(json_schema_extra={"minItems": 1, "maxItems": MAX_CITATIONS})
    text: Line
    date: Line | None = Field(default=None, json_schema_extra=CAPABLE)


class Named(BaseModel):
    name: Line
    role: Line = ""
    email: Line | None = None


Facts = Annotated[list[Finding], Field(json_schema_extra={"maxItems": ASKED_FACTS})]


class Findings(BaseModel):
    company: Line
    facts: Facts
    angle: Line = Field(default="", json_schema_extra=CAPABLE)
    fit_reason: Line = Field(default="", json_schema_extra=CAPABLE)
    fit: Literal["good", "unclear", "poor"] = Field(default="unclear", json_schema_extra=CAPABLE)
    language: Line = Field(default="", description="The site's, in English", json_schema_extra=CAPABLE)
    people: list[Named] = Field(default=[], json_schema_extra=CAPABLE)
    answer: Line = Field(default="", json_schema_extra=CAPABLE)


class Verdict(Findings):
    holds: Literal["yes", "no", "unknown"] = Field(default="unknown", description="The question's answer")


async def save(turn: TurnContext, findings: Findings) -> None:
    """Store the findings as the research in hand, added to any that is known."""
    page, work = turn.evidence.page, turn.work
    assert page
    if not findings.facts and not work.research:
        raise PageError(
            f"Not enough evidence: {page.url} says nothing specific about the company. "
            "Try another page, or give me text with /paste.",
            code="not_enough_evidence",
        )
    found, known = _checked(turn, page, findings), work.research
    row = ResearchRow(**research.content(found))
    # `turn_id` is unique, and names a turn's first research.
    turn.used.research += 1
    if turn.used.research == 1:
        row.turn_id = turn.opening.turn
    else:
        row.repeat_key = f"{turn.opening.turn}.{turn.used.research}"
    if known or work.assignment.question:
        row.amended_in = turn.opening.conversation
    elif not turn.evidence.gaps:
        # Research with gaps is not used again, as what was down may be back.
        row.purpose = _purpose(turn)
    draft = work.parent.id if work.parent and not turn.request.fork else None

    def store(session: Session) -> Research:
        if known:
            return facts.extend(session, row, found, known.id, draft)
        return research.save_research(session, row)

    _adopt(turn, await turn.journal.step("facts", Research, lambda: turn.store.awrite(store)))


async def pass_on(turn: TurnContext, findings: Findings) -> None:
    """Save the findings for the writer, with the answer for whoever asked a question."""
    work, question = turn.work, turn.work.assignment.question
    await save(turn, findings)
    if question and work.writer_asked:
        intake.advise(turn, "researcher", f"{_answer(findings)} (You asked: {question})")
    elif question:
        work.remarks.append(f"{_answer(findings)} ({', '.join(_read(turn))})")


async def pass_on_if_met(turn: TurnContext, verdict: Verdict) -> None:
    """Pass the findings on if the operator's condition holds. Otherwise end the turn, and say why."""
    work, condition = turn.work, turn.work.condition
    if verdict.holds == "yes":
        await pass_on(turn, verdict)
        work.condition = ""
        return
    if verdict.facts or work.research:
        await save(turn, verdict)
    work.assign(question="")
    found = "no" if verdict.holds == "no" else "their pages do not tell"
    why = f"No draft was written. “{condition}” The answer: {found}. {_answer(verdict)}"
    how = '\nSay "now write" for a draft all the same.' if turn.in_chat and work.research else ""
    raise EarlyOutcome(Replied(f"{why} ({', '.join(_read(turn))}){how}", gist=why))


async def hand_back(turn: TurnContext, findings: Findings) -> None:
    """Give triage the answer to its question. That the site does not say is an answer too."""
    work, question = turn.work, turn.work.assignment.question
    if findings.facts or work.research:
        await save(turn, findings)
    work.assign(question="")
    work.reports.append(
        f"The researcher was asked: {question}\nIt read: {', '.join(_read(turn))}\n"
        f"It reports: {_answer(findings)}"
    )
    if work.research and (poor := replies.poor_fit(work.research, work.assignment.sender)):
        work.notices.append(poor)


async def reuse(turn: TurnContext) -> bool:
    """Use stored research in place of new, if it is recent enough or the draft in hand rests on it.

    A question always goes to the researcher, who then adds to the stored research.
    """
    work, opening = turn.work, turn.opening
    source, since, question = work.assignment.source or "", reading.cutoff(turn), work.assignment.question
    if turn.request.fork or (question and work.assignment.research):
        return False
    if work.parent:
        return True
    if since is None:
        return False
    purpose = _purpose(turn)
    found = await turn.journal.read_step(
        "recall",
        list[Research],
        lambda session: research.recent_research(
            session, source, purpose, opening.user.id, opening.conversation, since
        ),
    )
    if found and question:
        work.assign(research=found[0].id)
    elif found:
        work.notices.append(f"Used research from {found[0].created_at:%Y-%m-%d}.")
        _adopt(turn, found[0])
    return bool(found) and not question


def offer(turn: TurnContext) -> list[str]:
    """What the researcher is told of the sender. A capable one judges fit, and so needs the profile."""
    return [turn.sender.offer] if turn.is_small("researcher") else senders.profile(turn.sender)


def listed(turn: TurnContext) -> Replied:
    """The end of a turn that was asked for research only."""
    assert turn.work.research
    listing = replies.facts(turn.work.research)
    text = f'{listing}\nSay "now write" for a draft, or amend them: /strike, /correct, /add.'
    return Replied(text, gist=replies.FACTS_LISTED)


def _checked(turn: TurnContext, page: Page, findings: Findings) -> Research:
    """The findings, as far as the pages bear them out. Code copies each quote, so that it is exact."""
    pages = turn.evidence.pages
    published = {one.address: one for read in pages for one in read.addresses}
    texts = [passage.text for read in pages for passage in read.passages]
    seen = "\n".join([*texts, *(one.label for one in published.values())]).casefold()
    people = []
    for named in findings.people[:MAX_PEOPLE]:
        if 1 < len(named.name) <= MAX_NAME_CHARS and _holds(seen, named.name):
            role = named.role if _holds(seen, named.role) else ""
            people.append(Person(name=named.name, role=role[:MAX_NAME_CHARS]))
            if (email := (named.email or "").lower()) in published:
                label = ", ".join(filter(None, (named.name, people[-1].role)))
                published[email] = PublishedAddress(address=email, label=label)
    reason = _opinion(findings.fit_reason)
    return Research(
        id=0,
        source=turn.work.assignment.source,
        company=_company(turn, page, findings.company),
        facts=[_fact(turn, page, finding) for finding in findings.facts[:MAX_FACTS]],
        created_at=now(),
        angle=_opinion(findings.angle),
        fit=Fit(verdict=findings.fit, reason=reason) if reason or findings.fit != "unclear" else None,
        sender=turn.work.assignment.sender,
        language=findings.language if _LANGUAGE.fullmatch(findings.language) else None,
        people=people,
        addresses=list(published.values())[:MAX_ADDRESSES],
    )


def _holds(text: str, words: str) -> bool:
    return re.search(rf"(?<![a-z]){re.escape(words.casefold())}(?![a-z])", text) is not None


def _opinion(text: str) -> str:
    """Without passage numbers, which the next agent would take for the numbers of facts."""
    return _MARKS.sub("", text)[:MAX_OPINION_CHARS]


def _answer(findings: Findings) -> str:
    return _opinion(findings.answer) or "No answer beyond the facts."


def _read(turn: TurnContext) -> list[str]:
    return list(dict.fromkeys(page.url for page in turn.evidence.pages))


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
    text, date = finding.text if faithful else quoted, _date(finding.date or "", cited)
    return Fact(text=text, sources=sources, origin=sources[0].origin, date=date)


def _date(date: str, cited: list[tuple[Page, Passage]]) -> str | None:
    """The model's date only if its year stands in a cited passage, beside one, or in the page's URL."""
    near = [page.url for page, _ in cited]
    near += [one.text for page, at in cited for one in page.passages if abs(one.number - at.number) <= 2]
    return date if (found := _DATE.fullmatch(date)) and found[1] in " ".join(near) else None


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
    turn.work.assign(research=found.id, question="")
    if not turn.work.writer_asked:
        turn.work.assign(feedback="")


def _purpose(turn: TurnContext) -> str:
    """A hash of all that shapes research. Stored research is used again only for the same one."""
    settings, goal = turn.settings, turn.work.assignment.goal.casefold()
    servers = [(name, settings.mcp[name].tools) for name in mcp.servers_of(turn, "researcher")]
    shaping = (
        goal,
        "\n".join(offer(turn)),
        turn.model_for("researcher"),
        prompts.for_turn(turn, "researcher"),
    )
    return hashlib.sha256(json.dumps([*shaping, *settings.sources, *servers]).encode()).hexdigest()[:16]
