"""The same job on Baton and four peers, side by side: python benchmarks/peers/run.py [--rounds N]

Prints Markdown, and exits 1 if a target is missed. docs/peers.md has the figures. The first run installs
the peers in `baton-peers` in your cache folder, with uv or else pip.

The peers are short scripts in jobs/. They share Baton's sender profile, and instructions that say what
Baton's prompts say, less the numbered citations.

- LangGraph: a research node, a write node and `interrupt`. It waits as SQLite checkpoints.
- CrewAI: a researcher with a fetch tool and a writer, in a flow with `human_feedback`. It waits as a pending
  flow in SQLite.
- Agents SDK: triage, a researcher with a fetch tool, a writer, and an approval agent as a tool. Sending has
  `needs_approval`. It waits as a `RunState` in a file; deleting that on approval would stop a later one.
- Hand-written loop: one conversation with a fetch tool and a submit tool, so no separate list of facts. It
  waits as a row in SQLite.

The model gives every side four facts of about 750 characters in all, and an email of about 770 that passes
Baton's checks. Pages have 7,000 characters of text, and no sub-page that adds to it.

- Request characters: compact JSON of `messages` and `tools`, over every call of drafting and approving, on
  the first round's page. Targets are judged with Baton's default page budget.
- Three contacts per company: `baton batch --control graph` on five companies, divided by its 15 drafts. Baton
  researches a company once; the LangGraph script does so for each draft.
- Process time: from start to exit, as the median of the rounds. Sides take turns, and another goes first in
  each round. All start from byte-compiled code and an existing store, on a company new to that store. Baton
  is run as `baton draft` and `baton approve`.
- Peak memory: the larger resident size of the two processes.
- Bytes per waiting job: growth of all of a side's files over `--waiting` jobs made in one process, with each
  SQLite file vacuumed before and after. Baton's come from `baton batch`, then `baton prune --days 0`, and its
  DBOS file counts. CrewAI's task log holds only the latest job, so it adds nothing.
- A second decision: an approved job is approved again, then rejected. The script prints the exit code, the
  new messages in the folder and the last line of output.

Telemetry, tracing and update checks are off. In the warm-up, an audit hook ends any process that is about to
look up or contact a host other than loopback.
"""

import argparse
import compileall
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.append(str(Path(__file__).parents[1]))

import measuring
import model
import report
import rig
from sides import Baton, Peer, Side

PEERS = [
    (report.LANGGRAPH, "with_langgraph.py", "frameworks"),
    (report.CREWAI, "with_crewai.py", "crewai"),
    (report.SDK, "with_sdk.py", "frameworks"),
    (report.LOOP, "by_hand.py", "frameworks"),
]
CONTROLS = ("handoff", "graph", "single")
# Each job has a company that its store has not seen, so that nothing can be reused. Round N has company N.
FIRST_ROUND, LISTED = 1, range(2, 7)


def side_by_side(sides: list[Side], rounds: int, waiting: int) -> dict[str, measuring.Figures]:
    for side in sides:
        print(f"Warming up {side.name}", file=sys.stderr)
        measuring.job(side, 0, guarded=True)
    jobs: dict[str, list[measuring.Job]] = {side.name: [] for side in sides}
    for number in range(FIRST_ROUND, FIRST_ROUND + rounds):
        print(f"Round {number} of {rounds}", file=sys.stderr)
        first = number % len(sides)
        for side in sides[first:] + sides[:first]:
            jobs[side.name].append(measuring.job(side, number))
    print(f"Deciding again, and leaving {waiting} jobs waiting on each side", file=sys.stderr)
    companies = range(FIRST_ROUND + rounds, FIRST_ROUND + rounds + waiting)
    return {side.name: measuring.figures(side, jobs[side.name], companies) for side in sides}


def request_sizes(served: rig.Rig, scratch: Path) -> dict[str, report.Budgeted]:
    def on_and_off(control: str) -> list[Baton]:
        return [Baton(control, served, scratch, whole_page) for whole_page in (False, True)]

    print("Measuring Baton's requests", file=sys.stderr)
    sizes = {
        control: report.Budgeted(
            *(measuring.requests_alone(side, FIRST_ROUND) for side in on_and_off(control))
        )
        for control in CONTROLS
    }
    listed = (measuring.requests_on_a_list(side, LISTED) for side in on_and_off("graph"))
    return sizes | {report.ON_A_LIST: report.Budgeted(*listed)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rounds", type=int, default=5, help="timed jobs on each side, after one warm-up")
    parser.add_argument("--waiting", type=int, default=100, help="jobs over which storage is averaged")
    options = parser.parse_args()
    if min(options.rounds, options.waiting) < 1:
        parser.error("--rounds and --waiting must be at least 1")
    compileall.compile_dir(Path(__file__).parents[2] / "baton", quiet=1)
    with rig.running(0, model.__file__) as served, TemporaryDirectory() as folder:
        scratch = Path(folder)
        sides: list[Side] = [Baton(control, served, scratch) for control in ("handoff", "graph")]
        sides += [Peer(*peer, served, scratch) for peer in PEERS]
        figures = side_by_side(sides, options.rounds, options.waiting)
        requests = request_sizes(served, scratch / "untimed")
    print(report.markdown(figures, requests))
    return int(not all(target.met for target in report.targets(figures, requests)))


if __name__ == "__main__":
    sys.exit(main())
