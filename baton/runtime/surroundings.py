"""What a turn reaches outside the process, so that a comparison can hand in its own."""

from collections.abc import Callable
from dataclasses import dataclass, field

from agents import Model

from baton.evidence.network import Network


@dataclass(frozen=True)
class Surroundings:
    """`wrap` is given the opened model before each call, and returns the one to ask."""

    network: Network = field(default_factory=Network)
    wrap: Callable[[Model], Model] = lambda model: model
