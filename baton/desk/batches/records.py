"""What the desk takes and returns for lead lists."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple

from baton.delivery.records import Suppressing
from baton.errors import InvalidInput
from baton.leads.limits import MAX_BYTES
from baton.records import Control, DeliveryState, DraftStatus, Flags, Record, Usage

Outcome = Literal["waiting", "queued", "running", "drafted", "failed", "cancelled", "skipped"]

SUPPRESSED = "suppressed"
NO_WEBSITE = "no website"


class Upload(NamedTuple):
    name: str
    data: bytes

    @classmethod
    def of(cls, file: "Path | Upload") -> "Upload":
        if isinstance(file, Upload):
            return file
        try:
            with Path(file).open("rb") as stream:
                # One byte more than is allowed is enough for the reader to refuse it.
                return cls(Path(file).name, stream.read(MAX_BYTES + 1))
        except OSError as error:
            raise InvalidInput(f"{file} cannot be read: {error.strerror}.") from error


class Imported(Suppressing):
    """What came of a suppression list. `unmarked` numbers the lines that say they have not opted out."""

    unmarked: list[int] = []
    warning: str | None = None


class Options(Record):
    """What is asked for every row."""

    sender: str
    goal: str = ""
    language: str | None = None
    fresh: bool = False
    control: Control = "handoff"


@dataclass(frozen=True, slots=True)
class PlanRow:
    """A row as a run would find it. It is no `Record`, as a plan holds them all and these are far smaller."""

    number: int
    line: int
    email: str | None
    name: str | None
    title: str | None
    company: str | None
    website: str | None
    outcome: Outcome
    reason: str | None
    detail: str | None = None


class Plan(Record):
    """`to_write` rows would be queued, at `sites` sites, of which `to_research` have no stored research.

    `measured_on` is the number of this store's turns behind the estimate, or 0 for the defaults.
    """

    name: str
    columns: dict[str, str]
    warning: str | None
    rows: list[PlanRow]
    total: int
    skipped: int
    already: int
    to_write: int
    sites: int
    to_research: int
    estimate: Usage
    measured_on: int


class Counts(Record):
    """Rows by outcome. A waiting row has not been queued, as after a limit."""

    waiting: int = 0
    queued: int = 0
    running: int = 0
    drafted: int = 0
    failed: int = 0
    cancelled: int = 0
    skipped: int = 0

    @property
    def open(self) -> int:
        return self.queued + self.running

    @property
    def left(self) -> int:
        """Those that running it again would take up."""
        return self.waiting + self.failed + self.cancelled


class Batch(Record):
    """`ended` means that no row and no revision is queued or running.

    `warning` is what to check about the file. Only the call that read the file gives it.
    """

    id: str
    name: str
    owner: str
    created_at: datetime
    sender: str
    goal: str
    total: int
    counts: Counts
    revising: int
    ended: bool
    warning: str | None = None


class BatchLine(Record):
    """A row of a batch, with the newest version of its draft. `line` is its place in the file.

    `detail` names the column and the words that caused a skip.
    """

    number: int
    line: int | None = None
    email: str | None = None
    name: str | None = None
    title: str | None = None
    company: str | None = None
    website: str | None = None
    notes: str | None = None
    outcome: Outcome
    reason: str | None = None
    detail: str | None = None
    conversation: str | None = None
    ref: str | None = None
    status: DraftStatus | None = None
    subject: str | None = None
    body: str | None = None
    flags: Flags = []
    delivery: DeliveryState | None = None


class Refusal(Record):
    ref: str
    code: str
    message: str


class Sweep(Record):
    """What came of doing one thing to every draft of a batch."""

    batch: Batch
    done: list[str]
    refused: list[Refusal]
