"""A burst of 200 jobs on Baton, beside the same agents on the bare SDK: python benchmarks/burst.py

The model takes 200 ms a call. Each side is one warm process with every job in flight at once, and
makes the same calls. Needs TEST_POSTGRES_URL. Exits 1 below half of the bare SDK's rate.
"""

import asyncio
import os
import statistics
import subprocess
import sys
import time
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

import bare
import rig
from agents import Runner

from baton import BlockingDesk, Settings

JOBS, WARM_UP, CALLS_EACH, ROUNDS, TARGET = 200, 4, 4, 3, 0.5
BURSTS = (range(JOBS, JOBS + WARM_UP), range(JOBS))


def on_the_bare_sdk(served: rig.Rig) -> float:
    async def run() -> float:
        triage, config = bare.agents(Settings())
        for companies in BURSTS:
            asks = [
                f"Draft a note to hi@company{n}.example after reading {served.site(n)}" for n in companies
            ]
            started = time.perf_counter()
            done = await asyncio.gather(
                *(Runner.run(triage, ask, context={}, run_config=config) for ask in asks)
            )
            assert {result.final_output for result in done} == {"Forwarded."}
        return time.perf_counter() - started

    return asyncio.run(run())


def on_baton(served: rig.Rig) -> float:
    with BlockingDesk(Settings(workers={"batch_turns": JOBS})) as desk:
        user = desk.identify()
        for companies in BURSTS:
            leads = served.leads(desk.settings.home / "leads.csv", companies)
            started = time.perf_counter()
            desk.batch(user, leads)
            took = time.perf_counter() - started
        assert len(desk.inbox(user)) == JOBS + WARM_UP
    return took


def measure(served: rig.Rig, side: str) -> float:
    with (
        TemporaryDirectory() as home,
        rig.postgresql() if side == "PostgreSQL" else nullcontext() as database,
    ):
        command = [sys.executable, __file__, side, served.url]
        seconds = float(subprocess.check_output(command, env=served.environment(Path(home), database)))
    assert served.counts()["calls"] == CALLS_EACH * (JOBS + WARM_UP)
    return seconds


def main() -> int:
    sides = ("bare SDK", "SQLite", "PostgreSQL")
    with rig.running(0.2) as served:
        rounds = [[measure(served, side) for side in sides] for _ in range(ROUNDS)]
    times = dict(zip(sides, map(statistics.median, zip(*rounds, strict=True)), strict=True))
    print(f"Medians of {ROUNDS} interleaved rounds on {os.cpu_count()} cores")
    for side, seconds in times.items():
        print(f"{side:11} {seconds:5.1f} s  {JOBS / seconds:5.1f} jobs/s  {times['bare SDK'] / seconds:.2f}")
    return int(times["bare SDK"] / max(times.values()) < TARGET)


if __name__ == "__main__":
    if len(sys.argv) == 1:
        sys.exit(main())
    print((on_the_bare_sdk if sys.argv[1] == "bare SDK" else on_baton)(rig.Rig(sys.argv[2])))
