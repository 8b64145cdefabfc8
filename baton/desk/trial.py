"""Trying a model on a real turn about an example company, in a store that is then thrown away."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import AsyncExitStack, closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx
from agents import Model

from baton import next_steps
from baton.accounts import users
from baton.desk import example
from baton.errors import ModelError
from baton.evidence.mcp.servers import McpServers
from baton.evidence.network import Network
from baton.handoffs import controls
from baton.models.calls import SlowToStart
from baton.models.choice import open_model
from baton.persistence import drafts, turns
from baton.persistence.store import Store
from baton.records import EXTRACTIVE, Control, Request
from baton.settings import Settings
from baton.settings.mail import Sender
from baton.text import one_line
from baton.turn import opening
from baton.turn.context import Services, TurnContext
from baton.turn.journal import Journal

HOST = "northwind.example"
REQUEST = Request(text=f"Look at {HOST} and draft a note to {example.RECIPIENT}")
MODEL_STEP = "model:"
QUOTED_CHARS = 200
# Enough for a limit by the minute. Someone is watching, and sees nothing while a trial waits.
RATE_LIMIT_SECONDS = 90
ADVICE = dict.fromkeys(("stalled", "limit", "not_enough_evidence"), next_steps.BETTER_MODEL()) | {
    "model_rate_limit": f"This check waits at most {RATE_LIMIT_SECONDS} seconds, whatever the setting."
}


def try_model(settings: Settings, name: str, agents: Sequence[str] = ()) -> str:
    """Say what the model did as these agents, by default all. Raises the `BatonError` that a job would.

    The extractive model plays the other agents, so that any failure is this model's.
    """
    if name == EXTRACTIVE:
        return f"Rules and a template, not an LLM. {next_steps.SET_MODEL()}"
    return asyncio.run(_try(settings, name, agents or settings.agents))


async def _try(settings: Settings, name: str, agents: Sequence[str]) -> str:
    async with AsyncExitStack() as stack:
        models = {each: open_model(each, settings) for each in (name, EXTRACTIVE)}
        mcp = McpServers(settings)
        stack.push_async_callback(mcp.close)
        for opened in models.values():
            stack.push_async_callback(opened.close)
        if isinstance(model := models[name], SlowToStart):
            await model.start()
            return "Its weights load. It wrote no draft, as that can take minutes."
        calls: Counter[str] = Counter()
        for variant in _variants(settings, name, agents):
            with TemporaryDirectory() as home, closing(_Trial(_at(variant, Path(home)), name)) as trial:
                calls += await trial.run(models, mcp)
    return f"It worked as {', '.join(calls)} on an example job: {calls.total()} calls, streamed and not."


def _variants(settings: Settings, name: str, agents: Sequence[str]) -> Iterator[Settings]:
    """The settings of each turn to run. A specialist gets its own, as it may rightly end a job early."""
    played = set(agents) - {"approver"}
    control: Control = settings.control
    if played == {"single"}:
        control = "single"
    elif control == "single" and "single" not in played:
        control = "handoff"
    common = {"control": control, "model": EXTRACTIVE, "fallback_model": None}
    if own := [agent for agent in agents if agent not in settings.specialists]:
        yield settings.model_copy(update=common | {"models": dict.fromkeys(own, name), "specialists": {}})
    for agent, specialist in settings.specialists.items():
        if (player := "single" if control == "single" else agent) in agents:
            alone = specialist.model_copy(update={"before": specialist.before or "writer", "routes": []})
            yield settings.model_copy(
                update=common | {"models": {player: name}, "specialists": {agent: alone}}
            )


def _at(settings: Settings, home: Path) -> Settings:
    """Away from the user's store, senders and sources, with room for the calls that a trial adds."""
    limits = settings.limits
    added = len(settings.models) * (1 + limits.retries)
    room = {
        "model_calls": limits.model_calls + added,
        "tokens": 2 * limits.tokens,
        "rate_limit_seconds": min(limits.rate_limit_seconds, RATE_LIMIT_SECONDS),
    }
    return settings.model_copy(
        update={
            "home": home,
            "database_url": None,
            "allow_hosts": [HOST],
            "senders": {"default": Sender.model_validate(example.SENDER)},
            "sources": {},
            "webhooks": {},
            "limits": limits.model_copy(update=room),
        }
    )


class _Trial:
    """One turn, run without DBOS: a process has only one engine, and it may be the desk's."""

    def __init__(self, settings: Settings, name: str) -> None:
        self.settings, self.name, self.store = settings, name, Store(settings)
        self.calls: Counter[str] = Counter()
        self._latest_call = ""

    def close(self) -> None:
        self.store.close()

    async def run(self, models: dict[str, Model], mcp: McpServers) -> Counter[str]:
        """Returns how often each agent called the model."""
        user = users.system_user(self.store)
        with self.store.write() as session:
            conversation = turns.start_conversation(session, user)
            row = turns.add(session, user, conversation, REQUEST, self.settings.control, self.name)
            opened = opening.take(session, row, executor=None)
        assert opened
        network = Network(_loopback, lambda: httpx.MockTransport(_example_page))
        services = Services(self.settings, self.store, models.__getitem__, network, mcp)
        self._turn = TurnContext(opened, services, Journal(self.store, opened, opened.run, self._step))
        await controls.run(self._turn)
        self._require_a_checked_draft(opened.turn, conversation)
        return self.calls

    async def _step(self, step: str, work: Callable[[], Awaitable[Any]]) -> Any:
        """Stream every other call of an agent, and spoil its first, so that it gets a tool's result."""
        agent = step.removeprefix(MODEL_STEP)
        if agent == step or self.settings.model_for(agent) != self.name:
            return await work()
        self.calls[agent] += 1
        streamed, first = self.calls[agent] % 2 == 1, self.calls[agent] == 1
        self._turn.services = replace(self._turn.services, on_text=(lambda _: None) if streamed else None)
        self._latest_call = (
            f"the {agent} agent's call {self.calls[agent]}, {'' if streamed else 'not '}streamed"
        )
        result = await work()
        return _with_wrong_arguments(result) if first else result

    def _require_a_checked_draft(self, turn_id: str, conversation: str) -> None:
        with self.store.read() as session:
            ended = turns.record(session, turns.find(session, turn_id))
            written = drafts.in_conversation(session, conversation, 1)
        if ended.error:
            advice = ADVICE.get(ended.error.code, "")
            where = f" This was at {self._latest_call}." if self._latest_call else ""
            raise ModelError(f"{ended.error.message}{where} {advice}".strip(), code=ended.error.code)
        if unchecked := [flag.text for draft in written for flag in draft.flags if flag.kind == "unchecked"]:
            raise ModelError(
                f"{unchecked[0]} Every draft would be flagged as unchecked. {next_steps.BETTER_MODEL()}"
            )
        if not written and not self.settings.specialists:
            said = one_line(ended.reply)[:QUOTED_CHARS]
            raise ModelError(f"Asked for a draft, it only replied: “{said}” {next_steps.BETTER_MODEL()}")


def _with_wrong_arguments(result: Any) -> Any:
    """A step's result, with arguments that no tool takes in each of its tool calls."""
    match result:
        case {"type": "function_call"}:
            return result | {"arguments": "[]"}
        case dict():
            return {key: _with_wrong_arguments(value) for key, value in result.items()}
        case list():
            return list(map(_with_wrong_arguments, result))
    return result


async def _loopback(host: str) -> list[str]:
    return ["127.0.0.1"]


def _example_page(request: httpx.Request) -> httpx.Response:
    """The example company's site is read from its files, with no look-up and no connection."""
    file = example.SITE / "northwind" / (Path(request.url.path).name or "index.html")
    if not file.is_file():
        return httpx.Response(404, stream=httpx.ByteStream(b""))
    headers = {"content-type": "text/html; charset=utf-8"}
    return httpx.Response(200, headers=headers, stream=httpx.ByteStream(file.read_bytes()))
