"""95% intervals from one value for each task, so that repeats add no false confidence.

A plain t interval has no width when a few tasks happen to agree. So two imagined tasks join the real
ones, one at each extreme, as Agresti and Caffo add successes and failures to a small count.
"""

from collections.abc import Sequence
from math import sqrt
from statistics import NormalDist, fmean, stdev
from typing import Literal

from baton.records import Record

# Five tasks all fall the same way by chance one time in 16, which is more often than 5%.
MIN_TASKS = 6

Verdict = Literal["higher", "lower", "inconclusive"]


class Estimate(Record):
    """A mean over tasks. `low` and `high` are None where the tasks cannot support an interval."""

    mean: float
    low: float | None
    high: float | None
    tasks: int

    @property
    def verdict(self) -> Verdict:
        """Which side of zero the whole interval lies on."""
        if self.low is None or self.high is None or self.low <= 0 <= self.high:
            return "inconclusive"
        return "higher" if self.low > 0 else "lower"


def rate(shares: Sequence[float]) -> Estimate:
    """From each task's share of successes."""
    low, high = _interval([*shares, 0, 1])
    return Estimate(mean=fmean(shares), low=max(low, 0), high=min(high, 1), tasks=len(shares))


def rate_difference(gaps: Sequence[float]) -> Estimate:
    """From each task's difference between two rates, which lies between -1 and 1."""
    if len(gaps) < MIN_TASKS:
        return _without_interval(gaps)
    low, high = _interval([*gaps, -1, 1])
    return Estimate(mean=fmean(gaps), low=max(low, -1), high=min(high, 1), tasks=len(gaps))


def amount_difference(gaps: Sequence[float]) -> Estimate:
    """From each task's difference in something unbounded, where the largest seen is the extreme."""
    extreme = max(map(abs, gaps))
    if len(gaps) < MIN_TASKS or not extreme:
        return _without_interval(gaps)
    low, high = _interval([*gaps, -extreme, extreme])
    return Estimate(mean=fmean(gaps), low=low, high=high, tasks=len(gaps))


def t_quantile(freedom: int) -> float:
    """Student's 97.5th percentile, by Abramowitz and Stegun 26.7.5. Within 1% from two degrees up."""
    z = NormalDist().inv_cdf(0.975)
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return sum(term / float(freedom**power) for power, term in enumerate(terms))


def _interval(values: Sequence[float]) -> tuple[float, float]:
    centre = fmean(values)
    margin = t_quantile(len(values) - 1) * stdev(values) / sqrt(len(values))
    return centre - margin, centre + margin


def _without_interval(gaps: Sequence[float]) -> Estimate:
    return Estimate(mean=fmean(gaps), low=None, high=None, tasks=len(gaps))
