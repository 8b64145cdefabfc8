import socket
import subprocess
import sys
import threading

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from baton.errors import InvalidInput
from baton.telemetry import observer
from tests.support import commands, script
from tests.support.mail_server import MailServer
from tests.support.script import TO
from tests.support.server import eventually, served


class Held(InMemorySpanExporter):
    """Takes spans only while `free` is set."""

    def __init__(self):
        super().__init__()
        self.free = threading.Event()
        self.free.set()

    def export(self, spans):
        self.free.wait(60)
        return super().export(spans)


@pytest.fixture
def host(monkeypatch):
    """The exporter of a host application's own provider."""
    provider, exporter = TracerProvider(shutdown_on_exit=False), Held()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    # `set_tracer_provider` works once in a process.
    monkeypatch.setattr(trace, "_TRACER_PROVIDER", provider)
    return exporter


def test_a_decision_in_another_process_links_to_the_turn_even_after_an_edit(traced, collector, database):
    desk, user = traced()
    edited = desk.edit(user, script.pending(desk, user).ref, subject="About Northwind's depots")
    desk.close()
    env = {
        "BATON_TELEMETRY": '{"traces": true, "flush_seconds": 60}',
        "OTEL_SERVICE_NAME": "reviews",
        "OTEL_EXPORTER_OTLP_HEADERS": "x-team=growth",
    }
    commands.run_json("approve", edited.ref, "--note", "Northwind will like it", env=env)

    root, approval, sent = map(collector.one, ("invoke_workflow", "review approve", "delivery sent"))
    assert approval.links == sent.links == collector.one("review opened").links == [(root.trace, root.id)]
    assert approval.trace != root.trace
    assert approval.attributes["baton.ref"] == sent.attributes["baton.ref"] == edited.ref
    assert approval.end <= sent.start < sent.end
    assert (approval.resource["service.name"], collector.headers[-1]["x-team"]) == ("reviews", "growth")
    assert b"orthwind" not in collector.raw


@pytest.mark.parametrize("content", [False, True])
def test_a_mail_servers_refusal_is_quoted_only_with_content(traced, collector, tmp_path, content):
    with MailServer(tmp_path) as mail:
        mail.faults["rcpt"] = f"550 No mailbox {TO}"
        desk, user = traced({"content": content}, **mail.settings())
        desk.approve(user, script.pending(desk, user).ref)
        desk.close()

    failed = collector.one("delivery failed")
    assert (failed.failed, failed.attributes["error.type"]) == (True, "delivery_failed")
    assert (TO in failed.message, TO.encode() in collector.raw) == (content, content)


def test_a_hosts_provider_gets_the_spans_and_a_slow_one_holds_nothing_up(traced, collector, host):
    host.free.clear()
    desk, user = traced()
    assert desk.reject(user, script.pending(desk, user).ref).status == "rejected"
    assert host.get_finished_spans() == ()
    host.free.set()
    desk.close()

    root, rejection = host.get_finished_spans()
    link = rejection.links[0].context
    assert (link.trace_id, link.span_id) == (root.context.trace_id, root.context.span_id)
    assert rejection.context.trace_id != root.context.trace_id
    assert collector.spans == []


def test_a_provider_that_is_not_the_sdks_still_gets_linked_traces(traced, host, monkeypatch):
    inner = trace.get_tracer_provider().get_tracer("vendor")

    class Wrapping(trace.NoOpTracer):
        start_span = staticmethod(inner.start_span)

    monkeypatch.setattr(trace.get_tracer_provider(), "get_tracer", lambda *_: Wrapping())
    desk, user = traced()
    desk.reject(user, script.pending(desk, user).ref)
    desk.close()

    root, rejection = host.get_finished_spans()
    assert rejection.links[0].context.trace_id == root.context.trace_id


def test_a_hosts_provider_sees_no_url_that_has_a_secret(host):
    with served(worker=False) as server:
        for path in ("/signin?code=1.abc", "/unsubscribe/abc", "/openapi.json"):
            server.client().get(path)

    paths = {span.attributes.get("url.path") for span in host.get_finished_spans()}
    assert paths - {None} == {"/openapi.json"}


def test_a_collector_that_never_answers_costs_the_spans_and_nothing_else(traced, monkeypatch, caplog):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{silent.getsockname()[1]}")
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "0.5")
        desk, user = traced({"flush_seconds": 0.05})
        assert desk.approve(user, script.pending(desk, user).ref).delivery.state == "sent"
        desk.close()
        assert "not taken within 0.05 s" in caplog.text
        eventually(lambda: "baton-traces" not in [thread.name for thread in threading.enumerate()])


def test_a_fault_in_reporting_does_not_undo_or_fail_a_decision(open_desk, monkeypatch, caplog):
    caplog.set_level("INFO", "baton")
    desk = open_desk()
    ref = script.pending(desk, user := desk.identify()).ref
    monkeypatch.setattr(observer, "_log_line", lambda _: 1 / 0)

    assert desk.approve(user, ref).delivery.state == "sent"
    assert "was not reported: ZeroDivisionError" in caplog.text


def test_the_standard_sampler_is_obeyed(traced, collector, monkeypatch):
    monkeypatch.setenv("OTEL_TRACES_SAMPLER", "parentbased_always_off")
    desk, user = traced()
    desk.approve(user, script.pending(desk, user).ref)
    desk.close()

    assert collector.spans == []


def test_traces_without_the_extra_say_how_to_install_it(traced, monkeypatch):
    monkeypatch.delitem(sys.modules, "baton.telemetry.exporter", raising=False)
    monkeypatch.setitem(sys.modules, "opentelemetry.sdk.resources", None)
    with pytest.raises(InvalidInput, match=r"pip install '\.\[otel\]'"):
        traced()


def test_with_traces_off_nothing_of_opentelemetry_is_imported(open_desk, collector):
    desk = open_desk()
    ref = script.pending(desk, desk.identify()).ref
    program = f"""
import sys, baton, baton.fronts.cli
with baton.BlockingDesk() as desk:
    desk.reject(desk.identify(), {ref!r})
sys.exit("opentelemetry" in sys.modules)"""

    assert subprocess.run([sys.executable, "-c", program], timeout=120).returncode == 0
    assert collector.spans == []
