"""The five ways in which a turn ends."""

from collections.abc import Sequence
from dataclasses import dataclass

from baton.records import Failure, ProposedCall, Question, Topic
from baton.review.wording import Wording


@dataclass(frozen=True)
class Replied:
    """`gist` is what triage later sees of the reply. `by_model` is false of words that code wrote.

    `refs` are the versions to show with it.
    """

    text: str
    gist: str
    by_model: bool = False
    refs: Sequence[str] = ()


@dataclass(frozen=True)
class Asked:
    """A question for the operator. With `resume`, the answer goes straight to the agent that asked."""

    text: str
    gist: str
    topic: Topic = "other"
    by_model: bool = False
    resume: Question | None = None


@dataclass(frozen=True)
class Drafted:
    """A text that is ready for a person's review."""

    wording: Wording


@dataclass(frozen=True)
class Called:
    """A tool's call that must wait for a person's review. `model` made it."""

    call: ProposedCall
    model: str


@dataclass(frozen=True)
class Failed:
    failure: Failure


Outcome = Replied | Asked | Drafted | Called | Failed


class EarlyOutcome(Exception):
    """Ends the turn from code that runs between two agents, where no tool's result can carry an outcome."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


class InvalidCall(Exception):
    """The model got a tool call wrong. It is told why, and may try again."""
