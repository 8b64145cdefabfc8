import gc
import logging
import os
import uuid
from pathlib import Path

import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings
from sqlalchemy import create_engine, make_url, text

from baton import BlockingDesk, Settings
from baton.__main__ import YOUNG_OBJECTS
from baton.settings import providers
from tests.support import caches, commands, inline
from tests.support.model_server import ModelServer
from tests.support.script import PAGES, SENDER
from tests.support.web import serve

hypothesis_settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
hypothesis_settings.load_profile("seeded")

# With no handler DBOS adds one for the stderr of its first launch, which a test may since have closed.
logging.getLogger("dbos").addHandler(logging.NullHandler())


# Their subject is what inline turns leave out: DBOS, a model's HTTP, or the whole product end to end.
DURABLE_FOLDERS = {"compare", "fronts", "machine", "models", "persistence", "pins", "runtime", "telemetry"}
SLOW_FIXTURES = {"browser", "postgres_url", "tiny"}
TESTS = Path(__file__).parent


def pytest_configure():
    # As the `baton` command does. Python's default spends a quarter of the time looking for garbage.
    gc.set_threshold(YOUNG_OBJECTS, 3, 3)
    caches.install()


def pytest_itemcollected(item):
    folder = item.path.relative_to(TESTS).parts[0]
    if folder in DURABLE_FOLDERS:
        item.add_marker("durable")
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    on_postgresql = any(isinstance(value, str) and value == "postgresql" for value in parameters)
    if folder == "machine" or on_postgresql or SLOW_FIXTURES & set(item.fixturenames):
        item.add_marker("slow")


def pytest_collection_finish():
    # Each full collection would walk all that has been imported, for a third of a second.
    gc.freeze()


@pytest.fixture(autouse=True)
def _cpu_seconds(request):
    """For `--junitxml`. On a busy machine, a test's duration says little about its cost."""
    before = sum(os.times()[:4])
    yield
    request.node.user_properties.append(("cpu_seconds", round(sum(os.times()[:4]) - before, 2)))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome, report.longrepr = "failed", f"A skip fails in CI: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch, tmp_path):
    """No test sees the keys, the settings or the home of whoever runs it."""
    for name in list(os.environ):
        if name.startswith(("BATON_", "OPENAI_", "LANGSMITH_", "LANGCHAIN_", "DBOS_", "OTEL_")):
            monkeypatch.delenv(name)
    for provider in providers.BUILT_IN.values():
        for name in (*provider.key_variables, provider.url_variable):
            monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("BATON_HOME", str(tmp_path / "home"))


@pytest.fixture(autouse=True)
def _engine(request, monkeypatch):
    if not request.node.get_closest_marker("durable"):
        inline.install(monkeypatch)


@pytest.fixture(autouse=True)
def _no_process_outlives_its_test():
    yield
    commands.kill_leftovers()


@pytest.fixture
def postgres_url():
    if not (server := os.environ.get("TEST_POSTGRES_URL")):
        pytest.skip("TEST_POSTGRES_URL does not name a PostgreSQL server")
    url, name = make_url(server).set(drivername="postgresql+psycopg"), f"test_{uuid.uuid4().hex}"
    engine = create_engine(url, isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.execute(text(f"CREATE DATABASE {name}"))
        yield url.set(database=name).render_as_string(hide_password=False)
        connection.execute(text(f"DROP DATABASE {name} WITH (FORCE)"))
    engine.dispose()


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, monkeypatch, tmp_path):
    """Runs a test on each database, for every desk and command in it."""
    url = f"sqlite:///{tmp_path}/store.sqlite"
    if request.param == "postgresql":
        url = request.getfixturevalue("postgres_url")
    monkeypatch.setenv("BATON_DATABASE_URL", url)
    return url


@pytest.fixture(params=["handoff", "graph", "single"])
def control(request):
    """Runs a test under each control. Ask for it only where they differ: in routing, tools or history."""
    return request.param


@pytest.fixture
def model():
    with ModelServer() as server:
        yield server
    assert server.rejected == []


@pytest.fixture
def site():
    with serve(dict(PAGES)) as served:
        yield served


@pytest.fixture
def open_desk(request):
    """Opens a desk with these settings, in place of the one before."""
    if "database" in request.fixturenames:
        request.getfixturevalue("database")
    opened = []

    def open_desk(**settings):
        while opened:
            opened.pop().close()
        defaults = {"allow_hosts": ["127.0.0.1"], "senders": {"default": SENDER}}
        opened.append(BlockingDesk(Settings(**defaults | settings)))
        return opened[0]

    yield open_desk
    while opened:
        opened.pop().close()


@pytest.fixture
def desk(open_desk, model):
    """A desk whose agents do as the `model` fixture is scripted."""
    return open_desk(**model.settings())


@pytest.fixture
def user(desk):
    return desk.identify()
