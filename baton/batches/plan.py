"""What a batch would do and cost, worked out without storing or fetching anything."""

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple, cast

from sqlalchemy import select
from sqlalchemy.orm import Session

from baton.batches import intake, reasons
from baton.batches.intake import Options, Screened
from baton.batches.leads import LeadList
from baton.batches.progress import Outcome
from baton.persistence.tables import EventRow, ResearchRow, TurnRow, VersionRow
from baton.records import Control, Record, Usage, User, now
from baton.settings import Settings

SAMPLE_TURNS = 50
SAMPLE_DRAFTS = 1_000


@dataclass(frozen=True, slots=True)
class PlanRow:
    """A row as a run would find it. It is no `Record`, as a plan holds them all and these are far smaller."""

    number: int
    line: int
    email: str | None
    name: str | None
    title: str | None
    company: str | None
    website: str | None
    outcome: Outcome
    reason: str | None
    detail: str | None = None
    why: str | None = None
    contacted: str | None = None


class Plan(Record):
    """`to_write` rows would be queued, at `sites` sites, of which `to_research` have no stored research.

    `measured_on` is the number of this store's turns behind the estimate, or 0 for the defaults.
    `contacted` rows are for people with another draft or a mail, whether or not they are skipped for it.
    """

    name: str
    columns: dict[str, str]
    warning: str | None
    rows: list[PlanRow]
    total: int
    skipped: int
    already: int
    contacted: int = 0
    to_write: int
    sites: int
    to_research: int
    estimate: Usage
    measured_on: int


def plan(
    session: Session,
    settings: Settings,
    user: User,
    name: str,
    leads: LeadList,
    options: Options,
    limit: int | None,
) -> Plan:
    rows: list[PlanRow] = []
    sites: set[str] = set()
    to_write = 0
    for chunk in intake.chunks(leads):
        screened = list(intake.screen(session, user, options, chunk))
        suppressed = (row.lead.email or "" for row in screened if row.skip == reasons.SUPPRESSED)
        entries = reasons.suppressing(session, suppressed)
        for row in screened:
            rows.append(_row(row, entries))
            if row.source and row.outcome == "waiting" and to_write != limit:
                sites.add(row.source)
                to_write += 1
    to_research = len(sites if options.fresh else sites - _researched(session, settings, options))
    spends, measured_on = spends_by_role(session, settings, options.control)
    outcomes = Counter(row.outcome for row in rows)
    return Plan(
        name=name,
        columns=leads.columns,
        warning=leads.warning,
        rows=rows,
        total=len(rows),
        skipped=outcomes["skipped"],
        already=len(rows) - outcomes["skipped"] - outcomes["waiting"],
        contacted=sum(row.contacted is not None for row in rows),
        to_write=to_write,
        sites=len(sites),
        to_research=to_research,
        estimate=estimate(settings, options.control, spends, to_write, to_research),
        measured_on=measured_on,
    )


def _row(row: Screened, entries: dict[str, str]) -> PlanRow:
    lead = row.lead
    said = (lead.email, lead.name, lead.title, lead.company, lead.website)
    email, name, title, company, website = (value or None for value in said)
    outcome = cast(Outcome, row.outcome)
    detail = entries.get(email or "") if row.skip == reasons.SUPPRESSED else lead.detail
    explained = (row.skip, detail, reasons.why(row.skip, detail), row.contacted)
    return PlanRow(row.number, lead.line, email, name, title, company, website, outcome, *explained)


def _researched(session: Session, settings: Settings, options: Options) -> set[str]:
    query = select(ResearchRow.source).join(TurnRow).filter_by(model=settings.model_for())
    query = query.where(
        ResearchRow.created_at > now() - timedelta(hours=settings.pages.reuse_hours),
        TurnRow.request["goal"].as_string() == options.goal,
    )
    return set(session.scalars(query))


class Spend(NamedTuple):
    """What one agent uses in a turn that it works on."""

    calls: float
    input_tokens: float
    output_tokens: float


# Measured on examples/leads.csv; docs/batches.md gives the method.
DEFAULTS = {
    "triage": Spend(1, 345, 33),
    "researcher": Spend(1, 585, 143),
    "writer": Spend(1, 566, 80),
    "approver": Spend(1, 428, 5),
}

# The single agent's calls, by the role whose work each does.
SINGLE_DEFAULTS = DEFAULTS | {
    "triage": Spend(1, 843, 33),
    "researcher": Spend(1, 1218, 143),
    "writer": Spend(1, 1428, 80),
}

# Until a specialist has been seen at work: it is shown about as much as the writer.
SPECIALIST = DEFAULTS["writer"]

ROLE_OF_TOOL = {"read_links": "researcher", "report_facts": "researcher", "submit_draft": "writer"}


def spends_by_role(session: Session, settings: Settings, control: Control) -> tuple[dict[str, Spend], int]:
    """Each agent's mean over the latest first drafts by this model and control, and how many those are."""
    latest = (
        select(VersionRow.turn_id).filter_by(number=1).order_by(VersionRow.id.desc()).limit(SAMPLE_DRAFTS)
    )
    like = select(TurnRow.id).filter_by(control=control, model=settings.model_for())
    sample = session.scalars(
        like.where(TurnRow.id.in_(latest)).order_by(TurnRow.created_at.desc()).limit(SAMPLE_TURNS)
    ).all()
    events = session.scalars(select(EventRow).where(EventRow.turn_id.in_(sample)))
    calls = [event for event in events if event.type == "llm_call"]
    # A command under graph control asks no model where to go.
    roles = [role for role in DEFAULTS if (role, control) != ("triage", "graph")]
    if control != "single" or not sample:
        roles += [name for name, specialist in settings.specialists.items() if specialist.before]
    defaults = SINGLE_DEFAULTS if control == "single" else DEFAULTS
    return {
        role: _mean([call for call in calls if _role(call) == role]) or defaults.get(role, SPECIALIST)
        for role in roles
    }, len(sample)


def estimate(settings: Settings, control: Control, spends: dict[str, Spend], rows: int, sites: int) -> Usage:
    times = {role: sites if role == "researcher" else rows for role in spends}
    models = {
        role: settings.model_for("single" if control == "single" and role != "approver" else role)
        for role in spends
    }
    # Priced by the turn, as some models charge more for each token of a very long request.
    prices = {
        role: settings.cost(models[role], round(spend.input_tokens), round(spend.output_tokens))
        for role, spend in spends.items()
    }
    cost = sum((price or 0.0) * times[role] for role, price in prices.items())
    return Usage(
        calls=round(sum(spend.calls * times[role] for role, spend in spends.items())),
        input_tokens=round(sum(spend.input_tokens * times[role] for role, spend in spends.items())),
        output_tokens=round(sum(spend.output_tokens * times[role] for role, spend in spends.items())),
        cost_usd=None if None in prices.values() else cost,
    )


def _role(call: EventRow) -> str | None:
    if call.agent != "single":
        return call.agent
    return ROLE_OF_TOOL.get(next(iter(call.data["called"]), ""), "triage")


def _mean(calls: list[EventRow]) -> Spend | None:
    if not (worked_on := len({call.turn_id for call in calls})):
        return None
    return Spend(
        sum(call.data["attempts"] for call in calls) / worked_on,
        sum(call.input_tokens for call in calls) / worked_on,
        sum(call.output_tokens for call in calls) / worked_on,
    )
