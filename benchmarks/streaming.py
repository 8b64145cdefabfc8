"""Time a stream's first event beside /healthz, and fill 200 streams: python benchmarks/streaming.py

It starts `baton serve` in a scratch home, with the extractive model, and exits 1 if a target is missed.
"""

import asyncio
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from baton import BlockingDesk, Settings
from baton.desk import example, setup

REPEATS = 30
JOBS, STREAMS_EACH = 20, 10
PATIENCE_SECONDS = 180

Events = AsyncIterator[dict[str, object]]


@contextmanager
def serving(home: Path) -> Iterator[str]:
    env = os.environ | {"BATON_HOME": str(home), "BATON_ALLOW_HOSTS": "127.0.0.1"}
    command = [sys.executable, "-m", "baton", "serve", "--port", "0", "--json"]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield json.loads("".join(process.stdout.readline() for _ in range(4)))["url"]
        finally:
            process.terminate()


class Client:
    def __init__(self, http: httpx.AsyncClient, site: str) -> None:
        self.http = http
        self.text = f"Look at {site}/northwind/ and draft a note to {example.RECIPIENT}"

    async def start(self) -> str:
        return (await self.http.post("/api/conversations")).json()["id"]

    async def post(self, conversation: str) -> None:
        message = {"text": self.text, "fresh": True}
        (await self.http.post(f"/api/conversations/{conversation}/messages", json=message)).raise_for_status()

    @asynccontextmanager
    async def stream(self, conversation: str) -> AsyncIterator[Events]:
        async with self.http.stream("GET", f"/api/conversations/{conversation}/events") as response:
            lines = response.raise_for_status().aiter_lines()
            yield (json.loads(line.removeprefix("data:")) async for line in lines if line.startswith("data:"))


async def to_the_end(events: Events) -> list[object]:
    numbers = []
    async for event in events:
        if "seq" in event:
            numbers.append(event["seq"])
        if event.get("type") == "turn_end":
            break
    return numbers


def milliseconds_since(start: float) -> float:
    return 1000 * (time.perf_counter() - start)


async def timed(work: Awaitable[object]) -> float:
    start = time.perf_counter()
    await work
    return milliseconds_since(start)


async def on_an_open_stream(client: Client) -> float:
    async with client.stream(conversation := await client.start()) as events:
        elapsed, _ = await asyncio.gather(timed(anext(events)), client.post(conversation))
        await to_the_end(events)
    return elapsed


async def on_a_new_stream(client: Client) -> float:
    conversation, start = await client.start(), time.perf_counter()
    await client.post(conversation)
    async with client.stream(conversation) as events:
        await anext(events)
        elapsed = milliseconds_since(start)
        await to_the_end(events)
    return elapsed


async def first_event_is_quick(client: Client) -> bool:
    await on_a_new_stream(client)  # The first job loads the model.
    rounds = [
        (
            await timed(client.http.get("/healthz")),
            await on_an_open_stream(client),
            await on_a_new_stream(client),
        )
        for _ in range(REPEATS)
    ]
    names = ("/healthz", "post to first event, stream already open", "post, open a stream, first event")
    medians = []
    for name, times in zip(names, zip(*rounds, strict=True), strict=True):
        medians.append(statistics.median(times))
        print(f"{name:42} median {medians[-1]:6.1f} ms, worst of {REPEATS} {max(times):6.1f} ms")
    print(f"{'target':49} {(target := max(100, 10 * medians[0])):6.1f} ms")
    return max(medians) <= target


async def nothing_is_lost(client: Client, desk: BlockingDesk) -> bool:
    conversations = [await client.start() for _ in range(JOBS)]
    watched = conversations * STREAMS_EACH
    async with AsyncExitStack() as stack, asyncio.timeout(PATIENCE_SECONDS):
        streams = [await stack.enter_async_context(client.stream(conversation)) for conversation in watched]
        start = time.perf_counter()
        await asyncio.gather(*map(client.post, conversations))
        received = await asyncio.gather(*map(to_the_end, streams))
        seconds = milliseconds_since(start) / 1000
    stored = [[event.seq for event in desk.timeline(desk.identify(), name)] for name in watched]
    exact = sum(got == wanted for got, wanted in zip(received, stored, strict=True))
    print(
        f"{len(watched)} streams on {JOBS} jobs at once, {seconds:.1f} s: {exact} match the store exactly, "
        f"with {sum(map(len, received)):,} of {sum(map(len, stored)):,} events"
    )
    return exact == len(watched)


async def measure(url: str, site: str, desk: BlockingDesk) -> bool:
    token = desk.add_user(desk.identify(), "benchmark", ["operator"]).token
    async with httpx.AsyncClient(
        base_url=url,
        headers={"Authorization": f"Bearer {token}"},
        limits=httpx.Limits(max_connections=None),
        timeout=PATIENCE_SECONDS,
        trust_env=False,
    ) as http:
        client = Client(http, site)
        return all([await first_event_is_quick(client), await nothing_is_lost(client, desk)])


def main() -> int:
    for name in [name for name in os.environ if name.startswith(("BATON_", "OPENAI_"))]:
        del os.environ[name]
    with TemporaryDirectory() as folder, example.site() as site:
        setup.write_settings((home := Path(folder)) / "baton.toml", example.SENDER)
        with BlockingDesk(Settings(home=home), worker=False) as desk, serving(home) as url:
            return 0 if asyncio.run(measure(url, site, desk)) else 1


if __name__ == "__main__":
    sys.exit(main())
