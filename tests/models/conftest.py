import asyncio
import threading

import pytest

from baton.models import calls
from tests.support.canned_server import Canned


@pytest.fixture
def canned(monkeypatch):
    monkeypatch.setattr(calls, "FIRST_WAIT_SECONDS", 0)
    with asyncio.Runner() as loop, Canned(loop) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
        for model in server.models.values():
            loop.run(model.close())
