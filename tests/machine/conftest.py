import json

import pytest

from baton import BlockingDesk
from tests.machine.fleet import Fleet
from tests.machine.world import World
from tests.support.script import SENDER
from tests.support.web import serve


@pytest.fixture
def world(model):
    world = World()
    model.fallback = world.answer
    with serve(world.pages) as site:
        world.url = site.url
        yield world
        world.release_all()


@pytest.fixture
def fleet(database, model, world, monkeypatch, tmp_path):
    """Unless a test says otherwise, nothing times out and nobody is taken for dead for being slow."""
    environment = model.environment() | {
        "BATON_ALLOW_HOSTS": "127.0.0.1",
        "BATON_SENDERS": json.dumps({"default": SENDER}),
        "BATON_PAGES__SECONDS": "600",
        "BATON_LIMITS__SECONDS": "600",
        "BATON_LIMITS__CALL_SECONDS": "600",
        "BATON_WORKERS__DEAD_AFTER_SECONDS": "600",
        "BATON_WORKERS__DRAIN_SECONDS": "600",
        "BATON_WORKERS__TURNS": "200",
    }
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    with BlockingDesk(worker=False) as desk:
        yield Fleet(desk, world, tmp_path / "rig.jsonl")
