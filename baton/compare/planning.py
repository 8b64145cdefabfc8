"""The order of a comparison's runs."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import permutations, zip_longest
from random import Random
from typing import NamedTuple

from baton.compare.tasks import Task
from baton.records import Control


class Round(NamedTuple):
    """One task under every control, back to back, so that all meet the same load."""

    task: Task
    repeat: int
    controls: list[Control]


def rounds(tasks: list[Task], controls: list[Control], repeats: int, seed: int) -> list[Round]:
    """Every task is run once before any is run again, and the controls go through every order in turn."""
    orders = list(permutations(Random(seed).sample(controls, len(controls))))
    # Neighbours begin with the same control, so they are moved apart.
    orders = orders[::2] + orders[1::2]
    return [
        Round(task, repeat, list(orders[(place + repeat) % len(orders)]))
        for repeat in range(1, repeats + 1)
        for place, task in enumerate(tasks)
    ]


def mixed(tasks: list[Task], seed: int) -> list[Task]:
    """An order in which any first few tasks are of different kinds, and of both types of request."""
    kinds: defaultdict[str, list[Task]] = defaultdict(list)
    for task in Random(seed).sample(tasks, len(tasks)):
        kinds[task.kind].append(task)
    # Kinds that come in both types go first, starting with each type in turn.
    groups = sorted(kinds.values(), key=lambda kind: -len({task.request for task in kind}))
    return _dealt(_alternating(kind, place % 2 == 0) for place, kind in enumerate(groups))


def _alternating(tasks: list[Task], free_text_first: bool) -> list[Task]:
    types = ("free_text", "structured") if free_text_first else ("structured", "free_text")
    return _dealt([task for task in tasks if task.request == request] for request in types)


def _dealt(piles: Iterable[list[Task]]) -> list[Task]:
    return [task for row in zip_longest(*piles) for task in row if task]
