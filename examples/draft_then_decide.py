"""Draft in one process, and decide in another. All that passes between them is a ref."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from baton import BlockingDesk, Desk, Settings

PAGE = Path(__file__).parent / "site" / "northwind" / "index.html"
SENDER = {
    "name": "Sam Okafor",
    "address": "sam@waymark.example",
    "company": "Waymark",
    "offer": "We make route-planning software that cuts empty miles for delivery fleets.",
    "postal_address": "12 Lantern Yard, Leeds",
}


def scratch_settings(home: str) -> Settings:
    return Settings(home=home, database_url=None, model="extractive", senders={"default": SENDER})


async def draft(home: str) -> str:
    async with Desk(scratch_settings(home)) as desk:
        turn = await desk.draft(await desk.identify(), str(PAGE), to="hello@northwind.example")
    (written,) = turn.drafts
    print(f"{written.subject}\n\n{written.body}\n")
    print(f"process {os.getpid()} left {written.ref} {written.status}", flush=True)
    return written.ref


def decide(home: str, ref: str) -> None:
    with BlockingDesk(scratch_settings(home)) as desk:
        delivery = desk.approve(desk.identify(), ref, note="Reads well.").delivery
    assert delivery
    print(f"process {os.getpid()} approved {ref}: {delivery.state} to {delivery.receipt}")


if __name__ == "__main__":
    if len(sys.argv) == 3:
        decide(*sys.argv[1:])
    else:
        with TemporaryDirectory() as home:
            subprocess.run([sys.executable, __file__, home, asyncio.run(draft(home))], check=True)
