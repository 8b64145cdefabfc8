"""What a run would do and what it would cost, worked out without storing or fetching anything."""

from collections import Counter
from datetime import timedelta
from typing import cast

from sqlalchemy import select
from sqlalchemy.orm import Session

from baton.desk.batches import intake, pricing
from baton.desk.batches.intake import Screened
from baton.desk.batches.records import Options, Outcome, Plan, PlanRow
from baton.leads import LeadList
from baton.persistence.tables import ResearchRow, TurnRow
from baton.records import User, now
from baton.settings import Settings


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
        for row in intake.screen(session, user, options, chunk):
            rows.append(_row(row))
            if row.source and row.outcome == "waiting" and to_write != limit:
                sites.add(row.source)
                to_write += 1
    to_research = len(sites if options.fresh else sites - _researched(session, settings, options))
    spends, measured_on = pricing.spends_by_role(session, settings, options.control)
    outcomes = Counter(row.outcome for row in rows)
    return Plan(
        name=name,
        columns=leads.columns,
        warning=leads.warning,
        rows=rows,
        total=len(rows),
        skipped=outcomes["skipped"],
        already=len(rows) - outcomes["skipped"] - outcomes["waiting"],
        to_write=to_write,
        sites=len(sites),
        to_research=to_research,
        estimate=pricing.estimate(settings, options.control, spends, to_write, to_research),
        measured_on=measured_on,
    )


def _row(row: Screened) -> PlanRow:
    lead = row.lead
    said = (lead.email, lead.name, lead.title, lead.company, lead.website)
    email, name, title, company, website = (value or None for value in said)
    outcome = cast(Outcome, row.outcome)
    return PlanRow(
        row.number, lead.line, email, name, title, company, website, outcome, row.skip, lead.detail
    )


def _researched(session: Session, settings: Settings, options: Options) -> set[str]:
    query = select(ResearchRow.source).join(TurnRow).filter_by(model=settings.model_for())
    query = query.where(
        ResearchRow.created_at > now() - timedelta(hours=settings.pages.reuse_hours),
        TurnRow.request["goal"].as_string() == options.goal,
    )
    return set(session.scalars(query))
