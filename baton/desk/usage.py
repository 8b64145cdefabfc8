"""The report of what was spent on models, and what came of it."""

from collections.abc import Sequence
from datetime import date
from typing import get_args

from sqlalchemy.orm import Session

from baton.accounts import access
from baton.agents import prompts
from baton.delivery import outcomes
from baton.delivery.outcomes import MailReport
from baton.errors import InvalidInput, NotFound
from baton.persistence import batches, prompt_stats, usage
from baton.persistence.prompt_stats import PromptShare
from baton.persistence.store import Store
from baton.persistence.usage import Breakdown, Calls, Scope, Share, Sum
from baton.records import Record, User, now
from baton.settings import Settings
from baton.settings.sections import Budget, Unit

BREAKDOWNS: tuple[Breakdown, ...] = get_args(Breakdown)


class Balance(Record):
    """Where a budget stands, counting everyone's calls."""

    setting: str
    unit: Unit
    limit: float
    spent: float
    left: float


class UsageReport(Record):
    total: Sum
    by: dict[Breakdown, list[Share]]
    budgets: list[Balance]
    prompts: list[PromptShare] = []
    mail: MailReport = MailReport()


def report(
    store: Store,
    settings: Settings,
    user: User,
    by: Breakdown | Sequence[Breakdown],
    since: date | str | None,
    until: date | str | None,
    batch: str | None,
) -> UsageReport:
    breakdowns = _breakdowns([by] if isinstance(by, str) else by)
    owner = access.usage_filter(user)
    calls = Calls(since=_day(since), until=_day(until), user=owner, batch=batch)
    if calls.since and calls.until and calls.since > calls.until:
        raise InvalidInput(f"The first day, {calls.since}, is after the last, {calls.until}.")
    budgets = settings.budgets
    with store.read() as session:
        access.require(session, user, "operator", "reviewer")
        balances = _balances(session, Scope.of_day(now().date()), budgets.of("day"))
        if batch is not None:
            _require_batch(session, batch, owner)
            balances += _balances(session, Scope.of_batch(batch), budgets.of("batch"))
        shares = {breakdown: usage.shares(session, calls, breakdown) for breakdown in breakdowns}
        fared = prompt_stats.shares(session, calls, prompts.writers_origins(settings))
        total, mail = usage.total(session, calls), outcomes.report(session, calls)
        return UsageReport(total=total, by=shares, budgets=balances, prompts=fared, mail=mail)


def _breakdowns(wanted: Sequence[Breakdown]) -> Sequence[Breakdown]:
    if unknown := [name for name in wanted if name not in BREAKDOWNS]:
        raise InvalidInput(f"Usage is not kept by {unknown[0]!r}. Choose from {', '.join(BREAKDOWNS)}.")
    return wanted


def _day(given: date | str | None) -> date | None:
    try:
        return date.fromisoformat(given) if isinstance(given, str) else given
    except ValueError as error:
        raise InvalidInput(f"{str(given)[:40]!r} is not a day. Write it like 2031-01-31.") from error


def _require_batch(session: Session, batch: str, owner: int | None) -> None:
    row = batches.find(session, batch)
    if row is None or owner not in (None, row.owner_id):
        raise NotFound(f"There is no batch {batch[:40]!r} that you may see.")


def _balances(session: Session, scope: Scope, budgets: list[Budget]) -> list[Balance]:
    spent = vars(usage.recounted(session, scope)) if budgets else {}
    return [
        Balance(
            setting=budget.setting,
            unit=budget.unit,
            limit=budget.limit,
            spent=spent[budget.unit],
            left=max(0, budget.limit - spent[budget.unit]),
        )
        for budget in budgets
    ]
