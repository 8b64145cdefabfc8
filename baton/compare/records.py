"""What a comparison finds."""

from datetime import datetime
from typing import Literal

from baton.records import Control, Record

RequestType = Literal["structured", "free_text"]


class Run(Record):
    """One task, once, under one control. `path` holds each turn's agents, and `steps` its events.

    A success is the `right_job` with no flaw in its text.
    """

    task: str
    kind: str
    request: RequestType
    control: Control
    repeat: int
    right_job: bool
    success: bool
    success_unrepaired: bool
    problems: list[str]
    repairs: list[str]
    wrong_routes: int
    calls: int
    input_tokens: int
    output_tokens: int
    cost_usd: float | None
    seconds: float
    flags: int
    faults: list[str]
    path: list[list[str]]
    steps: list[list[str]]
    messages: list[str]
    replies: list[str]
    drafts: list[str]


class Results(Record):
    """The runs that finished, of the `planned` ones."""

    model: str
    controls: list[Control]
    repeats: int
    fault_rate: float
    seed: int
    tasks_file: str
    planned: int
    runs: list[Run]
    started_at: datetime
