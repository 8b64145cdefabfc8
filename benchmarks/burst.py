"""A burst of 200 jobs on Baton, beside the same agents on the bare SDK: python benchmarks/burst.py [ROUNDS]

The model takes 200 ms a call, and every side makes the same calls from warm processes. Baton's time
runs from handing in the list to its last draft. Needs TEST_POSTGRES_URL. Exits 1 if one worker runs
at under 0.4 of the bare SDK's rate.
"""

import asyncio
import gc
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
from baton.__main__ import YOUNG_OBJECTS

JOBS, WARM_UP, CALLS_EACH, IN_FLIGHT, TARGET = 200, 10, 4, 48, 0.4
BURSTS = (range(JOBS, JOBS + WARM_UP), range(JOBS))
BARE = "bare SDK, 1 process"
SIDES = {BARE: 0, "SQLite, 1 worker": 1, "PostgreSQL, 1 worker": 1, "PostgreSQL, 2 workers": 2}


async def on_the_bare_sdk(served: rig.Rig) -> float:
    triage, config = bare.agents(Settings())
    gc.freeze()
    gc.set_threshold(YOUNG_OBJECTS)
    # More at once is no faster: the HTTP client's pool then takes the time.
    room = asyncio.Semaphore(IN_FLIGHT)

    async def job(company: int) -> str:
        ask = f"Draft a note to hi@company{company}.example after reading {served.site(company)}"
        async with room:
            return (await Runner.run(triage, ask, context={}, run_config=config)).final_output

    for companies in BURSTS:
        started = time.perf_counter()
        assert set(await asyncio.gather(*map(job, companies))) == {"Forwarded."}
    return time.perf_counter() - started


def on_baton(served: rig.Rig, workers: int) -> float:
    command = [sys.executable, "-m", "baton", "worker"]
    with BlockingDesk(worker=False) as desk:
        user = desk.identify()
        processes = [subprocess.Popen(command, stderr=subprocess.PIPE) for _ in range(workers)]
        try:
            assert all(b"Working" in process.stderr.readline() for process in processes)
            for companies in BURSTS:
                leads = served.leads(desk.settings.home / "leads.csv", companies)
                started = time.perf_counter()
                *_, ended = desk.follow_batch(user, desk.batch(user, leads).id)
                took = time.perf_counter() - started
                assert ended.counts.drafted == len(companies)
        finally:
            for process in processes:
                process.terminate()
                process.communicate()
    return took


def measure(served: rig.Rig, side: str) -> float:
    with (
        TemporaryDirectory() as home,
        rig.postgresql() if "PostgreSQL" in side else nullcontext() as database,
    ):
        environment = served.environment(Path(home), database) | {
            "BATON_WORKERS__BATCH_TURNS": str(IN_FLIGHT)
        }
        seconds = float(
            subprocess.check_output([sys.executable, __file__, side, served.url], env=environment)
        )
    assert served.counts()["calls"] == CALLS_EACH * (JOBS + WARM_UP)
    print(f"{side}: {seconds:.1f} s", file=sys.stderr)
    return seconds


def main(rounds: int = 3) -> int:
    with rig.running(0.2) as served:
        measured = [{side: measure(served, side) for side in SIDES} for _ in range(rounds)]
    times = {side: statistics.median(one[side] for one in measured) for side in SIDES}
    for side, seconds in times.items():
        print(f"{side:22} {seconds:5.1f} s  {JOBS / seconds:5.1f} jobs/s  {times[BARE] / seconds:.2f}")
    return int(times[BARE] / max(times.values()) < TARGET)


if __name__ == "__main__":
    match sys.argv[1:]:
        case [side, url] if side == BARE:
            print(asyncio.run(on_the_bare_sdk(rig.Rig(url))))
        case [side, url]:
            print(on_baton(rig.Rig(url), SIDES[side]))
        case options:
            sys.exit(main(*map(int, options)))
