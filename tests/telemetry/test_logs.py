import json
import logging
import signal
import socket
import threading
from urllib.parse import urlsplit

import httpx

from baton.runtime.runs import Outside
from tests.support import commands, script
from tests.support.script import TO

JSON_LOGS = {"json_logs": True}
IN_ENVIRONMENT = {"BATON_TELEMETRY__JSON_LOGS": "true"}


def parsed(stderr):
    return [json.loads(line) for line in stderr.splitlines()]


def test_a_turn_its_decision_and_its_delivery_are_lines_that_name_the_trace(lines, traced, collector):
    desk, user = traced(JSON_LOGS)
    draft = script.pending(desk, user)
    desk.approve(user, draft.ref, "Northwind will like it")
    desk.close()

    ended, decided, sent = written = lines()
    assert (ended["event"], ended["status"], ended["refs"]) == ("turn_end", "done", [draft.ref])
    assert (decided["event"], decided["action"], decided["user"]) == ("review", "approve", user.name)
    assert (sent["event"], sent["state"], sent["level"]) == ("delivery", "sent", "info")
    root = collector.one("invoke_workflow")
    assert {(line["conversation"], line["turn"], line["trace_id"]) for line in written} == {
        (draft.conversation, root.attributes["baton.turn.id"], root.trace)
    }
    assert "orthwind" not in json.dumps(written)


def test_an_unexpected_failure_has_its_traceback_and_its_turn_but_no_secret(lines, open_desk, model, site):
    def broken(_):
        raise RuntimeError(f"Bad key {model.key}")

    desk = open_desk(**model.settings(), telemetry=JSON_LOGS | {"log_level": "WARNING"})
    desk._outside = Outside(wrap=broken)
    script.pending(desk, desk.identify())
    turn = desk.draft(desk.identify(), f"{site.url}/", to=TO)
    desk.close()

    crash, ended = lines()
    assert (crash["level"], crash["turn"]) == ("error", turn.id)
    assert crash["exception"].endswith("RuntimeError: Bad key [secret]")
    assert (ended["level"], ended["error"]) == ("warning", "internal")


def test_other_libraries_are_heard_from_a_warning_up_and_without_secrets(lines, open_desk, model, caplog):
    open_desk(**model.settings(), telemetry=JSON_LOGS | {"log_level": "debug"})
    caplog.set_level("DEBUG", "library")
    library = logging.getLogger("library")
    library.info("GET a prospect's page")
    library.warning("Sent %r\nand failed", {"key": model.key})
    thread = threading.Thread(target=int, args=[model.key])
    thread.start()
    thread.join()

    warned, died = lines()
    assert (warned["logger"], warned["message"]) == ("library", "Sent {'key': '[secret]'}\nand failed")
    assert died["exception"].endswith("with base 10: '[secret]'")


def test_arguments_that_do_not_fit_their_message_are_still_a_line(lines, open_desk, model):
    open_desk(**model.settings(), telemetry=JSON_LOGS)
    # Pytest's own handlers raise at such a record.
    logging.root.handlers[-1].handle(logging.LogRecord("library", 40, "", 0, "%d", (model.key,), None))

    assert [line["message"] for line in lines()] == ["%d ('[secret]',)"]


def test_a_hosts_logging_is_left_alone_and_gets_the_lines_if_it_asks(lines, open_desk, caplog):
    before = list(logging.root.handlers), logging.getLogger("baton").level, threading.excepthook
    desk = open_desk()
    ref = script.pending(desk, desk.identify()).ref
    assert (logging.root.handlers, logging.getLogger("baton").level, threading.excepthook) == before
    assert caplog.records == []

    with caplog.at_level("INFO", "baton"):
        desk.reject(desk.identify(), ref)
    assert [record.baton["action"] for record in caplog.records] == ["reject"]
    assert lines() == []


def test_a_command_writes_only_json_on_stderr_and_its_result_on_stdout(model, site):
    model.script(*script.straight(site.url)[1:])
    env = IN_ENVIRONMENT | model.environment()
    done = commands.run("draft", f"{site.url}/", "--to", TO, "--control", "graph", env=env)

    assert script.SUBJECT in done.stdout
    assert '"level"' not in done.stdout
    assert [line["status"] for line in parsed(done.stderr) if "event" in line] == ["done"]


def test_a_commands_error_is_a_line_without_the_databases_password():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"postgresql://sam@127.0.0.1:{closed.getsockname()[1]}/desk?password=hunter2-hunter2"
        done = commands.run("inbox", env=IN_ENVIRONMENT | {"BATON_DATABASE_URL": url})

    (line,) = parsed(done.stderr)
    assert (done.returncode, line["level"], line["error"]) == (1, "error", "store_failed")
    assert "hunter2" not in done.stderr


def test_the_server_logs_requests_without_the_secrets_in_their_urls():
    process = commands.start("serve", "--port", "0", "--json", env=IN_ENVIRONMENT)
    announced = json.loads("".join(process.stdout.readline() for _ in range(4)))
    url, code, token = announced["url"], announced["sign_in"].partition("code=")[2], "5e" * 26
    with httpx.Client(trust_env=False, verify=False, timeout=60) as client:
        client.get(announced["sign_in"])
        client.get(f"{url}/unsubscribe/{token}")
    with socket.create_connection(("127.0.0.1", urlsplit(url).port)) as connection:
        connection.sendall(b"not http\r\n\r\n")
        connection.recv(1)
    process.send_signal(signal.SIGTERM)
    stderr = commands.finish(process).stderr

    said = "\n".join(f"{line['logger']} {line['level']} {line['message']}" for line in parsed(stderr))
    assert "GET /signin?code=[secret] HTTP" in said
    assert "GET /unsubscribe/[secret] HTTP" in said
    assert "uvicorn.error warning Invalid HTTP request" in said
    assert code not in stderr
    assert token not in stderr
