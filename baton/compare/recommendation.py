"""Which control to use, in a few sentences. Success decides first, then the judge, then cost."""

from collections.abc import Iterable, Sequence

from baton.compare.results import Difference, Group, Measure, Preference, Standing, Summary
from baton.compare.statistics import MIN_TASKS
from baton.records import Control
from baton.settings import Settings
from baton.text import counted

# Below this share of successes, the model is more of a problem than the control.
WEAK = 0.5


def recommend(summary: Summary) -> list[str]:
    if not summary.groups:
        return []
    group = summary.groups[-1]
    ranked = sorted(group.standings, key=lambda one: -one.success.mean)
    rates = _listed([f"{one.success.mean:.0%} under {one.control}" for one in ranked])
    scores = f"On {counted(group.tasks, 'task')}, success was {rates}."
    if len(ranked) == 1:
        return [f"Only {ranked[0].control} ran, so there is nothing to choose between.", scores]
    if group.tasks < MIN_TASKS:
        return [f"Too few tasks to recommend a control: it takes {MIN_TASKS} or more.", scores]
    if not any(one.right_job.mean for one in ranked):
        return ["Try another model: this one did no task right under any control."]
    left, reasons = _choose(summary, group, [one.control for one in ranked])
    default = Settings.model_fields["control"].default
    if len(left) == 1:
        advice = f"Use {left[0]} with this model."
    else:
        advice = f"Use {_listed(left, 'or')} with this model: these tasks do not tell them apart."
        reasons += [f"That leaves no reason to change from {default}, the default."] * (default in left)
    weak = ["Most tasks fail under every control, so a better model would help more."]
    return [advice, scores, *reasons, *weak * (ranked[0].success.mean < WEAK)]


def cost_measure(group: Group) -> Measure:
    """Dollars, unless some price is unknown or the model is free."""
    return "cost_usd" if all(one.means["cost_usd"] for one in group.standings) else "tokens"


def _choose(summary: Summary, group: Group, left: list[Control]) -> tuple[list[Control], list[str]]:
    """Drop each control that another clearly beats, measure by measure, and say why."""
    reasons = []
    for rate, name in (("success", "Success"), ("right_job", "The share of right jobs")):
        if beaten := _beaten(left, (one for one in group.differences if one.measure == rate)):
            left = [control for control in left if control not in beaten]
            reasons.append(f"{name} is clearly lower under {_listed(list(beaten))}.")
    if len(left) > 1:
        reasons.append(_tie(group, left))
    for subject in ("notes", "answers"):
        if beaten := _beaten(left, (one for one in summary.preferences if one.subject == subject)):
            left = [control for control in left if control not in beaten]
            pairs = [f"{winner}'s {subject} to {loser}'s" for loser, winner in beaten.items()]
            reasons.append(f"The judge clearly preferred {_listed(pairs)}.")
    if len(left) > 1 and summary.preferences:
        reasons.append(f"The judge had no clear preference between {_listed(left)}.")
    measure = cost_measure(group)
    costs = (one for one in group.differences if one.measure == measure)
    if dearer := _beaten(left, costs, better="lower"):
        left = [control for control in left if control not in dearer]
        reasons.append(_saving({one.control: one for one in group.standings}, left, list(dearer), measure))
    return left, reasons


def _beaten(
    left: list[Control], pairs: Iterable[Difference | Preference], better: str = "higher"
) -> dict[Control, Control]:
    """Those of `left` that another of them clearly beats, each with one that does. None, if it is all."""
    beaten = dict(
        (one.second, one.first) if one.verdict == better else (one.first, one.second)
        for one in pairs
        if one.verdict != "inconclusive" and {one.first, one.second} <= set(left)
    )
    return beaten if len(beaten) < len(left) else {}


def _tie(group: Group, left: list[Control]) -> str:
    gaps = (
        one for one in group.differences if one.measure == "success" and {one.first, one.second} <= {*left}
    )
    hidden = max(abs(end or 0) for one in gaps for end in (one.estimate.low, one.estimate.high))
    return f"On success {_listed(left)} tie, though a gap of up to {100 * hidden:.0f} points could go unseen."


def _saving(
    standings: dict[Control, Standing], left: list[Control], dearer: list[Control], measure: Measure
) -> str:
    cost = {control: one.means[measure] or 0 for control, one in standings.items()}
    cheapest = min(left, key=cost.__getitem__)
    less = "less" if measure == "cost_usd" else "fewer tokens"
    savings = [f"{1 - cost[cheapest] / cost[one]:.0%} {less} than {one}" for one in dearer if cost[one]]
    fails_more = any(standings[one].success.mean > standings[cheapest].success.mean for one in dearer)
    caveat = " It also failed more often, so run more tasks if success matters most." if fails_more else ""
    return f"So cost decides: {cheapest} spends {_listed(savings)}.{caveat}"


def _listed(items: Sequence[str], word: str = "and") -> str:
    return f" {word} ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))
