"""Invented companies' sites, and a model that is always right, served by a process that rig.py starts.

`/company/N/` has 7,000 characters of text.
"""

import asyncio
import json
import random
import re
import socket
import sys
import uuid
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

PAGE_CHARS = 7_000
TOKEN_CHARS = 4
SENDER = {
    "name": "Sam Okafor",
    "address": "sam@waymark.example",
    "company": "Waymark",
    "offer": "We make route-planning software that cuts empty miles for delivery fleets.",
    "postal_address": "12 Lantern Yard, Leeds",
}
OPINION = {
    "angle": "Open on the fixed routes. They may come back empty, which is what our planning cuts.",
    "fit": "good",
    "fit_reason": "They run their own delivery fleet from several depots.",
    "language": "English",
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


@dataclass(frozen=True)
class Answer:
    tool: str | None = None
    arguments: dict[str, Any] = field(default_factory=dict)
    prose: str | None = None


Model = Callable[[dict[str, Any]], Answer]


def answer(request: dict[str, Any]) -> Answer:
    """The tool that a good model would call next for Baton's agents: four facts, and a note on two."""
    tools = {tool["function"]["name"] for tool in request["tools"]}
    text = "\n".join(str(message.get("content")) for message in request["messages"][1:])
    passages = re.findall(r"^\[(\d+)\] (.+)$", text, re.MULTILINE)
    if "transfer_to_researcher" in tools and "submit_draft" not in tools:
        site, to = re.findall(r"http://\S+", text)[-1], re.findall(r"\S+@\S+", text)[-1]
        brief = {"site": site, "to": to, "goal": None, "sender": None, "write": True}
        return Answer("transfer_to_researcher", brief)
    if reports := [name for name in ("transfer_to_writer", "report_facts") if name in tools]:
        facts = [{"passages": [int(number)], "text": words} for number, words in passages[:4]]
        return Answer(reports[0], {"company": "Northwind Freight", "facts": facts} | OPINION)
    if "submit_draft" in tools:
        quotes = "\n\n".join(f"I read this: “{words}” [{number}]" for number, words in passages[:2])
        body = f"Hello,\n\n{quotes}\n\n{SENDER['offer']}\n\nWould a short call help?"
        return Answer("submit_draft", {"subject": "Fewer empty miles", "body": body})
    return Answer("forward", {"risk": ""})


def completion(request: dict[str, Any], said: Answer, size: int) -> tuple[str, str]:
    """The media type and the body. A stream has a chunk for each token, as a hosted model's does."""
    name, text = said.tool, json.dumps(said.arguments)
    call = {"index": 0, "id": f"call_{uuid.uuid4().hex}", "type": "function"}
    counts = {"prompt_tokens": size // TOKEN_CHARS, "completion_tokens": len(text) // TOKEN_CHARS}
    usage = counts | {"total_tokens": sum(counts.values())}
    head = {"id": "chatcmpl-1", "created": 0, "model": request["model"]}
    if not request.get("stream"):
        calls = {"tool_calls": [call | {"function": {"name": name, "arguments": text}}]} if name else {}
        message = {"role": "assistant", "content": said.prose} | calls
        choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if name else "stop"}
        return "application/json", json.dumps(
            head | {"object": "chat.completion", "choices": [choice], "usage": usage}
        )
    pieces = [call | {"function": {"name": name, "arguments": ""}}] + [
        {"index": 0, "function": {"arguments": text[at : at + TOKEN_CHARS]}}
        for at in range(0, len(text), TOKEN_CHARS)
    ]
    chunks: list[dict[str, Any]] = [
        {"choices": [{"index": 0, "delta": {"tool_calls": [piece]}}]} for piece in pieces
    ]
    chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls"}], "usage": usage})
    lines = [*(json.dumps(head | {"object": "chat.completion.chunk"} | chunk) for chunk in chunks), "[DONE]"]
    return "text/event-stream", "".join(f"data: {line}\n\n" for line in lines)


@dataclass
class Server:
    model: Model
    seconds: float
    counts: Counter[str]

    async def reply(self, path: str, body: bytes) -> tuple[str, str]:
        if path == "/counts":
            counts, self.counts = self.counts, Counter()
            return "application/json", json.dumps(counts)
        if path == "/robots.txt":
            return "text/plain", ""
        if path.startswith("/company/"):
            self.counts["pages"] += 1
            return "text/html; charset=utf-8", page(int(path.split("/")[2]))
        request = json.loads(body)
        sent = {key: request[key] for key in ("messages", "tools") if key in request}
        size = len(json.dumps(sent, separators=(",", ":"), ensure_ascii=False))
        self.counts.update(calls=1, characters=size)
        await asyncio.sleep(self.seconds)
        return completion(request, self.model(request), size)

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


def serve(model: Model) -> None:
    """The command line gives the listening socket's descriptor, and the seconds that a call takes."""
    listener, seconds = socket.socket(fileno=int(sys.argv[1])), float(sys.argv[2])

    async def listen() -> None:
        connection = Server(model, seconds, Counter()).connection
        await (await asyncio.start_server(connection, sock=listener, backlog=1024)).serve_forever()

    asyncio.run(listen())


if __name__ == "__main__":
    serve(answer)
