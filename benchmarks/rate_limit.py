"""Run 30 batch rows through 20 seconds of 429s: python -m benchmarks.rate_limit

It runs once with no Retry-After and once with a true one, and exits 1 if a row fails.
"""

import math
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from baton import BlockingDesk, Settings
from tests.support.leads import lead_list
from tests.support.model_server import ModelServer, status
from tests.support.script import PAGES, SENDER, behave
from tests.support.web import serve

ROWS, LIMITED_SECONDS = 30, 20


def failed_rows(*, says_how_long: bool) -> int:
    refused: list[float] = []

    def answer(request: object) -> object:
        now = time.monotonic()
        if (left := (refused[0] if refused else now) + LIMITED_SECONDS - now) <= 0:
            return behave(request)
        refused.append(now)
        return status(429, retry_after=math.ceil(left) if says_how_long else None)

    pages = {f"/{row}": PAGES["/"] for row in range(ROWS)}
    with ModelServer() as model, serve(pages) as site, TemporaryDirectory() as home:
        model.fallback = answer
        settings = Settings(
            home=Path(home),
            database_url=None,
            allow_hosts=["127.0.0.1"],
            senders={"default": SENDER},
            pages={"links": 0},
            **model.settings(),
        )
        rows = [(f"lead@company{row}.example", f"{site.url}/{row}") for row in range(ROWS)]
        with BlockingDesk(settings) as desk:
            drafted = desk.batch(desk.identify(), lead_list(*rows)).counts.drafted
        print(
            f"{'With' if says_how_long else 'Without'} Retry-After: {drafted} of {ROWS} drafted, "
            f"{len(refused)} requests refused, done {time.monotonic() - refused[0]:.0f} s after the first"
        )
    return ROWS - drafted


if __name__ == "__main__":
    sys.exit(bool(failed_rows(says_how_long=False) + failed_rows(says_how_long=True)))
