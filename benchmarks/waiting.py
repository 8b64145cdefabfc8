"""How long a person waits for a draft, and how much of a request repeats: python benchmarks/waiting.py [RUNS]

It posts messages to `baton serve` and follows their events. The model streams each answer over 1 s. Every
site is new to the store, and takes 300 ms for its home page, its robots.txt and each of five linked pages.
Exits 1 if the wait is over 1.1 times the model's own time, or the text is not shown before it is screened.
"""

import asyncio
import json
import os
import re
import socket
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count, takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx
import loopback
import rig
from loopback import Answer

CALL_SECONDS, PAGE_SECONDS, TARGET = 1, 0.3, 1.1
CONTROLS, ROWS, WARM_UP = ("handoff", "graph"), 10, 2
LINKED = ("about", "news", "customers", "jobs", "contact")
NEW = "Look at {site} and draft a note to hello@company{number}.example"
CHANGES = ("Make it warmer", "Make it shorter", "Make it more direct")
QUESTION = "Which draft is the latest?"
CONVERSATION = (NEW, *CHANGES[:2], QUESTION, NEW, *CHANGES, NEW, QUESTION)
AGENTS = ("triage", "researcher", "writer", "approver")
SENDER = loopback.SENDER | {
    "serves": "Firms that run twenty or more of their own delivery vehicles from fixed depots.",
    "problems": ["Trucks come back empty.", "Planners rebuild routes by hand whenever an order changes."],
    "proof_points": ["Harrow Foods cut its empty miles by 18% in the first quarter."],
    "objections": [
        "Is it a big project? It runs beside the system that you have, and takes a week to set up."
    ],
    "examples": [
        "Hello Dana,\n\nA second depot usually means vans crossing each other half empty. We plan both as "
        "one, and Harrow Foods drove 18% fewer empty miles for it.\n\nDo the two share routes yet?"
    ],
}

companies = count()


def page(company: int, name: str) -> str:
    seed = company * 10 + ["", *LINKED].index(name)
    text = "".join(f"<p>{paragraph}</p>" for paragraph in loopback.paragraphs(seed))
    links = "".join(f"<a href='{one}'>{one.title()}</a> " for one in LINKED)
    return f"<title>Northwind Freight</title><nav>{links}</nav><main>{text}</main>"


def agent_of(tools: set[str]) -> str:
    marks = {"forward": "approver", "submit_draft": "writer", "reply": "triage", "plan": "triage"}
    usual = "triage" if "transfer_to_researcher" in tools else "researcher"
    return next((agent for tool, agent in marks.items() if tool in tools), usual)


def answer(request: dict[str, Any], tools: set[str]) -> Answer:
    """As `loopback.answer`, and also for a graph, a change and a question."""
    agent, brief = agent_of(tools), request["messages"][1]["content"]
    if agent == "researcher":
        (name,) = tools & {"transfer_to_writer", "report_facts"}
        said = loopback.answer(request | {"tools": [{"function": {"name": "transfer_to_writer"}}]})
        return Answer(name, said.arguments)
    if agent == "writer":
        said, change = loopback.answer(request), re.search(r"<change>\nMake it (.+)", brief)
        return Answer(said.tool, said.arguments | ({"subject": f"A {change[1]} note"} if change else {}))
    if agent == "approver":
        return loopback.answer(request)
    asked, plans = brief.rpartition("<request>")[2], "plan" in tools
    if QUESTION in asked:
        say = "The one at the end of the list."
        return Answer("plan", {"step": "reply", "say": say}) if plans else Answer("reply", {"text": say})
    if "Make it" in asked:
        return Answer("plan", {"step": "write"}) if plans else Answer("transfer_to_writer")
    company = {"site": re.findall(r"http://\S+", asked)[0], "to": re.findall(r"\S+@\S+", asked)[0]}
    if plans:
        return Answer("plan", {"step": "draft", "companies": [company]})
    return Answer("transfer_to_researcher", company)


@dataclass
class Server:
    """`counts` has the model's own time, and for each agent what its requests repeat of the one before."""

    seconds: float
    counts: Counter[str] = field(default_factory=Counter)
    previous: dict[str, str] = field(default_factory=dict)

    async def connection(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                head = (await reader.readuntil(b"\r\n\r\n")).decode().lower()
                length = re.search(r"content-length: (\d+)", head)
                if length:
                    await self.call(json.loads(await reader.readexactly(int(length[1]))), writer)
                else:
                    await self.get(head.split()[1], writer)
        writer.close()

    async def get(self, path: str, writer: asyncio.StreamWriter) -> None:
        if path == "/counts":
            counts, self.counts, self.previous = self.counts, Counter(), {}
            return await send(writer, "application/json", [json.dumps(counts)], 0)
        self.counts["pages"] += 1
        seconds = PAGE_SECONDS if self.seconds else 0
        if path == "/robots.txt":
            return await send(writer, "text/plain", ["User-agent: *\nDisallow: /private/\n"], seconds)
        _, _, company, name = path.split("/")
        return await send(writer, "text/html; charset=utf-8", [page(int(company), name)], seconds)

    async def call(self, request: dict[str, Any], writer: asyncio.StreamWriter) -> None:
        started, tools = time.perf_counter(), {tool["function"]["name"] for tool in request["tools"]}
        agent, text = agent_of(tools), json.dumps([request["tools"], request["messages"]], ensure_ascii=False)
        if before := self.previous.get(agent):
            self.counts[f"{agent} sent"] += len(text)
            self.counts[f"{agent} repeated"] += sum(takewhile(bool, map(str.__eq__, before, text)))
        self.previous[agent] = text
        kind, body = loopback.completion(request, answer(request, tools), len(text))
        await send(
            writer, kind, re.split(r"(?<=\n\n)(?=.)", body), started + self.seconds - time.perf_counter()
        )
        self.counts.update(calls=1, milliseconds=round(1000 * (time.perf_counter() - started)))


async def send(writer: asyncio.StreamWriter, kind: str, pieces: list[str], seconds: float) -> None:
    """The pieces go out evenly over that time, and the last at its end."""
    started, length = time.perf_counter(), len("".join(pieces).encode())
    head = f"HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\nContent-Length: {length}\r\n\r\n"
    for number, piece in enumerate([head + pieces[0], *pieces[1:]], 1):
        await asyncio.sleep(started + seconds * number / len(pieces) - time.perf_counter())
        writer.write(piece.encode())


async def listen(descriptor: int, seconds: float) -> None:
    server = await asyncio.start_server(Server(seconds).connection, sock=socket.socket(fileno=descriptor))
    await server.serve_forever()


@dataclass(frozen=True)
class Baton:
    http: httpx.Client
    served: rig.Rig
    environment: dict[str, str]
    pid: int

    def start(self) -> str:
        return self.http.post("/api/conversations").json()["id"]

    def say(self, conversation: str, text: str, control: str) -> dict[str, float]:
        """Seconds from the message to the first `writing` event, to the approver's answer, and to the end."""
        number, path, times = next(companies), f"/api/conversations/{conversation}", {}
        message = {"text": text.format(site=self.served.site(number), number=number), "control": control}
        with self.http.stream("GET", f"{path}/events") as stream:
            started = time.perf_counter()
            turn = self.http.post(f"{path}/messages", json=message).raise_for_status().json()["id"]
            for line in stream.iter_lines():
                event = json.loads(line.removeprefix("data:")) if line.startswith("data:") else {}
                if turn in (event.get("turn"), event.get("turn_id")):
                    times.setdefault(event.get("type", "writing"), time.perf_counter() - started)
                if "turn_end" in times:
                    break
        ended = self.http.get(f"/api/turns/{turn}").json()
        assert bool(ended["drafts"]) == (text != QUESTION), ended
        return times

    def cpu_seconds(self) -> float:
        user, system = Path(f"/proc/{self.pid}/stat").read_text().split()[13:15]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def command(*arguments: str | Path) -> list[str | Path]:
    return [sys.executable, "-m", "baton", *arguments, "--json"]


@contextmanager
def serving(call_seconds: float) -> Iterator[Baton]:
    with TemporaryDirectory() as home, rig.running(call_seconds, __file__) as served:
        environment = served.environment(Path(home)) | {"BATON_SENDERS": json.dumps({"default": SENDER})}
        added = subprocess.check_output(command("users", "add", "ana", "--role", "operator"), env=environment)
        headers = {"Authorization": f"Bearer {json.loads(added)['token']}"}
        with subprocess.Popen(
            command("serve", "--port", "0"), env=environment, stdout=subprocess.PIPE
        ) as server:
            try:
                url = json.loads(b"".join(server.stdout.readline() for _ in range(4)))["url"]
                with httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False) as http:
                    yield Baton(http, served, environment, server.pid)
            finally:
                server.terminate()


def one_wait(baton: Baton, control: str) -> tuple[float, float, float, float]:
    """The ratio, then seconds: to the draft, to the first text, and of the server's CPU."""
    conversation, cpu = baton.start(), baton.cpu_seconds()
    times, counts = baton.say(conversation, NEW, control), baton.served.counts()
    assert (counts["calls"], counts["pages"]) == (len(AGENTS), len(LINKED) + 2), counts
    wait = times["turn_end"]
    return 1000 * wait / counts["milliseconds"], wait, times["writing"], baton.cpu_seconds() - cpu


def waits(runs: int) -> bool:
    with serving(CALL_SECONDS) as baton:
        rounds = [[one_wait(baton, control) for control in CONTROLS] for _ in range(WARM_UP + runs)]
    met = True
    for control, measured in zip(CONTROLS, zip(*rounds[WARM_UP:], strict=True), strict=True):
        ratio, wait, text, cpu = map(statistics.median, zip(*measured, strict=True))
        print(
            f"{control:8} {ratio:.3f} of the model's time (worst of {runs}: {max(measured)[0]:.3f}); "
            f"draft after {wait:.2f} s, first text after {text:.2f} s, {1000 * cpu:.0f} ms of CPU"
        )
        met &= ratio <= TARGET and text < wait - CALL_SECONDS
    return met


def print_shares(title: str, counts: Counter[str]) -> None:
    sums = {agent: (counts[f"{agent} repeated"], counts[f"{agent} sent"]) for agent in AGENTS}
    sums["all"] = tuple(map(sum, zip(*sums.values(), strict=True)))
    shares = (f"{agent} {repeated / sent:.0%}" for agent, (repeated, sent) in sums.items() if sent)
    print(f"{title:22} {', '.join(shares)} of {sums['all'][1]:,} characters")


def repeats() -> None:
    print("The share of requests (tools, instructions, input) that repeats the start of the agent's last:")
    with serving(0) as baton:
        for control in CONTROLS:
            conversation = baton.start()
            for text in CONVERSATION:
                baton.say(conversation, text, control)
            print_shares(f"{control}, conversation", baton.served.counts())
            rows = [next(companies) for _ in range(ROWS)]
            leads = baton.served.leads(Path(baton.environment["BATON_HOME"], "leads.csv"), rows)
            batch = command("batch", leads, "--control", control)
            subprocess.run(batch, env=baton.environment, capture_output=True, check=True)
            print_shares(f"{control}, batch", baton.served.counts())


def main(runs: int = 7) -> int:
    met = waits(runs)
    repeats()
    return int(not met)


if __name__ == "__main__":
    match sys.argv[1:]:
        case [descriptor, seconds]:
            asyncio.run(listen(int(descriptor), float(seconds)))
        case options:
            sys.exit(main(*map(int, options)))
