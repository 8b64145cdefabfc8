"""The same job on Baton and four peers, side by side: python benchmarks/peers/run.py [--rounds N]

Prints Markdown, and exits 1 if a target is missed. docs/peers.md gives the method.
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
    parser = argparse.ArgumentParser(description=__doc__)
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
