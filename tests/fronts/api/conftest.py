import pytest

from tests.support.server import served


@pytest.fixture
def server(request):
    """Runs commands, but no agents."""
    if "database" in request.fixturenames:
        request.getfixturevalue("database")
    with served(worker=False) as server:
        yield server


@pytest.fixture
def operator(server):
    return server.client("operator")


@pytest.fixture
def reviewer(server):
    return server.client("reviewer")
