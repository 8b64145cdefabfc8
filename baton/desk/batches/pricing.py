"""What drafts are likely to cost: by this store's latest turns or, with none, by Baton's own figures."""

from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from baton.persistence.tables import EventRow, TurnRow, VersionRow
from baton.records import Control, Usage
from baton.settings import Settings

SAMPLE_TURNS = 50
SAMPLE_DRAFTS = 1_000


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
