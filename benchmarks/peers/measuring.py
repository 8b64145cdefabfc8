"""What is measured, in the same way on every side."""

import sys
from dataclasses import dataclass
from statistics import median

import loopback
import rig
from sides import Baton, Peer, Side

CONTACTS = 3


@dataclass(frozen=True)
class Job:
    id: str
    draft: rig.Measured
    approve: rig.Measured
    calls: tuple[int, int]
    characters: int


@dataclass(frozen=True)
class Repeat:
    """What came of deciding a job that was approved already."""

    code: int
    messages: int
    last_line: str


@dataclass(frozen=True)
class Figures:
    calls: tuple[int, int]
    characters: float
    draft_seconds: float
    approve_seconds: float
    mebibytes: float
    waiting_bytes: float
    second_approval: Repeat
    late_rejection: Repeat


@dataclass(frozen=True)
class Requests:
    """For each draft."""

    calls: float
    characters: float


def job(side: Side, company: int, guarded: bool = False) -> Job:
    before = side.home.messages()
    side.served.counts()
    waiting, draft = side.draft(company, guarded)
    drafting, early = side.served.counts(), side.home.messages() - before
    approve = side.home.run("approve", waiting, guarded=guarded)
    approving = side.served.counts()
    if not drafting["pages"] or early or side.home.messages() != before + 1:
        sys.exit(f"{side.name} did not read the page, wait for approval and then write one message.")
    if isinstance(side, Peer) and drafting["characters"] < loopback.PAGE_CHARS:
        sys.exit(f"{side.name} did not show the model the whole page.")
    calls = drafting["calls"], approving["calls"]
    return Job(waiting, draft, approve, calls, (drafting + approving)["characters"])


def repeat(side: Side, decision: str, approved: Job) -> Repeat:
    before = side.home.messages()
    done = side.home.attempt(decision, approved.id)
    last_line = done.output.strip().rpartition("\n")[2].replace(f"{side.home.folder}/", "")
    return Repeat(done.code, side.home.messages() - before, last_line)


def waiting_bytes(side: Side, companies: range) -> float:
    before = side.at_rest()
    side.draft_many(companies)
    return (side.at_rest() - before) / len(companies)


def figures(side: Side, jobs: list[Job], waiting: range) -> Figures:
    return Figures(
        calls=jobs[0].calls,
        characters=jobs[0].characters,
        draft_seconds=median(job.draft.seconds for job in jobs),
        approve_seconds=median(job.approve.seconds for job in jobs),
        mebibytes=median(max(job.draft.mebibytes, job.approve.mebibytes) for job in jobs),
        second_approval=repeat(side, "approve", jobs[-1]),
        late_rejection=repeat(side, "reject", jobs[-1]),
        waiting_bytes=waiting_bytes(side, waiting),
    )


def requests_alone(side: Baton, company: int) -> Requests:
    side.served.counts()
    side.draft(company)
    counts = side.served.counts()
    return Requests(counts["calls"], counts["characters"])


def requests_on_a_list(side: Baton, companies: range) -> Requests:
    side.served.counts()
    side.draft_many(companies, CONTACTS)
    counts, drafts = side.served.counts(), len(companies) * CONTACTS
    return Requests(counts["calls"] / drafts, counts["characters"] / drafts)
