"""`baton batch` on a list, and on one ten times as long: python benchmarks/growth.py [ROWS]

The model takes 200 ms a call, and the store is SQLite. Exits 1 past 11 times the time or 1.5 times
the peak memory.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import rig


def measure(served: rig.Rig, rows: int) -> rig.Measured:
    with TemporaryDirectory() as home:
        leads = served.leads(Path(home) / "leads.csv", range(rows))
        done = rig.measured(
            [sys.executable, "-m", "baton", "batch", leads, "--json"], served.environment(Path(home))
        )
    assert len({row["ref"] for row in json.loads(done.output)["rows"]}) == rows
    print(f"{rows:6,} rows  {done.seconds:6.1f} s  {done.mebibytes:4.0f} MiB")
    return done


def main(rows: int = 100) -> int:
    with rig.running(0.2) as served:
        short, long = measure(served, rows), measure(served, 10 * rows)
    time, memory = long.seconds / short.seconds, long.mebibytes / short.mebibytes
    print(f"{time:.1f} times the time, {memory:.2f} times the memory")
    return int(time > 11 or memory > 1.5)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
