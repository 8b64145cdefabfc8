from random import Random
from statistics import fmean

import pytest

from baton.compare.statistics import amount_difference, rate, rate_difference, t_quantile

TRIALS = 400


def share(random, chance, repeats):
    return fmean(random.random() < chance for _ in range(repeats))


def success_gaps(random, tasks, repeats, first, second):
    """Each control has its own chance on each task, mostly near 0 or 1, so repeats tend to agree."""
    return [
        share(random, random.betavariate(first, 1 - first), repeats)
        - share(random, random.betavariate(second, 1 - second), repeats)
        for _ in range(tasks)
    ]


def coverage(estimates, truth):
    return fmean(one.low <= truth <= one.high for one in estimates)


@pytest.mark.parametrize(("freedom", "tabled"), [(2, 4.303), (7, 2.365), (30, 2.042), (1000, 1.962)])
def test_t_quantiles_match_the_printed_table(freedom, tabled):
    assert t_quantile(freedom) == pytest.approx(tabled, rel=0.01 if freedom == 2 else 0.001)


@pytest.mark.parametrize("difference", [rate_difference, amount_difference])
def test_tasks_that_all_agree_give_a_verdict_only_from_six(difference):
    assert [difference([1] * tasks).verdict for tasks in (1, 3, 5, 6)] == [*["inconclusive"] * 3, "higher"]
    assert difference([-1] * 6).verdict == "lower"
    assert difference([1] * 6).low < 0.5


def test_no_difference_seen_leaves_room_for_a_large_one():
    unseen = rate_difference([0] * 8)
    assert (unseen.verdict, unseen.low < -0.3, unseen.high > 0.3) == ("inconclusive", True, True)
    assert amount_difference([0] * 8).low is None


def test_three_successes_do_not_prove_a_control_reliable():
    assert rate([1, 1, 1]).low < 0.3


@pytest.mark.parametrize(("tasks", "repeats"), [(8, 1), (8, 3), (20, 1)])
@pytest.mark.parametrize(("first", "second"), [(0.5, 0.5), (0.9, 0.9), (0.7, 0.5), (0.95, 0.2)])
def test_intervals_of_success_hold_the_true_difference(tasks, repeats, first, second):
    random = Random(1)
    found = [rate_difference(success_gaps(random, tasks, repeats, first, second)) for _ in range(TRIALS)]
    assert coverage(found, first - second) >= 0.93
    if first == second:
        assert fmean(one.verdict != "inconclusive" for one in found) <= 0.06


@pytest.mark.parametrize("chance", [0.1, 0.5, 0.7, 0.95])
def test_intervals_of_a_rate_hold_the_true_rate(chance):
    random = Random(2)
    found = [rate([share(random, chance, 1) for _ in range(8)]) for _ in range(TRIALS)]
    assert coverage(found, chance) >= 0.93


def test_skewed_times_seldom_give_a_false_verdict():
    random = Random(3)
    trials = (
        [random.lognormvariate(0, 1) - random.lognormvariate(0, 1) for _ in range(8)] for _ in range(TRIALS)
    )
    assert fmean(amount_difference(gaps).verdict != "inconclusive" for gaps in trials) <= 0.05


def test_a_large_difference_is_found_on_forty_tasks():
    random = Random(4)
    found = [rate_difference(success_gaps(random, 40, 1, 0.9, 0.5)) for _ in range(100)]
    assert fmean(one.verdict == "higher" for one in found) >= 0.9
