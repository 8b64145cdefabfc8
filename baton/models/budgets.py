"""Whether a turn may spend more. Ask only inside a step, so that a replay does not decide again."""

import asyncio
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from sqlalchemy.orm import Session

from baton import next_steps
from baton.errors import BatonError
from baton.persistence import usage
from baton.persistence.store import Store
from baton.persistence.usage import Amount, Calls, Scope
from baton.records import now
from baton.settings import Settings
from baton.settings.sections import Budget, Period, format_amount

# A reservation outlasts the longest call by this much, in case its process is killed.
GRACE_SECONDS = 5
_WHOSE: dict[Period, str] = {"turn": "This turn's", "batch": "This batch's", "day": "Today's"}

# Settings change only between processes, so each compares a total with the log just once.
_caught_up: WeakKeyDictionary[Store, set[str]] = WeakKeyDictionary()


@dataclass(frozen=True)
class _Shared:
    scope: Scope
    budgets: list[Budget]


class Budgets:
    """The budgets that one attempt at a call falls under. With none set, it makes no query."""

    def __init__(self, store: Store, settings: Settings, turn: str, batch: str | None) -> None:
        self._store, self._settings, self._turn, budgets = store, settings, turn, settings.budgets
        self._own = budgets.of("turn")
        shared = [_Shared(Scope.of_batch(batch), budgets.of("batch"))] if batch else []
        shared.append(_Shared(Scope.of_day(now().date()), budgets.of("day")))
        self._shared = [one for one in shared if one.budgets]

    @property
    def is_shared(self) -> bool:
        return bool(self._shared)

    async def require_left(self, unlogged: Amount | None = None) -> None:
        """`unlogged` is what earlier attempts at the same call used."""
        every = [*self._own, *(budget for one in self._shared for budget in one.budgets)]
        if not every:
            return
        if in_dollars := next((budget for budget in every if budget.unit == "usd"), None):
            await asyncio.to_thread(_require_prices, self._settings, in_dollars)
        await self._catch_up()
        await self._store.aread(lambda session: self._require_left(session, unlogged or Amount()))

    async def reserve(self, amount: Amount) -> bool:
        """False while calls in flight may use all that is left. Call `require_left` first."""
        return await self._store.awrite(lambda session: self._reserve(session, amount))

    async def settle(self, amount: Amount) -> None:
        def settle(session: Session) -> None:
            for one in self._shared:
                usage.settle(session, one.scope, self._turn, amount)

        await self._store.awrite(settle)

    async def _catch_up(self) -> None:
        done = _caught_up.setdefault(self._store, set())

        def catch_up(session: Session) -> None:
            for one in self._shared:
                usage.catch_up(session, one.scope)

        if behind := {one.scope.name for one in self._shared} - done:
            await self._store.awrite(catch_up)
            done |= behind

    def _require_left(self, session: Session, unlogged: Amount) -> None:
        if self._own:
            _require_within(self._own, usage.logged(session, Calls(turn=self._turn)) + unlogged)
        for one in self._shared:
            _require_within(one.budgets, usage.spent(session, one.scope))

    def _reserve(self, session: Session, amount: Amount) -> bool:
        for one in self._shared:
            spent = usage.spent(session, one.scope, lock=True)
            if _used_up(one.budgets, spent + usage.reserved(session, one.scope, self._turn)):
                return False
        seconds = self._settings.limits.call_seconds + GRACE_SECONDS
        for one in self._shared:
            usage.reserve(session, one.scope, self._turn, amount, seconds)
        return True


def _used_up(budgets: list[Budget], spent: Amount) -> Budget | None:
    return next((budget for budget in budgets if getattr(spent, budget.unit) >= budget.limit), None)


def _require_within(budgets: list[Budget], spent: Amount) -> None:
    if budget := _used_up(budgets, spent):
        or_wait = " or wait for midnight UTC" if budget.period == "day" else ""
        raise BatonError(
            f"{_WHOSE[budget.period]} budget of {format_amount(budget.limit, budget.unit)} is used up, with "
            f"{format_amount(getattr(spent, budget.unit), budget.unit)} spent. "
            f"{next_steps.RAISE_BUDGET(words=f'{budget.setting} in baton.toml{or_wait}')}",
            code="budget",
        )


def _require_prices(settings: Settings, budget: Budget) -> None:
    for model in settings.model_names:
        if settings.cost(model, 0, 0) is None:
            raise BatonError(
                f"{budget.setting} cannot be kept, as the price of the model {model} is unknown. "
                f'Give it under [prices."{model}"] in baton.toml, or set a budget in tokens.',
                code="budget",
            )
