"""Turns without DBOS, and scripted models without sockets. Everything between the two is the real code.

Tests get these unless they are marked `durable`: see `_engine` in conftest.py.
"""

import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import httpx2

from baton.errors import BatonError
from baton.persistence import executors, turns
from baton.persistence.ids import random_id
from baton.runtime import engine, runs
from tests.support.model_server import ModelServer

# A script may block its thread until the test lets it go.
THREADS = 64


def install(monkeypatch):
    monkeypatch.setattr(engine, "Engine", InlineEngine)
    monkeypatch.setattr(runs, "Steps", InlineSteps)
    monkeypatch.setattr(httpx2.AsyncHTTPTransport, "handle_async_request", _answer_in_process)


@dataclass
class InlineSteps:
    """Does each step at once and records nothing. A result still has to survive being stored as JSON."""

    store: object
    turn: str
    run: int
    one_suspect: object
    priority: object
    context: object = None

    async def step(self, name, work):
        return json.loads(json.dumps(await work()))

    def release(self):
        pass

    async def clear_takeovers(self):
        pass


class InlineEngine:
    """Runs each turn that is started here on one event loop. It has no queues, and recovers nothing."""

    running = None

    def __init__(self, store, settings, on_text, outside):
        if InlineEngine.running:
            raise BatonError("Another Desk in this process runs turns.")
        engine.check_tools(settings)
        self.store, self.id, self._started = store, random_id(), set()
        with store.write() as session:
            executors.beat(session, self.id)
        self._closing = threading.Event()
        outside = outside or runs.Outside()
        self._runs = runs.Runs(
            store, settings, self.id, outside, on_text, self.adopt, self.take_on, self._closing
        )
        self._loop = asyncio.new_event_loop()
        self._loop.set_default_executor(ThreadPoolExecutor(THREADS))
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        InlineEngine.running = self

    def expect_chat(self):
        pass

    def start(self, turn):
        if turn not in self._started:
            self._started.add(turn)
            running = asyncio.run_coroutine_threadsafe(self._runs.run(turn), self._loop)
            running.add_done_callback(lambda _: self._started.discard(turn))

    def adopt(self, turn):
        if turn in self._started:
            return
        with self.store.write() as session:
            if turns.find(session, turn).executor:
                _needs_dbos()
            executors.hand_over(session, [turn], self.id)
        self.start(turn)

    def take_on(self, batches):
        asyncio.run_coroutine_threadsafe(self._run_rows(list(batches)), self._loop)

    async def _run_rows(self, batches):
        def take(session):
            taken = [turn.id for turn in executors.next_of(session, batches, THREADS)]
            executors.hand_over(session, taken, self.id)
            return taken

        while taken := await self.store.awrite(take):
            await asyncio.gather(*map(self._runs.run, taken))

    def listen(self):
        _needs_dbos()

    def close(self):
        self._closing.set()
        asyncio.run_coroutine_threadsafe(_cancel_the_rest(), self._loop).result(30)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        InlineEngine.running = None
        with self.store.write() as session:
            executors.leave(session, self.id)


def _needs_dbos():
    raise AssertionError("Queues, retries and recovery need DBOS. Mark this test with @pytest.mark.durable.")


async def _cancel_the_rest():
    tasks = asyncio.all_tasks() - {asyncio.current_task()}
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
    await asyncio.get_running_loop().shutdown_asyncgens()


_over_the_network = httpx2.AsyncHTTPTransport.handle_async_request


async def _answer_in_process(transport, request):
    if (server := ModelServer.listening.get(request.url.netloc.decode())) is None:
        return await _over_the_network(transport, request)
    respond = partial(server.respond, request.url.raw_path.decode(), await request.aread(), request.headers)
    status, headers, text = await asyncio.to_thread(respond)
    return httpx2.Response(status, headers=headers, stream=httpx2.ByteStream(text.encode()))
