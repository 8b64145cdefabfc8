import json
import logging
import threading

import pytest

from tests.support.collector import Collector


@pytest.fixture
def collector(monkeypatch):
    with Collector() as receiver:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", receiver.url)
        yield receiver


@pytest.fixture
def traced(collector, open_desk, model):
    """Opens a desk whose spans are all at the collector once it is closed."""

    def traced(telemetry=None, **settings):
        wanted = {"traces": True, "flush_seconds": 60} | (telemetry or {})
        desk = open_desk(**model.settings() | settings, telemetry=wanted)
        return desk, desk.identify()

    return traced


@pytest.fixture
def lines(capsys, monkeypatch):
    """Gives the lines on stderr since it was last called, and leaves logging as it found it."""

    def lines():
        written = capsys.readouterr()
        assert written.out == ""
        return [json.loads(line) for line in written.err.splitlines()]

    monkeypatch.setattr(threading, "excepthook", threading.excepthook)
    yield lines
    logging.root.handlers = [one for one in logging.root.handlers if type(one).__name__ != "JsonLines"]
    logging.getLogger("baton").setLevel(logging.NOTSET)
    logging.captureWarnings(False)
