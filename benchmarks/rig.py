"""What the benchmarks run against: invented companies' sites, and a model that is always right.

Both are served on loopback by a process of their own. `/company/N/` has 7,000 characters of text.
"""

import asyncio
import json
import os
import random
import re
import socket
import subprocess
import sys
import time
import uuid
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.request import urlopen

PAGE_CHARS = 7_000
TOKEN_CHARS = 4
MODEL = "loopback"
SENDER = {
    "name": "Sam Okafor",
    "address": "sam@waymark.example",
    "company": "Waymark",
    "offer": "We make route-planning software that cuts empty miles for delivery fleets.",
    "postal_address": "12 Lantern Yard, Leeds",
}
TOWNS = ("Leeds", "Hull", "Derby", "Perth", "Truro", "Bangor", "Exeter", "Carlisle", "Lincoln", "Swansea")
GOODS = ("chilled food", "timber", "medicines", "flowers", "furniture", "engine parts", "books", "glass")
SENTENCES = (
    "We run {n} delivery trucks from our depot in {town}, and most of them carry {goods} on fixed routes.",
    "Our fleet makes about {n} deliveries of {goods} a week to shops and wholesalers around {town}.",
    "Last spring we opened a warehouse in {town} with room for {n} pallets of {goods}.",
    "Our planners in {town} draw up {n} routes a month for {goods}, each checked by its driver.",
    "We employ {n} drivers and mechanics in {town}, who are trained to handle {goods} safely.",
)


def paragraphs(company: int) -> list[str]:
    chance, written = random.Random(company), [""]

    def sentence() -> str:
        words = {"n": chance.randrange(20, 900), "town": chance.choice(TOWNS), "goods": chance.choice(GOODS)}
        return chance.choice(SENTENCES).format(**words)

    while sum(map(len, written)) < PAGE_CHARS:
        written.append(f"{sentence()} {sentence()}")
    return written[1:]


def page(company: int) -> str:
    text = "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs(company))
    return f"<title>Northwind Freight</title><nav><a href='about'>About us</a></nav><main>{text}</main>"


def answer(request: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The tool that a good model would call next, and its arguments: four facts, and a note on two."""
    tools = {tool["function"]["name"] for tool in request["tools"]}
    text = "\n".join(str(message.get("content")) for message in request["messages"][1:])
    passages = re.findall(r"^\[(\d+)\] (.+)$", text, re.MULTILINE)
    if "transfer_to_researcher" in tools:
        site, to = re.findall(r"http://\S+", text)[-1], re.findall(r"\S+@\S+", text)[-1]
        return "transfer_to_researcher", {"site": site, "to": to, "goal": None, "sender": None, "write": True}
    if "transfer_to_writer" in tools:
        facts = [{"passages": [int(number)], "text": words} for number, words in passages[:4]]
        return "transfer_to_writer", {"company": "Northwind Freight", "facts": facts}
    if "submit_draft" in tools:
        quotes = "\n\n".join(f"I read this: “{words}” [{number}]" for number, words in passages[:2])
        body = f"Hello,\n\n{quotes}\n\n{SENDER['offer']}\n\nWould a short call help?"
        return "submit_draft", {"subject": "Fewer empty miles", "body": body}
    return "forward", {"risk": ""}


def completion(request: dict[str, Any], size: int) -> tuple[str, str]:
    """The media type and the body. A stream has a chunk for each token, as a hosted model's does."""
    name, arguments = answer(request)
    text = json.dumps(arguments)
    call = {"index": 0, "id": f"call_{uuid.uuid4().hex}", "type": "function"}
    counts = {"prompt_tokens": size // TOKEN_CHARS, "completion_tokens": len(text) // TOKEN_CHARS}
    usage = counts | {"total_tokens": sum(counts.values())}
    head = {"id": "chatcmpl-1", "created": 0, "model": request["model"]}
    if not request.get("stream"):
        message = {
            "role": "assistant",
            "tool_calls": [call | {"function": {"name": name, "arguments": text}}],
        }
        choice = {"index": 0, "message": message, "finish_reason": "tool_calls"}
        return "application/json", json.dumps(
            head | {"object": "chat.completion", "choices": [choice], "usage": usage}
        )
    pieces = [call | {"function": {"name": name, "arguments": ""}}] + [
        {"index": 0, "function": {"arguments": text[at : at + TOKEN_CHARS]}}
        for at in range(0, len(text), TOKEN_CHARS)
    ]
    chunks = [{"choices": [{"index": 0, "delta": {"tool_calls": [piece]}}]} for piece in pieces]
    chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls"}], "usage": usage})
    lines = [*(json.dumps(head | {"object": "chat.completion.chunk"} | chunk) for chunk in chunks), "[DONE]"]
    return "text/event-stream", "".join(f"data: {line}\n\n" for line in lines)


@dataclass
class Server:
    seconds: float
    counts: Counter[str]

    async def reply(self, path: str, body: bytes) -> tuple[str, str]:
        if path == "/counts":
            counts, self.counts = self.counts, Counter()
            return "application/json", json.dumps(counts)
        if path.startswith("/company/"):
            self.counts["pages"] += 1
            return "text/html; charset=utf-8", page(int(path.split("/")[2]))
        request = json.loads(body)
        sent = {key: request[key] for key in ("messages", "tools") if key in request}
        size = len(json.dumps(sent, separators=(",", ":"), ensure_ascii=False))
        self.counts.update(calls=1, characters=size)
        await asyncio.sleep(self.seconds)
        return completion(request, size)

    async def connection(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while True:
                head = (await reader.readuntil(b"\r\n\r\n")).decode().lower()
                length = re.search(r"content-length: (\d+)", head)
                body = await reader.readexactly(int(length[1]) if length else 0)
                kind, text = await self.reply(head.split()[1], body)
                data = text.encode()
                top = f"HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\nContent-Length: {len(data)}\r\n\r\n"
                writer.write(top.encode() + data)
        except (asyncio.IncompleteReadError, ConnectionError):
            pass
        finally:
            writer.close()


@dataclass(frozen=True)
class Rig:
    url: str

    def site(self, company: int) -> str:
        return f"{self.url}/company/{company}/"

    def counts(self) -> Counter[str]:
        """Model calls, their characters and pages served, since this was last asked."""
        with urlopen(f"{self.url}/counts") as response:
            return Counter(json.load(response))

    def leads(self, file: Path, companies: range, contacts: int = 1) -> Path:
        rows = (
            f"person{contact}@company{company}.example,{self.site(company)}\n"
            for company in companies
            for contact in range(contacts)
        )
        file.write_text("Email,Website\n" + "".join(rows))
        return file

    def environment(self, home: Path, database: str | None = None) -> dict[str, str]:
        """For a process that must reach nothing else, and use no key or setting of whoever runs this."""
        theirs = ("BATON_", "OPENAI_", "LANGSMITH_", "LANGCHAIN_", "OTEL_", "CREWAI_", "DBOS_")
        return {name: value for name, value in os.environ.items() if not name.startswith(theirs)} | {
            "BATON_HOME": str(home),
            "BATON_DATABASE_URL": database or "",
            "BATON_MODEL": MODEL,
            "BATON_ALLOW_HOSTS": "127.0.0.1",
            "BATON_SENDERS": json.dumps({"default": SENDER}),
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": "none",
        }


@contextmanager
def running(seconds: float) -> Iterator[Rig]:
    """The model takes that long over each call."""
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
        command = [sys.executable, __file__, str(listener.fileno()), str(seconds)]
        with subprocess.Popen(command, pass_fds=[listener.fileno()]) as process:
            try:
                yield Rig(f"http://127.0.0.1:{listener.getsockname()[1]}")
            finally:
                process.kill()


@contextmanager
def postgresql() -> Iterator[str]:
    """A scratch database on the server that TEST_POSTGRES_URL names."""
    import psycopg
    from sqlalchemy import make_url

    if not (server := os.environ.get("TEST_POSTGRES_URL")):
        sys.exit("Set TEST_POSTGRES_URL to a PostgreSQL server on which databases may be created.")
    name = f"benchmark_{uuid.uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        try:
            yield make_url(server).set(database=name).render_as_string(hide_password=False)
        finally:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@dataclass(frozen=True)
class Measured:
    output: str
    code: int
    seconds: float
    mebibytes: float


def measured(command: Sequence[str | Path], environment: dict[str, str]) -> Measured:
    """One whole process, from its start to its exit."""
    started = time.perf_counter()
    process = subprocess.Popen(
        command, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
    )
    with process.stdout:
        output = process.stdout.read()
    _, status, used = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return Measured(output, process.returncode, time.perf_counter() - started, used.ru_maxrss / 1024)


async def _serve(listener: socket.socket, seconds: float) -> None:
    server = await asyncio.start_server(Server(seconds, Counter()).connection, sock=listener, backlog=1024)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(_serve(socket.socket(fileno=int(sys.argv[1])), float(sys.argv[2])))
