"""The researcher is the only agent that sees pages. It passes on facts, each citing numbered passages."""

import hashlib
import json

from pydantic import BaseModel, Field

from baton import replies
from baton.agents import mentions, reading, remote, writer
from baton.agents.job import Job, Mistake, Said
from baton.agents.questions import ASK
from baton.agents.roles import Action, Line, Role, section
from baton.errors import PageError
from baton.evidence.checks import check_claim
from baton.evidence.sources import host_of
from baton.persistence import research
from baton.persistence.tables import ResearchRow
from baton.records import Assignment, Fact, Request, Research, Source
from baton.review import senders
from baton.review.own_words import own_words
from baton.text import company_domain, sites_in

ASKED_FACTS = 4
MAX_FACTS = 6
MAX_CITATIONS = 3
MAX_NAME_CHARS = 80


class ResearchBrief(BaseModel):
    site: Line
    to: Line | None = Field(default=None, description="Recipient's email")
    goal: Line | None = None
    sender: Line | None = None
    write: bool = Field(default=True, description="false: research only")


class Finding(BaseModel):
    # Numbers first: a small model that has already written the fact cites at random.
    passages: list[int] = Field(json_schema_extra={"minItems": 1, "maxItems": MAX_CITATIONS})
    text: Line


class Findings(BaseModel):
    company: Line
    facts: list[Finding] = Field(json_schema_extra={"maxItems": ASKED_FACTS})


async def accept(job: Job, brief: ResearchBrief) -> None:
    """Start on a company. Whatever a command states outranks what the model made of it."""
    request = job.request
    if request.source is None:
        if _only_readdresses(job, brief):
            return await writer.accept(job, writer.WritingBrief(to=brief.to))
        request = request.model_copy(
            update={
                "source": mentions.site(job, brief.site),
                "to": mentions.recipient(job, brief.to),
                "goal": brief.goal,
                "sender": mentions.sender(job, brief.sender),
            }
        )
    elif _strays(brief, request):
        _note_repair(job, "overruled")
    job.assignment = Assignment(
        source=request.source,
        to=request.to,
        sender=request.sender or senders.default_key(job.settings),
        goal=request.goal or "",
        language=request.language,
        write=brief.write or not job.in_chat,
        contact=request.contact,
        told=mentions.request_so_far(job),
    )
    job.research = job.parent = None
    senders.require_usable(job.settings, job.assignment.sender, job.opening.user)
    return None


def _only_readdresses(job: Job, brief: ResearchBrief) -> bool:
    """Whether the operator wants the draft in hand to go to someone else, which takes no research."""
    wish, source = mentions.wish(job), (job.assignment.source or "").rstrip("/")
    if wish.intent != "instead" or job.assignment.parent is None:
        return False
    if not all(source.endswith(site.rstrip("/")) for site in sites_in(own_words(job.request.text))):
        return False
    elsewhere = (company_domain(to) and not writer.works_there(to, job.assignment) for to in wish.named)
    return host_of(brief.site) == host_of(source) or not any(elsewhere)


def _strays(brief: ResearchBrief, command: Request) -> bool:
    """Whether it contradicts the command. Leaving out what the command states is no mistake."""
    host, to = host_of(command.source or ""), (brief.to or "").lower()
    other_site = bool(host and brief.site) and host_of(brief.site) != host
    other_recipient = "@" in to and to != (command.to or "").lower()
    return other_site or other_recipient or not brief.write


def _note_repair(job: Job, repair: str) -> None:
    """Add it to the event of the model call that needed it. A brief that code wrote follows no call."""
    if job.unsaved and (call := job.unsaved[-1]).type == "llm_call":
        call.data.setdefault("repairs", []).append(repair)


async def recall(job: Job) -> bool:
    """Use stored research in place of new, if it is recent enough or the draft in hand rests on it."""
    if job.parent:
        return True
    source, since = job.assignment.source or "", reading.cutoff(job)
    if since is None:
        return False
    purpose, user = _purpose(job), job.opening.user.id
    found = await job.read_once(
        "recall",
        list[Research],
        lambda session: research.recent_research(session, source, purpose, user, since),
    )
    if found:
        job.notices.append(f"Used research from {found[0].created_at:%Y-%m-%d}.")
        _adopt(job, found[0])
    return bool(found)


async def brief(job: Job) -> str:
    evidence = await reading.first_page(job)
    await remote.connect(job, "researcher")
    answer = job.assignment.feedback
    return section("goal", job.assignment.goal, answer) + section("offer", _offer(job)) + evidence


async def report(job: Job, findings: Findings) -> None:
    assert job.page
    if not findings.facts:
        raise PageError(
            f"Not enough evidence: {job.page.url} says nothing specific about the company. "
            "Try another page, or give me text with /paste.",
            code="not_enough_evidence",
        )
    facts = [_fact(job, finding) for finding in findings.facts[:MAX_FACTS]]
    row = ResearchRow(
        turn_id=job.opening.turn,
        source=job.assignment.source,
        # Research with gaps is not used again, as what was down may be back.
        purpose=None if job.gaps else _purpose(job),
        company=_company(job, findings.company),
        facts=[fact.model_dump(exclude_defaults=True) for fact in facts],
    )
    _adopt(
        job, await job.step("facts", Research, lambda: job.write(lambda s: research.save_research(s, row)))
    )


def _fact(job: Job, finding: Finding) -> Fact:
    numbers = list(dict.fromkeys(finding.passages))[:MAX_CITATIONS]
    if not numbers or not all(1 <= number <= len(job.passages) for number in numbers):
        raise Mistake(f"A fact cites {numbers}, but the passages are numbered 1 to {len(job.passages)}.")
    cited = [job.passages[number - 1] for number in numbers]
    sources = [Source(url=page.url, quote=passage.text, origin=page.origin) for page, passage in cited]
    quoted = " ".join(source.quote for source in sources)
    # The operator is shown this text, so a summary that strays from its passages gives way to them.
    faithful = 0 < len(finding.text) <= 2 * len(quoted) and not check_claim(
        finding.text, f"{_names(job)}\n{quoted}"
    )
    if not faithful:
        _note_repair(job, "quoted_fact")
    return Fact(text=finding.text if faithful else quoted, sources=sources, origin=sources[0].origin)


def _company(job: Job, name: str) -> str:
    """The model's name for the company only if the page spells it so: drafts may use it unflagged."""
    assert job.page
    seen = " ".join([_names(job), *(passage.text for _, passage in job.passages)])
    if 1 < len(name) <= MAX_NAME_CHARS and name in seen:
        return name
    return job.page.site_name[:MAX_NAME_CHARS] or host_of(job.page.url) or "the company"


def _names(job: Job) -> str:
    assert job.page
    return f"{job.page.site_name}. {job.page.title}."


def _adopt(job: Job, found: Research) -> None:
    job.research = found
    job.assign(research=found.id, feedback="")
    if not job.assignment.write:
        text = f'{replies.facts(found)}\nSay "now write" for a draft, or amend them: /strike, /correct, /add.'
        job.said = Said(text=text, gist=replies.FACTS_LISTED, from_store=True)


def _offer(job: Job) -> str:
    return senders.choose(job.settings, job.assignment.sender).offer


def _purpose(job: Job) -> str:
    model = job.model_for("researcher")
    servers = [(name, job.settings.mcp[name].tools) for name in remote.servers_of(job, "researcher")]
    shaping = (job.assignment.goal.casefold(), _offer(job), model, RESEARCHER.prompt_for(job))
    return hashlib.sha256(json.dumps([*shaping, *job.settings.sources, *servers]).encode()).hexdigest()[:16]


RESEARCHER = Role(
    "researcher",
    doing=lambda job: f"Reading {job.assignment.source}",
    brief=brief,
    actions=[
        Action(
            "report_facts", "Give the facts found.", Findings, report, lambda job: not job.assignment.write
        ),
        reading.READ_LINKS,
        ASK,
    ],
    remote=remote.actions,
)
