import pytest

from baton import BlockingDesk
from tests.support.script import behave


@pytest.fixture
def agents(model):
    model.fallback = behave
    return model


@pytest.fixture
def clerk(desk):
    """A desk on the same store that only queues."""
    with BlockingDesk(desk.settings, worker=False) as opened:
        yield opened
