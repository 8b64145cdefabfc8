"""A chat turn during a 200-row batch, over its idle time: python benchmarks/chat_in_batch.py [SECONDS...]

One `baton serve` runs both. A turn is timed from its message to its `turn_end`, and drafts a note to a new
company. The model takes 1 s a call, and then no time. Exits 1 if the first ratio of medians is over 2.
"""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx
import rig

ROWS, TURNS, WARM_UP, TARGET = 200, 5, 2, 2
# Between turns, so that each finds the batch at full speed.
REST_SECONDS = 2

companies = count(ROWS)


@contextmanager
def serving(served: rig.Rig) -> Iterator[httpx.Client]:
    baton = [sys.executable, "-m", "baton"]
    with TemporaryDirectory() as home:
        environment = served.environment(Path(home))
        add = [*baton, "users", "add", "ana", "--role", "operator", "--json"]
        headers = {
            "Authorization": f"Bearer {json.loads(subprocess.check_output(add, env=environment))['token']}"
        }
        serve = [*baton, "serve", "--port", "0", "--json"]
        with subprocess.Popen(serve, env=environment, stdout=subprocess.PIPE) as server:
            try:
                url = json.loads(b"".join(server.stdout.readline() for _ in range(4)))["url"]
                with httpx.Client(
                    base_url=f"{url}/api", headers=headers, timeout=180, trust_env=False
                ) as http:
                    yield http
            finally:
                server.terminate()


def one_turn(http: httpx.Client, served: rig.Rig) -> float:
    time.sleep(REST_SECONDS)
    company, path = next(companies), f"/conversations/{http.post('/conversations').json()['id']}"
    message = {"text": f"Draft a note to hi@company{company}.example after reading {served.site(company)}"}
    with http.stream("GET", f"{path}/events") as stream:
        started = time.perf_counter()
        turn = http.post(f"{path}/messages", json=message).raise_for_status().json()["id"]
        events = (json.loads(line[5:]) for line in stream.iter_lines() if line.startswith("data:"))
        next(event for event in events if event.get("type") == "turn_end")
        seconds = time.perf_counter() - started
    assert http.get(f"/turns/{turn}").json()["drafts"]
    return seconds


def ratio(call_seconds: float) -> float:
    with rig.running(call_seconds) as served, serving(served) as http:
        idle = [one_turn(http, served) for _ in range(WARM_UP + TURNS)][WARM_UP:]
        rows = [{"email": f"hi@company{row}.example", "website": served.site(row)} for row in range(ROWS)]
        batch = http.post("/batches", json={"rows": rows}).raise_for_status().json()["id"]
        busy = [one_turn(http, served) for _ in range(TURNS)]
        counts = http.get(f"/batches/{batch}").json()["counts"]
        assert 0 < counts["drafted"] < ROWS, f"The batch did not run beside every turn: {counts}"
        http.post(f"/batches/{batch}/cancel").raise_for_status()
    print(
        f"{call_seconds:g} s a call: idle {median(idle):.2f} s, during the batch {median(busy):.2f} s "
        f"(worst of {TURNS}: {max(busy):.2f} s), ratio {median(busy) / median(idle):.2f}; "
        f"{counts['drafted']} rows drafted meanwhile"
    )
    return median(busy) / median(idle)


if __name__ == "__main__":
    ratios = [ratio(float(seconds)) for seconds in sys.argv[1:] or (1, 0)]
    sys.exit(int(ratios[0] > TARGET))
